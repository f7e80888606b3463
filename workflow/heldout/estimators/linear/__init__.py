"""Absorbed effects, and two-stage least squares."""
