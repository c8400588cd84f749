"""The report's plots. Each returns a Matplotlib figure, and none touches pyplot's state."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldmark.tasks.discover import Discovery
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views.canvas import ACCENTS, FAINT, RULE
from fieldmark.views.class_order import COUNTED, MOST_CLASSES, in_tree_order
from fieldmark.views.figures import labels, styled

WRONG, RIGHT = ACCENTS[0], ACCENTS[3]


@styled
def confusion(found: Assessment, most: int = MOST_CLASSES) -> Figure:
    """True classes against answers, with look-alikes side by side; of more than `most`, the most confused."""
    classes, _ = in_tree_order(found, most)
    n, place = len(classes), np.full(len(found.classes), -1)
    place[classes] = np.arange(n)
    cells, counts = np.unique([place[found.truths], place[found.guesses]], axis=1, return_counts=True)
    (rows, columns), counts = cells[:, (cells >= 0).all(axis=0)], counts[(cells >= 0).all(axis=0)]
    shares = counts / np.bincount(found.truths)[classes[rows]]

    cell = min(0.55, 7.5 / n) if n <= COUNTED else max(0.085, 7.5 / n)
    figure, names = Figure((n * cell, n * cell)), labels(found.classes[c] for c in classes)
    axes, size = figure.add_axes((0, 0, 1, 1)), min(10, 62 * cell)
    lines = np.arange(0, n + 1, 1 if n <= COUNTED else 5) - 0.5
    axes.hlines(lines, -0.5, n - 0.5, RULE, linewidth=0.6, zorder=0)
    axes.vlines(lines, -0.5, n - 0.5, RULE, linewidth=0.6, zorder=0)
    strength: Any = np.where(rows == columns, 0.15 + 0.85 * shares, np.minimum(0.3 + 1.6 * shares, 1))
    colours = np.where(rows == columns, RIGHT, WRONG).tolist()
    axes.scatter(columns, rows, (72 * cell) ** 2, colours, marker="s", alpha=strength, linewidths=0)
    for row, column, count, dark in zip(rows, columns, counts, strength > 0.6, strict=True) if n <= COUNTED else ():
        axes.text(column, row, str(count), ha="center", va="center", size=size * 0.85, color="white" if dark else None)
    for i, name in enumerate(names):  # plain text is many times quicker than ticks
        axes.text(-0.8, i, name, ha="right", va="center", size=size)
        axes.text(i, -0.8, name, ha="left", va="center", size=size, rotation=90, rotation_mode="anchor")
    axes.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xticks=[], yticks=[], ylabel="True class")
    missing = (~found.right).sum() - counts[rows != columns].sum()
    axes.set_xlabel(
        "Answer" + (f"\nMistakes that involve other classes, and are not shown: {missing}" if missing else "")
    )
    axes.yaxis.set_label_position("right")
    return figure


@styled
def dendrogram(found: Assessment, most: int = MOST_CLASSES) -> Figure:
    """Which classes look alike to the model. A long tree is cut into columns."""
    classes, links = in_tree_order(found, most)
    names = labels(found.classes[c] for c in classes)
    columns = 1 if len(classes) <= 50 else 3
    each = -(-len(classes) // columns)
    figure = Figure((4.2 * columns + 1.5 * (columns == 1), 0.17 * each + 0.9))
    for column, axes in enumerate(figure.subplots(1, columns, squeeze=False, gridspec_kw={"wspace": 1.25})[0]):
        axes.add_collection(LineCollection(list(links), colors=RIGHT, linewidths=1))
        for i, name in list(enumerate(names))[column * each : (column + 1) * each]:
            axes.text(0, i, "  " + name, va="center", size=8.5)
        axes.set(xlim=(1.03 * links[..., 0].max() + 1e-6, 0), ylim=((column + 1) * each - 0.5, column * each - 0.5))
        axes.set(yticks=[], xlabel="Distance")
        axes.spines["left"].set_visible(False)
    return figure


def _square(x: str, y: str) -> tuple:
    figure = Figure((3.4, 3))  # its text can still be read at the width of a phone
    axes = figure.add_subplot(xlabel=x, ylabel=y, xlim=(0, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid(linewidth=0.6)
    return figure, axes


@styled
def calibration(found: Assessment) -> Figure:
    """How often answers are right at each tenth of confidence; a dot's area is its share of the photos."""
    tenth = np.minimum(10 * found.confidences, 9).astype(int)
    sizes, confidence, right = (np.bincount(tenth, w, 10) for w in (None, found.confidences, found.right))
    confidence, right, sizes = confidence[sizes > 0], right[sizes > 0], sizes[sizes > 0]
    figure, axes = _square("Confidence", "Right")
    axes.plot((0, 1), (0, 1), "--", color=FAINT, linewidth=1, label="Perfect")
    axes.plot(confidence / sizes, right / sizes, color=RIGHT, linewidth=1.2, label="This model")
    axes.scatter(confidence / sizes, right / sizes, 12 + 400 * sizes / sizes.sum(), RIGHT, clip_on=False, zorder=3)
    axes.set_ylim(0, 1.02)
    axes.legend(loc="upper left")
    return figure


@styled
def coverage(found: Assessment) -> Figure:
    """Accuracy when only the most confident photos are answered."""
    n = len(found.photos)
    accuracy = np.cumsum(found.right[np.argsort(-found.confidences, kind="stable")]) / np.arange(1, n + 1)
    shown = np.unique(np.linspace(n // 50, n - 1, 400).astype(int))
    figure, axes = _square("Photos answered, the surest first", "Right among those")
    axes.plot((shown + 1) / n, accuracy[shown], color=RIGHT, linewidth=2)
    if (ok := found.statuses == "ok").any():
        axes.scatter(ok.mean(), found.right[ok].mean(), 50, ACCENTS[4], zorder=3, label="Only status ok", clip_on=False)
        axes.legend(loc="lower left")
    axes.set_ylim(max(min(accuracy[shown].min(), 0.97) - 0.03, 0), 1.004)
    axes.yaxis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])
    return figure


@styled
def cooccurrence(found: Discovery) -> Figure:
    """The share of photos in which two templates both match."""
    n = len(found.names)
    figure = Figure((max(5, 0.24 * n) + 1, max(5, 0.24 * n)))
    axes = figure.add_subplot(title="Share of photos in which both templates match")
    image = axes.imshow(found.cooccurrence, cmap="YlGnBu", vmin=0, vmax=1)
    axes.set_xticks(range(n), found.names, rotation=90)
    axes.set_yticks(range(n), found.names)
    figure.colorbar(image, format=PercentFormatter(1), shrink=0.8)
    return figure
