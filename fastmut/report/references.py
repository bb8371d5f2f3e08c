"""The sources that a page cites."""

_SOURCES = {
    "zhang": "Zhang W, Flemington EK, Zhang K. Driver gene mutations based clustering of tumors: methods and "
    "applications. Bioinformatics 2018; 34:i404. doi:10.1093/bioinformatics/bty232",
    "ndmasnf": "Yang C, Ge S-G, Zheng C-H. ndmaSNF: cancer subtype discovery based on integrative framework assisted "
    "by network diffusion model. Oncotarget 2017; 8:89021. doi:10.18632/oncotarget.21643",
    "snf": "Wang et al. Nat Methods 2014; 11:333.",
    "nbs": "Hofree et al. Network-based stratification of tumor mutations. Nat Methods 2013; 10:1108.",
    "pynbs": "Huang et al. Bioinformatics 2018; 34:2859.",
    "lracluster": "Wu et al. 2015, as in the R package LRAcluster 1.0.",
    "string": "Szklarczyk et al. Nucleic Acids Res 2023; 51:D638.",
    "bailey": "Bailey et al. Cell 2018; 173:371.",
    "vogelstein": "Vogelstein et al. Science 2013; 339:1546.",
    "ontology": "Ashburner et al. Nat Genet 2000; 25:25.",
    "term similarity": "Wang et al. Bioinformatics 2007; 23:1274.",
}


class References:
    """Numbers the sources in the order in which one page first cites them."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def cite(self, *keys: str) -> str:
        """The mark for these sources, such as [1, 2]."""
        return f"[{', '.join(str(self._numbers.setdefault(key, len(self._numbers) + 1)) for key in keys)}]"

    def cited(self) -> list[str]:
        """The sources cited so far."""
        return [_SOURCES[key] for key in self._numbers]
