"""The typed array API: checks its arguments and calls a kernel."""
