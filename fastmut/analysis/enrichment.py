"""Over-representation of gene sets in a list of genes."""

from collections.abc import Iterable, Mapping, Set

import pandas as pd

from fastmut.analysis.statistics import fdr

GeneSets = Mapping[str, Mapping[str, Set[str]]]

LEAST_SET_SIZE = 5


def enrich(genes: Iterable[str], background: Iterable[str], gene_sets: GeneSets) -> pd.DataFrame:
    """One-sided hypergeometric tests, a row per set, by rising P. `gene_sets` maps collection -> name -> genes.

    `background` holds the genes that could have been in the list, and everything is counted within it. Each set with
    at least `LEAST_SET_SIZE` genes there is tested, and counts toward the FDR, even if it holds none of the list.
    """
    from scipy.stats import hypergeom

    possible = set(background)
    chosen = possible.intersection(genes)
    rows = []
    for collection, sets in gene_sets.items():
        for name, members in sets.items():
            if (size := len(possible.intersection(members))) >= LEAST_SET_SIZE:
                shared = sorted(chosen.intersection(members))
                rows.append((collection, name, len(shared), size, ", ".join(shared)))
    table = pd.DataFrame(rows, columns=["collection", "pathway", "overlap", "size", "genes"])
    table = table.astype({"overlap": int, "size": int})
    p_values = hypergeom.sf(table["overlap"] - 1, len(possible), table["size"], len(chosen))
    expected = table["size"] * len(chosen) / max(len(possible), 1)
    table = table.assign(expected=expected, p_value=p_values, fdr=fdr(p_values), genes=table.pop("genes"))
    return table.sort_values(["p_value", "collection", "pathway"], ignore_index=True)
