"""What `fastmut drivers` found, in words, for the page and the terminal."""

from collections.abc import Hashable

from fastmut.analysis.drivers import DriverFindings, SubtypeDrivers
from fastmut.io.account import count
from fastmut.report.words import listing


def headline(findings: DriverFindings) -> list[str]:
    """A few sentences for each subtype, analysed or not."""
    analysed = [_describe(subtype, found) for subtype, found in findings.subtypes.items()]
    return analysed + [f"Subtype {subtype} was not analysed: {why}." for subtype, why in findings.skipped.items()]


def _describe(subtype: Hashable, found: SubtypeDrivers) -> str:
    tied = found.summary()["tied_to_expression"]
    evidence = "no ranked gene's alterations are tied to expression"
    if tied:
        evidence = f"alterations in {listing(tied, 4)} are tied to expression"
    return (
        f"Subtype {subtype} ({count(found.n_patients, 'patient')}) is led by {listing(found.genes['gene'][:5])}. "
        f"At FDR 0.05, {evidence}."
    )
