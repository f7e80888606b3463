"""The tables of pages and papers."""
