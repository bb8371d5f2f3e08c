from math import comb

import pytest

from fastmut.analysis.enrichment import enrich

GENES = [f"G{number:02}" for number in range(40)]


def test_counts_stay_within_the_genes_that_could_have_been_chosen():
    sets = {"hit": {*GENES[:4], *GENES[20:24], "ELSEWHERE"}, "miss": set(GENES[30:]), "tiny": {*GENES[:4], "X", "Y"}}
    table = enrich([*GENES[:6], "ELSEWHERE"], GENES, {"mine": sets}).set_index("pathway")
    p = sum(comb(8, k) * comb(32, 6 - k) for k in (4, 5, 6)) / comb(40, 6)
    assert list(table.index) == ["hit", "miss"]
    assert table.loc["hit", ["overlap", "size", "expected", "genes"]].tolist() == [4, 8, 1.2, "G00, G01, G02, G03"]
    assert table["p_value"].tolist() == pytest.approx([p, 1])
    assert table.loc["hit", "fdr"] == pytest.approx(2 * p)


def test_no_testable_set_gives_an_empty_table():
    assert enrich(GENES[:3], GENES, {"mine": {"other": {"X", "Y"}}}).empty
