"""The methods. Each is a short recipe of the same four stages: describe, locate, encode, classify."""

from collections.abc import Callable
from dataclasses import dataclass

from fieldmark.classify.logistic import Logistic
from fieldmark.classify.part_kernels import PartKernels
from fieldmark.classify.svm import LinearSVM
from fieldmark.describe.backbone import Backbone
from fieldmark.describe.cue import TemplateCue
from fieldmark.describe.kdes import KernelDescriptors
from fieldmark.encode.emk import MatchKernel
from fieldmark.encode.pooling import Pooling, Summary
from fieldmark.errors import InputError
from fieldmark.locate.parts import PartTemplates
from fieldmark.locate.pyramid import Pyramid
from fieldmark.locate.windows import Windows, WindowTemplates
from fieldmark.recipe import Recipe


@dataclass(frozen=True)
class Method:
    summary: str
    source: str
    recipe: Callable[[], Recipe]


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
            [Backbone(precision="float32", layers=(12,), kept=(1.0,), second_look=0.0, centre_crop=True)],
            Pyramid(levels=(1,)),
            Summary(),
            Logistic(),
        ),
    ),
    "templates": Method(
        "Kernel descriptors in 34 learned edge templates, EMK and a linear SVM. Needs no download.",
        "Yang, Bo, Wang and Shapiro 2012",
        lambda: Recipe([KernelDescriptors(), TemplateCue()], WindowTemplates(), MatchKernel(), LinearSVM()),
    ),
    "kdes-pyramid": Method(
        "Kernel descriptors in a spatial pyramid, EMK and a linear SVM. Needs no download.",
        "Bo, Ren and Fox 2010",
        lambda: Recipe([KernelDescriptors()], Pyramid(levels=(1, 2, 3, 4), weighting="area"), MatchKernel(), LinearSVM()),
    ),
}

STAGES = {type(stage).__name__: type(stage) for m in METHODS.values() for stage in [*m.recipe().stages, Windows()]}
"""The classes that a model file may name."""


def recipe_for(method: str) -> Recipe:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}; choose from {', '.join(METHODS)}.")
    return METHODS[method].recipe()
