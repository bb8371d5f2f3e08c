"""Turn a figure into SVG, without pyplot and without touching rcParams."""

import base64
import hashlib
import io
import math
import re
from collections.abc import Callable
from typing import Any

from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import imsave

from fastmut.report.figures.style import text_width

_FONTS = "Helvetica Neue,Helvetica,Arial,DejaVu Sans,sans-serif"
_MARGIN = 600  # points around the axes, which the view box then crops
_PADDING = 5
_ANCHORS = {"left": (0.0, "start"), "center": (0.5, "middle"), "right": (1.0, "end")}


def to_svg(figure: Callable[..., Any], *args: Any, size: tuple[float, float] = (6.0, 3.0), **options: Any) -> str:
    """The SVG of `figure(axes, *args, **options)`, the same bytes each time.

    `size` is that of the axes, in inches. The picture grows to hold whatever text lies outside them.
    """
    width, height = 72 * size[0], 72 * size[1]
    full_width, full_height = width + 2 * _MARGIN, height + 2 * _MARGIN
    canvas = Figure((full_width / 72, full_height / 72), dpi=72, frameon=False, layout="none")  # type: ignore[arg-type]
    axes = canvas.add_axes((_MARGIN / full_width, _MARGIN / full_height, width / full_width, height / full_height))
    figure(axes, *args, **options)
    output = io.StringIO()
    renderer = _Renderer(full_width, full_height, output)
    renderer.corners += [(_MARGIN, _MARGIN), (_MARGIN + width, _MARGIN + height)]
    canvas.draw(renderer)
    renderer.finalize()
    return _cropped(_with_stable_ids(output.getvalue().split("</defs>", 1)[1]), renderer.corners)


class _Renderer(RendererSVG):
    """Writes text as text, and notes how far it reaches.

    Matplotlib's own switch for this is global. No glyph is loaded, which is quicker, and lets the reader's browser
    show scripts that Matplotlib's fonts lack.
    """

    def __init__(self, width: float, height: float, output: io.StringIO) -> None:
        super().__init__(width, height, output, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        self.corners: list[tuple[float, float]] = []

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        size = prop.get_size_in_points()
        return text_width(s, size), size, 0.22 * size

    def draw_text(  # type: ignore[override]
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        *_: Any,
        mtext: Any = None,
        **__: Any,
    ) -> None:
        width, size, descent = self.get_text_width_height_descent(s, prop, False)
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        self.corners += [
            (x + along * cos - up * sin, y - along * sin - up * cos)
            for along in (0, width)
            for up in (-descent, size - descent)
        ]
        # The width is an estimate, so hang the text on the point that it is aligned to.
        share, anchor = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        x, y = x + share * width * cos, y - share * width * sin
        attributes = {"x": f"{x:.1f}", "y": f"{y:.1f}", "font-size": f"{size:g}", "text-anchor": anchor}
        attributes |= {"fill": to_hex(gc.get_rgb())}
        if angle:
            attributes["transform"] = f"rotate({-angle:g} {x:.1f} {y:.1f})"
        if prop.get_weight() == "bold":
            attributes["font-weight"] = "bold"
        if prop.get_style() == "italic":
            attributes["font-style"] = "italic"
        self.writer.element("text", "".join(c if c.isprintable() else " " for c in s), attrib=attributes)

    draw_tex = draw_text  # type: ignore[assignment]

    def draw_image(self, gc: Any, x: float, y: float, im: Any, transform: Any = None) -> None:
        """Embed an image that was not resampled, even where the user's settings ask for a file beside the SVG."""
        if transform is None:
            return super().draw_image(gc, x, y, im)
        png = io.BytesIO()
        imsave(png, im, format="png", origin="upper", dpi=72, metadata={"Software": "fastmut"})
        rows, columns = im.shape[:2]
        (left, top), (right, bottom) = transform.transform([(0, 0), (1, 1)])
        scales = f"{(right - left) / columns:.5f} 0 0 {(top - bottom) / rows:.5f}"
        attributes = {
            "xlink:href": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}",
            "width": str(columns),
            "height": str(rows),
            "transform": f"matrix({scales} {x + left:.2f} {self.height - y - top:.2f})",
            "style": "image-rendering:pixelated",
        }
        return self.writer.element("image", attrib=attributes)


def _with_stable_ids(body: str) -> str:
    """Replace Matplotlib's random ids by ones that depend on the picture, so that pictures can share a page."""
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    ids = re.compile(r'( id="|href="#|url\(#)([^")]+)(?=[^<>]*>)')  # within tags only, so never in users' text
    numbers: dict[str, int] = {}
    body = ids.sub(lambda found: f"{found[1]}\0{numbers.setdefault(found[2], len(numbers))}", body)
    return body.replace("\0", f"f{hashlib.sha256(body.encode()).hexdigest()[:8]}-")


def _cropped(body: str, corners: list[tuple[float, float]]) -> str:
    xs, ys = zip(*corners, strict=True)
    left, top = min(xs) - _PADDING, min(ys) - _PADDING
    width, height = max(xs) + _PADDING - left, max(ys) + _PADDING - top
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'width="{width:.0f}pt" height="{height:.0f}pt" viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}" '
        f'font-family="{_FONTS}" stroke-linejoin="round">{body}'
    )
