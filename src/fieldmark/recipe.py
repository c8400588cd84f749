"""A recipe: the stages of one method, their settings, and their state as plain data."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fieldmark.classify.base import Classifier
from fieldmark.errors import InputError
from fieldmark.stage import Describer, Encoder, Locator

_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Recipe:
    describers: list[Describer]
    locator: Locator
    encoder: Encoder
    classifier: Classifier

    @property
    def stages(self) -> list[Any]:
        return [*self.describers, self.locator, self.encoder, self.classifier]

    def settings(self) -> dict[str, Any]:
        """Every stage's parameters. Stages that share a name share its value."""
        return {name: value for stage in self.stages for name, value in stage.get_params().items() if name != "seed"}

    def configure(self, settings: Mapping[str, Any], seed: int) -> None:
        """Apply settings, given as values or as the text of the command line, and check them all."""
        defaults = self.settings()
        if unknown := [name for name in settings if name not in defaults]:
            raise InputError(f"This method has no setting {unknown[0]!r}; it has {', '.join(defaults)}.")
        values = {name: _like(defaults[name], value, name) for name, value in settings.items()} | {"seed": seed}
        for stage in self.stages:
            stage.set_params(**{name: values[name] for name in stage.get_params() if name in values})
            stage.validate()

    def for_photos(self, device: str) -> "Recipe":
        """The part that works a photo at a time, with its describers on the device."""
        if device not in ("cpu", "cuda"):
            raise InputError(f"There is no device {device!r}; choose cpu or cuda.")
        if not any(device in describer.devices for describer in self.describers):
            raise InputError(f"This method has no backbone, so it cannot use the device {device}; leave out --device.")
        return replace(
            self, describers=[describer.on(device) for describer in self.describers], classifier=Classifier()
        )

    def state(self) -> list[dict[str, Any]]:
        return [
            {
                "stage": type(stage).__name__,
                "settings": stage.get_params(),
                "learned": {name: value for name, value in vars(stage).items() if name.endswith("_")},
            }
            for stage in self.stages
        ]

    @classmethod
    def from_state(cls, state: list[dict[str, Any]], kinds: Mapping[str, type]) -> "Recipe":
        """Only the classes in `kinds` can be made, and the file must give every one of their settings."""
        stages = []
        for saved in state:
            stage = kinds[saved["stage"]](**saved["settings"])
            if stage.get_params().keys() != saved["settings"].keys():
                raise ValueError(f"{saved['stage']} lacks a setting")
            vars(stage).update({name: value for name, value in saved["learned"].items() if name.endswith("_")})
            stages.append(stage)
        return cls(stages[:-3], *stages[-3:])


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
    except (KeyError, ValueError):
        kind = {bool: "true or false", int: "a whole number", float: "a number"}[type(default)]
        raise InputError(f"The setting {name} must be {kind}, not {text!r}.") from None
    return result
