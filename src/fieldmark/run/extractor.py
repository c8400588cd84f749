"""The stages that see no labels: describe, locate and encode. They turn each photo into a vector for each region."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.stage import Describer, Encoder, Locator
from fieldmark.core.threads import thread_limit
from fieldmark.core.types import Array, Regions
from fieldmark.graph.session import PROVIDERS
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Photo
from fieldmark.run.features import Frame, describe, feature_shelf
from fieldmark.run.runner import Runner
from fieldmark.run.store import Shelf

WORTH_STORING = 4000
"""A longer run would push its own features out of the store, and all others too, so it only reads it."""


@dataclass(frozen=True)
class Encoded:
    frame: Frame
    regions: Regions
    vectors: Array


def forgiving(work: Callable[[Photo], Any], photo: Photo) -> Any:
    """`work(photo)`, returning instead of raising the fault of a photo that cannot be used."""
    try:
        return work(photo)
    except PhotoError as error:
        return type(error)(str(error))  # without the traceback, which holds the file's bytes


@dataclass(frozen=True)
class Extractor:
    describers: list[Describer]
    locator: Locator
    encoder: Encoder | None = None
    """Without one, only the regions are found."""

    def on(self, device: str) -> Extractor:
        """With its describers on the device."""
        if device not in PROVIDERS:
            raise InputError(f"There is no device {device!r}; choose cpu or cuda.")
        if not any(device in describer.devices for describer in self.describers):
            raise InputError(f"This method has no backbone, so it cannot use the device {device}; leave out --device.")
        return replace(self, describers=[describer.on(device) for describer in self.describers])

    def learn(self, photos: Sequence[Photo], runner: Runner, seed: int) -> None:
        """Fit the locator and the encoder. Neither sees a label, so they can stand outside the folds."""
        stages = [stage for stage in (self.locator, self.encoder) if stage is not None and stage.learns]
        if not stages:
            return
        describers, shelf = self.on(runner.device).describers, feature_shelf()

        def gather(photo: Photo) -> tuple[int, list]:
            frame, description = describe(describers, photo, shelf)
            key = int(digest_of(f"{frame.file_digest} {frame.box}".encode()), 16)
            return key, [stage.gather(description, np.random.default_rng([seed, key])) for stage in stages]

        count = max(stage.sample_size for stage in stages)
        chosen = [photos[i] for i in np.sort(np.random.default_rng(seed).permutation(len(photos))[:count])]
        with thread_limit(1):
            results = list(runner.map(partial(forgiving, gather), chosen, "Looking at photos"))
        # Keyed by content, so that neither the files' order nor a copy changes what is learned.
        if not (gathered := dict(result for result in results if not isinstance(result, PhotoError))):
            raise none_readable(len(photos), chosen[0], results[0])
        with runner.step("Learning parts and words"):
            for i, stage in enumerate(stages):
                stage.learn([gathered[key][i] for key in sorted(gathered)])

    def extract_one(self, photo: Photo, shelf: Shelf) -> Encoded:
        frame, description = describe(self.describers, photo, shelf)
        regions = self.locator.regions(description)
        vectors = np.zeros(0) if self.encoder is None else self.encoder.encode(description, regions)
        return Encoded(frame, replace(regions, members=None), vectors)

    def extract(
        self, photos: Sequence[Photo], runner: Runner, title: str, job: int = 0
    ) -> Generator[Encoded | PhotoError]:
        """Each photo's vectors, or why it has none, in order. `job` counts all of a run of which these are a part."""
        work = partial(
            self.on(runner.device).extract_one, shelf=feature_shelf(writing=max(len(photos), job) <= WORTH_STORING)
        )
        return runner.map(partial(forgiving, work), photos, title)


def none_readable(count: int, first: Photo, why: object) -> InputError:
    return InputError(f"None of the {count} photos can be read; {first.name}: {why}.")
