import pandas as pd
import pytest

from fastmut import InputError
from fastmut.knowledge.drivers import core_pathways, load_drivers
from tests.data import shared

WEIGHTED = {"KMT2D": 0.4, "KRAS": 0.8, "TP53": 1.0}
BARE = dict.fromkeys(WEIGHTED, 1.0)
TOOLS = "CGC,MuSiC,OncodriveFM,OncodriveCLUST,ActiveDriver,MutSig"


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "drivers.txt").write_text(text)
        return load_drivers(tmp_path / "drivers.txt")

    return read


def test_default_catalogue():
    drivers = load_drivers()
    assert len(drivers) == 318 and drivers.index.is_monotonic_increasing
    assert drivers[["TP53", "ABL1", "ACVR1"]].tolist() == [1.0, 0.4, 0.2]
    drivers[:] = 0
    assert load_drivers()["TP53"] == 1


def test_core_pathways():
    pathways = core_pathways()
    assert pathways.shape == (125, 12) and set(pathways.index) <= set(load_drivers().index)
    assert pathways.columns[pathways.loc["EGFR"]].tolist() == ["PI3K", "RAS"]


def test_the_papers_catalogue():
    drivers = load_drivers(shared("knowledge/reference/tamborero2013.tsv"))
    assert len(drivers) == 435
    assert drivers[["AARS2", "ABCB1", "ABL1"]].tolist() == [0.2, 0.4, 0.4]


@pytest.mark.parametrize(("name", "count"), [("intogen2020.tsv", 568), ("vogelstein2013_s2b_s4.tsv", 56)])
def test_other_published_tables_are_gene_lists(name, count):
    drivers = load_drivers(shared(f"knowledge/reference/{name}"))
    assert len(drivers) == count and (drivers == 1).all()


@pytest.mark.parametrize(
    "text",
    [
        "gene\tweight\nTP53\t1\nMLL2\t0.4\nKRAS\t0.8\n",
        "TP53 1\nMLL2 0.4\nKRAS .8",
        "My drivers\n\nConfidence;Hugo Symbol\n1;tp53\n0,4;Mll2\n\n0,8;KRAS\n",
        ",gene,role,w\n0,TP53,TSG,1\n1,KMT2D,TSG,0.2\n2,MLL2,TSG,0.4\n3,KRAS,oncogene,0.8\n",
        "gene,weight\nTP53,100%\nMLL2,40%\nKRAS,80 %\n",
        "gene,Driver confidence (0-1)\nTP53,1\nMLL2,0.4\nKRAS,0.8\n",
        "entrez_id,weight\n7157,1\n8085,0.4\n3845,0.8\n",
        f"gene,{TOOLS}\nTP53,1,1,1,1,1,1\nMLL2,0,1,1,0,0,1\nKRAS,1,0,1,1,0,1\n",
        f"Gene Symbol,{TOOLS}\nTP53,CGC,yes,TRUE,x,1.0,\nMLL2,,Selected,Selected,Rejected,NA,-\nKRAS,1,0,1,1,no,1\n",
    ],
)
def test_weights_as_people_write_them(read, text):
    assert read(text).to_dict() == pytest.approx(WEIGHTED)


@pytest.mark.parametrize(
    "text",
    [
        "TP53\nMLL2\nKRAS\n",
        "# from a review\nGenes\nTP53\n\nMLL2 \nkras\nTP53\nNA",
        "Cancer driver genes\nTP53\nMLL2\nKRAS\n",
        "x\nTP53\nMLL2\nKRAS\n",
        '"","x"\n"1","TP53"\n"2","MLL2"\n"3","KRAS"\n',
        "TP53, MLL2, KRAS\n",
        "TP53 MLL2 KRAS",
        "TP53, MLL2,\nKRAS\n",
        "TP53\tKRAS\nMLL2\tTP53\n",
        "MY_SET\thttps://example.org/set\tTP53\tMLL2\tKRAS\n",
        "TP53\tTSG\nMLL2\tTSG\nKRAS\toncogene\n",
        "symbol,entrez_id\nTP53,7157\nMLL2,8085\nKRAS,3845\n",
        "TP53\tTSG\nMLL2\tTSG\nKRAS\tTSG\n",
        "TP53,driver\nMLL2,driver\nKRAS,driver\n",
        "7157\n8085\n3845\n",
    ],
)
def test_lists_as_people_write_them(read, text):
    assert read(text).to_dict() == BARE


def test_python_objects():
    table = pd.DataFrame({"gene": list(WEIGHTED), "weight": WEIGHTED.values()})
    for source in (WEIGHTED, pd.Series(WEIGHTED), WEIGHTED.items(), table, table.set_index("gene")):
        assert load_drivers(source).to_dict() == WEIGHTED
    for source in (["TP53", "MLL2", "KRAS"], set(BARE), table["gene"], pd.Index(BARE), table["gene"].to_numpy()):
        assert load_drivers(source).to_dict() == BARE
    pd.testing.assert_series_equal(load_drivers(load_drivers()), load_drivers())


def test_a_gene_that_looks_like_a_missing_value(read):
    assert list(read("TP53\nUNK\n").index) == ["TP53", "UNK"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("weight\n1\n0.5\n", "lists no genes"),
        ("gene\n", "lists no genes"),
        ("gene,weight\nTP53,1\nKRAS,-0.2\n", "KRAS has '-0.2'"),
        ("gene,weight\nTP53,5\nKRAS,1\n", "TP53 has '5'"),
        ("gene,weight\nTP53,1\nKRAS,\n", "KRAS has ''"),
        ("gene,confidence\nTP53,high\n", "TP53 has 'high'"),
        ("gene,weight\nTP53,0\n", "every gene has weight 0"),
        ("gene,qvalue\nTP53,0.001\nKRAS,0.02\n", "whether the column qvalue holds weights"),
        ("gene,CGC,MuSiC,MutSig\nTP53,1,1,1\n", "without activedriver"),
        (f"gene,{TOOLS}\nTP53,1,0.03,1,1,1,1\n", "MuSiC holds 0.03"),
    ],
)
def test_unclear_files_are_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
