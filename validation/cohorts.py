"""The real cohorts that the tables are made from."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd

import fastmut
from benchmarks.inputs import DATA

Tables = Iterator[tuple[str, pd.DataFrame]]

CANCERS = [
    "BLCA",
    "GBM",
    "HNSC",
    "KIRC",
    "LUAD",
    "LUSC",
    "BRCA",
    "OV",
    "UCEC",
    "COAD",
    "THCA",
    "CESC",
    "ESCA",
    "KIRP",
    "LIHC",
    "STAD",
]
VIEWS = ("mrna", "methylation", "mirna")
PAPER_CATALOGUE = DATA / "knowledge/reference/tamborero2013.tsv"
ST90 = DATA / "cohorts/networks/ST90.tsv.gz"


@cache
def tcga(cancer: str) -> fastmut.Cohort:
    folder = DATA / "cohorts/tcga" / cancer
    return fastmut.read_cohort(folder / "mutations.maf.gz", clinical=folder / "clinical.tsv")


def firehose(cancer: str) -> Any:
    return DATA / "cohorts/tcga_firehose" / cancer / "mutations.maf.gz"


def wang(name: str, cancer: str, **options: Any) -> fastmut.Cohort:
    """Wang's three views, as distances, with Firehose mutations: the patients who have all four."""
    folder = DATA / "omics/multiomics" / name
    distances = {view: folder / f"{view}_sqdist.tsv.gz" for view in VIEWS}
    options.setdefault("clinical", folder / "survival.tsv")
    return complete(fastmut.read_cohort(firehose(cancer), squared_distances=distances, **options))


def brca348() -> fastmut.Cohort:
    omics = {view: DATA / f"omics/multiomics/BRCA348/{view}.tsv.gz" for view in VIEWS}
    return complete(fastmut.read_cohort(firehose("BRCA"), omics=omics))


def complete(cohort: fastmut.Cohort) -> fastmut.Cohort:
    patients = cohort.patients[cohort.sequenced]
    for view in cohort.views.values():
        patients = patients.intersection(view.data.index)
    return cohort.select(patients)


def without(cohort: fastmut.Cohort, name: str, patients: pd.Index) -> fastmut.Cohort:
    """The cohort, as if these patients lacked one view."""
    view = cohort.views[name]
    return replace(cohort, views=cohort.views | {name: replace(view, data=view.data.drop(patients))})


def show_p(p: float, at_floor: bool = False) -> str:
    return f"{'≤' * bool(at_floor)}{p:.2g}"
