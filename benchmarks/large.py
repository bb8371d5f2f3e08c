"""`python -m benchmarks.large [METHOD:PATIENTS[:MAX_PATIENTS]...]` times `fastmut subtype`, report included.

`xgene:tcga` is the 32 real cohorts. Other sizes are enlarged from them for xgene, and from BRCA348 for ndmasnf.
A sampled run is compared with the exact one of the same size, if that came before it.
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path

from .cohorts import enlarged, write
from .inputs import DATA
from .processes import run_fastmut

RUNS = [
    "xgene:tcga",
    "xgene:1000",
    "xgene:3000",
    "xgene:10000",
    "xgene:20000",
    "xgene:50000",
    "xgene:50000:12000",
    "xgene:250000:auto",
    "ndmasnf:1000",
    "ndmasnf:3000",
    "ndmasnf:6000",
    "ndmasnf:6000:1800",
    "ndmasnf:10000",
    "ndmasnf:20000",
    "ndmasnf:20000:6000",
    "ndmasnf:100000:auto",
]


def _tcga(name: str) -> list[Path]:
    return sorted(path for folder in ("tcga", "tcga_other") for path in (DATA / "cohorts" / folder).glob(f"*/{name}"))


@cache
def _real(method: str):
    import fastmut

    if method == "xgene":
        return fastmut.read_cohort(_tcga("mutations.maf.gz"), clinical=_tcga("clinical.tsv"))
    folder = DATA / "cohorts/tcga_firehose/BRCA"
    omics = {view: DATA / f"omics/multiomics/BRCA348/{view}.tsv.gz" for view in ("mrna", "methylation", "mirna")}
    cohort = fastmut.read_cohort(folder / "mutations.maf.gz", clinical=folder / "clinical.tsv", omics=omics)
    return cohort.select(cohort.patients[cohort.sequenced].intersection(cohort.views["mrna"].data.index))


def inputs(method: str, size: str, folder: Path) -> list:
    if size == "tcga":
        return [*_tcga("mutations.maf.gz"), *(f"--clinical={path}" for path in _tcga("clinical.tsv"))]
    return write(enlarged(_real(method), int(size)), folder)


def main() -> None:
    import pandas as pd
    from sklearn.metrics import adjusted_rand_score

    run_fastmut("warmup")
    exact = {}
    print("| method | patients | clustered | time | peak memory | ARI with the exact run |\n|---|--:|--:|--:|--:|--:|")
    for method, size, *most in (run.split(":") for run in sys.argv[1:] or RUNS):
        with tempfile.TemporaryDirectory() as name:
            out = Path(name) / "out"
            options = ["--method", method, "--out", out, *(f"--max-patients={value}" for value in most)]
            seconds, peak = run_fastmut("subtype", *inputs(method, size, Path(name)), *options)
            summary = json.loads((out / "summary.json").read_text("utf-8"))
            labels = pd.read_table(out / "subtypes.tsv")["subtype"]
        if not most:
            exact[method, size] = labels
        agreement = (
            f"{adjusted_rand_score(exact[method, size], labels):.2f}" if most and (method, size) in exact else ""
        )
        counts = f"{summary['n_patients']:,}{' (real)' * (size == 'tcga')} | {summary['n_fitted']:,}"
        print(f"| {method} | {counts} | {seconds:.1f} s | {peak / 1e9:.2f} GB | {agreement} |", flush=True)


if __name__ == "__main__":
    main()
