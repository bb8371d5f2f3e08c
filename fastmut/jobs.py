"""Independent tasks, such as resamples, run through joblib: in this process, in a pool or on a Dask cluster."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from fastmut.concurrency import thread_count, threads
from fastmut.progress import track

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def run_tasks(
    function: Callable[[Task], Outcome], tasks: Sequence[Task], description: str, n_jobs: int | None = None
) -> list[Outcome]:
    """Return `function(task)` for each task, in order. `n_jobs` is scikit-learn's.

    A task must carry its own seed, so that the outcome does not depend on where it runs.
    """
    from joblib import Parallel, delayed, effective_n_jobs

    workers = min(effective_n_jobs(n_jobs), len(tasks))
    if workers <= 1:
        return [function(task) for task in track(tasks, description)]
    share = max(1, thread_count() // workers)
    outcomes = Parallel(n_jobs, return_as="generator")(delayed(_run)(function, task, share) for task in tasks)
    return list(track(outcomes, description, len(tasks)))


def _run(function: Callable[[Task], Outcome], task: Task, thread_share: int) -> Outcome:
    with threads(thread_share):
        return function(task)
