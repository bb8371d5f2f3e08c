"""Result folders from earlier releases open in this one, and damaged ones are refused."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import fastmut

# Written by format version 1, from made-up patients. Never write these again: they stand for users' folders.
STORED = Path(__file__).parent / "format_1"


@pytest.mark.parametrize("method", ["xgene", "ccpw", "ndmasnf"])
def test_a_version_1_folder_assigns_as_it_did(method):
    new = fastmut.read_cohort(STORED / "new_mutations.tsv", omics={"mrna": STORED / "new_mrna.tsv"})
    assigned = fastmut.assign_subtypes(STORED / method, new).subtypes["subtype"]
    assert assigned.to_dict() == pd.read_table(STORED / "assigned.tsv", index_col="patient")[method].dropna().to_dict()
    model, table = fastmut.load_result(STORED / method).model, pd.read_table(STORED / method / "subtypes.tsv")
    assert (model.patients_.tolist(), (model.labels_ + 1).tolist()) == (
        table["patient"].tolist(),
        table["subtype"].tolist(),
    )


def test_only_xgene_explains():
    assert fastmut.explain_similarity(STORED / "xgene", "P00000", "P00000")["go_similarity"].iloc[0] == 1
    with pytest.raises(fastmut.InputError, match="holds ccpw subtypes"):
        fastmut.explain_similarity(STORED / "ccpw", "P00000", "P00001")


def _edit_summary(folder, **changes):
    path = folder / "summary.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: _edit_summary(folder, format_version=2), "format version 2.*upgrade fastmut"),
        (lambda folder: (folder / "summary.json").write_text("[]"), "holds no fitted model"),
        (lambda folder: (folder / "summary.json").write_text('{"method": "xg'), "summary.json is damaged"),
        (lambda folder: (folder / "model.npz").unlink(), "model.npz is missing"),
        (lambda folder: (folder / "model.npz").write_bytes(b"PK"), "model.npz is damaged"),
        (lambda folder: shutil.copy(STORED / "ccpw/model.npz", folder), "model.npz is damaged.*checksum"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(damage, message, tmp_path):
    damage(folder := shutil.copytree(STORED / "xgene", tmp_path / "result"))
    with pytest.raises(fastmut.InputError, match=message):
        fastmut.load_result(folder)
