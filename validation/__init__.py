"""Regenerates the tables in docs/validation.md."""
