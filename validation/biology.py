"""The papers' case studies: breast drivers and modules, and the bladder and liver signatures."""

import pandas as pd

import fastmut
from benchmarks.inputs import DATA
from validation import cohorts
from validation.cohorts import Tables, show_p

_EXPRESSION = DATA / "omics/expression"


def breast() -> Tables:
    receptors = DATA / "omics/labels/brca_pam50.tsv"
    cohort = cohorts.wang("BIC", "BRCA", clinical=[DATA / "omics/multiomics/BIC/survival.tsv", receptors])
    result = fastmut.find_subtypes(cohort, "ndmasnf", n_clusters=5, network=cohorts.ST90)
    labels, associations = result.subtypes["subtype"], result.findings.evidence.associations
    table = result.findings.evidence.survival.groups[["n", "events"]].set_axis(["patients", "deaths"], axis=1)
    table = table.join(associations.details["PAM50"])
    for receptor in ("ER", "PR", "HER2"):
        counts = associations.details[receptor]
        table[f"{receptor}+"] = (counts["Positive"] / counts[["Positive", "Negative"]].sum(axis=1)).map("{:.0%}".format)
    tests = ", ".join(f"{row.Index} {show_p(row.p_value, row.at_floor)}" for row in associations.table.itertuples())
    yield f"Subtypes (Fisher's P: {tests})", table.reset_index()

    found = fastmut.find_drivers(
        labels,
        cohorts.firehose("BRCA"),
        _EXPRESSION / "BRCA/expression.tsv.gz",
        copy_number=DATA / "omics/copynumber/BRCA/gistic_thresholded.tsv.gz",
        network=cohorts.ST90,
    )
    rows = []
    for subtype, facts in found.summary["subtypes"].items():
        ranks = found.drivers[found.drivers["subtype"] == subtype].set_index("gene")["rank"]
        pathways = found.pathways[found.pathways["subtype"] == subtype].sort_values("p_value", kind="stable")
        rows.append(
            {
                "subtype": subtype,
                "patients": facts["n_patients"],
                "top five drivers": ", ".join(facts["top_drivers"][:5]),
                "TP53's rank": ranks.get("TP53", ""),
                "top pathway (FDR)": f"{pathways['pathway'].iloc[0]} ({show_p(pathways['fdr'].iloc[0])})",
                "linkers": facts["n_linkers"],
                "modules": facts["n_modules"],
                "modularity": f"{facts['modularity']:.2f}",
            }
        )
    yield f"Drivers (skipped subtypes: {list(found.skipped) or 'none'})", pd.DataFrame(rows)


def signatures() -> Tables:
    runs = [
        ("BLCA", fastmut.XGene, 1e-5, ("GSE13507", "GSE1827", "GSE5287")),
        ("LIHC", fastmut.CCPW, 5e-4, ("GSE14520",)),
    ]
    discovery, validation = [], []
    for cancer, estimator, cutoff, others in runs:
        cohort = cohorts.tcga(cancer)
        labels = pd.Series(estimator(drivers=cohorts.PAPER_CATALOGUE).fit_predict(cohort) + 1, cohort.patients)
        validate = {
            name: (_EXPRESSION / name / "expression.tsv.gz", _EXPRESSION / name / "survival.tsv") for name in others
        }
        for matrix in ("expression", "expression_log2"):
            inputs = _EXPRESSION / cancer / f"{matrix}.tsv.gz", _EXPRESSION / cancer / "survival.tsv"
            summary = fastmut.find_signature(labels, *inputs, validate=validate, cutoff=cutoff).summary
            name = f"{cancer}, {'log2' if 'log2' in matrix else 'z-scores'}"
            own = summary["optimistic"]
            discovery.append(
                {
                    "cohort": name,
                    "genes": f"{summary['n_genes']} of {summary['n_tested_genes']:,}",
                    "honest P": show_p(summary["p_value"], summary["at_floor"]),
                    "Cox P": own and _p(own["cox"]),
                    "clusters' P": own and _p(own["clusters"]),
                    "resamples below 0.05": own and f"{own['robustness']['share_below_0.05']:.1%}",
                    "random sets as good": own and "{as_good} of {sets:,}".format(**summary["random_sets"]),
                }
            )
            validation += [
                {
                    "signature": name,
                    "cohort": other,
                    "genes found": found["genes_found"],
                    "hazard ratio": found["cox"] and f"{found['cox']['hazard_ratio']:.2f}",
                    "Cox P": _p(found["cox"]),
                    "clusters' P": _p(found["clusters"]),
                }
                for other, found in summary["validation"].items()
            ]
    yield "In TCGA", pd.DataFrame(discovery)
    yield "In other cohorts", pd.DataFrame(validation)


def _p(test: dict | None) -> str:
    return show_p(test.get("p_value", test.get("logrank_p"))) if test else ""
