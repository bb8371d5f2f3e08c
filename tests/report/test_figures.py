import base64
import io
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image

from fastmut.report.figures.grids import oncoprint, similarity_map
from fastmut.report.figures.style import plain_axes, write
from fastmut.report.figures.survival import forest, kaplan_meier
from fastmut.report.palette import subtype_colours
from fastmut.report.svg import to_svg
from tests.report.examples import findings_of, planted

COLOURS = subtype_colours([1, 2])


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def has_colour(pixels, colour):
    return (pixels[..., :3] == np.round(255 * np.array(to_rgb(colour)))).all(axis=-1)


def test_curves_ticks_and_numbers_at_risk_are_those_of_the_data():
    labels, cohort = planted(80, (1, 2))
    axes = Figure().add_subplot()
    assert kaplan_meier(axes, findings_of(labels, cohort).evidence.survival.curves, "days") is axes
    numbers = [int(text.get_text()) for text in axes.texts if text.get_text().isdigit() and text.get_ha() == "center"]
    second = cohort.clinical.survival[labels == 2].sort_values("time")
    assert numbers[-len(axes.get_xticks()) :] == [(second["time"] >= tick).sum() for tick in axes.get_xticks()]
    curve, ticks = axes.lines[2:]
    assert curve.get_color() == COLOURS[2]
    assert curve.get_ydata()[-1] == pytest.approx(np.prod(1 - second["event"] / np.arange(40, 0, -1)))
    np.testing.assert_allclose(ticks.get_xdata(), second.loc[~second["event"], "time"])


def test_the_forest_plot_puts_each_ratio_above_its_tick():
    columns = ["label", "hazard_ratio", "low", "high", "remark"]
    ratios = pd.DataFrame([["a", np.nan, np.nan, np.nan, "reference"], ["b", 2, 0.5, 8, "P = 0.3"]], columns=columns)
    axes = forest(Figure().add_subplot(), ratios)
    ticks = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    assert axes.lines[1].get_xdata().tolist() == [ticks["0.5"], ticks["2"], ticks["8"]]


@pytest.mark.parametrize("n", [40, 20_000])
def test_the_oncoprint_shows_each_subtype_with_its_share_of_mutations(n):
    labels = pd.Series(np.tile([2, 1, 1, 1], n // 4))
    mutations = pd.DataFrame({"TP53": (labels == 2) & (labels.index % 8 == 0) | (labels == 1)})[::-1]
    image = oncoprint(Figure().add_subplot(), mutations, labels, COLOURS).images[0].get_array()
    band, gene = image[0], image[10]
    assert image.shape[1] < 1300
    assert has_colour(band, COLOURS[1])[0]
    assert has_colour(band, COLOURS[1]).mean() == pytest.approx(0.75, abs=0.01)
    assert has_colour(gene, COLOURS[2]).sum() / has_colour(band, COLOURS[2]).sum() == pytest.approx(0.5, abs=0.01)


def test_the_similarity_map_is_ordered_by_subtype():
    labels = pd.Series([1, 2] * 10)
    similarity = pd.DataFrame(np.equal.outer(labels.to_numpy(), labels.to_numpy()).astype(np.float32))
    svg = to_svg(similarity_map, similarity, labels, COLOURS)
    image = np.array(Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', svg)[1]))).convert("L"))
    quarter = len(image) // 4
    corners = image[np.ix_([quarter, 3 * quarter], [quarter, 3 * quarter])] < 128
    assert corners[0, 0] == corners[1, 1] != corners[0, 1] == corners[1, 0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("label", ["$x_{$", r"\$5 or $6", '<b id="a">&amp;</b>', "url(#a) 肝癌"])
def test_text_stays_text_and_in_view(label):
    def figure(axes):
        plain_axes(axes, spines=())
        return write(axes, -1, 0, label)

    svg = to_svg(figure, size=(1, 1))
    assert texts(svg) == [label]
    root = ElementTree.fromstring(svg)
    assert float(root.get("viewBox").split()[0]) < float(root.find(".//{*}text").get("x"))


def test_a_users_own_matplotlib_settings_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels, cohort = planted(40, (1, 2))
    mutations = pd.DataFrame(cohort.mutations.toarray(), cohort.patients, cohort.genes)
    curves = findings_of(labels, cohort).evidence.survival.curves

    def draw():
        return to_svg(oncoprint, mutations, labels, COLOURS), to_svg(kaplan_meier, curves)

    expected = draw()
    settings = {"text.usetex": True, "svg.image_inline": False, "figure.autolayout": True, "axes.grid": True}
    with matplotlib.rc_context(settings | {"text.color": "white", "font.size": 30, "image.origin": "lower"}):
        assert draw() == expected
    assert not list(tmp_path.iterdir())


def test_subtypes_keep_their_colours_and_never_share_one():
    many = subtype_colours(range(100))
    assert len(set(many.values())) == 100
    assert list(subtype_colours("abc").values()) == list(many.values())[:3]
