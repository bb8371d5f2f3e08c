"""Reading beside pandas. fastmut also filters, maps genes, aligns patients and takes the file's checksum."""

import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from .. import files
from .harness import Race

_NEEDED = ["Hugo_Symbol", "Variant_Classification", "Tumor_Sample_Barcode"]


def races() -> Iterator[Race]:
    with tempfile.TemporaryDirectory() as folder:
        yield _maf(Path(folder), 300_000)
        yield _maf(Path(folder), 3_000_000)
        yield _matrix(Path(folder), 20_000, 1_000)
        yield _matrix(Path(folder), 200, 100_000)


def _maf(folder: Path, n_rows: int) -> Race:
    import pandas as pd

    import fastmut

    path = cache(lambda: files.write_maf(folder / "calls.maf", n_rows, n_rows // 300))

    def same_pairs(cohort, calls):
        coding = calls[~calls["Variant_Classification"].isin(["Silent", "3'UTR", "Intron"])]
        assert cohort.mutations.nnz == len(coding[["Hugo_Symbol", "Tumor_Sample_Barcode"]].drop_duplicates())
        return "same number of patient-gene pairs"

    return Race(
        f"read a MAF of {n_rows:,} rows x 100 columns",
        lambda: fastmut.read_cohort(path()),
        {"pandas.read_csv, three columns": lambda: pd.read_csv(path(), sep="\t", skiprows=1, usecols=_NEEDED)},
        same_pairs,
        goal=2,
    )


def _matrix(folder: Path, n_features: int, n_patients: int) -> Race:
    import pandas as pd

    from fastmut.io.views import read_matrix

    path = cache(lambda: files.write_matrix(folder / "matrix.tsv", n_features, n_patients))
    patients = files.patient_ids(n_patients)

    def same_values(ours, theirs):
        np.testing.assert_allclose(ours.to_numpy(), theirs.sort_index().to_numpy().T, rtol=1e-7)
        return "equal in float32"

    return Race(
        f"read a matrix of {n_features:,} features x {n_patients:,} patients",
        lambda: read_matrix(path(), patients=patients, genes=False),
        {"pandas.read_csv": lambda: pd.read_csv(path(), sep="\t", index_col=0)},
        same_values,
        goal=2,
    )
