import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastmut.concurrency import threads
from fastmut.core.drivernet import MOST_SHUFFLES, Null, OutlierGraph, _seeds, expression_outliers
from fastmut.errors import InputError
from fastmut.kernels.cover import relabel
from tests.data import shared
from tests.reference import drivernet as reference


@st.composite
def problems(draw):
    patients = draw(st.sampled_from([1, 2, 7, 63, 64, 65, 130]))
    genes, measured = draw(st.sampled_from([1, 2, 9, 64, 65])), draw(st.sampled_from([1, 2, 8, 9, 33]))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    shapes = (patients, genes), (patients, measured), (genes, measured)
    return [random.random(shape) < draw(st.sampled_from([0.3, 0.05, 0.6, 1, 0])) for shape in shapes]


@pytest.fixture(scope="module")
def sample():
    return reference.read_sample(shared("oracle/drivernet"))


def stored(name, **options):
    return pd.read_csv(shared(f"oracle/drivernet/{name}.tsv"), sep="\t", **options)


@pytest.mark.kernel
@given(problems())
def test_cover_equals_the_reference(problem):
    graph = OutlierGraph(*problem)
    assert list(zip(*graph.cover(), strict=True)) == reference.cover(*problem)
    assert list(graph.joined_events()) == [len(events) for events in reference.joined(*problem)]


@pytest.mark.kernel
@given(problems())
def test_null_equals_the_reference_on_the_same_shuffles(problem):
    alterations, outliers, influence = problem
    columns, measured = (np.empty(size, np.uint32) for size in influence.shape)
    tally, leads = np.zeros(outliers.size + 1, int), np.zeros(len(columns), int)
    for seed in _seeds(5, 3):
        relabel(seed, columns, measured)
        for rank, (gene, gain) in enumerate(reference.cover(alterations[:, columns], outliers[:, measured], influence)):
            tally[gain] += 1
            leads[gene] += rank < 2
    null = OutlierGraph(*problem).relabelled(3, top=2, seed=5)
    assert (list(null.tally), list(null.leads)) == (list(np.trim_zeros(tally, "b")), list(leads))


def test_shuffles_are_uniform_and_independent():
    columns, measured = np.empty(3, np.uint32), np.empty(3, np.uint32)
    seen = []
    for seed in _seeds(0, 7200):
        relabel(seed, columns, measured)
        seen.append((*columns, *measured))
    counts = pd.Series(seen).value_counts()
    assert len(counts) == 36
    assert ((counts - 200) ** 2 / 200).sum() < 66.6  # chi-squared, 35 degrees of freedom, P = 0.001


def test_ranking_equals_drivernet_and_goes_on_where_it_stops(sample):
    genes, *problem = sample
    graph, expected = OutlierGraph(*problem), stored("drivers")
    chosen, gains = graph.cover()
    assert list(genes[chosen[:235]]) == list(expected.gene)
    assert list(gains[:235]) == list(expected.events_covered)
    assert (len(chosen), gains.sum(), graph.joined_events().sum()) == (312, 3954, 16695)


def test_relabelled_rankings_equal_drivernet(sample):
    genes, alterations, outliers, influence = sample
    expected = stored("relabelled_drivers").groupby("round")
    for number, draws in stored("relabellings").groupby("round"):
        moved = {"mutations": np.zeros_like(alterations), "outliers": np.zeros_like(outliers)}
        for name, pairs in draws.groupby("matrix"):
            pairs = pairs.drop_duplicates("new_gene")  # R finds the first column of a repeated name
            moved[name][:, pairs.new_gene - 1] = (outliers if name == "outliers" else alterations)[
                :, pairs.old_gene - 1
            ]
        chosen, gains = OutlierGraph(moved["mutations"], moved["outliers"], influence).cover()
        theirs = expected.get_group(number)
        assert list(genes[chosen[: len(theirs)]]) == list(theirs.gene)
        assert list(gains[: len(theirs)]) == list(theirs.events_covered)


def test_p_is_drivernets_with_ties_and_the_gene_itself_counted():
    expected, pool = stored("drivers"), stored("null_counts").events_covered.to_numpy()
    gains = expected.events_covered.to_numpy()
    ties = (pool == gains[:, None]).sum(axis=1)
    np.testing.assert_allclose(
        Null(np.bincount(pool), None).p_values(gains), (expected.p * len(pool) + ties + 1) / (len(pool) + 1)
    )


def test_p_is_one_where_no_permutation_chose_a_gene():
    assert list(Null(np.array([], int), None).p_values(np.array([3]))) == [1]


def test_outliers_equal_drivernet():
    found = expression_outliers(stored("expression_30genes", header=None))
    assert (found.toarray() == stored("expression_30genes_outliers", header=None).to_numpy()).all()


@given(st.sampled_from([1, 2, 5, 6, 40]), st.integers(0, 999))
def test_outliers_pass_over_missing_values_and_constant_genes(patients, seed):
    random = np.random.default_rng(seed)
    expression = random.standard_t(2, (patients, 20))
    expression[:, 0], expression[:, 1] = 0.1, np.nan
    expression[random.random(expression.shape) < 0.1] = np.nan
    assert (expression_outliers(expression).toarray() == reference.outliers(expression)).all()


@pytest.mark.kernel
@given(st.integers(6, 11), st.integers(0, 999))
def test_patient_p_is_near_the_exact_one(patients, seed):
    random = np.random.default_rng(seed)
    altered, outliers = random.permutation(patients) < 3, random.random((patients, 8)) < 0.3
    outliers[0, 0] = True
    neighbours = np.arange(8) < 3
    copies = OutlierGraph(np.tile(altered[:, None], 100), outliers, np.tile(neighbours, (100, 1)))
    exact = reference.shuffled_patient_p(altered, outliers, neighbours)
    assert copies.shuffled_patient_p(seed=seed).mean() == pytest.approx(exact, rel=0.15)


def test_patient_p_is_calibrated_where_drivernets_is_not(sample):
    _, alterations, outliers, influence = sample
    real = OutlierGraph(alterations, outliers, influence).shuffled_patient_p()
    assert np.nanmin(real) == 1 / (MOST_SHUFFLES + 1)
    shuffled = [OutlierGraph(alterations, np.random.default_rng(i).permutation(outliers), influence) for i in range(20)]
    p_values = np.concatenate([graph.shuffled_patient_p() for graph in shuffled])
    assert 0.02 < np.mean(p_values[~np.isnan(p_values)] <= 0.05) < 0.07
    assert shuffled[0].relabelled(50).p_values(shuffled[0].cover()[1])[0] < 0.01


def test_patients_with_many_outliers_everywhere_do_not_make_a_gene_significant():
    random = np.random.default_rng(0)
    unstable = np.arange(200) < 60
    alterations = random.random((200, 300)) < np.where(unstable, 0.3, 0.02)[:, None]
    outliers = random.random((200, 500)) < np.where(unstable, 0.08, 0.04)[:, None]
    p_values = OutlierGraph(alterations, outliers, random.random((300, 500)) < 0.05).shuffled_patient_p()
    assert np.mean(p_values <= 0.05) < 0.12


def test_same_bytes_on_any_thread_count_and_input_form(sample):
    def everything(problem):
        graph = OutlierGraph(*problem)
        return [part.tobytes() for part in (*graph.relabelled(7, seed=1), graph.shuffled_patient_p(seed=1))]

    with threads(1):
        serial = everything([sparse.csc_array(3.5 * matrix) for matrix in sample[1:]])
    assert everything(sample[1:]) == serial


def test_shapes_must_agree():
    with pytest.raises(InputError, match="genes x measured genes"):
        OutlierGraph(np.ones((2, 3)), np.ones((2, 4)), np.ones((4, 3)))
