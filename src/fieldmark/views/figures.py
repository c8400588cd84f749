"""What the plots share: one look, in which users' names stay text."""

import io
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from fieldmark.views.canvas import FAINT, INK, RULE
from fieldmark.views.lettering import distinct

LONGEST_LABEL = 34
"""Characters that fit beside an axis."""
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


def styled[**Options](plot: Callable[Options, Figure]) -> Callable[Options, Figure]:
    return wraps(plot)(_style()(plot))


def labels(names: Iterable[str]) -> list[str]:
    """Names that are short enough for an axis unless they would then read the same, and valid in XML."""
    return ["".join(c if c.isprintable() else "?" for c in name) for name in distinct(names, LONGEST_LABEL)]


def rendered(figure: Figure, kind: str = "svg") -> bytes:
    with _style():
        figure.savefig(file := io.BytesIO(), format=kind, bbox_inches="tight", dpi=130)
    return file.getvalue()
