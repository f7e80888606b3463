"""Findings, claims and provenance."""
