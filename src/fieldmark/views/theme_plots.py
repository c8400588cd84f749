"""The lecture's pictures of a theme model: each class's mixture of themes, and what the codewords look like."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fieldmark.core.errors import InputError
from fieldmark.core.protocols import HasThemes
from fieldmark.core.types import Array
from fieldmark.describe.patches import SIDE, pixel_patches
from fieldmark.describe.resizing import fitted
from fieldmark.kmeans import sum_by
from fieldmark.photos.decode import decode
from fieldmark.recipe import Recipe
from fieldmark.tasks.evaluate import Assessment
from fieldmark.views.figures import labels, styled

SAMPLE = 150
"""Photos whose patches are averaged, which gives each word some hundreds."""
ROWS, COLUMNS = 40, 16
"""The most classes, and the words of each, that fit a page."""


def has_themes(recipe: Recipe) -> bool:
    """Whether the model has themes of words, each of which stands for patches of one size in the photo."""
    patches = len(recipe.describers) == 1 and {"descriptor", "sizes"} <= recipe.describers[0].get_params().keys()
    return bool(isinstance(recipe.classifier, HasThemes) and recipe.encoder.word_branches and patches)


def _stages(found: Assessment) -> list:
    if not has_themes(found.model.recipe_):
        raise InputError("This plot needs a model of the method themes.")
    return found.model.recipe_.stages


@styled
def mixtures(found: Assessment) -> Figure:
    """Each class's expected proportions of the themes, which are ordered by the class that uses them most."""
    shares = _stages(found)[3].mixtures
    order = np.argsort(shares.argmax(axis=0), kind="stable")
    figure = Figure((9, 0.22 * len(shares) + 1))
    axes = figure.add_subplot(xlabel="Theme")
    image = axes.imshow(shares[:, order], cmap="YlGnBu", vmin=0, aspect="auto", interpolation="none")
    every = -(-len(order) // 30)
    axes.set_xticks(range(0, len(order), every), map(str, order[::every] + 1), size=9)
    axes.set_yticks(range(len(shares)), labels(found.classes))
    figure.colorbar(image, format=PercentFormatter(1, decimals=0), fraction=0.03)
    return figure


def _mean_patches(found: Assessment) -> Array:
    """The mean of the patches that fall to each word in some of the photos, shape (words, SIDE, SIDE)."""
    describer, _, encoder, themes = _stages(found)
    sums = np.zeros((themes.theme_words.shape[1], SIDE * SIDE), np.float32)
    for photo in found.photos[:: -(-len(found.photos) // SAMPLE)]:
        picture = fitted(decode(photo, describer.detail).image, describer.longest_side)
        ((name, features),) = describer.channels(picture).items()
        owner, sizes = encoder.assign(features.vectors, encoder.channels_[name])[0], np.median(describer.sizes)
        patches = pixel_patches(
            [np.asarray(picture.convert("L"))], features.points * picture.size, np.full(len(owner), sizes)
        )
        sums += sum_by(owner, patches, len(sums))
    return (sums / (np.abs(sums).max(axis=1, keepdims=True) + 1e-9)).reshape(-1, SIDE, SIDE)


@styled
def codewords(found: Assessment) -> Figure:
    """For each class, the words that its themes favour most over the other classes'."""
    themes, patches = _stages(found)[3], _mean_patches(found)
    words = themes.mixtures @ themes.theme_words
    favoured = np.argsort(-words * np.log(words / words.mean(axis=0)), axis=1)[:ROWS, :COLUMNS]
    tiles = np.pad(patches[favoured], ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=1)
    rows, columns = favoured.shape
    figure = Figure((0.55 * columns, 0.55 * rows))
    axes = figure.add_axes((0, 0, 1, 1), xticks=[])
    sheet = tiles.transpose(0, 2, 1, 3).reshape(rows * (SIDE + 2), -1)
    axes.imshow(sheet, cmap="gray", vmin=-1, vmax=1, extent=(0, columns, rows - 0.5, -0.5), interpolation="none")
    axes.set_yticks(range(rows), labels(found.classes)[:rows])
    return figure
