"""A recipe: the stages of one method, and their settings."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fieldmark.classify.base import Classifier
from fieldmark.core.errors import InputError
from fieldmark.core.estimator import Estimator
from fieldmark.core.stage import Describer, Encoder, Locator, Stage
from fieldmark.run.extractor import Extractor

SHARED = ("levels", "longest_side")
"""Settings that mean the same to every stage that has them, and so are set together."""
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Recipe:
    describers: list[Describer]
    locator: Locator
    encoder: Encoder
    classifier: Classifier

    @property
    def stages(self) -> list[Stage | Classifier]:
        return [*self.describers, self.locator, self.encoder, self.classifier]

    def _owners(self) -> dict[str, list[tuple[Estimator, str]]]:
        """Each setting's stages, with its name there.

        A name that means different things to two stages is given as `stage__name`, as in scikit-learn's pipelines.
        """
        holders: dict[str, list[Estimator]] = {}
        for stage in self.stages:
            for name in stage.get_params():
                holders.setdefault(name, []).append(stage)
        holders.pop("seed", None)
        owners: dict[str, list[tuple[Estimator, str]]] = {}
        for name, stages in holders.items():
            agreed = len({str(np.asarray(getattr(stage, name))) for stage in stages}) == 1
            if len(stages) == 1 or (name in SHARED and agreed):
                owners[name] = [(stage, name) for stage in stages]
            else:
                from sklearn.pipeline import make_pipeline

                owners |= {f"{step}__{name}": [(stage, name)] for step, stage in make_pipeline(*stages).steps}
        return owners

    def settings(self) -> dict[str, Any]:
        """Every stage's parameters."""
        return {setting: getattr(*owners[0]) for setting, owners in self._owners().items()}

    def configure(self, settings: Mapping[str, Any], seed: int) -> None:
        """Apply settings, given as values or as the text of the command line, and check them all."""
        owners = self._owners()
        for setting, value in settings.items():
            if setting not in owners:
                raise InputError(f"This method has no setting {setting!r}; it has {', '.join(owners)}.")
            for stage, name in owners[setting]:
                stage.set_params(**{name: _like(getattr(stage, name), value, setting)})
        for stage in self.stages:
            if "seed" in stage.get_params():
                stage.set_params(seed=seed)
            stage.validate()

    @property
    def extractor(self) -> Extractor:
        """The stages that see no labels. It shares them, so what it learns, the recipe has learned."""
        return Extractor(self.describers, self.locator, self.encoder)


def _like(default: Any, value: Any, name: str) -> Any:
    """A setting's value in the type of its default."""
    if isinstance(default, list | tuple):
        items = value if isinstance(value, list | tuple) else str(value).strip("[]() ").replace(",", " ").split()
        return tuple(_like(default[0], item, name) for item in items)
    text = str(value)
    try:
        result = _TRUTHS[text.lower()] if isinstance(default, bool) else type(default)(text)
        if isinstance(result, float) and not math.isfinite(result):
            raise ValueError(text)
    except KeyError, ValueError:
        kind = {bool: "true or false", int: "a whole number", float: "a number"}[type(default)]
        raise InputError(f"The setting {name} must be {kind}, not {text!r}.") from None
    return result
