"""Which clinical column, if any, tells cancer types apart."""

import re

import pandas as pd

from fastmut.io.cells import key, keys
from fastmut.io.names import find_columns
from fastmut.io.outcomes import words

_CANCER_TYPE = keys(
    "cancer_type cancer_type_acronym cancer_type_abbreviation project_id project_code tcga_project acronym cohort "
    "study_id cancer"
)
_PRIMARY_SITE = keys("primary_site primary_tumor_site organ tissue tumor_type tumour_type type disease entity study")
_TCGA_CODES = keys(
    "ACC BLCA BRCA CESC CHOL COAD COADREAD DLBC ESCA GBM HNSC KICH KIRC KIRP LAML LGG LIHC LUAD LUSC MESO OV PAAD PCPG "
    "PRAD READ SARC SKCM STAD TGCT THCA THYM UCEC UCS UVM"
)
# The first that fits names the cancer, so that histologies of one organ stay together.
_CANCERS = tuple(
    map(
        re.compile,
        (
            *("lymphoma", "leuka?emia", "myeloma", "melanoma", "mesothelioma", r"(?<!carcino)(?<!glio)sarcoma\b"),
            *("breast|mammary", "lung|bronch|nsclc", "colon|colorect|rect(al|um)|bowel", "prostat", "pancrea"),
            *("ovar(y|ian)", "cervi(x|cal)", "uter(us|ine)|endometrial", "bladder|urothel", "adren|pheochrom|paragang"),
            *(
                "kidney|renal",
                "liver|hepat|biliary|cholangio",
                "stomach|gastric|o?esophag",
                "thyroid",
                "thym(us|ic|oma)",
            ),
            *("brain|glio|astrocyt", "head and neck|oral|laryn|pharyn", "testi(s|cular)|germ cell"),
        ),
    )
)
_MALIGNANCY = re.compile(r"cancer|oma\b|tumou?r|leuka?emia|neoplas")
_OTHER_TUMOUR = re.compile("metasta|history|prior|previous|family|other|second|cause|biopsy")


def cancer_type_column(table: pd.DataFrame) -> str | None:
    """A column with several values that is named as the cancer type, or whose values are different cancers."""
    counts = {title: column.value_counts() for title, column in table.items() if column.dtype.kind != "f"}
    titles = list(map(str, table.columns))
    for title in (titles[position] for position in find_columns(titles, _CANCER_TYPE)):
        is_batch = key(title) in ("cohort", "cancer") and title not in counts  # METABRIC numbers its sites so
        if table[title].nunique() > 1 and not is_batch:
            return title
        if key(title) == _CANCER_TYPE[0]:
            return None
    candidates = [
        title
        for title, values in counts.items()
        if 2 * values.sum() > len(table) and not _OTHER_TUMOUR.search(key(title)) and _names_cancers(str(title), values)
    ]
    return min(map(str, candidates), key=lambda title: (len(counts[title]), title), default=None)


def _names_cancers(title: str, counts: pd.Series) -> bool:
    if not 1 < len(counts) <= 1000:
        return False
    organ_is_enough = bool(find_columns([title], _PRIMARY_SITE))
    patients = counts.groupby([_cancer(str(value), organ_is_enough) for value in counts.index]).sum() / counts.sum()
    cancers = patients.drop("", errors="ignore")
    return cancers.sum() >= 0.7 and cancers.sum() - cancers.max() >= 0.05


def _cancer(value: str, organ_is_enough: bool) -> str:
    if (code := key(value).removeprefix("tcga")) in _TCGA_CODES:
        return code
    text = words(value)
    if not organ_is_enough and not _MALIGNANCY.search(text):
        return ""
    return next((pattern.pattern for pattern in _CANCERS if pattern.search(text)), "")
