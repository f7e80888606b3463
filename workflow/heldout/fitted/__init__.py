"""What a fit is. It is plain data, and needs neither an optimiser nor the training rows."""
