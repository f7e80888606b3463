"""The figures of a dataset's page."""
