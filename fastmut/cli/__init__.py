"""The command line: one command to a file, with no logic of its own."""
