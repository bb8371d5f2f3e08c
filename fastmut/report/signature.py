"""The page of `fastmut signature`."""

from typing import Any

import pandas as pd

from fastmut.analysis.signature import GROUP_NAMES, Application, Signature
from fastmut.analysis.statistics import state_p
from fastmut.analysis.survival import Survival
from fastmut.cohort import Account
from fastmut.report.figures.p_values import null_histogram, qq_plot
from fastmut.report.figures.survival import forest, kaplan_meier
from fastmut.report.page import page_files
from fastmut.report.palette import CATEGORIES, MUTED
from fastmut.report.references import References
from fastmut.report.signature_sentences import headline, named
from fastmut.report.svg import to_svg

_COLOURS = dict(zip(GROUP_NAMES[3], (CATEGORIES[1], MUTED, CATEGORIES[3]), strict=True))
_HALF_WIDTH = (2.7, 2.0)
_FOREST = ["label", "hazard_ratio", "low", "high", "remark"]


def render(signature: Signature, summary: dict[str, Any], account: Account) -> dict[str, str | bytes]:
    """report.html and its figures, by file name."""
    figures, found = {}, signature.discovery
    if found and found.groups:
        figures["kaplan_meier"] = _curves(found.groups, (5.6, 2.6))
    if signature.resamples is not None and signature.resamples["p_value"].notna().any():
        figures["resamples"] = to_svg(qq_plot, signature.resamples["p_value"].to_numpy(), size=_HALF_WIDTH)
    if found and found.cox and signature.random_sets is not None:
        marked = signature.random_sets, found.cox.p_value, "the signature"
        figures["random_sets"] = to_svg(null_histogram, *marked, size=_HALF_WIDTH)
    if found and any(other.cox or other.groups for other in signature.validation.values()):
        cohorts = [("Discovery (optimistic)", found), *signature.validation.items()]
        ratios = pd.DataFrame([_ratio(*cohort) for cohort in cohorts], columns=_FOREST)
        figures["hazard_ratios"] = to_svg(forest, ratios, size=(3.0, 0.24 * len(cohorts)))
    for place, other in enumerate(signature.validation.values(), 1):
        if other.groups:
            figures[f"validation_{place}"] = _curves(other.groups, _HALF_WIDTH)
    context = {"signature": signature, "summary": summary, "account": account, "references": References()}
    sides = {"first": named(signature.selection.aggregate), "second": named(signature.selection.against)}
    return page_files("signature.html", figures, sentences=headline(signature, summary), **context, **sides)


def _curves(groups: Survival, size: tuple[float, float]) -> str:
    note = f"Log-rank {state_p(groups.test.p_value, groups.test.at_floor)}"
    curves = {name: groups.curves[name] for name in _COLOURS if name in groups.curves}
    return to_svg(kaplan_meier, curves, groups.time_unit, colours=_COLOURS, note=note, size=size)


def _ratio(name: str, found: Application) -> dict[str, Any]:
    if found.cox is None:
        return {"label": name, "remark": "not tested"}
    return {"label": name, "remark": state_p(found.cox.p_value)} | vars(found.cox)
