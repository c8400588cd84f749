"""The stages that a model file may name. Each is imported only when a file names it.

A name here is part of the format: keep it when its class moves or no method uses it any longer.
"""

from importlib import import_module
from typing import Any

from fieldmark.core.estimator import Estimator
from fieldmark.core.protocols import PacksLearned
from fieldmark.core.trees import Tree

HOMES = {
    "describe.backbone.describer": ["Backbone"],
    "describe.colour": ["ColourCells"],
    "describe.edges.cue": ["TemplateCue"],
    "describe.figure_patches": ["FigurePatches"],
    "describe.kdes": ["KernelDescriptors"],
    "describe.local": ["LocalPatches"],
    "describe.shape_and_colour": ["ShapeAndColour"],
    "locate.figure_parts": ["FigureParts"],
    "locate.parts": ["PartTemplates"],
    "locate.pyramid": ["Pyramid"],
    "locate.random_regions": ["RandomRegions"],
    "locate.windows": ["Windows", "WindowTemplates"],
    "encode.counts": ["ChannelCounts", "WordCounts"],
    "encode.emk": ["MatchKernel"],
    "encode.fisher": ["EvenFisher", "Fisher"],
    "encode.llc": ["LLC"],
    "encode.point_sets": ["PointSets"],
    "encode.pooling": ["Pooling", "Summary"],
    "encode.vlad": ["VLAD"],
    "encode.word_pairs": ["WordPairs"],
    "classify.kernel_svm": ["KernelSVM"],
    "classify.logistic": ["Logistic"],
    "classify.parts.classifier": ["PartKernels"],
    "classify.pyramid_match": ["PyramidMatchSVM"],
    "classify.rivals.forest": ["Forest"],
    "classify.rivals.mkl": ["MultipleKernels"],
    "classify.rivals.portmanteau": ["PortmanteauSVM"],
    "classify.svm": ["LinearRidge", "LinearSVM"],
    "classify.themes": ["ThemeModel"],
    "find.finder": ["Finder"],
}
MODULES = {name: f"fieldmark.{module}" for module, names in HOMES.items() for name in names}


def is_registered(stage: Estimator) -> bool:
    return MODULES.get(type(stage).__name__) == type(stage).__module__


def _learned(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name.endswith("_")}


def stage_to_tree(stage: Estimator) -> Tree:
    learned = _learned(vars(stage))
    if learned and isinstance(stage, PacksLearned):
        learned = stage.pack_learned(learned)
    return {"stage": type(stage).__name__, "settings": stage.get_params(), "learned": learned}


def stage_from_tree(tree: Tree) -> Any:
    """The tree must give every setting: a default could have changed since. A new setting needs a migration."""
    stage = getattr(import_module(MODULES[tree["stage"]]), tree["stage"])(**tree["settings"])
    missing = stage.get_params().keys() - tree["settings"].keys()
    if missing:
        raise ValueError(f"{tree['stage']} lacks a setting, {min(missing)}")
    learned = _learned(tree["learned"])
    if learned and isinstance(stage, PacksLearned):
        learned = stage.unpack_learned(learned)
    vars(stage).update(learned)
    return stage
