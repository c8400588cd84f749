"""What the plots share: one look, in which users' names stay text."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure

from fieldmark.views.canvas import FAINT, INK, RULE

Options = ParamSpec("Options")
STYLE: dict[Any, Any] = {
    "axes.edgecolor": RULE,
    "axes.labelcolor": FAINT,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10,
    "grid.color": RULE,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "fieldmark",
    "text.color": INK,
    "text.parse_math": False,
    "xtick.color": RULE,
    "xtick.labelcolor": INK,
    "ytick.color": RULE,
    "ytick.labelcolor": INK,
}


@contextmanager
def _style() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")  # browsers have the fonts
        yield


def styled(plot: Callable[Options, Figure]) -> Callable[Options, Figure]:
    return wraps(plot)(_style()(plot))


def label(name: str) -> str:
    """A name that is short enough for an axis, and valid in XML."""
    name = "".join(character if character.isprintable() else "?" for character in name)
    return name if len(name) <= 34 else name[:33] + "…"


def rendered(figure: Figure, kind: str = "svg") -> bytes:
    with _style():
        figure.savefig(file := io.BytesIO(), format=kind, bbox_inches="tight", dpi=130)
    return file.getvalue()
