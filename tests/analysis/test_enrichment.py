from math import comb

import pandas as pd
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


def test_a_set_is_also_judged_by_its_share_of_the_lists_from_shuffled_data():
    sets = {"lucky": set(GENES[:5]), "real": set(GENES[5:10])}
    by_chance = pd.Series({GENES[0]: 49, GENES[39]: 50})
    table = enrich(GENES[3:7], GENES, {"mine": sets}, by_chance=by_chance).set_index("pathway")
    assert table["p_value"].nunique() == 1
    assert table["network_p"].tolist() == pytest.approx([11 / 16, 1 - 0.99**4 - 4 * 0.01 * 0.99**3])


def test_no_testable_set_gives_an_empty_table():
    assert enrich(GENES[:3], GENES, {"mine": {"other": {"X", "Y"}}}).empty
