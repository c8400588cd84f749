"""The methods. Each is a short recipe of the same four stages: describe, locate, encode, classify."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from fieldmark.classify.kernel_svm import KernelSVM
from fieldmark.classify.logistic import Logistic
from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.classify.pyramid_match import PyramidMatchSVM
from fieldmark.classify.rivals.forest import Forest
from fieldmark.classify.rivals.mkl import MultipleKernels
from fieldmark.classify.rivals.portmanteau import PortmanteauSVM
from fieldmark.classify.svm import LinearRidge, LinearSVM
from fieldmark.classify.themes import ThemeModel
from fieldmark.core.errors import InputError
from fieldmark.describe.backbone.describer import Backbone
from fieldmark.describe.backbone.weights import identify
from fieldmark.describe.colour import ColourCells
from fieldmark.describe.edges.cue import TemplateCue
from fieldmark.describe.figure_patches import FigurePatches
from fieldmark.describe.kdes import KernelDescriptors
from fieldmark.describe.local import LocalPatches
from fieldmark.describe.shape_and_colour import ShapeAndColour
from fieldmark.encode.counts import ChannelCounts, WordCounts
from fieldmark.encode.emk import MatchKernel
from fieldmark.encode.fisher import EvenFisher
from fieldmark.encode.llc import LLC
from fieldmark.encode.point_sets import PointSets
from fieldmark.encode.pooling import Pooling, Summary
from fieldmark.encode.vlad import VLAD
from fieldmark.encode.word_pairs import WordPairs
from fieldmark.locate.figure_parts import FigureParts
from fieldmark.locate.parts import PartTemplates
from fieldmark.locate.pyramid import Pyramid
from fieldmark.locate.random_regions import RandomRegions
from fieldmark.locate.windows import WindowTemplates
from fieldmark.recipe import Recipe


@dataclass(frozen=True)
class Method:
    summary: str
    source: str
    recipe: Callable[[], Recipe]


def _fine_sift(*, colour: bool) -> LocalPatches:
    return LocalPatches(sizes=(16, 32), step=4, colour=colour, longest_side=320)


def _windows_and_whole_photo() -> FigureParts:
    """The paper's 34 windows. After EMK's power of 0.3, the whole photo counts as much as five of them."""
    return FigureParts(**WindowTemplates().get_params(), part_weight=0.03)


METHODS = {
    "parts": Method(
        "The default. Learned parts on DINOv2's tokens, and a weighted sum of part kernels.",
        "Yang, Bo, Wang and Shapiro 2012, on Oquab et al. 2023",
        lambda: Recipe([Backbone()], PartTemplates(), Pooling(), PartKernels()),
    ),
    "probe": Method(
        "The usual baseline: logistic regression on DINOv2's class token of the central crop.",
        "Oquab et al. 2023",
        lambda: Recipe(
            [Backbone(precision="float32", layers=(12,), values=False, kept=(1.0,), second_look=0.0, centre_crop=True)],
            Pyramid(levels=(1,)),
            Summary(),
            Logistic(),
        ),
    ),
    "parts-classic": Method(
        "The most accurate with no download. Fisher vectors of shape and colour in parts of the figure.",
        "Yang, Bo, Wang and Shapiro 2012; Perronnin et al. 2010; Gavves et al. 2013",
        lambda: Recipe([FigurePatches()], FigureParts(), EvenFisher(place=0.0), LinearRidge(compact=True)),
    ),
    "templates": Method(
        "Kernel descriptors in the photo and 34 learned edge templates, EMK and a linear SVM. Needs no download.",
        "Yang, Bo, Wang and Shapiro 2012",
        lambda: Recipe(
            [KernelDescriptors(), TemplateCue()], _windows_and_whole_photo(), MatchKernel(), LinearSVM(compact=True)
        ),
    ),
    "kdes-pyramid": Method(
        "Kernel descriptors in a spatial pyramid, EMK and a linear SVM. Needs no download.",
        "Bo, Ren and Fox 2010",
        lambda: Recipe(
            [KernelDescriptors()], Pyramid(levels=(1, 2, 3, 4), weighting="area"), MatchKernel(), LinearSVM()
        ),
    ),
    "bow": Method(
        "A bag of SIFT words and a kernel SVM.",
        "Csurka et al. 2004; Zhang et al. 2007",
        lambda: Recipe(
            [LocalPatches(sizes=(12, 16, 24))], Pyramid(levels=(1,)), WordCounts(words=1000), KernelSVM(kernel="chi2")
        ),
    ),
    "pyramid": Method(
        "Word counts in a weighted spatial pyramid, and the histogram intersection kernel.",
        "Lazebnik, Schmid and Ponce 2006",
        lambda: Recipe(
            [LocalPatches(sampling="staggered")], Pyramid(weighting="lazebnik"), WordCounts(words=256), KernelSVM()
        ),
    ),
    "pyramid-match": Method(
        "Sets of reduced SIFT descriptors under the pyramid match kernel.",
        "Grauman and Darrell 2005",
        lambda: Recipe([LocalPatches()], Pyramid(levels=(1,)), PointSets(), PyramidMatchSVM()),
    ),
    "llc": Method(
        "Max-pooled locality-constrained codes of colour SIFT in a pyramid, and a linear SVM.",
        "Wang et al. 2010",
        lambda: Recipe([LocalPatches(sizes=(16, 24, 32), colour=True)], Pyramid(), LLC(), LinearSVM()),
    ),
    "vlad": Method(
        "VLAD vectors of colour SIFT in a pyramid, and a linear SVM.",
        "Jegou et al. 2010",
        lambda: Recipe([_fine_sift(colour=True)], Pyramid(levels=(1, 2)), VLAD(), LinearSVM()),
    ),
    "fisher": Method(
        "Improved Fisher vectors of SIFT and of colour in a pyramid, and a linear SVM.",
        "Perronnin, Sanchez and Mensink 2010",
        lambda: Recipe(
            [_fine_sift(colour=False), ColourCells()],
            Pyramid(levels=(1, 2)),
            EvenFisher(colour_weight=0.85),
            LinearSVM(compact=True),
        ),
    ),
    "mkl": Method(
        "Pyramids of SIFT, colour SIFT and colour words, under a learned sum of chi-squared kernels.",
        "Branson et al. 2010; Varma and Ray 2007",
        lambda: Recipe([ShapeAndColour()], Pyramid(), ChannelCounts(words=300), MultipleKernels()),
    ),
    "forest": Method(
        "LLC codes of colour SIFT in random rectangles, and a forest with an SVM at each node.",
        "Yao, Khosla and Fei-Fei 2011",
        lambda: Recipe([LocalPatches(sizes=(16, 24, 32), colour=True)], RandomRegions(), LLC(), Forest()),
    ),
    "portmanteau": Method(
        "Compound words of colour and SIFT in a pyramid, and a chi-squared kernel.",
        "Khan, van de Weijer, Bagdanov and Vanrell 2011",
        lambda: Recipe(
            [ShapeAndColour(cues=("colour", "sift"))], Pyramid(levels=(1, 3)), WordPairs(), PortmanteauSVM()
        ),
    ),
    "themes": Method(
        "A bag of SIFT words under the Bayesian theme model.",
        "Fei-Fei and Perona 2005",
        lambda: Recipe(
            [LocalPatches(sizes=(12, 16, 24))], Pyramid(levels=(1,)), WordCounts(words=1000, shares=False), ThemeModel()
        ),
    ),
}


def recipe_for(method: str) -> Recipe:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}; choose from {', '.join(METHODS)}.")
    return METHODS[method].recipe()


def configured(method: str | Recipe, settings: Mapping[str, Any] | None = None, seed: int = 0) -> Recipe:
    """A method's stages with the settings applied, not yet fitted."""
    recipe = deepcopy(method) if isinstance(method, Recipe) else recipe_for(method)
    settings, defaults = dict(settings or {}), recipe.settings()
    if "backbone" in defaults:
        settings["backbone"] = identify(str(settings.get("backbone", defaults["backbone"])))
    if isinstance(method, str):  # a user's own recipe is taken as it is
        for describer in recipe.describers:
            settings = describer.defaults_for(settings) | settings
    recipe.configure(settings, seed)
    return recipe
