"""One photo's way through a recipe: decode, describe, locate, encode."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import TypeVar

import numpy as np

from fieldmark.errors import PhotoError
from fieldmark.photos.decode import content, decode, pixel_digest
from fieldmark.photos.duplicates import Signature
from fieldmark.photos.identity import digest_of
from fieldmark.photos.photo import Box, Photo
from fieldmark.recipe import Recipe
from fieldmark.run.cache import FeatureCache
from fieldmark.run.runner import Runner
from fieldmark.stage import Describer, Stage
from fieldmark.types import Array, Description, LocalFeatures, Regions

Result = TypeVar("Result")
LAYOUT = 3
"""Of a cache entry."""
WORTH_CACHING = 12_000
"""A longer run would push its own entries out of the cache, and all others too, so it only reads it."""


@dataclass(frozen=True)
class Frame:
    """What is known of a photo apart from its features."""

    box: Box
    digest: str
    """A hash of the file, or of the pixels of a picture in memory."""
    signature: Signature
    note: str = ""
    """What was wrong with the file, though it could be used."""

    def pack(self) -> dict[str, Array]:
        signature = self.signature
        facts = [self.box, self.digest, self.note, signature.taken, signature.camera, signature.size]
        return {"facts": np.frombuffer(json.dumps(facts).encode(), np.uint8), "thumbnail": signature.thumbnail}

    @classmethod
    def unpack(cls, entry: dict[str, Array]) -> "Frame":
        box, digest, note, taken, camera, size = json.loads(entry["facts"].tobytes())
        return cls(tuple(box), digest, Signature(entry["thumbnail"], taken, camera, tuple(size)), note)


@dataclass(frozen=True)
class Encoded:
    frame: Frame
    regions: Regions
    vectors: Array


def describe(describers: Sequence[Describer], photo: Photo, cache: FeatureCache) -> tuple[Frame, Description]:
    """A photo's features. Those that are costly to compute come from the cache, or go into it."""
    detail = max(describer.detail for describer in describers)
    data = content(photo)
    picture = None if data is not None else decode(photo, detail)
    digest = digest_of(picture.image.tobytes() if picture else data or b"")
    whole = pixel_digest(photo.source) if picture and photo.box else digest  # which all of its boxes share
    costly = {describer: key for describer in describers if (key := describer.cache_key())}
    recipe = [photo.box, photo.relative, detail, picture and picture.box, *costly.values()]
    key = digest_of(f"{LAYOUT} {digest} {whole} {recipe}".encode())
    entry = cache.get(key) if costly else None
    if entry is None or len(costly) < len(describers):
        picture = picture or decode(photo, detail, data)
    channels: dict[str, LocalFeatures] = {}
    if entry is None:
        assert picture
        for describer in costly:
            channels |= describer.channels(picture.image)
        frame, size = Frame(picture.box, whole, Signature.of(picture), picture.note), picture.image.size
        if costly:
            cache.put(key, _pack(frame, Description(channels, size)))
    else:
        frame, stored = Frame.unpack(entry), _unpack(entry)
        channels, size = stored.channels, stored.size
    for describer in describers:
        if picture and describer not in costly:
            channels |= describer.channels(picture.image)
    return frame, Description(dict(sorted(channels.items())), size)


def _pack(frame: Frame, description: Description) -> dict[str, Array]:
    entry = frame.pack() | {"size": np.array(description.size)}
    for name, features in description.channels.items():
        entry |= {f"{name}.{key}": np.asarray(value) for key, value in vars(features).items() if value is not None}
    return entry


def _unpack(entry: dict[str, Array]) -> Description:
    channels = {}
    for name in (key.removesuffix(".vectors") for key in entry if key.endswith(".vectors")):
        stored: dict = {field.name: entry.get(f"{name}.{field.name}") for field in fields(LocalFeatures)}
        stored["grid"] = None if stored["grid"] is None else tuple(stored["grid"].tolist())
        channels[name] = LocalFeatures(**stored)
    width, height = entry["size"].tolist()
    return Description(channels, (width, height))


def encode(recipe: Recipe, photo: Photo, cache: FeatureCache) -> Encoded:
    frame, description = describe(recipe.describers, photo, cache)
    regions = recipe.locator.regions(description)
    return Encoded(frame, replace(regions, members=None), recipe.encoder.encode(description, regions))


def forgiving(work: Callable[[Photo], Result]) -> Callable[[Photo], Result | PhotoError]:
    """`work`, returning instead of raising the fault of a photo that cannot be used."""

    def attempt(photo: Photo) -> Result | PhotoError:
        try:
            return work(photo)
        except PhotoError as error:
            return PhotoError(str(error))  # without the traceback, which holds the file's bytes

    return attempt


def encode_all(recipe: Recipe, photos: Sequence[Photo], runner: Runner, title: str) -> Iterator[Encoded | PhotoError]:
    """Each photo's vectors, or why it has none, in order."""
    cache = FeatureCache() if len(photos) <= WORTH_CACHING else FeatureCache(0)
    return runner.map(forgiving(partial(encode, recipe.for_photos(runner.device), cache=cache)), photos, title)


def learn_stages(recipe: Recipe, photos: Sequence[Photo], runner: Runner, seed: int) -> None:
    """Fit the locator and the encoder. Neither sees a label, so they can stand outside the folds."""
    stages = [stage for stage in (recipe.locator, recipe.encoder) if type(stage).learn is not Stage.learn]
    if not stages:
        return
    describers, cache = recipe.for_photos(runner.device).describers, FeatureCache()

    def gather(photo: Photo) -> tuple[int, list]:
        frame, description = describe(describers, photo, cache)
        key = int(digest_of(f"{frame.digest} {frame.box}".encode()), 16)
        return key, [stage.gather(description, np.random.default_rng([seed, key])) for stage in stages]

    count = max(stage.sample_size for stage in stages)
    chosen = [photos[i] for i in np.sort(np.random.default_rng(seed).permutation(len(photos))[:count])]
    results = runner.map(forgiving(gather), chosen, "Looking at photos")
    # Keyed by content, so that neither the files' order nor a copy changes what is learned.
    gathered = dict(result for result in results if not isinstance(result, PhotoError))
    if gathered:
        with runner.step("Learning parts and words"):
            for i, stage in enumerate(stages):
                stage.learn([gathered[key][i] for key in sorted(gathered)])
