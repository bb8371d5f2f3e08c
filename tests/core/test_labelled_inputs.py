"""DataFrames are matched by name, and not by position."""

import numpy as np
import pandas as pd
import pytest

import fastmut

NAMES = list("abcdefgh")
RANDOM = np.random.default_rng(0)
MUTATIONS = pd.DataFrame(RANDOM.random((5, 8)) < 0.3, columns=NAMES)
FIRST, SECOND = (pd.DataFrame(half + half.T, NAMES, NAMES) for half in RANDOM.random((2, 8, 8)))
CALLS = {
    "propagate": lambda square: fastmut.propagate(MUTATIONS, square),
    "xgene_similarity": lambda square: fastmut.xgene_similarity(MUTATIONS, square),
    "fuse": lambda square: fastmut.fuse([FIRST, square], k=3),
}


@pytest.mark.parametrize("name", CALLS)
def test_another_order_gives_the_same_and_other_names_are_refused(name):
    np.testing.assert_array_equal(CALLS[name](SECOND.iloc[::-1, ::-1]), CALLS[name](SECOND))
    with pytest.raises(fastmut.InputError, match="a is in only one of"):
        CALLS[name](SECOND.rename(columns={"a": "z"}))
