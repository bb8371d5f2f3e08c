import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastmut import InputError
from fastmut.knowledge.go_files import Annotations, Ontology, embedded, read_gaf, read_obo
from fastmut.knowledge.ontology import depths, gene_similarity, mean_wang
from tests.data import shared
from tests.reference import wang

# A line of is_a edges 1 <- 2 <- ... <- 7 in one branch, 11 <- ... <- 16 in the other, and some awkward terms.
OBO = (
    "format-version: 1.2\n"
    + "".join(
        f"\n[Term]\nid: GO:{number:07}\nname: a: b\nnamespace: {branch}\n{lines}\n"
        for branch, terms in {
            "biological_process": {
                1: "",
                **{number: f"is_a: GO:{number - 1:07} ! its parent" for number in range(2, 7)},
                7: 'is_a: GO:0000006 {source="x"}\nalt_id: GO:0000070\nrelationship: has_part GO:0000001',
                8: "relationship: part_of GO:0000006 ! whole\nrelationship: part_of GO:0000011",
                9: "is_a: GO:0000007\nis_a: GO:0000002",
                20: "is_obsolete: true\nreplaced_by: GO:0000070",
                21: "is_obsolete: true\nconsider: GO:0000007",
            },
            "molecular_function": {11: "", **{number: f"is_a: GO:{number - 1:07}" for number in range(12, 17)}},
            "cellular_component": {30: ""},
        }.items()
        for number, lines in terms.items()
    )
    + "\n[Typedef]\nid: part_of\nis_a: overlaps\n"
)
PROCESSES = {1: {}, **{number: {number - 1: 0.8} for number in range(2, 8)}, 8: {6: 0.6}}
ROWS = [
    ("TP53", "", 7), ("TP53", "involved_in", 7), ("TP53", "", 8), ("TP53", "enables", 16), ("TP53", "", 5),
    ("MLL2", "", 70), ("MLL2", "NOT|enables", 16), ("KRAS", "", 20), ("EGFR", "contributes_to", 16),
    ("BRAF", "", 9), ("BRAF", "", 21), ("BRAF", "", 30), ("BRAF", "", 999), ("BRAF", "NOT", 7),
]  # fmt: skip
GAF = "!gaf-version: 2.2\n" + "".join(
    f"DB\tid\t{gene}\t{qualifier}\tGO:{number:07}\tREF\tIDA\t\tP\ta 5', \"name\t\tgene\ttaxon:9606\t20220101\tX\t\t\n"
    for gene, qualifier, number in ROWS
)


@pytest.fixture
def own(tmp_path):
    (tmp_path / "go.obo").write_text(OBO)
    (tmp_path / "human.gaf").write_text(GAF)
    return {"ontology": tmp_path / "go.obo", "annotations": tmp_path / "human.gaf"}


def incidence(term_lists, n_terms):
    rows = [row for row, terms in enumerate(term_lists) for _ in terms]
    columns = np.array([term for terms in term_lists for term in terms], int)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(term_lists), n_terms))


@pytest.mark.kernel
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 2, 63, 64, 65, 130]))
def test_matches_the_definition(seed, n_terms):
    rng = np.random.default_rng(seed)
    graph = {
        term: {parent: rng.choice([0.6, 0.7, 0.8]) for parent in rng.integers(term, size=rng.integers(1, 3)).tolist()}
        for term in range(1, n_terms)
    } | {0: {}}
    edges = np.array([(child, *edge) for child in range(n_terms) for edge in graph[child].items()]).reshape(-1, 3).T
    numbers = np.arange(n_terms, dtype=np.int32)
    ontology = Ontology(
        numbers * 0, *edges[:2].astype(np.int32), edges[2].astype(np.float32), edges[2] > 0, numbers, numbers
    )
    lists = [part.tolist() for part in np.array_split(rng.permutation(n_terms), 4)] + [[0], []]
    np.testing.assert_allclose(
        mean_wang(ontology, [incidence(lists, n_terms)]), wang.mean_similarity(graph, lists), 1e-5
    )
    assert depths(ontology).tolist() == [wang.depth(graph, term) for term in range(n_terms)]


def test_matches_the_stored_wang_values():
    folder = shared("knowledge/oracle")
    graph = read_obo(folder / "gosemsim_2.24_graph.obo.gz")

    def similarity(term_lists):
        terms = [graph.terms_of(np.array([int(term[3:]) for term in terms])) for terms in term_lists]
        return mean_wang(graph, [incidence(terms, len(graph.branches))])

    pairs = pd.read_csv(folder / "term_pairs.tsv", sep="\t")
    found = similarity([[term] for term in (*pairs["term1"], *pairs["term2"])])
    np.testing.assert_allclose(found.diagonal(len(pairs)), pairs["wang_max"], atol=1e-6)
    lists = pd.read_csv(folder / "gene_terms.tsv", sep="\t", index_col=[0, 1])["terms"]
    pairs = pd.read_csv(folder / "gene_pairs.tsv", sep="\t")
    places = (
        lists.index.get_indexer(list(zip(pairs[gene], pairs["ontology"], strict=True))) for gene in ("gene1", "gene2")
    )
    np.testing.assert_allclose(similarity(lists.str.split("|"))[*places], pairs["wang_max_avg"], atol=1e-6)


def test_own_files(own):
    found = gene_similarity(["TP53", "KMT2D", "BRAF", "KRAS", "EGFR", "NOSUCHGENE", "TP53"], **own)
    assert list(found.index) == list(found.columns) == ["TP53", "KMT2D", "KRAS", "EGFR"]
    expected = wang.mean_similarity(PROCESSES, [[7, 8], [7], [7], []]) / 2
    expected[0, 3] = expected[3, 0] = 0.5
    np.fill_diagonal(expected, 1)
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_own_files_compressed_with_windows_line_ends(own, tmp_path):
    packed = {name: tmp_path / f"{path.name}.gz" for name, path in own.items()}
    for name, path in packed.items():
        path.write_bytes(gzip.compress(own[name].read_text().replace("\n", "\r\n").encode("utf-8-sig")))
    genes = ["TP53", "KMT2D", "EGFR"]
    pd.testing.assert_frame_equal(gene_similarity(genes, **packed), gene_similarity(genes, **own))


def test_regulating_a_term_relates_but_does_not_shorten_the_depth(own):
    own["ontology"].write_text(
        OBO.replace("alt_id: GO:0000070", "alt_id: GO:0000070\nrelationship: regulates GO:0000002")
    )
    expected = wang.mean_similarity(PROCESSES | {7: {6: 0.8, 2: 0.7}}, [[7, 8], [7]])[0, 1] / 2
    assert gene_similarity(["TP53", "KMT2D"], **own).iloc[0, 1] == pytest.approx(expected)


def test_a_cycle_does_not_hang(own):
    own["ontology"].write_text(OBO.replace("is_a: GO:0000005", "is_a: GO:0000005\nrelationship: regulates GO:0000007"))
    assert gene_similarity(["KMT2D", "KRAS"], **own).iloc[0, 1] == pytest.approx(0.5)


def test_embedded_copy_is_what_the_readers_make_of_its_sources():
    folder = shared("knowledge/embeddable/go")
    for packed, read in (
        (embedded(Ontology), read_obo(folder / "go-basic.obo.gz")),
        (embedded(Annotations), read_gaf(folder / "human.gaf.gz")),
    ):
        np.testing.assert_equal(vars(packed), vars(read))


def test_embedded_similarity_follows_function_and_not_the_catalogue():
    found = gene_similarity(["KRAS", "NRAS", "MLL2", "KMT2C"])
    assert found.loc["KRAS", "NRAS"] > 2 * found.loc["KRAS", "KMT2C"]
    assert found.loc["MLL2", "KMT2C"] > 2 * found.loc["MLL2", "NRAS"]
    larger = gene_similarity([*embedded(Annotations).symbols[::40], *found.index[::-1]])
    np.testing.assert_array_equal(larger, larger.T)
    np.testing.assert_array_equal(larger.loc[found.index, found.index], found)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ontology", GAF, r"no \[Term\]"),
        ("ontology", OBO.replace("id: GO:0000003", "id: GO:0000033"), "parent GO:0000003, which the file does not"),
        ("annotations", OBO, "not a GAF file"),
        ("annotations", GAF.replace("GO:0000020", "apoptosis"), "got 'apoptosis'"),
        ("annotations", GAF.replace("GO:0", "GO:9"), "only 0% of the annotations"),
        ("annotations", GAF.replace("TP53", "ATM"), r"none of the genes \(TP53\)"),
    ],
)
def test_bad_files_are_named(own, name, text, message):
    own[name].write_text(text)
    with pytest.raises(InputError, match=message):
        gene_similarity(["TP53"], **own)
