"""What `heldout add` decides about a table, and why."""
