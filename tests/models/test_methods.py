"""What is particular to each method."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

import fastmut
from fastmut.knowledge.drivers import core_pathways
from tests import cohorts
from tests.data import shared
from tests.models.test_estimators import MUTATIONS, TRUTH, VIEWS, estimator, tables


@pytest.mark.parametrize(
    ("cancer", "genes"),
    [("BLCA", "TP53 PIK3CA ARID1A"), ("THCA", "BRAF NRAS HRAS"), ("LIHC", "TP53 CTNNB1"), ("LUAD", "TP53 KRAS")],
)
def test_xgene_finds_the_known_gene_clusters(cancer, genes):
    cohort = fastmut.read_cohort(shared(f"cohorts/tcga/{cancer}/mutations.maf.gz"))
    status = pd.DataFrame(cohort.mutations_in(pd.Index(genes.split())).toarray(), columns=genes.split())
    shares = status.groupby(fastmut.XGene().fit_predict(cohort)).mean()
    assert (shares.max() > 0.75).all()
    assert shares.idxmax().is_unique


def test_xgene_explains_a_similarity_by_its_gene_pairs():
    model = fastmut.XGene(n_pairs=3).fit(MUTATIONS)
    similarity = model.space_.similarity(np.arange(12), 4)
    patients = model.training_.patients
    for row in range(1, 12):
        pairs = model.explain(patients[0], patients[row])
        assert pairs["contribution"].sum() == pytest.approx(similarity[0, row], abs=1e-6)
        weights = np.sqrt((pairs["confidence_1"] * pairs["confidence_2"]).astype(float))
        np.testing.assert_allclose(
            pairs["strength"].astype(float), pairs["go_similarity"].astype(float) * weights, atol=1e-6
        )
        assert MUTATIONS.loc[patients[row], pairs["gene_2"]].all()


def test_a_tumour_without_drivers_resembles_nothing():
    new = pd.DataFrame({"TP53": [1, 0], "TTN": [0, 1]}, ["driven", "not"])
    assert fastmut.XGene(3).fit(MUTATIONS).assign(new)["resembles_nothing"].tolist() == [False, True]


def test_genes_off_a_new_patients_panel_are_not_taken_for_wild_type():
    genes = pd.DataFrame(0, range(60), ["TP53", "KRAS", "PIK3CA", "APC", "BRAF"])
    genes.loc[:39, ["TP53", "KRAS", "PIK3CA", "APC"]] = 1
    genes.loc[40:, "BRAF"] = 1
    model = fastmut.CCPW(2).fit(genes)
    new = fastmut.read_cohort(pd.DataFrame({"patient": ["a"], "gene": ["TP53"]}))
    assert model.predict(new).tolist() == [1]
    assert model.predict(replace(new, panel=pd.Index(["BRAF", "TP53"]))).tolist() == [0]


def test_two_gene_groups_are_the_genotypes():
    model = fastmut.TwoGene().fit(MUTATIONS)
    assert model.genes_ == MUTATIONS.sum().nlargest(2).index.tolist()
    assert adjusted_rand_score(MUTATIONS[model.genes_] @ [1, 2], model.labels_) == 1


def test_ccpw_is_ward_on_genes_and_pathways():
    model = fastmut.CCPW().fit(MUTATIONS)
    genes = MUTATIONS.iloc[model.fitted_rows_]
    features = np.hstack([genes, genes @ core_pathways().reindex(genes.columns, fill_value=False).astype(int) > 0])
    assert adjusted_rand_score(fastmut.ward(cdist(features, features), 4), model.labels_[model.fitted_rows_]) == 1


def test_snf_equals_snftool_from_features_and_from_distances():
    folder = shared("oracle/snf")
    views = {name: pd.DataFrame(np.loadtxt(folder / f"{name}.tsv")) for name in ("view1", "view2", "view3")}
    model = fastmut.SNF(3).fit(views)
    back = np.argsort(model.fitted_rows_)
    np.testing.assert_allclose(model.space_.similarity(back, 3), np.loadtxt(folder / "fused_euclidean.tsv"), atol=1e-5)
    # SNFtool's discretisation starts from the middle row, so it moves a patient or two when rows are sorted.
    assert adjusted_rand_score(pd.read_table(folder / "labels.tsv")["euclidean_k3"], model.labels_) > 0.9

    ids = [f"P{row:03}" for row in range(100)]
    scores = {name: (view - view.mean()) / view.std() for name, view in views.items()}
    squares = {name: pd.DataFrame(cdist(z, z, "sqeuclidean"), ids, ids) for name, z in scores.items()}
    given = fastmut.SNF(3).fit(fastmut.read_cohort(squared_distances=squares))
    np.testing.assert_allclose(
        given.space_.similarity(np.argsort(given.fitted_rows_), 3), model.space_.similarity(back, 3), atol=1e-6
    )


@pytest.mark.parametrize("method", ["ndmasnf", "snf", "snf-chi2", "lracluster"])
def test_patients_who_lack_a_view_are_placed_after_the_fit(method):
    model = estimator(method).fit(tables() | {"mrna": VIEWS["mrna"][30:]})
    lacking = [one for reason, patients in model.not_fitted_.items() if "no mrna" in reason for one in patients]
    assert sorted(lacking) == MUTATIONS.index[:30].tolist()
    assert model.fitted_rows_.min() >= 30
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.85


def test_no_mutation_is_a_missing_view_only_beside_other_views():
    mutations = MUTATIONS.copy()
    mutations.iloc[:5] = 0
    assert set(MUTATIONS.index[:5]) <= set(
        estimator("ndmasnf").fit(tables() | {"mutations": mutations}).placements_.index
    )
    assert len(estimator("ndmasnf").fit(mutations).fitted_rows_) == len(mutations)


@pytest.mark.parametrize("method", ["ndmasnf", "snf", "lracluster"])
def test_gains_and_losses_are_told_apart(method):
    rng = np.random.default_rng(0)
    direction = np.repeat([1, -1], 30)
    calls = pd.DataFrame(
        (rng.random((60, 40)) < 0.5) * direction[:, None], MUTATIONS.index[:60], MUTATIONS.columns[:40]
    )
    cohort = fastmut.read_cohort(discrete={"copy_number": calls})
    assert adjusted_rand_score(direction, estimator(method, n_clusters=2).fit_predict(cohort)) == 1


def test_a_view_on_another_scale_resembles_nothing():
    model = fastmut.SNF(3).fit(VIEWS["mrna"])
    assert not model.assign(VIEWS["mrna"])["resembles_nothing"].any()
    assert model.assign(VIEWS["mrna"] * 50 + 100)["resembles_nothing"].all()
    assert (model.predict(VIEWS["mrna"].iloc[:, 5:]) == model.labels_).all()
    with pytest.raises(fastmut.InputError, match="shares no feature"):
        model.predict(VIEWS["mrna"].add_prefix("other_"))


def test_standardised_principal_components_are_refused():
    scores = np.random.default_rng(0).standard_normal((40, 80))
    scores = np.linalg.svd(scores - scores.mean(axis=0))[0][:, :39] * np.arange(1, 40)
    with pytest.raises(fastmut.InputError, match="--no-standardise"):
        fastmut.SNF().fit(pd.DataFrame(scores))


def test_lracluster_models_counts_as_poisson():
    counts = np.random.default_rng(0).poisson(np.exp(2 + VIEWS["mrna"] / 2))
    model = fastmut.LRAcluster(3, counts=["reads"]).fit({"reads": pd.DataFrame(counts)})
    assert list(model.space_.fit.kinds) == ["poisson"]
    assert adjusted_rand_score(TRUTH, model.labels_) > 0.9


def test_nbs_labels_every_patient_whatever_the_runs_leave_out():
    mutations = MUTATIONS.copy()
    mutations.iloc[:5] = 0
    assert len(estimator("nbs").fit(mutations).fitted_rows_) == len(mutations)
    sparing = estimator("nbs", min_mutations=3, n_runs=2).fit(mutations)
    assert set(sparing.not_fitted_["fewer than 3 mutated genes"]) == set(mutations.index[mutations.sum(axis=1) < 3])
    assert np.bincount(sparing.labels_).min() > 0


def test_nbs_on_drivers_only_ignores_other_genes():
    extra = MUTATIONS.assign(TTN=np.arange(150) % 2)
    model = estimator("nbs", drivers_only=True, network=cohorts.network(extra.columns))
    np.testing.assert_array_equal(model.fit_predict(extra), model.fit_predict(MUTATIONS))


def test_a_view_in_other_units_is_named_and_the_others_decide():
    model = fastmut.SNF(3).fit(VIEWS)
    placed = model.assign(VIEWS | {"mrna": VIEWS["mrna"] * 50 + 100})
    assert set(placed["unlike_in"]) == {"mrna"}
    assert (placed["label"] == model.labels_).mean() > 0.97


def test_confidence_is_low_for_a_view_that_says_nothing_about_the_subtypes():
    noise = cohorts.view(MUTATIONS.index, TRUTH, 3, separation=0)
    model = fastmut.SNF(3).fit({name: view[30:] for name, view in (VIEWS | {"noise": noise}).items()})
    assert model.assign({"noise": noise[:30]})["confidence"].mean() < 0.6
    assert model.assign({"mrna": VIEWS["mrna"][:30]})["confidence"].mean() > 0.9


def test_distances_place_patients_as_their_features_do():
    view = VIEWS["mrna"]
    squares = pd.DataFrame(cdist(view, view, "sqeuclidean"), view.index, view.index)
    cohort = fastmut.read_cohort(squared_distances={"mrna": squares})
    for model in (fastmut.SNF(3, max_patients=90), fastmut.LRAcluster(3, max_patients=90)):
        assert adjusted_rand_score(TRUTH, model.fit_predict(cohort)) == 1
