"""Results do not depend on where the tasks ran."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import fastmut
from fastmut.jobs import batches, dask_cluster, run_tasks
from tests import cohorts

MUTATIONS, _ = cohorts.planted(150, 3)
NBS = {"method": "nbs", "network": cohorts.network(MUTATIONS.columns), "n_runs": 24}
AUTO = {"n_clusters": "auto"}


def find(**settings):
    return fastmut.find_subtypes(fastmut.read_cohort(MUTATIONS), **settings).tables


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        pd.testing.assert_frame_equal(found[name], expected[name], check_exact=True)


def _threads_in_task(_):
    from fastmut.concurrency import thread_count

    return thread_count()


@pytest.mark.parametrize("settings", [NBS, AUTO], ids=["nbs", "auto"])
def test_two_processes_give_what_one_does(settings):
    assert_same(find(n_jobs=2, **settings), find(**settings))


def test_workers_share_the_cores():
    assert max(run_tasks(_threads_in_task, range(4), "", n_jobs=2)) <= max(1, _threads_in_task(None) // 2)


@pytest.mark.parametrize("n_jobs", [None, 2, 50])
def test_batches_keep_every_item_in_order(n_jobs):
    assert [item for batch in batches(range(23), n_jobs) for item in batch] == list(range(23))


def test_a_dask_cluster_that_loses_a_worker_gives_what_one_process_does():
    distributed = pytest.importorskip("distributed")
    midway = threading.Event()

    class Watcher(distributed.SchedulerPlugin):
        finished = 0

        def transition(self, key, start, finish, *_, **__):
            if (start, finish) == ("processing", "memory"):
                self.finished += 1
                midway.set()

    def kill_one(pid):
        assert midway.wait(300)
        psutil.Process(pid).kill()
        return watcher.finished

    expected = [find(**settings) for settings in (NBS, AUTO)]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, ThreadPoolExecutor(1) as pool:
        cluster.scheduler.add_plugin(watcher := Watcher())
        killer = pool.submit(kill_one, cluster.workers[0].pid)
        with dask_cluster(cluster.scheduler_address):
            found = [find(**settings) for settings in (NBS, AUTO)]
        assert 0 < killer.result() < watcher.finished
    for ours, theirs in zip(found, expected, strict=True):
        assert_same(ours, theirs)
