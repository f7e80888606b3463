"""Generalised linear models and quantile regression."""
