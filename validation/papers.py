"""The two papers' tables, and pyNBS's published clusters."""

import pandas as pd
from sklearn.metrics import adjusted_rand_score

import fastmut
from benchmarks.inputs import DATA
from fastmut.analysis.evidence import gather_evidence
from validation import cohorts
from validation.cohorts import Tables, show_p

# Zhang et al. 2018, section 3.1.
_SURVIVAL_IN_PAPER = {
    "xgene": ["HNSC", "LUAD", "BRCA", "KIRP", "LUSC", "OV", "COAD", "CESC"],
    "nbs": ["HNSC", "LUAD", "BRCA", "KIRP", "BLCA", "KIRC", "UCEC", "LIHC", "STAD"],
}
# Yang et al. 2017, tables 1 and 2: P and silhouette.
_FUSION_IN_PAPER = {
    "BIC": {
        "snf": (5.74e-6, 0.43),
        "snf-chi2": (1.59e-6, 0.34),
        "lracluster": (5.7e-2, 0.46),
        "ndmasnf": (2.46e-8, 0.45),
    },
    "COAD": {
        "snf": (3.38e-4, 0.5),
        "snf-chi2": (3.56e-4, 0.51),
        "lracluster": (9.9e-3, 0.35),
        "ndmasnf": (1.4e-4, 0.43),
    },
}


def tcga() -> Tables:
    drivers = cohorts.PAPER_CATALOGUE
    models = {
        "2gene": fastmut.TwoGene(drivers=drivers),
        "xgene": fastmut.XGene(drivers=drivers),
        "ccpw": fastmut.CCPW(drivers=drivers),
        "nbs": fastmut.NBS(drivers=drivers, drivers_only=True),
    }
    records = []
    for cancer in cohorts.CANCERS:
        cohort = cohorts.tcga(cancer)
        for method, model in models.items():
            evidence = gather_evidence(pd.Series(model.fit_predict(cohort), cohort.patients), cohort.clinical)
            test, best, race = evidence.survival.test, evidence.survival.best, evidence.associations.table.loc["race"]
            star = " †" * (cancer in _SURVIVAL_IN_PAPER.get(method, ()))
            records.append(
                {
                    "cancer": cancer,
                    "method": method,
                    "survival": f"{show_p(test.p_value, test.at_floor)} / {show_p(best.p_uncorrected)}{star}",
                    "race": show_p(race["p_value"], race["at_floor"]),
                    "all four subtypes": test.p_value,
                    "best contrast, uncorrected": best.p_uncorrected,
                    "best contrast, corrected": best.p_value,
                    "race (Fisher)": race["p_value"],
                }
            )
    table = pd.DataFrame(records)
    for title, column in (("Survival: all four subtypes / best contrast, uncorrected", "survival"), ("Race", "race")):
        wide = table.pivot(index="cancer", columns="method", values=column)
        yield title, wide.loc[cohorts.CANCERS, list(models)].reset_index()
    counts = (table.set_index("method").select_dtypes("number") < 0.05).groupby("method", sort=False).sum()
    yield "Cancer types with P < 0.05, of 16", counts.T.rename_axis("test").reset_index()


def multiomics() -> Tables:
    rows = []
    for name, cancer, k in (("BIC", "BRCA", 5), ("COAD", "COAD", 3)):
        cohort = cohorts.wang(name, cancer)
        for method, (paper_p, paper_silhouette) in _FUSION_IN_PAPER[name].items():
            summary = fastmut.find_subtypes(cohort, method, n_clusters=k, network=cohorts.ST90, stability=False).summary
            survival = summary["survival"]
            rows.append(
                {
                    "cohort": f"{name}, k = {k}",
                    "method": method,
                    "patients (deaths)": f"{survival['n']} ({survival['events']})",
                    "paper's P": show_p(paper_p),
                    "chi-square P": show_p(survival["logrank_p_asymptotic"]),
                    "permutation P": show_p(survival["logrank_p"], survival["at_floor"]),
                    "paper's silhouette": f"{paper_silhouette:.2f}",
                    "silhouette": f"{summary['silhouette']:.2f}",
                }
            )
    yield "Survival and silhouette", pd.DataFrame(rows)


def nbs() -> Tables:
    folder = DATA / "cohorts/nbs_published"
    runs = [
        (f"{name}_sm_data", f"CancerSubnetwork_{name}", "CancerSubnetwork") for name in ("BLCA", "COAD", "HNSC", "UCEC")
    ]
    runs += [("OV_sm_data_Hofree", "Hofree_OV", "HumanNet90"), ("UCEC_sm_data_Hofree", "Hofree_UCEC", "ST90")]
    rows = []
    for mutations, assignments, network in runs:
        published = pd.read_csv(
            folder / f"assignments/{assignments}_cluster_assignments.csv", header=None, index_col=0
        )[1]
        cohort = fastmut.read_cohort(folder / f"mutations/{mutations}.txt.gz")
        edges = DATA / f"cohorts/networks/{network}.tsv.gz"
        # pyNBS keeps patients with more than 10 mutations, and its notebook for ST90 normalises symmetrically.
        settings = {"min_mutations": 11, "normalization": "symmetric" if network == "ST90" else "random_walk"}
        models = (fastmut.NBS(published.nunique(), network=edges, random_state=seed, **settings) for seed in (0, 1))
        first, second = (pd.Series(model.fit_predict(cohort), cohort.patients)[published.index] for model in models)
        rows.append(
            {
                "cohort": mutations.split("_")[0],
                "network": network,
                "k": published.nunique(),
                "patients": len(published),
                "ARI with pyNBS": f"{adjusted_rand_score(published, first):.2f}",
                "ARI between two seeds": f"{adjusted_rand_score(first, second):.2f}",
            }
        )
    yield "NBS with pyNBS's settings", pd.DataFrame(rows)
