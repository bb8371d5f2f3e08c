"""Real files, unedited. Counts come from their sources, or from a plain reading with pandas."""

import numpy as np
import pandas as pd
import pytest

from fastmut import read_cohort
from fastmut.io.clinical import read_clinical
from fastmut.io.labels import read_labels
from fastmut.knowledge.symbols import current_symbols
from tests.data import shared
from tests.io.helpers import mutated

NOT_CODING = ["Silent", "Intron", "RNA", "IGR", "3'UTR", "5'UTR", "3'Flank", "5'Flank", "Splice_Region"]


def found(name):
    return shared(f"cohorts/as_found/{name}")


@pytest.mark.parametrize("name", ["tcga/GBM", "tcga_other/LAML", "tcga_firehose/KIRC", "panel/brca_metabric"])
def test_maf_and_clinical_equal_a_plain_reading(name):
    folder = shared(f"cohorts/{name}")
    calls = pd.read_csv(folder / "mutations.maf.gz", sep="\t", keep_default_na=False)
    calls.columns = ["gene", "sample", "kind"]
    calls = calls[calls["sample"].isin(calls.groupby(calls["sample"].str[:12])["sample"].min())]
    expected = {sample[:12]: set() for sample in calls["sample"].unique()}
    calls = calls[~calls["kind"].isin(NOT_CODING) | ((calls["gene"] == "TERT") & (calls["kind"] == "5'Flank"))]
    calls = calls[~calls["gene"].isin(["Unknown", "."])]
    for sample, gene in zip(calls["sample"], current_symbols(calls["gene"]), strict=True):
        expected[sample[:12]].add(gene)
    cohort = read_cohort(folder / "mutations.maf.gz", clinical=folder / "clinical.tsv")
    assert mutated(cohort) == expected
    table = pd.read_csv(folder / "clinical.tsv", sep="\t", index_col=0).loc[cohort.patients]
    table = table[(table["os_days"] >= 0) & table["os_event"].notna()]
    np.testing.assert_array_equal(cohort.clinical.survival.astype(float), table[["os_days", "os_event"]])
    assert cohort.clinical.strata is None


@pytest.mark.parametrize(
    ("name", "n_patients", "n_genes"),
    [
        ("maftools/tcga_laml.maf.gz", 193, 1241),
        ("maftools/APL_primary.maf.gz", 124, 122),
        ("maftools/brca.maf.gz", 1, 30),
        ("icgc/simple_somatic_mutation.open.ESCA-CN.sample.tsv.gz", 3, 52),
        ("annovar/variants.hg19_multianno.txt", 7, 2),
        ("xena/TGCT_mc3.txt.gz", 145, 1886),
        ("vcf/HCC1395.vep.vcf.gz", 1, 99),
        ("vcf/test_pindel.vep.vcf.gz", 1, 4),
        ("vcf/test.chr22.ann.filter_missense_any.vcf.gz", 1, 2),
        ("vcf/cancer.ann.vcf", 1, 1),
        ("vcf/cancer.eff.vcf", 1, 1),
    ],
)
def test_dialects(name, n_patients, n_genes):
    cohort = read_cohort(found(name))
    assert cohort.mutations.shape == (n_patients, n_genes)
    assert not cohort.account.inputs[0]["unknown_classes"]


def test_gdc():
    cohort = read_cohort(found("gdc_lihc/maf"), clinical=found("gdc_lihc/clinical.tsv.gz"))
    assert (len(cohort), len(cohort.clinical.survival)) == (50, 44)
    clinical = read_clinical(found("gdc_lihc/clinical.tsv.gz"))
    rows = pd.read_csv(found("gdc_lihc/clinical.tsv.gz"), sep="\t", na_values="'--", low_memory=False)
    cases = rows.groupby("cases.submitter_id")
    dead = cases["demographic.vital_status"].first() == "Dead"
    time = cases["demographic.days_to_death"].max().where(dead, cases["diagnoses.days_to_last_follow_up"].max())
    assert clinical.survival["time"].to_dict() == time[time >= 0].to_dict()
    assert clinical.survival["event"].to_dict() == dead[time >= 0].to_dict()
    assert (clinical.age - cases["demographic.age_at_index"].first()).abs().max() < 1.5 and clinical.strata is None


def test_cbioportal():
    study = found("cbioportal/thyroid_mskcc_2016")
    cohort = read_cohort(study, clinical=sorted(study.glob("data_clinical*")), discrete=study / "data_CNA.txt")
    genes = mutated(cohort)
    assert (len(cohort), sum(not some for some in genes.values())) == (117, 5)
    calls = pd.read_csv(study / "data_mutations_extended.txt", sep="\t", skiprows=1)
    carriers = calls.groupby("Hugo_Symbol")["Tumor_Sample_Barcode"].nunique()
    for gene in ("TERT", "BRAF", "TP53"):
        assert sum(gene in some for some in genes.values()) == carriers[gene]
    assert cohort.clinical.survival.loc["p_105028"].tolist() == [4.64, True] and cohort.clinical.strata is None
    assert cohort.views["data_CNA"].data.index.equals(cohort.patients)


def test_low_burden_exomes_are_one_assay_and_a_panel_is_not():
    exomes = [shared(f"cohorts/{name}") for name in ("tcga/THCA", "tcga_other/UVM", "tcga_other/PCPG")]
    assert read_cohort([*exomes, found("maftools/tcga_laml.maf.gz")]).panel is None
    assert len(read_cohort([*exomes, shared("cohorts/panel/brca_metabric")]).panel) == 173


def test_msk_impact():
    folder = shared("cohorts/panel/msk_impact_2017")
    cohort = read_cohort(folder, clinical=folder / "clinical.tsv")
    assert (len(cohort), len(cohort.clinical.survival), cohort.clinical.strata.nunique()) == (4799, 3607, 10)
    assert "TERT" in cohort.genes and 330 < len(cohort.panel) < 360


def test_views_of_several_kinds():
    folder = shared("omics/multiomics/GBM")
    cohort = read_cohort(
        omics=folder / "methylation.tsv.gz",
        squared_distances=folder / "mrna_sqdist.tsv.gz",
        clinical=folder / "survival.tsv",
    )
    assert [view.data.shape for view in cohort.views.values()] == [(213, 1305), (213, 213)]
    assert len(cohort.clinical.survival) == 213


def test_a_matrix_as_r_wrote_it():
    folder = shared("omics/multiomics/COAD")
    views = read_cohort(omics={"a": folder / "original/COLON_Mirna_Expression.txt", "b": folder / "mirna.tsv.gz"}).views
    pd.testing.assert_frame_equal(views["a"].data, views["b"].data)
    assert read_clinical(folder / "original/COLON_Survival.txt").survival["event"].sum() == 9


def test_other_tools_labels():
    folder = shared("cohorts/nbs_published/assignments")
    assert read_labels(folder / "Hofree_UCEC_NBS_Results.csv").nunique() == 3
    assert len(read_labels(folder / "Hofree_OV_NBS_Results.csv")) == 328
    assert len(read_labels(folder / "BLCA_HM90_cluster_assignments.csv")) == 393
