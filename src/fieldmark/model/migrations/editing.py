"""What the steps of a migration share."""

from typing import Any

from fieldmark.core.trees import Tree


def add_to_stages(tree: Tree, kinds: str, section: str, **values: Any) -> None:
    """Give stages of these kinds, named with spaces between, new "settings" or "learned" values."""
    for stage in tree["stages"]:
        if stage["stage"] in kinds.split():
            stage[section] |= values
