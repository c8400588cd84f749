"""Migrations of the stages that need no backbone."""

from fieldmark.core.trees import Tree
from fieldmark.model.migrations.editing import add_to_stages


def from_1(tree: Tree) -> None:
    add_to_stages(tree, "LinearSVM LinearRidge KernelSVM MultipleKernels", "settings", seed=0)
    add_to_stages(tree, "WordCounts ChannelCounts", "settings", slack=0.0)
    add_to_stages(tree, "FigureParts", "settings", part_weight=0.3)
    add_to_stages(tree, "LLC", "settings", neighbours=5)
    add_to_stages(tree, "ThemeModel", "settings", steps=15, shared=False)
    add_to_stages(tree, "LinearSVM LinearRidge", "settings", compact=False)
    add_to_stages(tree, "Fisher EvenFisher VLAD", "settings", colour_weight=1.0)
    add_to_stages(tree, "WindowTemplates FigureParts", "settings", mirror_features=False)
