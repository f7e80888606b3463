"""What is written for each fitted model: its tables, predictions, effects and summary."""
