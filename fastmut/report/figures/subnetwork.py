"""A subnetwork, with each gene as a labelled box."""

from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import FancyBboxPatch
from scipy.sparse.csgraph import shortest_path

from fastmut.report.figures.style import plain_axes, shorten, text_width, write
from fastmut.report.palette import INK, MUTED, RULE, blend, subtype_colours

_FONT_SIZE = 7.5
_BOX_HEIGHT = 12
_GAP = 6
_BETWEEN_MODULES = 2.2  # the length of an edge between modules, where one inside a module has 1
_MODULE_COLOURS = {module: blend(colour, "#ffffff", 0.45) for module, colour in subtype_colours(range(1, 11)).items()}


def module_colour(module: int) -> str:
    """The ten largest modules have a colour each."""
    return _MODULE_COLOURS.get(module, "#e4e7eb")


def subnetwork_plot(axes: Axes, graph: nx.Graph) -> Axes:
    """Drivers are filled with their module's colour; linkers are hollow, dashed and italic; hubs are bold."""
    size = np.array([axes.bbox.width, axes.bbox.height]) * 72 / axes.figure.dpi
    labels = [shorten(gene, 16) for gene in graph]
    boxes = np.array([(text_width(label, _FONT_SIZE) + 4, _BOX_HEIGHT) for label in labels])
    centres = _without_overlaps(_layout(graph), boxes, size)
    plain_axes(axes, spines=())
    axes.set(xlim=(0, size[0]), ylim=(0, size[1]))
    place, module = dict(zip(graph, centres, strict=True)), graph.nodes(data="module")
    for inside, colour, width in ((False, RULE, 0.6), (True, MUTED, 0.8)):
        lines = [(place[a], place[b]) for a, b in graph.edges if (module[a] == module[b]) == inside]
        axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, zorder=1), autolim=False)
    patches = []
    for label, centre, box, gene in zip(labels, centres, boxes, graph.nodes.values(), strict=True):
        colour, linker = module_colour(gene["module"]), gene["role"] == "linker"
        look: dict[str, Any] = {"fc": colour, "ec": INK if gene["hub"] else colour}
        if linker:
            look = {"fc": "white", "ec": blend(colour, INK, 0.3), "ls": (0, (2.5, 1.2))}
        patches.append(FancyBboxPatch(centre - box / 2, box[0], box[1], "round,pad=0,rounding_size=4", lw=1, **look))
        font = {"style": "italic" if linker else "normal", "weight": "bold" if gene["hub"] else "normal"}
        write(axes, centre[0], centre[1], label, ha="center", fontsize=_FONT_SIZE, **font)
    axes.add_collection(PatchCollection(patches, match_original=True, zorder=2, clip_on=False), autolim=False)
    return axes


def _layout(graph: nx.Graph) -> np.ndarray:
    """Kamada and Kawai's layout in the unit square, with each module drawn together."""
    modules = np.array([module for _, module in graph.nodes(data="module")])
    lengths = nx.to_numpy_array(graph) * np.where(modules[:, None] == modules, 1, _BETWEEN_MODULES)
    distances = shortest_path(lengths, directed=False) ** 0.5  # the root gives the dense core more room
    distances[np.isinf(distances)] = 0.5 + 0.8 * distances[np.isfinite(distances)].max()
    table = {gene: dict(zip(graph, row, strict=True)) for gene, row in zip(graph, distances, strict=True)}
    start = nx.circular_layout([list(graph)[node] for node in np.argsort(modules, kind="stable")])
    points = np.array(list(nx.kamada_kawai_layout(graph, table, start).values()))
    points -= (points.min(axis=0) + points.max(axis=0)) / 2
    return 0.5 + points / np.maximum(np.ptp(points, axis=0), 1)


def _without_overlaps(points: np.ndarray, boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Scale `points` to `size`, and push overlapping boxes apart, each pair the shorter way."""
    centres = boxes / 2 + points * (size - boxes)
    room = (boxes[:, None] + boxes) / 2 + _GAP
    order = np.subtract.outer(np.arange(len(points)), np.arange(len(points)))[:, :, None]
    for _ in range(300):
        offsets = centres[:, None] - centres + 1e-6 * order  # separates boxes in the very same place
        depths = np.maximum(room - np.abs(offsets), 0) * (order != 0)
        depths *= depths == depths.min(axis=2, keepdims=True)
        if depths.max() < 1:
            break
        centres = np.clip(centres + 0.5 * (np.sign(offsets) * depths).sum(axis=1), boxes / 2, size - boxes / 2)
    return centres
