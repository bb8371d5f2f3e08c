"""Gene names of any age and kind, as current symbols."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from fastmut.io.text import TextFile

DATA = Path(__file__).parent / "data"

# The alias table does not tell a gene's former official symbol from another gene's nickname. These were official.
_FORMER = """
    ABP1:AOC1 ADC:AZIN2 AGPAT9:GPAT3 AIM1:CRYBG1 AK3L1:AK4 AMAC1:SLC35G3 AZI1:CEP131 B3GNT1:B4GAT1 BAT1:DDX39B
    C10ORF2:TWNK C11ORF2:VPS51 C11ORF48:LBHD1 C2ORF47:MAIP1 C6ORF126:CLPSL2 C7ORF28A:CCZ1 C7ORF70:FAM220A CBWD3:ZNG1C
    CCBP2:ACKR2 CCRL1:ACKR4 CD97:ADGRE5 CEP110:CNTRL CGB:CGB3 CHP:CHP1 CSRP2BP:KAT14 DBC1:BRINP1 DEC1:DELEC1
    DUSP27:STYXL2 EFTUD1:EFL1 FAM21A:WASHC2A FAM48B1:SUPT20HL1 GARS:GARS1 GBA:GBA1 GIF:CBLIF GRINL1A:POLR2M
    HIST1H2BC:H2BC4 HIST1H2BE:H2BC6 HIST1H2BF:H2BC7 HIST1H2BG:H2BC8 HIST1H2BI:H2BC10 HN1:JPT1 HN1L:JPT2 LASS1:CERS1
    LOR:LORICRIN MARS:MARS1 MLL2:KMT2D MLL4:KMT2B MPP6:PALS2 MUM1:PWWP3A NAT6:NAA80 NOTCH2NL:NOTCH2NLA NOV:CCN3
    NPIP:NPIPA1 ODZ3:TENM3 PPYR1:NPY4R PRSSL1:PRSS57 QARS:QARS1 RAB39:RAB39A SARS:SARS1 SEPT2:SEPTIN2 SHFM1:SEM1
    SIP1:GEMIN2 SLC35E2:SLC35E2A STRA13:CENPX T:TBXT TAZ:TAFAZZIN TUBB4:TUBB4A
"""
# 1-Mar and 2-Mar are absent: each was made from two genes, MARC1 and MARCH1, and MARC2 and MARCH2.
_DATES = {
    **{("MAR", day): f"MARCHF{day}" for day in range(3, 12)},
    **{("SEP", day): f"SEPTIN{day}" for day in (*range(1, 13), 14)},
    ("SEP", 15): "SELENOF",
    ("DEC", 1): "DELEC1",
}
_MONTHS = {"03": "MAR", "09": "SEP", "12": "DEC"}
_DATE_FORMS = (
    re.compile(r"(?P<day>\d\d?)[-. ]+(?P<month>MAR|SEP|DEC)T?(-\d{2,4})?"),
    re.compile(r"(?P<month>MAR|SEP|DEC)T?-(?P<day>\d\d?)"),
    re.compile(r"\d{4}-(?P<month>03|09|12)-(?P<day>\d\d)([ T]00:00:00)?"),
)
_LABEL = re.compile(r"(?!P53$)[A-Z]\d*")  # G2 or B7 is more often a made-up name than a gene's nickname
_ENSEMBL = re.compile(r"(ENSG\d{11})(\.\d+)?(_\w+)?")
_TRANSCRIPT = re.compile(r"_ENST\d{11}$")  # as COSMIC writes TP53_ENST00000269305
_WITH_ID = re.compile(r"(.*?) ?[|(]([^|()]*)\)?")


def current_symbols(names: Iterable[str]) -> list[str]:
    """The current symbol of each name. A name that is unknown, or could mean several genes, comes back as it was.

    Takes symbols in any letter case, old symbols, Entrez and Ensembl ids, `SYMBOL|Entrez`, and the dates that
    spreadsheets make of symbols. Numbers that start at 0 are taken as positions, and not as Entrez ids.
    """
    names = list(map(str, names))
    if "0" in names and all(name.isdecimal() and int(name[:9]) < 2 * len(names) for name in names):
        return names
    current = _current()
    return [name if name in current else _look_up(name) or name for name in names]


def is_current(symbol: str) -> bool:
    """Whether this is a gene's current symbol, exactly as written."""
    return symbol in _current()


def looks_like_symbol(cell: str) -> bool:
    """Whether a cell of unknown kind names a gene. Not so `LumA` and `Prey`, though in capitals both are aliases."""
    if is_current(cell) or is_current(cell.upper()):
        return True
    is_word = cell.isalpha() and not cell.isupper()
    return not is_word and not cell.isdigit() and _look_up(cell) is not None


def share_of_genes(names: Sequence[str]) -> float:
    """The share of these names that stand for a known gene."""
    return sum(map(is_current, current_symbols(names))) / max(1, len(names))


def is_protein_coding(symbol: str) -> bool:
    return symbol in _coding()


def _look_up(name: str) -> str | None:
    name = _TRANSCRIPT.sub("", unicodedata.normalize("NFKC", name).strip().rstrip(".").upper())
    if name.isdigit():
        return _by_entrez().get(name)
    if match := _ENSEMBL.fullmatch(name):
        return _by_ensembl().get(match[1])
    if symbol := _by_upper_case().get(name) or _by_alias().get(name):
        return symbol
    if match := _WITH_ID.fullmatch(name):
        parts = [match[2], match[1]] if match[2].isdigit() else [match[1]]
        return next(filter(None, map(_look_up, parts)), None)
    for form in _DATE_FORMS:
        if match := form.fullmatch(name):
            return _DATES.get((_MONTHS.get(match["month"], match["month"]), int(match["day"])))
    return None


@cache
def _table() -> dict[str, list[str]]:
    text = b"".join(block.data for block in TextFile(DATA / "gene_aliases.tsv.gz").blocks()).decode()
    header, _, body = text.partition("\n")
    titles, cells = header.split("\t"), body.removesuffix("\n").replace("\n", "\t").split("\t")
    return {title: cells[position :: len(titles)] for position, title in enumerate(titles)}


@cache
def _current() -> frozenset[str]:
    return frozenset(_table()["symbol"])


@cache
def _coding() -> frozenset[str]:
    kinds = zip(_table()["symbol"], _table()["gene_type"], strict=True)
    return frozenset(symbol for symbol, kind in kinds if kind == "protein-coding")


@cache
def _by_upper_case() -> dict[str, str]:
    return {symbol.upper(): symbol for symbol in _table()["symbol"]}


@cache
def _by_entrez() -> dict[str, str]:
    return dict(zip(_table()["entrez"], _table()["symbol"], strict=True))


@cache
def _by_ensembl() -> dict[str, str | None]:
    found, shared = _owners("ensembl_gene")
    for name, symbols in shared.items():
        found[name] = _only(symbols) or _only([symbol for symbol in symbols if is_protein_coding(symbol)])
    return found


@cache
def _by_alias() -> dict[str, str | None]:
    found, shared = _owners("aliases")
    found.update({name: _only(symbols) for name, symbols in shared.items()})
    found.update({name: None for name in found if len(name) < 5 and _LABEL.fullmatch(name)})
    return found | dict(pair.split(":") for pair in _FORMER.split())


def _owners(column: str) -> tuple[dict[str, str | None], dict[str, list[str]]]:
    """A gene for each name in a column of lists, and all the genes of each name that has several."""
    found: dict[str, str | None] = {}
    shared: dict[str, list[str]] = {}
    for symbol, names in zip(_table()["symbol"], _table()[column], strict=True):
        for name in names.upper().split("|") if names else ():
            if (owner := found.setdefault(name, symbol)) != symbol:
                shared.setdefault(name, [str(owner)]).append(symbol)
    return found, shared


def _only(symbols: list[str]) -> str | None:
    """The one gene among these that is not a read-through of another, such as CENPS-CORT beside CENPS."""
    genes = {symbol for symbol in symbols if not ("-" in symbol and set(symbol.split("-")) & set(symbols))}
    return genes.pop() if len(genes) == 1 else None
