"""Coefficients, term tests, predictions and effects, from any FittedModel."""
