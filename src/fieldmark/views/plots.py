"""The report's plots. Each returns a Matplotlib figure, and none touches pyplot's state."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from fieldmark.core.arrays import unit
from fieldmark.core.types import Array
from fieldmark.kmeans import sum_by
from fieldmark.recognizer import Recognizer
from fieldmark.tasks.discover import Discovery
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views.canvas import ACCENTS, FAINT, RULE
from fieldmark.views.figures import label, styled

WRONG, RIGHT = ACCENTS[0], ACCENTS[3]
MOST_CLASSES = 300
COUNTED = 30
"""A matrix of up to this many classes has room for its numbers."""


def _tree(model: Recognizer, classes: Array) -> Array:
    """Average linkage of the classes: by their mean parts in the training photos, or by their themes' words."""
    if model.recipe_.classifier.has_themes:
        distances = squareform(model.recipe_.classifier.class_distances[np.ix_(classes, classes)])
    else:
        examples = model.predictor_.examples
        sketches = (examples.sketches * examples.boxes.any(axis=2, keepdims=True)).astype(np.float32)
        means = sum_by(examples.labels, sketches.reshape(len(sketches), -1), len(model.classes_))
        distances = pdist(unit(means[classes]))
    return hierarchy.linkage(distances, "average", optimal_ordering=True)


def _most_confused(found: Assessment, count: int) -> Array:
    """The classes of the pairs that are most often mixed up, then others, up to `count`."""
    pairs, times = np.unique(
        np.sort([found.truths, found.guesses], axis=0)[:, ~found.right], axis=1, return_counts=True
    )
    ranked = np.r_[pairs.T[np.argsort(-times, kind="stable")].ravel(), found.truths, np.arange(len(found.classes))]
    return np.sort(ranked[np.sort(np.unique(ranked, return_index=True)[1])][:count])


@styled
def confusion(found: Assessment, most: int = MOST_CLASSES) -> Figure:
    """True classes against answers, with look-alikes side by side; of more than `most`, the most confused."""
    classes = _most_confused(found, most)
    classes = classes[hierarchy.leaves_list(_tree(found.model, classes))]
    n, place = len(classes), np.full(len(found.classes), -1)
    place[classes] = np.arange(n)
    cells, counts = np.unique([place[found.truths], place[found.guesses]], axis=1, return_counts=True)
    (rows, columns), counts = cells[:, (cells >= 0).all(axis=0)], counts[(cells >= 0).all(axis=0)]
    shares = counts / np.bincount(found.truths)[classes[rows]]

    cell = min(0.55, 7.5 / n) if n <= COUNTED else max(0.085, 7.5 / n)
    figure, names = Figure((n * cell, n * cell)), [label(found.classes[c]) for c in classes]
    axes, size = figure.add_axes((0, 0, 1, 1)), min(10, 62 * cell)
    lines = np.arange(0, n + 1, 1 if n <= COUNTED else 5) - 0.5
    axes.hlines(lines, -0.5, n - 0.5, RULE, linewidth=0.6, zorder=0)
    axes.vlines(lines, -0.5, n - 0.5, RULE, linewidth=0.6, zorder=0)
    strength = np.where(rows == columns, 0.15 + 0.85 * shares, np.minimum(0.3 + 1.6 * shares, 1))
    colours = np.where(rows == columns, RIGHT, WRONG).tolist()
    axes.scatter(columns, rows, (72 * cell) ** 2, colours, marker="s", alpha=strength, linewidths=0)
    for row, column, count, dark in zip(rows, columns, counts, strength > 0.6, strict=True) if n <= COUNTED else ():
        axes.text(column, row, str(count), ha="center", va="center", size=size * 0.85, color="white" if dark else None)
    for i, name in enumerate(names):  # plain text is many times quicker than ticks
        axes.text(-0.8, i, name, ha="right", va="center", size=size)
        axes.text(i, -0.8, name, ha="left", va="center", size=size, rotation=90, rotation_mode="anchor")
    axes.set(xlim=(-0.5, n - 0.5), ylim=(n - 0.5, -0.5), xticks=[], yticks=[], xlabel="Answer", ylabel="True class")
    axes.yaxis.set_label_position("right")
    return figure


@styled
def dendrogram(found: Assessment, most: int = MOST_CLASSES) -> Figure:
    """Which classes look alike to the model. A long tree is cut into columns."""
    classes = _most_confused(found, most)
    tree = hierarchy.dendrogram(_tree(found.model, classes), no_plot=True)
    columns = 1 if len(classes) <= 50 else 3
    each = -(-len(classes) // columns)
    figure = Figure((4.2 * columns + 1.5 * (columns == 1), 0.17 * each + 0.9))
    links = np.dstack([tree["dcoord"], (np.array(tree["icoord"]) - 5) / 10])
    for column, axes in enumerate(figure.subplots(1, columns, squeeze=False, gridspec_kw={"wspace": 1.25})[0]):
        axes.add_collection(LineCollection(list(links), colors=RIGHT, linewidths=1))
        for i, leaf in list(enumerate(tree["leaves"]))[column * each : (column + 1) * each]:
            axes.text(0, i, "  " + label(found.classes[classes[leaf]]), va="center", size=8.5)
        axes.set(xlim=(1.03 * links[..., 0].max() + 1e-6, 0), ylim=((column + 1) * each - 0.5, column * each - 0.5))
        axes.set(yticks=[], xlabel="Distance")
        axes.spines["left"].set_visible(False)
    return figure


def _square(x: str, y: str) -> tuple:
    figure = Figure((5, 4))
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
    figure, axes = _square("Photos answered, the most confident first", "Right among those")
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
