"""What a model says of one photo, or of one object in it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fieldmark.core.errors import PhotoError
from fieldmark.core.types import Array
from fieldmark.graph.forms import largest
from fieldmark.model.notebook import figure
from fieldmark.photos.bursts import Shot
from fieldmark.photos.facts import FileFacts
from fieldmark.photos.identity import short_hash
from fieldmark.photos.photo import Box, Photo


@dataclass(frozen=True)
class Answer:
    photo: Photo
    status: str
    """`ok`, `unsure` (between known classes), `unknown` (like nothing trained), or with no guess, `error`,
    `empty`, or what a detector found in place of an animal: `person` or `vehicle`. A person's label is `checked`."""
    message: str = ""
    classes: Array = field(default_factory=lambda: np.zeros(0), repr=False)
    probabilities: Array = field(default_factory=lambda: np.zeros(0), repr=False)
    """One for each of `classes`; none where there is no guess."""
    novelty: float = np.nan
    """Higher is less like any class."""
    box: Box | None = None
    """The photo's box in pixels, after clipping."""
    digest: str = field(default="", repr=False)
    vote: float = field(default=np.nan, repr=False)
    """Its part in `likely_accuracy`."""
    error: PhotoError | None = field(default=None, repr=False)
    facts: FileFacts | None = field(default=None, repr=False)
    """What reading its picture told."""
    found: float = field(default=np.nan, repr=False)
    """The confidence that it is an object, if the model found it."""

    @property
    def shot(self) -> Shot:
        return self.facts.shot if self.facts else Shot()

    @property
    def file_hash(self) -> str:
        """What its picture is known by in a table."""
        return str(self.facts.hash) if self.facts and self.facts.hash else short_hash(self.digest)

    def __repr__(self) -> str:
        facts = [f"{self.label} ({self.confidence:.0%})" if len(self.classes) else "", self.status, self.message]
        return f"{self.photo.name}{f' {list(self.box)}' if self.box else ''}: {', '.join(filter(None, facts))}"

    def _repr_html_(self) -> str:
        return figure(self.photo, repr(self))

    def ranking(self, count: int) -> list[tuple[Any, float]]:
        """The likeliest classes with their probabilities. Those with none, as beside a person's label, have no rank."""
        order = np.flatnonzero(self.probabilities != 0)
        if 0 < count < len(order):  # sorting thousands of classes for each photo would take longer than its row
            order = np.flatnonzero(self.probabilities >= largest(self.probabilities, count)[-1])
        order = order[np.argsort(-self.probabilities[order], kind="stable")[:count]]
        return list(zip(self.classes[order].tolist(), self.probabilities[order].tolist(), strict=True))

    @property
    def taken(self) -> float:
        """When the photo's EXIF says it was taken, in seconds on the camera's clock."""
        return self.shot.taken

    @property
    def label(self) -> Any:
        return self.ranking(1)[0][0] if len(self.classes) else None

    @property
    def confidence(self) -> float:
        return float(self.probabilities.max()) if len(self.classes) else np.nan
