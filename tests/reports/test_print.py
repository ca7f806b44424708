import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from statebench.commands.cli import main
from statebench.config.settings import PlotConfig
from statebench.reports.figures.accuracy import length_chart
from statebench.reports.figures.charts import draw_chart
from statebench.reports.figures.page import Style
from statebench.reports.looks import LOOKS, Series, looks_of
from tests.reports.helpers import refusal, row, run, stored


def drawn(rows, style=None):
    return draw_chart(length_chart(rows, {}, PlotConfig("exact", floor=False)), style)


def test_twenty_models_share_no_colour_and_no_marker():
    looks = looks_of(Series(model, ()) for model in [*LOOKS, "mine", "yours"]).values()
    assert len({look["color"] for look in looks}) == len({look["marker"] for look in looks}) == 20


@pytest.mark.parametrize("model", ["mamba2", "mine"])
def test_a_model_looks_the_same_in_any_company(model):
    own, others = Series(model, ()), [Series(name, (d,)) for name in ("gdn2", "lstm") for d in "ab"]
    assert looks_of([own])[own] == looks_of([own, *others])[own]


def test_each_of_several_coinciding_curves_shows_in_the_pixels():
    models = list(LOOKS)[:8]
    rows = [r for model in models for r in run(dict.fromkeys([16, 256, 4096], 1.0), model=model)]
    figure = drawn(rows, Style(3.25, bands=False))
    figure.legends[0].remove()
    figure.set_dpi(200)
    (canvas := FigureCanvasAgg(figure)).draw()
    pixels = np.unique(np.asarray(canvas.buffer_rgba())[..., :3].reshape(-1, 3), axis=0)
    assert {LOOKS[model][0] for model in models} <= {f"#{bytes(p).hex().upper()}" for p in pixels}


def test_the_legend_of_twenty_fits_one_column():
    figure = drawn([row(model=model) for model in [*LOOKS, "_mine", "yours"]], Style(3.25))
    figure.draw_without_rendering()
    box = figure.legends[0].get_window_extent()
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1
    assert box.y1 < figure.axes[0].get_tightbbox().y0
    assert len(figure.legends[0].get_texts()) == 21


def test_pdf_and_svg_hold_real_text_in_an_embedded_font(tmp_path, capsys):
    table = stored(tmp_path / "results.csv", run({8: 1.0, 256: 1.0}))
    keys = ["size=one_column", "title=Cost: $5, or $6", "labels.gdn_neg=GDN [-1, 1]"]
    assert main(["plot", table, *keys]) == 0
    pdf = (tmp_path / "accuracy_vs_length.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    assert re.search(rb"/MediaBox \[ 0 0 234 ", pdf)
    svg = (tmp_path / "accuracy_vs_length.svg").read_text()
    texts = {each.text for each in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"Cost: $5, or $6", "GDN [-1, 1]"} <= texts
    assert "data:font/ttf" in svg
    assert "supervision" not in svg
    assert "state supervision" in capsys.readouterr().out


def test_a_part_of_a_table_does_not_replace_its_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = stored(tmp_path / "a/results.csv", [row(), row(model="gdn_pos")])
    assert main(["plot", table, "filter.model=gdn_pos"]) == 0
    assert main(["plot", table, "out=one.svg"]) == 0
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["results.csv"]
    assert [path.name for path in tmp_path.glob("one.*")] == ["one.svg"]
    assert "gdn_neg" not in (tmp_path / "figures/plot/accuracy_vs_length.svg").read_text()


@pytest.mark.parametrize("size", ["wide", "0x3", "3x", "300"])
def test_a_bad_size(tmp_path, capsys, size):
    table = stored(tmp_path / "results.csv", [row()])
    assert "size must be one_column" in refusal(capsys, "plot", table, f"size={size}")


def test_a_run_is_judged_on_the_lengths_that_are_filtered_out(tmp_path, capsys):
    table = stored(tmp_path / "results.csv", run({256: 0.1, 1024: 0.0, 4096: 0.0}))
    assert (
        main(["plot", table, "metric=exact", "filter.length=1024,4096", f"out={tmp_path}/a.svg"])
        == 0
    )
    assert "Never learned" in capsys.readouterr().out
    assert ">256<" not in (tmp_path / "a.svg").read_text()
