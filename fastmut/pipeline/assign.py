"""Label new patients from a saved result, and explain a saved xgene result."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fastmut.cohort import Cohort, among
from fastmut.errors import InputError
from fastmut.io.account import count, leave_out
from fastmut.io.ids import Samples
from fastmut.models.base import SubtypeModel
from fastmut.models.xgene import XGene
from fastmut.result import Folder, Output, load_result, provenance


@dataclass(frozen=True, eq=False)
class Assignment(Output):
    """New patients' subtypes."""

    @property
    def subtypes(self) -> pd.DataFrame:
        """subtypes.tsv, indexed by patient."""
        return self.tables["subtypes.tsv"].set_index("patient")


def assign_subtypes(folder: Folder, cohort: Cohort) -> Assignment:
    """Give each patient of `cohort` one of the subtypes saved in `folder`. This is `fastmut assign`."""
    saved = load_result(folder)
    placed = saved.model.assign(cohort)
    labelled = placed["label"] >= 0
    table = pd.DataFrame(
        {
            "subtype": placed["label"] + 1,
            "n_drivers": cohort.count_mutated(saved.catalogue),
            "confidence": placed["confidence"].round(3),
            "resembles_nothing": placed["resembles_nothing"],
            "unlike_in": placed["unlike_in"],
        }
    )[labelled]
    account = deepcopy(cohort.account)
    leave_out(account, "none of the views that the subtypes were found in", cohort.patients[~labelled])
    account.notes += _differences(saved.model, cohort)
    if saved.model.training_.views:
        account.notes += [
            f"Unlike any fitted one in {views}: {count(size, 'patient')}. If that is most, check how it was processed."
            for views, size in table["unlike_in"].value_counts().drop("", errors="ignore").items()
        ]
    summary = {
        "command": "assign",
        "method": saved.summary["method"],
        "n_patients": len(table),
        "sizes": np.bincount(table["subtype"], minlength=saved.model.labels_.max() + 2)[1:].tolist(),
        "names": [subtype["name"] for subtype in saved.summary["subtypes"]],
        "n_resembling_nothing": int(table["resembles_nothing"].sum()),
        "parameters": saved.summary["parameters"],
        "fitted_model": {"folder": str(folder), "sha256": saved.summary["model_sha256"]},
    }
    return Assignment(
        summary | provenance(account), {"subtypes.tsv": table.rename_axis("patient").reset_index()}, account
    )


def _differences(model: SubtypeModel, cohort: Cohort) -> list[str]:
    fitted = model.training_
    notes = [f"The subtypes were not found in {name}, so it is ignored." for name in cohort.views.keys() - fitted.views]
    if len(fitted.genes) and not cohort.sequenced.any():
        notes.append("No mutations were given, so the other views decide.")
    for name, view in fitted.views.items():
        if name not in cohort.views:
            notes.append(f"No {name} was given, so the other views decide.")
        elif not (found := among(view.data.columns, cohort.views[name].data.columns)).all():
            notes.append(f"{name} has {found.sum():,} of the fit's {len(found):,} features; only those are compared.")
    if cohort.panel is not None and not (found := among(fitted.genes, cohort.panel)).all():
        notes.append(f"The panel has {found.sum():,} of the fit's {len(found):,} genes; only those are compared.")
    return sorted(notes)


def explain_similarity(folder: Folder, first: str, second: str) -> pd.DataFrame:
    """The gene pairs that make up two patients' similarity in a saved xgene result. This is `fastmut explain`."""
    saved = load_result(folder)
    if not isinstance(saved.model, XGene):
        raise InputError(f"{folder} holds {saved.summary['method']} subtypes; only xgene's have gene pairs to show.")
    matches = Samples().match([first, second], saved.model.patients_)
    return saved.model.explain(matches[0] or first, matches[1] or second)
