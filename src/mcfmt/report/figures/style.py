"""What all figures share."""

from collections.abc import Iterable
from pathlib import Path

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from mcfmt.atomic import replacing
from mcfmt.report.figures import numbers
from mcfmt.tables.writing import write_table

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#666666",
)  # fmt: skip
_DPI = 160


def plain(text: str) -> str:
    """A user's text, safe from being read as mathematics."""
    return text.replace("$", r"\$")


def new_figure(width: float, height: float, title: str) -> Figure:
    figure = Figure(figsize=(width, height), layout="constrained")
    figure.suptitle(plain(title), fontsize=11)
    return figure


def mark_failed(figure: Figure, check: str) -> None:
    """So that a failed scan's figure cannot pass for a result once it has left the report."""
    warning = plain(f"✕ This scan failed the check of {check}. Do not use it.")
    figure.suptitle(f"{warning}\n{figure.get_suptitle()}", fontsize=11, color=RED, weight="bold")
    figure.add_artist(Rectangle((0, 0), 1, 1, fill=False, color=RED, linewidth=5))


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.5)


def data_label(simulated: bool) -> str:
    return "simulated data" if simulated else "measured data"


def colour(index: int) -> str:
    colours = (BLUE, ORANGE, GREEN, RED, PURPLE, "#000000", "#56B4E9")
    return colours[index % len(colours)]


def count_label(count: int) -> str:
    mantissa, exponent = f"{count:.1e}".split("e")
    power = "10" + str(int(exponent)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return power if mantissa == "1.0" else f"{float(mantissa):g} × {power}"


def scale_note(paper_counts: bool) -> str:
    return "simulated, " + (
        "at the paper's photon counts" if paper_counts else "with fewer photons than the paper"
    )


def _lay_out(figure: Figure) -> None:
    """Once. While a figure has an engine, each of its files is drawn twice."""
    if engine := figure.get_layout_engine():
        figure.set_dpi(_DPI)
        engine.execute(figure)
        with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)


def save(figure: Figure, paths: Iterable[str]) -> None:
    """As each path's ending says: a picture, or a CSV of the plotted numbers."""
    for path in map(Path, paths):
        if path.suffix == ".csv":
            write_table(path, numbers.COLUMNS, numbers.plotted(figure))
            continue
        _lay_out(figure)
        # Type 42 keeps the text editable, which journals ask for.
        with replacing(path) as scratch, rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, format=path.suffix[1:], dpi=_DPI)
