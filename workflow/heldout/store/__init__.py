"""Where each file lives, its typed record, and reading and writing it."""
