"""What the Snakefile asks while it is parsed. Nothing here imports a numerical library."""
