"""The look that all figures share, and their way into the page."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

Arguments = ParamSpec("Arguments")

INK, MUTED, FAINT = "#1c2433", "#667085", "#d5dae3"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PALETTE = (BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", RED, "#8c6d31", "#555555")
# In inches. The page scales both by about the same factor, so all figures have one size of text.
FULL_WIDTH, HALF_WIDTH = 10.0, 4.9

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a user's $x$ is no formula
    "svg.fonttype": "none",  # the browser sets the text, in whatever script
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
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))


def as_svg(draw: Callable[Arguments, Figure | None]) -> Callable[Arguments, Markup | None]:
    """Draws in the report's style, whatever the user's own, and gives an <svg> element with escaped text."""

    @wraps(draw)
    def drawn(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup | None:
        with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            if (figure := draw(*args, **kwargs)) is None:
                return None
            stream = io.StringIO()
            figure.savefig(stream, format="svg", metadata=_NO_METADATA)
        document = stream.getvalue()
        return Markup(document[document.index("<svg") :])

    return drawn


def shortened(name: str, length: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= length else name[: length - 1] + "…"
