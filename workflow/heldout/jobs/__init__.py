"""One short module for each rule: load, call, store."""
