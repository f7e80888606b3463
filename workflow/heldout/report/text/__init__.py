"""The sentences that are computed from the results."""
