import pytest

import fastmut
from tests import cohorts


@pytest.fixture(scope="session")
def tables():
    mutations, truth = cohorts.planted(160, 3)
    return {
        "mutations": mutations,
        "truth": truth,
        "mrna": cohorts.view(mutations.index, truth, 0),
        "mirna": cohorts.view(mutations.index, truth, 1, 21),
        "clinical": cohorts.clinical(mutations.index, truth),
        "network": cohorts.network(mutations.columns),
    }


@pytest.fixture(scope="session")
def cohort(tables):
    """The first 20 patients lack mrna."""
    omics = {"mrna": tables["mrna"][20:], "mirna": tables["mirna"]}
    return fastmut.read_cohort(tables["mutations"], clinical=tables["clinical"], omics=omics)
