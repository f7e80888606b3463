"""From URLs, a mirror or a local path to verified files."""
