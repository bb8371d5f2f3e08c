"""`python -m validation [SECTION...]` prints the tables in docs/validation.md. It needs the real cohorts."""

import sys

from benchmarks.inputs import DATA
from validation import assignment, biology, choice_of_k, papers

SECTIONS = {
    "tcga": papers.tcga,
    "multiomics": papers.multiomics,
    "nbs": papers.nbs,
    "held-out": assignment.held_out,
    "missing-view": assignment.missing_view,
    "choice-of-k": choice_of_k.calibration,
    "breast": biology.breast,
    "signatures": biology.signatures,
}


def main() -> None:
    names = sys.argv[1:] or list(SECTIONS)
    if unknown := set(names) - SECTIONS.keys():
        sys.exit(f"unknown section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    if not DATA.is_dir():
        sys.exit("set FASTMUT_DATA to the folder of real cohorts")
    for name in names:
        print(f"## {name}\n")
        for title, table in SECTIONS[name]():
            rows = [table.columns, ["---"] * table.shape[1], *table.astype(object).fillna("").to_numpy()]
            print(title, "", *(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
