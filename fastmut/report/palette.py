"""The colours of figures and pages. A subtype keeps its colour everywhere."""

from collections.abc import Hashable, Iterable

INK = "#1f2933"
MUTED = "#616e7c"
RULE = "#cbd2d9"
PAPER = "#f0f2f5"

# Petroff's ten colours, from Matplotlib's `petroff10` style, which stay distinct under colour-vision deficiencies.
_SUBTYPES = (
    "#3f90da", "#ffa90e", "#bd1f01", "#832db6", "#94a4a2", "#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd",
)  # fmt: skip
# Unlike any subtype's colour, and of very different lightness from one to the next.
CATEGORIES = ("#a6dba0", "#1b7837", "#f1b6da", "#c51b7d", "#0b2e4f", "#e6e08a")
SEQUENTIAL = ("#f7f9fc", "#9fb6cf", "#0b2e4f")


def subtype_colours(subtypes: Iterable[Hashable]) -> dict[Hashable, str]:
    """A colour for each subtype, given in display order. Past ten, darker and lighter shades of the same follow."""
    colours = {}
    for index, subtype in enumerate(subtypes):
        lap, place = divmod(index, len(_SUBTYPES))
        colours[subtype] = blend(_SUBTYPES[place], "#000000" if lap % 2 else "#ffffff", 0.8 * lap / (lap + 1))
    return colours


def blend(colour: str, other: str, share: float) -> str:
    """`colour` moved `share` of the way to `other`, all as #rrggbb."""
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + share * (end - start)) for start, end in channels).hex()
