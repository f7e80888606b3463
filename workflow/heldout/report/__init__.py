"""Figures, tables and pages, from result files alone."""
