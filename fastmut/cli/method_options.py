"""The options that `subtype` and `compare` share. Each is named after the estimator parameter that it sets."""

from collections.abc import Callable
from typing import Any

import click

from fastmut.jobs import dask_cluster


class CountOrAuto(click.ParamType):
    name = "N|auto"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int | str:
        if str(value).lower() == "auto":
            return "auto"
        if not str(value).isdecimal() or int(value) < 1:
            self.fail(f"{value!r} is neither a whole number from 1 nor 'auto'.", param, ctx)
        return int(value)

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return self.name


def _use_scheduler(context: click.Context, _: click.Parameter, address: str | None) -> None:
    context.with_resource(dask_cluster(address))


def _tuple_or_none(_context: click.Context, _: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...] | None:
    return values or None


_FILE = click.Path(dir_okay=False)
_OPTIONS = (
    click.option("--drivers", type=_FILE, help="A driver catalogue: genes, with or without weights."),
    click.option("--pairs", "n_pairs", type=click.IntRange(1), help="xgene: gene pairs for two tumours.  [default: 2]"),
    click.option("--ontology", type=_FILE, help="xgene: an OBO file, in place of the embedded GO."),
    click.option("--annotations", type=_FILE, help="xgene: a GAF file, in place of the embedded one."),
    click.option("--network", type=_FILE, help="nbs, ndmasnf: a gene network.  [default: STRING]"),
    click.option("--min-weight", type=float, help="Leave out the edges of --network that weigh less."),
    click.option("--alpha", type=float, help="nbs, ndmasnf: how far mutations spread.  [default: 0.7]"),
    click.option("--drivers-only", is_flag=True, default=None, help="nbs: use the driver subnetwork, and Ward."),
    click.option("--runs", "n_runs", type=click.IntRange(1), help="nbs: runs in the consensus.  [default: 100]"),
    click.option(
        "--min-mutations", type=click.IntRange(0), help="nbs: the fewest to take part in a run.  [default: 0]"
    ),
    click.option("--strength", type=float, help="nbs: lambda, the weight of the network.  [default: 200]"),
    click.option("--neighbours", "n_neighbors", type=click.IntRange(1), help="Fusion: K.  [default: 20]"),
    click.option("--mu", type=float, help="Fusion: the kernel's width.  [default: 0.5]"),
    click.option("--iterations", type=click.IntRange(0), help="Fusion: rounds.  [default: 20]"),
    click.option("--rule", type=click.Choice(["snftool", "matlab"]), help="Fusion: whose rule.  [default: snftool]"),
    click.option("--rank", type=click.IntRange(1), help="lracluster: dimensions.  [default: 2]"),
    click.option(
        "--counts", multiple=True, metavar="NAME", callback=_tuple_or_none, help="lracluster: a view of raw counts."
    ),
    click.option(
        "--max-patients",
        type=CountOrAuto(),
        help="Cluster a seeded sample; with auto, the largest that fits in memory.",
    ),
    click.option("--stability/--no-stability", default=True, help="Recluster subsamples.  [default: on]"),
    click.option("--jobs", "n_jobs", type=click.IntRange(-1), help="Processes for resamples; -1 is one per core."),
    click.option(
        "--scheduler",
        metavar="ADDRESS",
        callback=_use_scheduler,
        expose_value=False,
        help="Run them on a Dask cluster.",
    ),
)


def method_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
