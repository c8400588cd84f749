"""What the stages have in common.

Each is a scikit-learn transformer, so that describer, locator, encoder and classifier chain in a
`Pipeline`. Each also works a photo at a time, so that training never holds all photos' features.
"""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self, dataclass_transform

import numpy as np
from PIL import Image

from fieldmark.core.errors import InputError
from fieldmark.core.estimator import Estimator, TransformingEstimator
from fieldmark.core.trees import Tree
from fieldmark.core.types import Array, Description, LocalFeatures, Regions


def learned(*, init: Literal[False] = False) -> Any:
    """Declares an attribute that fitting sets, as in `weights_: Array = learned()`. Until then it does not exist.

    Type checkers read from `init` that it is no parameter of the constructor.
    """
    return field(init=init)


@dataclass_transform(kw_only_default=True, field_specifiers=(learned,))
def with_settings[Kind](kind: type[Kind]) -> type[Kind]:
    """Gives a stage or classifier a constructor that stores its settings: the annotated fields, but for `learned`."""
    return dataclass(kw_only=True, eq=False, repr=False)(kind)


def require(estimator: Estimator, name: str, holds: bool, wanted: str) -> None:
    """Refuse a setting that is out of range."""
    if not holds:
        raise InputError(f"The setting {name} must be {wanted}, not {getattr(estimator, name)!r}.")


class Stage(TransformingEstimator):
    sample_size = 3000
    """Training lets it learn from at most this many photos."""
    fitted_: bool
    """Set by `fit`, so that scikit-learn takes even a stage that learns nothing for fitted."""

    def validate(self) -> None:
        """Raise `InputError` if a setting is out of range."""

    def gather(self, description: Description, rng: np.random.Generator) -> Any:
        """The little that `learn` needs of one training photo."""

    def learn(self, gathered: list[Any]) -> None:
        """Set the fitted attributes from what was gathered."""

    @property
    def learns(self) -> bool:
        return type(self).learn is not Stage.learn

    def apply(self, item: Any) -> Any:
        """Transform one photo."""
        raise NotImplementedError

    def fit(self, X: Iterable[Any], y: object = None) -> Self:
        self.validate()
        self.learn([self.gather(item, np.random.default_rng(i)) for i, item in enumerate(X)])
        self.fitted_ = True
        return self

    def transform(self, X: Iterable[Any]) -> Any:
        return [self.apply(item) for item in X]


class Describer(Stage):
    """RGB pictures (PIL images or 8-bit arrays) to descriptions. Describers learn nothing."""

    tolerance = 0.02
    """How far, relatively, rounding on another machine can move a picture's mean features."""

    devices: tuple[str, ...] = ("cpu",)
    device = "cpu"
    """Where this copy runs. It is no setting, so a model file does not hold it."""

    def on(self, device: str) -> Self:
        """A copy that runs on the device, if it can."""
        placed = copy(self)
        placed.device = device if device in self.devices else "cpu"
        return placed

    @property
    def detail(self) -> int:
        """It needs no more than this many pixels squared, so large files can be decoded smaller."""
        raise NotImplementedError

    def defaults_for(self, settings: Mapping[str, Any]) -> Tree:
        """The defaults that must change to suit these settings of a built-in method."""
        return {}

    def advice(self) -> str | None:
        """What to tell someone who opens a model with this describer."""
        return None

    def cache_key(self) -> str | None:
        """All that shapes its features, or None if they cost less to compute than to read back."""
        return None

    def channels(self, picture: Image.Image) -> dict[str, LocalFeatures]:
        raise NotImplementedError

    def apply(self, item: Image.Image | Array) -> Description:
        picture = item if isinstance(item, Image.Image) else Image.fromarray(item)
        return Description(self.channels(picture.convert("RGB")), picture.size)


class Locator(Stage):
    """Descriptions to the same descriptions with their regions."""

    has_templates = False
    """Whether its regions are learned parts, with a fitness."""

    def names(self) -> list[str]:
        """What to call each region."""
        raise NotImplementedError

    def regions(self, description: Description) -> Regions:
        raise NotImplementedError

    def apply(self, item: Description) -> Description:
        return replace(item, regions=self.regions(item))


class Encoder(Stage):
    """Descriptions with regions to an array of shape (photos, regions, ...)."""

    pools = False
    """Whether its vectors are short means of features, so that a whole pile of them can be compared."""

    @property
    def word_branches(self) -> int | None:
        """Where its vectors are counts of words: how many neighbouring words share a parent, or 1 with no tree."""
        return None

    def encode(self, description: Description, regions: Regions) -> Array:
        raise NotImplementedError

    def apply(self, item: Description) -> Array:
        if item.regions is None:
            raise InputError(f"{type(self).__name__} needs regions: put a locator before it.")
        return self.encode(item, item.regions)

    def transform(self, X: Iterable[Description]) -> Array:
        return np.stack(super().transform(X))
