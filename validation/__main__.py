"""`python -m validation [SECTION...]` prints the tables in docs/validation.md. It needs the real cohorts."""

import sys

from benchmarks.inputs import DATA
from validation import assignment, biology, calibration, choice_of_k, papers, signature_calibration

SECTIONS = {
    "tcga": papers.tcga,
    "multiomics": papers.multiomics,
    "nbs": papers.nbs,
    "held-out": assignment.held_out,
    "missing-view": assignment.missing_view,
    "choice-of-k": choice_of_k.calibration,
    "calibration": calibration.shuffled_survival,
    "breast": biology.breast,
    "signatures": biology.signatures,
    "signature-calibration": signature_calibration.calibration,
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
            rows = [table.columns, ["---"] * table.shape[1], *table.to_numpy(object, na_value="")]
            print(title, "", *(f"| {' | '.join(map(str, row))} |" for row in rows), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
