"""Losses with intervals, and paired comparisons between models."""
