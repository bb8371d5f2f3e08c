"""Time a fresh process, and take its peak memory."""

import os
import subprocess
import sys
from time import perf_counter

# A process inherits its parent's peak memory as its own starting peak, so a small one in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def run_python(*arguments, **environment: str) -> tuple[float, int]:
    """The seconds and the peak resident bytes of `python ARGUMENTS`."""
    # -P keeps a checkout in the working folder from standing in for the installed package.
    command = [sys.executable, "-S", "-c", _MEASURE, sys.executable, "-P", *map(str, arguments)]
    start = perf_counter()
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return perf_counter() - start, int(done.stdout)


def run_fastmut(*arguments, **environment: str) -> tuple[float, int]:
    return run_python("-m", "fastmut", *arguments, **environment)
