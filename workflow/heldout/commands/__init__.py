"""The commands for people: init, add, verify and diff."""
