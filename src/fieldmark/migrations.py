"""Each step turns the tree of one format of model file into the next's, and changes none of its answers."""

from collections.abc import Callable
from typing import Any

import numpy as np

Tree = dict[str, Any]


def _from_1(tree: Tree) -> None:
    for stage in tree["stages"]:
        settings = stage["settings"]
        if stage["stage"] == "Backbone" and settings["precision"] == "int8":
            settings["precision"] = "int8-shared-scale"
        if stage["stage"] in ("PartKernels", "LinearSVM", "LinearRidge", "KernelSVM", "MultipleKernels"):
            settings["seed"] = 0
    tree["calibration"]["least_margin"] = 0.0
    tree["examples"]["folder_of"] = np.zeros(len(tree["examples"]["names"]), int)
    tree["gauge"], tree["photos"] = None, [tree["photos"]]


MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _from_1}
"""By the format that they start from."""
