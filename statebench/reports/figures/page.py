"""A figure on its page: size, type, legend and caption, and the files that it is saved as."""

import base64
import io
import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, FuncFormatter, NullLocator

from statebench.reports.labels import Naming
from statebench.runtime.errors import UserError
from statebench.runtime.files import write_outputs

#: In inches: a column of a two-column paper, and its whole text.
WIDTHS = {"one_column": 3.25, "two_column": 6.75}
_METADATA: dict[str, dict[str, None]] = {
    ".png": {},
    ".pdf": {"CreationDate": None},
    ".svg": {"Date": None},
}
SUFFIXES = tuple(_METADATA)
#: Text stays text, in TrueType: publishers refuse Matplotlib's default of Type 3.
_REAL_TEXT: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "statebench"}


@dataclass(frozen=True)
class Style:
    #: In inches. With no width, the figure is for a screen and grows with its panels.
    width: float | None = None
    height: float | None = None
    title: str | None = None
    #: Whether the caption is drawn. It is the figure's label in any case.
    caption: bool = True
    bands: bool = True
    naming: Naming = field(default_factory=Naming)

    @property
    def points(self) -> float:
        """The size of the type."""
        return 7 if self.width else 9

    @property
    def line(self) -> dict[str, Any]:
        width = 1.1 if self.width else 1.5
        return {"linewidth": width, "markersize": 3.2 * width, "markeredgewidth": 0.7 * width}


def new_figure(
    style: Style, panels: int, columns: int | None = None, shape: float = 0.7
) -> tuple[Figure, list[Axes]]:
    """Panels that share their x axis. `shape` is the height of one over its width."""
    if columns is None:
        fitting = max(1, int(style.width / 1.55)) if style.width else 3
        square = min(fitting, math.ceil(panels**0.5))
        columns = panels if panels <= fitting else square
    rows = math.ceil(panels / columns)
    width = style.width or max(7.0, 5.0 * columns)
    tallest = 2.3 if style.width else 3.7
    height = style.height or 0.3 + rows * min(max(shape * width / columns, 1.35), tallest)
    figure = Figure(figsize=(width, height), layout="constrained")
    for number in range(panels):
        first = figure.axes[0] if number else None
        axes = figure.add_subplot(rows, columns, number + 1, sharex=first)
        axes.tick_params(which="both", labelsize=style.points, width=0.6, length=2.5, pad=2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[:].set_linewidth(0.6)
        axes.grid(axis="y", linewidth=0.4, alpha=0.4)
        axes.set_axisbelow(True)
    return figure, figure.axes


def _room(axes: Axes, style: Style) -> float:
    """About how many characters fit across a panel."""
    spec = axes.get_subplotspec()
    assert spec is not None
    inches = axes.figure.bbox.width / axes.figure.dpi / spec.get_geometry()[1]
    return (inches - 0.3) * 120 / style.points


def label_panel(axes: Axes, style: Style, title: str = "", x: str = "", y: str = "") -> None:
    """Only the outer panels get the axes' labels."""
    spec, panels = axes.get_subplotspec(), len(axes.figure.axes)
    assert spec is not None
    _, columns, number, _ = spec.get_geometry()
    wrapped = textwrap.fill(title, max(10, int(0.9 * _room(axes, style))))
    axes.set_title(plain_text(wrapped), fontsize=style.points + 1, pad=4)
    if number % columns == 0:
        axes.set_ylabel(y, fontsize=style.points)
    if number + columns >= panels:
        axes.set_xlabel(x, fontsize=style.points)


def powers_of_two(axes: Axes, style: Style, xs: Sequence[float]) -> None:
    """A logarithmic x axis, with as many ticks as fit. 256 is one of them if it is in view."""
    low, high = math.floor(math.log2(min(xs))), math.ceil(math.log2(max(xs)))
    is_narrow = (room := _room(axes, style)) < 35
    stride = max(1, math.ceil((high - low) * (5 if is_narrow else 8) / max(8.0, room)))
    stride += stride == 3  # fourfold and sixteenfold steps meet the usual lengths
    anchor = 8 if low <= 8 <= high else high
    powers = [2.0**n for n in range(low, high + 1) if (n - anchor) % stride == 0]
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_locator(FixedLocator(powers if len(set(xs)) > 2 else sorted(set(xs))))
    axes.xaxis.set_minor_locator(NullLocator())

    def tick(x: float, _position: object) -> str:
        if is_narrow and x % 1024 == 0:
            return f"{x / 1024:.0f}K"
        return f"{x:,.0f}" if x >= 1 else f"1/{1 / x:,.0f}"

    axes.xaxis.set_major_formatter(FuncFormatter(tick))


def finish(figure: Figure, style: Style, entries: Sequence[Artist], caption: str) -> Figure:
    """Add the title, and a legend of as many columns as fit. The figure grows to hold them."""
    width, height = figure.get_size_inches()
    letters = max(12, int(width * 120 / style.points))
    labels = [plain_text(textwrap.fill(str(each.get_label()), letters - 8)) for each in entries]
    # Matplotlib would leave out a label that starts with an underscore.
    labels = [(" " if label.startswith("_") else "") + label for label in labels]
    figure.set_label(caption)
    if style.title:
        title = textwrap.fill(style.title, int(0.75 * letters))
        figure.suptitle(plain_text(title), fontsize=style.points + 2)
        height += 0.2 * len(title.splitlines())
    for columns in range(min(max(len(entries), 1), 6), 0, -1):
        legend = figure.legend(
            entries,
            labels,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            fontsize=style.points,
            columnspacing=1.2,
            handletextpad=0.5,
            borderpad=0,
            title=plain_text(textwrap.fill(caption, letters)) if style.caption else None,
            title_fontsize=style.points - 1,
        )
        across, up = (pixels / figure.dpi for pixels in legend.get_window_extent().size)
        if across <= width - 0.1 or columns == 1:
            break
        legend.remove()
    if style.height and style.height < up + 0.8:
        raise UserError(f"size: the legend alone is {up:.1f} inches high; filter or enlarge")
    figure.set_size_inches(width, style.height or height + up)
    return figure


def save_figure(figure: Figure, stem: Path) -> None:
    """Into a folder of ours, where it is drawn anew from what lies beside it."""
    write_outputs(figure_files(figure, stem), overwrite=True)


def figure_files(
    figure: Figure, stem: Path, suffixes: Sequence[str] = (".png", ".pdf")
) -> dict[Path, bytes]:
    dpi, files = 150 if figure.get_figwidth() >= 7 else 250, {}
    for suffix in suffixes:
        file = io.BytesIO()
        with matplotlib.rc_context(_REAL_TEXT):
            figure.savefig(file, format=suffix[1:], dpi=dpi, metadata=_METADATA[suffix])
        content = file.getvalue()
        files[stem.with_suffix(suffix)] = _with_font(content) if suffix == ".svg" else content
    return files


def _with_font(svg: bytes) -> bytes:
    """With the letters that it uses, so that it looks the same where its font is not installed."""
    from fontTools import subset, ttLib
    from matplotlib.font_manager import FontProperties, findfont

    font, file = ttLib.TTFont(findfont(FontProperties()), recalcTimestamp=False), io.BytesIO()
    family = font["name"].getBestFamilyName()
    subsetter = subset.Subsetter(subset.Options(layout_features=["kern"], hinting=False))
    subsetter.options.drop_tables += ["FFTM", "MATH"]
    subsetter.populate(text=svg.decode() + "<>&'\"")
    subsetter.subset(font)
    font.save(file)
    source = f"url(data:font/ttf;base64,{base64.b64encode(file.getvalue()).decode()})"
    rule = f"@font-face{{font-family: '{family}'; src: {source}}}</style>"
    return svg.replace(b"</style>", rule.encode(), 1)


def plain_text(text: str) -> str:
    """Matplotlib reads what stands between two dollar signs as mathematics."""
    return text.replace("$", r"\$")
