"""The commands for people: init, add, show, verify and diff."""
