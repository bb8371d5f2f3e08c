"""Whole jobs, one to a file. The commands and Python users call the same functions."""
