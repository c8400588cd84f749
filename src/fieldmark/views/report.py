"""An assessment as one HTML page that needs no other file."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.photos.decode import decode
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views import plots, theme_plots
from fieldmark.views.canvas import data_url, framed, jpeg
from fieldmark.views.figures import rendered
from fieldmark.views.pages import render
from fieldmark.views.plate import plate

PAIRS, MISTAKES, EACH, TILE = 8, 6, 3, 200


def _svg(figure: Figure) -> str:
    return data_url(rendered(figure), "image/svg+xml")


def _tiles(found: Assessment, truth: int, guess: int, count: int) -> Iterator[dict[str, Any]]:
    """The most confident photos of one class that got this answer."""
    rows = np.flatnonzero((found.truths == truth) & (found.guesses == guess))
    for row in rows[np.argsort(-found.confidences[rows], kind="stable")[:count]]:
        with suppress(PhotoError):
            yield {
                "picture": data_url(jpeg(framed(decode(found.photos[row], TILE).image, None, TILE))),
                "name": Path(found.photos[row].name).name,
                "confidence": found.confidences[row],
                "right": truth == guess,
            }


def _pairs(found: Assessment) -> Iterator[dict[str, Any]]:
    wrong = Counter(zip(found.truths[~found.right].tolist(), found.guesses[~found.right].tolist(), strict=True))
    both = Counter({tuple(sorted(pair)): n + wrong[pair[::-1]] for pair, n in wrong.items()})
    for (one, other), count in both.most_common(PAIRS):
        sides = []
        for truth, guess in ((one, other), (other, one)):
            mistaken = list(_tiles(found, truth, guess, EACH - 1))
            tiles = [*_tiles(found, truth, truth, EACH - len(mistaken)), *mistaken]
            total = int((found.truths == truth).sum())
            sides.append({"name": found.classes[truth], "lost": wrong[truth, guess], "total": total, "tiles": tiles})
        yield {"count": count, "sides": sides}


def _mistakes(found: Assessment) -> Iterator[dict[str, Any]]:
    rows = np.flatnonzero(~found.right)
    for row in rows[np.argsort(-found.confidences[rows], kind="stable")[:MISTAKES]]:
        photo, truth = found.photos[row], found.classes[found.truths[row]]
        with suppress(InputError):  # the file has changed since
            yield {
                "picture": data_url(jpeg(plate(found.model.explain(photo, truth)))),
                "name": "/".join(Path(photo.name).parts[-2:]),
                "truth": truth,
                "answer": found.classes[found.guesses[row]],
                "confidence": found.confidences[row],
            }


def report(found: Assessment) -> str:
    """The page. It shows some of the evaluated and training photos, and no path beyond a photo's own folder."""
    model, summary, ok = found.model, found.summary(), found.statuses == "ok"
    figures = {plot.__name__: _svg(plot(found)) for plot in (plots.calibration, plots.coverage, plots.dendrogram)}
    figures["confusion"] = _svg(plots.confusion(found, plots.COUNTED))
    if len(found.classes) > plots.COUNTED:
        figures["all_confusion"] = _svg(plots.confusion(found))
    if theme_plots.has_themes(model.recipe_):
        figures |= {plot.__name__: _svg(plot(found)) for plot in (theme_plots.mixtures, theme_plots.codewords)}
    return render(
        "report.html",
        model=model,
        method=model.method if isinstance(model.method, str) else "custom",
        summary=summary,
        answered=ok.mean(),
        right_when_ok=found.right[ok].mean() if ok.any() else None,
        classes=sorted(summary["per_class"].items(), key=lambda item: 2 if item[1] is None else item[1]),
        limits=(plots.COUNTED, plots.MOST_CLASSES),
        figures=figures,
        pairs=list(_pairs(found)),
        mistakes=list(_mistakes(found)),
    )
