"""An assessment as one HTML page that needs no other file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.types import Array
from fieldmark.photos.decode import decode
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views import plots, report_tables, theme_plots
from fieldmark.views.canvas import data_url, framed, jpeg
from fieldmark.views.class_order import COUNTED, MOST_CLASSES
from fieldmark.views.explained import explained
from fieldmark.views.figures import rendered
from fieldmark.views.finding_report import finding_section
from fieldmark.views.pages import render

PAIRS, EXPLAINED, EACH = 8, 6, 3
"""Pairs and mistakes that get pictures, and photos of each class of a pair. More would make the file hard to send."""
TILE, PHOTO, PART = 200, 420, 140
"""Pixels."""


def _svg(figure: Figure) -> str:
    return data_url(rendered(figure), "image/svg+xml")


def _surest(found: Assessment, chosen: Array) -> list[int]:
    rows = np.flatnonzero(chosen)
    return rows[np.argsort(-found.confidences[rows], kind="stable")].tolist()


def _tiles(found: Assessment, names: list[str], truth: int, guess: int, count: int) -> Iterator[dict[str, Any]]:
    """The most confident photos of one class that got this answer."""
    for row in _surest(found, (found.truths == truth) & (found.guesses == guess))[:count]:
        with suppress(PhotoError):
            yield {
                "picture": framed(decode(found.photos[row], TILE).image, None, TILE),
                "name": names[row],
                "confidence": found.confidences[row],
                "right": truth == guess,
            }


def _pairs(found: Assessment, names: list[str]) -> tuple[list[list[dict[str, Any]]], int]:
    """The two sides of each of the most confused pairs, and how many confused pairs there are."""
    wrong = Counter(zip(found.truths[~found.right].tolist(), found.guesses[~found.right].tolist(), strict=True))
    both = Counter({tuple(sorted(pair)): n + wrong[pair[::-1]] for pair, n in wrong.items()})

    def side(truth: int, guess: int) -> dict[str, Any]:
        mistaken = list(_tiles(found, names, truth, guess, EACH - 1))
        tiles = [*_tiles(found, names, truth, truth, EACH - len(mistaken)), *mistaken]
        total = int((found.truths == truth).sum())
        return {"name": found.classes[truth], "lost": wrong[truth, guess], "total": total, "tiles": tiles}

    return [[side(one, other), side(other, one)] for (one, other), _ in both.most_common(PAIRS)], len(both)


def _mistakes(found: Assessment, names: list[str]) -> Iterator[dict[str, Any]]:
    """All of them, the most confident first; the first few are explained."""
    classes = found.classes
    for rank, row in enumerate(_surest(found, ~found.right)):
        truth, shown = classes[found.truths[row]], None
        if rank < EXPLAINED:
            with suppress(InputError):  # the file has changed since
                shown = explained(found.model.explain(found.photos[row], truth), PHOTO, PART)
        yield {
            "name": names[row],
            "truth": truth,
            "answer": classes[found.guesses[row]],
            "confidence": found.confidences[row],
            "status": found.statuses[row],
            "shown": shown,
        }


def _statuses(found: Assessment) -> dict[str, dict[str, Any]]:
    given = {status: found.right[found.statuses == status] for status in ("ok", "unsure", "unknown")}
    return {
        status: {"photos": len(right), "right": right.mean() if len(right) else None} for status, right in given.items()
    }


def _naming(found: Assessment, names: list[str]) -> dict[str, Any]:
    drawn = [plots.calibration, plots.coverage]
    drawn += [theme_plots.mixtures, theme_plots.codewords] if theme_plots.has_themes(found.model.recipe_) else []
    pairs, all_pairs = _pairs(found, names)
    return {
        "advice": found.advice(),
        "statuses": _statuses(found),
        "classes": report_tables.every_class(found),
        "matrix": report_tables.matrix(found, COUNTED),
        "full_matrix": report_tables.matrix(found, MOST_CLASSES) if len(found.classes) > COUNTED else None,
        "tree": report_tables.tree(found, MOST_CLASSES),
        "figures": {plot.__name__: _svg(plot(found)) for plot in drawn},
        "codeword_rows": theme_plots.ROWS,
        "pairs": pairs,
        "all_pairs": all_pairs,
        "mistakes": list(_mistakes(found, names)),
    }


def report(found: Assessment, model_name: str = "") -> str:
    """The page. It shows some of the evaluated and training photos, and paths only from the folder that they share."""
    model = found.model
    names, folders = report_tables.photo_names([*found.photos, *(photo for photo, _ in found.left_out)])
    reasons = [why for _, why in found.left_out]
    has_naming = len(found.classes) > 1  # a model that finds one class has nothing to tell apart
    return render(
        "report.html",
        model=model,
        model_name=model_name,
        method=model.method if isinstance(model.method, str) else "custom",
        folders=folders,
        date=f"{datetime.now():%Y-%m-%d %H:%M}",
        summary=found.summary(),
        only_seen=found.only_seen,
        left_out=list(zip(names[len(found.photos) :], reasons, strict=True)),
        finding=found.finding and finding_section(found.finding),
        naming=has_naming,
        url=lambda image: data_url(jpeg(image)),
        **(_naming(found, names) if has_naming else {}),
    )
