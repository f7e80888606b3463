"""From a typed table to the clean one: derived columns, exclusions, split and row ledger."""
