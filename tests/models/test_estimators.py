"""What every method must do."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

import fastmut
from fastmut import memory
from fastmut.models.methods import METHODS, make_model
from tests import cohorts

MUTATIONS, TRUTH = cohorts.planted(150, 3)
VIEWS = {name: cohorts.view(MUTATIONS.index, TRUTH, seed, 20 + seed) for seed, name in enumerate(["mrna", "mirna"])}
SETTINGS = {"n_clusters": 3, "network": cohorts.network(MUTATIONS.columns), "n_runs": 12, "strength": 1.0}


def estimator(method, **parameters):
    model = make_model(method)
    return model.set_params(**{name: SETTINGS[name] for name in SETTINGS.keys() & model.get_params()} | parameters)


def tables(rows=slice(None)):
    return {name: table.iloc[rows] for name, table in {"mutations": MUTATIONS, **VIEWS}.items()}


@pytest.fixture(scope="module", params=METHODS)
def model(request):
    return estimator(request.param).fit(tables())


def test_planted_subtypes_are_found_and_numbered_by_size(model):
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.6
    sizes = np.bincount(model.labels_)
    assert len(sizes) == 3
    assert list(sizes) == sorted(sizes, reverse=True)


def test_labels_do_not_depend_on_row_column_or_view_order(model):
    shuffled = {
        name: table.sample(frac=1, random_state=1).sample(frac=1, random_state=2, axis=1)
        for name, table in reversed(tables().items())
    }
    again = clone(model).fit(shuffled)
    np.testing.assert_array_equal(pd.Series(again.labels_, again.patients_)[model.patients_], model.labels_)


def test_labels_do_not_depend_on_threads(model):
    with fastmut.threads(1):
        np.testing.assert_array_equal(clone(model).fit_predict(tables()), model.labels_)


def test_a_pickled_model_predicts_the_same(model):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(tables()), model.predict(tables()))


def test_held_out_patients_join_their_own_subtype(model):
    trained = clone(model).fit(tables(slice(30, None)))
    before = trained.labels_.copy()
    usual = pd.crosstab(TRUTH[30:], before).idxmax(axis=1)
    placed = trained.assign(tables(slice(30)))
    assert (placed["label"].to_numpy() == usual[TRUTH[:30]].to_numpy()).mean() >= 0.75
    assert placed["confidence"].between(1 / 3, 1).all()
    np.testing.assert_array_equal(trained.labels_, before)


def test_a_sample_is_fitted_and_the_rest_placed(model):
    sampled = clone(model).set_params(max_patients=100).fit(tables())
    assert len(sampled.fitted_rows_) == 100
    assert len(sampled.placements_) == 50
    assert adjusted_rand_score(TRUTH, sampled.labels_) > 0.5


def test_too_many_clusters_and_predicting_unfitted_are_errors(model):
    with pytest.raises(fastmut.InputError, match="n_clusters=151"):
        clone(model).set_params(n_clusters=151).fit(tables())
    with pytest.raises(NotFittedError):
        clone(model).predict(tables())


def test_a_job_that_will_not_fit_is_refused_with_the_way_out(monkeypatch):
    mutations, _ = cohorts.planted(7000, 3, genes=10)
    monkeypatch.setattr(memory, "available", lambda: 30e6)
    with pytest.raises(fastmut.TooLargeError, match=r"7,000 patients needs about 0\.2 GiB.*--max-patients auto"):
        fastmut.XGene().fit(mutations)
    assert len(fastmut.XGene(max_patients="auto").choose_patients(mutations)) == 2000


def test_old_symbols_in_a_dataframe_match_current_ones():
    new = MUTATIONS.rename(columns={"KRAS": "KMT2D"}).T.groupby(level=0).max().T
    np.testing.assert_array_equal(
        fastmut.XGene().fit_predict(new.rename(columns={"KMT2D": "MLL2"})), fastmut.XGene().fit_predict(new)
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (MUTATIONS.to_numpy(), "must be a DataFrame"),
        (MUTATIONS.add_prefix("no_"), "none of its genes mutated"),
        (MUTATIONS.where(MUTATIONS > 0), "missing values"),
        (MUTATIONS[:1], "at least 2 patients"),
    ],
)
def test_bad_input_is_named(data, message):
    with pytest.raises(fastmut.InputError, match=message):
        fastmut.XGene().fit(data)


@pytest.mark.parametrize("method", ["xgene", "ccpw", "2gene", "nbs", "ndmasnf", "snf-chi2"])
def test_identical_patients_are_one_group(method):
    assert not estimator(method).fit_predict(MUTATIONS.iloc[[0] * 30]).any()


@pytest.mark.parametrize(("method", "table"), [("ndmasnf", MUTATIONS), ("snf-chi2", MUTATIONS), ("snf", VIEWS["mrna"])])
def test_repeated_patients_do_not_become_subtypes_of_their_own(method, table):
    labels = estimator(method).fit_predict(table.iloc[[*range(150), *[0, 1, 2] * 10]])
    assert adjusted_rand_score(labels[:150], estimator(method).fit_predict(table)) > 0.9
    np.testing.assert_array_equal(labels[150:], np.tile(labels[:3], 10))


@pytest.mark.parametrize("method", ["xgene", "ndmasnf", "lracluster"])
def test_a_table_of_mutation_counts_is_a_table_of_mutations(method):
    counts = MUTATIONS * np.random.default_rng(0).integers(1, 4, MUTATIONS.shape)
    model = estimator(method).fit(MUTATIONS)
    np.testing.assert_array_equal(estimator(method).fit_predict(counts), model.labels_)
    np.testing.assert_array_equal(model.predict(counts), model.predict(MUTATIONS))
    with pytest.raises(fastmut.InputError, match="patients as rows"):
        model.predict(MUTATIONS.T)


@pytest.mark.parametrize("method", ["xgene", "ccpw", "ndmasnf", "lracluster"])
def test_a_tumour_of_another_cancer_resembles_nothing(method):
    other = next(gene for gene in ("GNAQ", "GNA11") if gene not in MUTATIONS)
    new = pd.DataFrame({"TP53": [1, 0], other: [0, 1]})
    assert estimator(method).fit(MUTATIONS).assign(new)["resembles_nothing"].tolist() == [False, True]


def test_one_view_needs_no_name_and_any_index_will_do():
    table = VIEWS["mrna"].set_axis(pd.MultiIndex.from_product([["a", "b"], range(75)]))
    model = estimator("snf").fit({7: table})
    np.testing.assert_array_equal(model.predict(table), model.labels_)
    with pytest.raises(fastmut.InputError, match="view 'mrna' must hold only numbers"):
        model.fit({"mrna": table.assign(site="lung")})
