"""The embedded demo cohort."""

from fastmut.cohort import Cohort
from fastmut.io.cohort import read_cohort
from fastmut.knowledge.symbols import DATA


def demo_cohort() -> Cohort:
    """412 TCGA bladder tumours (Robertson et al. 2017): mutations in 59 genes, survival and clinical columns."""
    clinical = DATA / "blca_clinical.tsv"
    return read_cohort(DATA / "blca_mutations.tsv.gz", clinical=clinical, sequenced=clinical)
