"""What the pages show of the data itself, stored so that they need no clean table."""
