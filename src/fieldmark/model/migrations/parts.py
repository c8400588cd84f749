"""Migrations of the default method's stages."""

import numpy as np

from fieldmark.core.trees import Tree
from fieldmark.model.migrations.editing import add_to_stages


def from_1(tree: Tree) -> None:
    *describers, _, encoder, classifier = tree["stages"]
    for settings in (describer["settings"] for describer in describers if describer["stage"] == "Backbone"):
        if settings["precision"] == "int8":
            settings["precision"] = "int8-shared-scale"
        settings["second_patches"] = round(0.5625 * settings["patches"])
    add_to_stages(tree, "Backbone", "settings", values=False, merge_rounds=8, second_like_first=False, doubt=1.0)
    add_to_stages(tree, "PartTemplates", "settings", channel=max(encoder["learned"].get("channels_", [""])))
    add_to_stages(tree, "PartTemplates", "settings", least_parts=4, softness=0.15, vote_power=0.25)
    add_to_stages(tree, "PartKernels", "settings", seed=0, sharpness=1.5, floor=0.35)
    add_to_stages(tree, "PartKernels", "learned", exact_="labels_" in classifier["learned"])
    if classifier["stage"] == "PartKernels" and (weights := tree["calibration"]["clue_weights"]) is not None:
        tree["calibration"]["clue_weights"] = np.pad(weights, (0, 3))  # it gives three more clues
