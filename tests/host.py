"""A host program that calls the whole array API, for test_embedding.py. It imports nothing but NumPy and fastmut."""

import hashlib
import logging
import multiprocessing
import os
import random
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np

import fastmut


def digest(_=None):
    rng = np.random.default_rng(0)
    n, genes = 700, 90
    mutations = rng.random((n, genes)) < 0.05
    edges = np.triu(rng.random((genes, genes)) < 0.06, 1)
    strengths = rng.integers(0, 9, (genes, genes)) / 16
    smoothed = fastmut.propagate(mutations, edges + edges.T)
    fused = fastmut.fuse([fastmut.affinity(smoothed), fastmut.affinity(rng.standard_normal((n, 300)))])
    similarity = fastmut.xgene_similarity(mutations, strengths + strengths.T)
    labels = fastmut.ward(1 - similarity, 4)
    test = fastmut.logrank(rng.integers(1, 99, n), rng.random(n) < 0.5, labels)
    results = smoothed, fused, fastmut.spectral(fused, 4), similarity, labels, np.array([test.statistic, test.p_value])
    return hashlib.sha256(b"".join(result.tobytes() for result in results)).hexdigest()


def pooled(kind):
    first = digest() if kind == "fork" else None  # starts Numba's threads before the fork
    warnings.filterwarnings("ignore", "This process .* is multi-threaded")
    pool = ThreadPoolExecutor(8) if kind == "threads" else ProcessPoolExecutor(2, multiprocessing.get_context(kind))
    with pool:
        print(*set(pool.map(digest, range(8))) | ({first} if first else set()))


def undisturbed():
    import numba
    import scipy.linalg
    import scipy.sparse.csgraph
    import scipy.special  # noqa: F401  # SciPy adds warning filters of its own
    from threadpoolctl import threadpool_info

    def state():
        return (
            np.random.get_state()[1].tobytes(),  # noqa: NPY002
            random.getstate(),
            multiprocessing.get_start_method(allow_none=True),
            np.geterr(),
            {pool["filepath"]: pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"},
            (logging.root.level, list(logging.root.handlers)),
            list(warnings.filters),
            dict(os.environ),
        )

    before = state()
    print(digest())
    assert state() == before
    assert numba.get_num_threads() == numba.config.NUMBA_NUM_THREADS
    assert not {"pandas", "matplotlib", "sklearn", "lifelines"} & set(sys.modules)
