"""What follows from knowing the process that made a dataset."""
