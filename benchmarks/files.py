"""Seeded, made-up input files, in the shapes that real ones have."""

from pathlib import Path

import numpy as np
import pandas as pd

_CLASSES = ("Missense_Mutation", "Silent", "Nonsense_Mutation", "3'UTR", "Frame_Shift_Del", "Intron", "Splice_Site")
_SHARES = (0.55, 0.23, 0.05, 0.05, 0.04, 0.05, 0.03)
_FILLERS = ("", "GRCh38", "chr7", "140753336", "SNP", "A", "", "ENST00000288602", "p.V600E", "0.31", "", ".", "124")


def patient_ids(n_patients: int) -> list[str]:
    return [f"patient-{number:07d}" for number in range(n_patients)]


def gene_names(n_genes: int) -> list[str]:
    from fastmut.knowledge.networks import load_network

    genes = load_network().genes.tolist()[:n_genes]
    return genes + [f"feature{number}" for number in range(n_genes - len(genes))]


def write_maf(path: Path, n_rows: int, n_patients: int, n_columns: int = 100) -> Path:
    """Calls in order of sample. Beside the three that matter, the columns hold cells of the usual lengths."""
    rng = np.random.default_rng(0)
    genes, patients = np.array(gene_names(14_000), object), np.array(patient_ids(n_patients), object)
    named = {
        0: "Hugo_Symbol",
        min(8, n_columns - 2): "Variant_Classification",
        min(15, n_columns - 1): "Tumor_Sample_Barcode",
    }
    header = "\t".join(named.get(column, f"field_{column}") for column in range(n_columns))
    line = (
        "\t".join("%s" if column in named else _FILLERS[column % len(_FILLERS)] for column in range(n_columns)) + "\n"
    )
    with path.open("w") as file:
        file.write(f"#version 2.4\n{header}\n")
        for start in range(0, n_rows, 100_000):
            rows = np.arange(start, min(n_rows, start + 100_000))
            columns = rng.choice(genes, len(rows)), rng.choice(np.array(_CLASSES, object), len(rows), p=_SHARES)
            file.writelines(line % call for call in zip(*columns, patients[rows * n_patients // n_rows], strict=True))
    return path


def write_matrix(path: Path, n_features: int, n_patients: int) -> Path:
    """Features x patients, to three decimals."""
    rng = np.random.default_rng(0)
    cells = np.array([f"{value:.3f}" for value in rng.normal(6, 2, 4096)], object)
    with path.open("w") as file:
        file.write("\t".join(["gene", *patient_ids(n_patients)]) + "\n")
        file.writelines("\t".join([gene, *rng.choice(cells, n_patients)]) + "\n" for gene in gene_names(n_features))
    return path


def write_clinical(path: Path, n_patients: int) -> Path:
    rng = np.random.default_rng(0)
    columns = {
        "patient": patient_ids(n_patients),
        "os_days": rng.integers(0, 4000, n_patients),
        "os_event": rng.integers(0, 2, n_patients),
        "age": rng.integers(20, 90, n_patients),
        "sex": rng.choice(["female", "male"], n_patients),
        "subtype": rng.integers(1, 5, n_patients),
    }
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)
    return path
