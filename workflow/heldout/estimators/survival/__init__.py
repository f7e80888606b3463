"""Likelihoods from which the intercepts drop out: Cox's, and that of matched sets."""
