"""Dataset files and run settings, as validated and frozen objects."""
