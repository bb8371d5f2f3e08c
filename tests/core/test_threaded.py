import itertools
import threading

import pytest

from fastmut.concurrency import thread_count
from fastmut.core.threaded import map_threads
from fastmut.progress import track


def test_outcomes_keep_their_order_and_tasks_get_one_thread():
    assert map_threads(lambda task: (task, thread_count()), range(20), "") == [(task, 1) for task in range(20)]


def test_an_interruption_ends_the_tasks_that_are_running():
    if thread_count() < 2:
        pytest.skip("needs two threads")
    started, finished = threading.Event(), []

    def task(number):
        if number == 0:
            started.wait(10)
            raise KeyboardInterrupt
        for _ in track(itertools.repeat(None, 10**8), ""):
            started.set()
        finished.append(number)

    with pytest.raises(KeyboardInterrupt):
        map_threads(task, range(4), "")
    assert started.is_set()
    assert finished == []
