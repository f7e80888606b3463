"""Numbers and tables as a reader sees them."""
