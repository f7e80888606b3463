"""results/lessons.html: a guided page on supervised learning, computed from the results."""
