"""Each step turns the tree of one format of model file into the next's, and changes none of its answers.

Values are written out and never imported, since they are those of the release that saved the file.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fieldmark.core.trees import Tree


def add_to_stages(tree: Tree, kinds: str, section: str, **values: Any) -> None:
    """Give stages of these kinds, named with spaces between, new "settings" or "learned" values."""
    for stage in tree["stages"]:
        if stage["stage"] in kinds.split():
            stage[section] |= values


def _from_1(tree: Tree) -> None:
    *describers, _, encoder, classifier = tree["stages"]
    for settings in (describer["settings"] for describer in describers if describer["stage"] == "Backbone"):
        if settings["precision"] == "int8":
            settings["precision"] = "int8-shared-scale"
    add_to_stages(tree, "PartKernels LinearSVM LinearRidge KernelSVM MultipleKernels", "settings", seed=0)
    add_to_stages(tree, "WordCounts ChannelCounts", "settings", slack=0.0)
    add_to_stages(tree, "PartTemplates", "settings", channel=max(encoder["learned"].get("channels_", [""])))
    add_to_stages(tree, "PartTemplates", "settings", least_parts=4, softness=0.15)
    add_to_stages(tree, "FigureParts", "settings", part_weight=0.3)
    add_to_stages(tree, "LLC", "settings", neighbours=5)
    add_to_stages(tree, "ThemeModel", "settings", steps=15)
    add_to_stages(tree, "PartKernels", "settings", sharpness=1.5, floor=0.35)
    add_to_stages(tree, "PartKernels", "learned", exact_="labels_" in classifier["learned"])
    tree["calibration"] |= {"least_margin": 0.0, "lags": [0, 0.75, 2.0]}
    tree["examples"]["folder_of"] = np.zeros(len(tree["examples"]["names"]), int)
    tree |= {"gauge": None, "photos": [tree["photos"]], "reference_features": tree.pop("witnesses")}


MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _from_1}
"""By the format that they start from."""
