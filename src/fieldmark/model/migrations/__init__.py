"""Each step turns the tree of one format of model file into the next's, and changes none of its answers.

Values are written out and never imported, since they are those of the release that saved the file.
"""

from collections.abc import Callable

import numpy as np

from fieldmark.core.trees import Tree
from fieldmark.model.migrations import classical, parts


def _from_1(tree: Tree) -> None:
    parts.from_1(tree)
    classical.from_1(tree)
    tree["calibration"] |= {
        "least_margin": 0.0,
        "lags": [0, 0.75, 2.0],
        "novelty_cost": 0.0,
        "doubt_below": 1e9,
        "first_look": None,
    }
    tree["examples"]["folder_of"] = np.zeros(len(tree["examples"]["names"]), int)
    tree["part_names"] = {}
    tree |= {"gauge": None, "photos": [tree["photos"]], "reference_features": tree.pop("witnesses")}


def _from_2(tree: Tree) -> None:
    tree["finder"] = None
    tree["calibration"]["against_background"] = False


MIGRATIONS: dict[int, Callable[[Tree], None]] = {1: _from_1, 2: _from_2}
"""By the format that they start from."""
