"""The look that all figures share, and their way into a file."""

import io
import warnings
from collections.abc import Callable
from typing import Any, Literal

import matplotlib.style
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1c2433", "#667085", "#d5dae3"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, "#8c6d31", "#555555")
# In inches. The page scales both by about the same factor, so all figures have one size of text.
FULL_WIDTH, HALF_WIDTH = 10.0, 4.9

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a user's $x$ is no formula
    "svg.fonttype": "none",  # the browser sets the text, in whatever script
    "pdf.fonttype": 42,  # journals refuse the default, type 3
    "svg.hashsalt": "qkhw",
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "figure.constrained_layout.use": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e9ecf1",
    "legend.frameon": False,
    "text.color": INK,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}
_NO_METADATA = {
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
    "pdf": dict.fromkeys(("Creator", "CreationDate")),
}

Drawing = Callable[[], Figure | None]


def rendered(draw: Drawing, kind: Literal["svg", "pdf", "png"]) -> bytes | None:
    """Draws in this style, whatever the user's own. None if there is nothing to draw."""
    fonts = {"font.sans-serif": ["DejaVu Sans"]} if kind != "svg" else {}  # the one that is always there
    with matplotlib.style.context(["default", _STYLE, fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        if (figure := draw()) is None:
            return None
        stream = io.BytesIO()
        figure.savefig(
            stream, format=kind, metadata=_NO_METADATA.get(kind), dpi=None if kind == "svg" else 200
        )
    return stream.getvalue()
