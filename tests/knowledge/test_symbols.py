import pytest

from fastmut import InputError
from fastmut.knowledge.gene_sets import load_gene_sets
from fastmut.knowledge.symbols import current_symbols


@pytest.mark.parametrize(
    ("symbol", "names"),
    [
        ("TP53", ["tp53", " TP53", "p53", "7157", "ENSG00000141510.17", "TP53|7157", "?|7157", "TP53 (7157)"]),
        ("KMT2D", ["MLL2"]),
        ("KMT2B", ["MLL4", "MLL2|9757"]),
        ("H3-3B", ["H3-3B"]),  # also an alias of H3-3A
        ("C9orf72", ["C9ORF72"]),
        ("DDX11L1", ["DDX11L1|chr1"]),
        ("SEPTIN9", ["SEPT9", "9-Sep", "Sep-09", "2024-09-09 00:00:00"]),
    ],
)
def test_names_of_one_gene(symbol, names):
    assert set(current_symbols(names)) == {symbol}


@pytest.mark.parametrize("names", [["1-Mar", "RAGE", "G2", "gene7", "", "A///B"], ["0", "1", "2"]])
def test_ambiguous_and_made_up_names_stay(names):
    assert current_symbols(names) == names


def test_gene_sets(tmp_path):
    assert {name: len(sets) for name, sets in load_gene_sets().items()} == {
        "hallmark": 50,
        "reactome": 2681,
        "wikipathways": 664,
    }
    (tmp_path / "mine.gmt").write_bytes(b"a set\t\tMLL2\ttp53,1.0\t\t\r\n\r\nb\tna\t3845\r\n")
    assert load_gene_sets(tmp_path / "mine.gmt") == {"mine": {"a set": {"KMT2D", "TP53"}, "b": {"KRAS"}}}
    (tmp_path / "mine.gmt").write_text("TP53\nKRAS\n")
    with pytest.raises(InputError, match="no gene sets"):
        load_gene_sets(tmp_path / "mine.gmt")
