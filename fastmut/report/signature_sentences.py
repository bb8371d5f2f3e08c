"""A signature's findings in plain sentences, for the page and the terminal."""

from collections.abc import Hashable, Sequence
from typing import Any

from fastmut.analysis.contrasts import joined
from fastmut.analysis.scores import ScoreTest
from fastmut.analysis.signature import Application, Signature
from fastmut.analysis.statistics import SIGNIFICANT, format_p, state_p
from fastmut.io.account import count
from fastmut.report.words import number, percent

_LOOSER_CUTOFF = 5e-4


def named(side: Sequence[Hashable]) -> str:
    return f"subtype{'s' * (len(side) > 1)} {joined(side)}"


def headline(signature: Signature, summary: dict[str, Any]) -> list[str]:
    """What was found, and how far to trust it."""
    selection, cutoff = signature.selection, summary["parameters"]["cutoff"]
    sides = f"{named(selection.aggregate)} and {named(selection.against)}"
    if not summary["parameters"]["aggregate"]:
        sides += ", the split that differs most in survival" if selection.n_tried > 1 else ""
    if signature.discovery is None:
        p_values = selection.tests["p_value"]
        looser = int((p_values < _LOOSER_CUTOFF).sum())
        advice = f" With --cutoff {_LOOSER_CUTOFF:g}, {count(looser, 'gene')} would pass." if looser else ""
        return [
            f"No gene passes the cutoff of {cutoff:g} between {sides}, so there is no signature.",
            f"The smallest P value of {count(len(p_values), 'gene')} is {format_p(p_values.min())}.{advice}",
        ]
    verdict = (
        "predicts survival" if signature.p_value < SIGNIFICANT else "is not significantly associated with survival"
    )
    basis = "from repeating the whole selection with survival shuffled"
    if summary["parameters"]["aggregate"]:
        basis = "from shuffling survival, which holds only if you named the subtypes without looking at it"
    within = f" within each {summary['strata']}" if summary["strata"] else ""
    sentences = [
        f"The signature is the {count(len(signature.genes), 'gene')}, of {count(summary['n_tested_genes'])}, with a "
        f"t-test P below {cutoff:g} between {sides}."
    ]
    if cox := signature.discovery.cox:
        robustness = signature.robustness()
        resampled = f", and {percent(robustness['share_below_0.05'])} of resamples give P < 0.05" if robustness else ""
        sentences += [
            f"It {verdict}{within}: {state_p(signature.p_value, signature.at_floor)}, {basis}.",
            f"Optimistic, since the same patients chose it: {_ratio(cox)}{resampled}.",
        ]
    sentences += signature.discovery.problems
    if rank := signature.rank_among_random():
        comment = "beats" if rank["p_value"] < SIGNIFICANT else "does not clearly beat"
        sentences.append(
            f"In these patients it {comment} random genes: {count(rank['as_good'])} of "
            f"{count(rank['sets'], 'random set')} of its size did at least as well."
        )
    return sentences + [_validated(name, found, len(signature.genes)) for name, found in signature.validation.items()]


def _ratio(cox: ScoreTest) -> str:
    return (
        f"the hazard ratio per standard deviation of the score is {number(cox.hazard_ratio)} ({number(cox.low)} to "
        f"{number(cox.high)}; {state_p(cox.p_value)}{', adjusted for age' if cox.with_age else ''})"
    )


def _validated(name: str, found: Application, size: int) -> str:
    start = f"{name} has {count(found.genes_found) if found.genes_found else 'none'} of the {count(size, 'gene')}"
    if found.cox is None:
        return " ".join([f"{start}.", *found.problems])
    if found.shared_patients:
        verdict = f"is no independent test, since it shares {count(found.shared_patients, 'patient id')} with the first"
        verdict += " cohort"
    elif found.cox.p_value >= SIGNIFICANT:
        verdict = "does not confirm the signature"
    else:
        verdict = "confirms the signature" if found.cox.hazard_ratio > 1 else "contradicts the signature"
    return f"{start}, and {verdict}: {_ratio(found.cox)}."
