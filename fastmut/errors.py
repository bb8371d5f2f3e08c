"""The errors that fastmut raises on purpose. Each message is one line that names the cause and the way out."""


class FastmutError(Exception):
    """The base of every error below. The command line prints these without a traceback."""


class InputError(FastmutError, ValueError):
    """A file or an argument cannot be used as it is."""


class ConvergenceError(FastmutError, RuntimeError):
    """An iteration ran out of steps before it reached its tolerance."""


class TooLargeError(FastmutError, MemoryError):
    """The job would not fit in the memory that is free."""
