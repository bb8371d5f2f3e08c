"""Pathways and other gene sets, from GMT files."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from fastmut.errors import InputError
from fastmut.io.cells import tidy
from fastmut.io.layout import records
from fastmut.io.text import FilePath, plain_suffix, read_lines
from fastmut.knowledge.symbols import DATA, current_symbols, share_of_genes

GeneSets = dict[str, frozenset[str]]
EMBEDDED = ("hallmark", "reactome", "wikipathways")


def load_gene_sets(
    sources: FilePath | Iterable[FilePath] | Mapping[str, FilePath | Mapping[str, Iterable[str]]] | None = None,
) -> dict[str, GeneSets]:
    """Collections of named sets of current symbols.

    `sources` is a GMT file, several, or a mapping from a collection's name to its file or its sets. A file's
    collection is named after it. None gives MSigDB's hallmarks, Reactome and WikiPathways.
    """
    if sources is None:
        return {name: dict(_embedded(name)) for name in EMBEDDED}
    if not isinstance(sources, Mapping):
        paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
        stems = [Path(Path(path).name.removesuffix(".gz")).stem for path in paths]
        sources = {stem if stems.count(stem) == 1 else str(path): path for stem, path in zip(stems, paths, strict=True)}
    return {
        name: _with_current_symbols(source if isinstance(source, Mapping) else _read_gmt(source))
        for name, source in sources.items()
    }


@cache
def _embedded(name: str) -> GeneSets:
    return _with_current_symbols(_read_gmt(DATA / f"{name}.gmt.gz"))


def _read_gmt(path: FilePath) -> dict[str, list[str]]:
    lines = list(read_lines(path))
    separator = next((mark for mark in "\t;," if any(mark in line for line in lines)), "\t")
    sets: dict[str, list[str]] = {}
    for _, _, cells in records(lines, separator):
        if not cells[0].startswith("#") and any(cells[2:]):
            sets.setdefault(tidy(cells[0]), []).extend(cells[2:])
    members = [gene for genes in sets.values() for gene in genes[:20] if gene][:200]
    if not sets or (plain_suffix(Path(path)) != ".gmt" and share_of_genes(members) < 0.7):
        raise InputError(f"{path} has no gene sets; each line of a GMT file holds a name, a description and genes.")
    return sets


def _with_current_symbols(sets: Mapping[str, Iterable[str]]) -> GeneSets:
    members = {name: set(genes) for name, genes in sets.items()}
    written = list(set().union(*members.values()))
    # Enrichr writes a weight after each gene: TP53,1.0.
    symbols = dict(zip(written, current_symbols(tidy(str(gene)).partition(",")[0] for gene in written), strict=True))
    return {name: frozenset(map(symbols.__getitem__, genes)) - {""} for name, genes in members.items()}
