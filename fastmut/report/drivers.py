"""The page of `fastmut drivers`."""

from typing import Any

import numpy as np
import pandas as pd

from fastmut.analysis.drivers import DriverFindings, SubtypeDrivers
from fastmut.analysis.statistics import SIGNIFICANT
from fastmut.cohort import Account
from fastmut.core.drivernet import LEAST_ALTERED
from fastmut.progress import track
from fastmut.report.driver_sentences import headline
from fastmut.report.figures.pathways import dot_plot
from fastmut.report.figures.subnetwork import module_colour, subnetwork_plot
from fastmut.report.page import page_files
from fastmut.report.palette import subtype_colours
from fastmut.report.svg import to_svg

_ROWS = 10
_PLOTTED_PATHWAYS = 30
_PATHWAY = ["collection", "pathway"]


def render(findings: DriverFindings, summary: dict[str, Any], account: Account) -> dict[str, str | bytes]:
    """report.html and its figures, by file name."""
    names, figures = findings.file_names, {}
    if len(plotted := _leading_pathways(findings.pathways, len(names))):
        size = min(4.5, 0.55 * len(names)), 0.21 * len(plotted[_PATHWAY].drop_duplicates())
        figures["pathways"] = to_svg(dot_plot, plotted, list(names), size=size)
    for subtype, found in track(findings.subtypes.items(), "Drawing subnetworks", len(names)):
        side = max(2.0, np.sqrt(len(found.subnetwork.graph)))
        figures[names[subtype]] = to_svg(subnetwork_plot, found.subnetwork.graph, size=(side, 0.64 * side))
    return page_files(
        "drivers.html",
        figures,
        findings=findings,
        sentences=headline(findings),
        summary=summary,
        account=account,
        colours=subtype_colours(pd.Index([*findings.subtypes, *findings.skipped]).sort_values()),
        modules={subtype: _modules(found) for subtype, found in findings.subtypes.items()},
        module_colour=module_colour,
        rows=_ROWS,
        significant=SIGNIFICANT,
        least_altered=LEAST_ALTERED,
    )


def _leading_pathways(pathways: pd.DataFrame, n_subtypes: int) -> pd.DataFrame:
    """Every subtype's tests of the pathways that lead in any of them. Those that pass both tests are taken first."""
    enriched = pathways[pathways["fdr"] < SIGNIFICANT]
    enriched = enriched.sort_values("network_fdr", key=lambda fdr: fdr >= SIGNIFICANT, kind="stable")
    leading = enriched.groupby("subtype").head(max(2, _PLOTTED_PATHWAYS // n_subtypes))
    return leading.sort_index()[_PATHWAY].drop_duplicates().merge(pathways, how="left")


def _modules(found: SubtypeDrivers) -> list[tuple[int, list[Any]]]:
    return [(module, list(genes.itertuples())) for module, genes in found.subnetwork.genes.groupby("module")]
