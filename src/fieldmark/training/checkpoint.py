"""Encoding a training set so that an interrupted run can be taken up again."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from importlib.metadata import version

from fieldmark.core.errors import PhotoError
from fieldmark.core.trees import fingerprint
from fieldmark.core.types import Regions
from fieldmark.model.registry import is_registered, stage_from_tree, stage_to_tree
from fieldmark.photos.identity import short_key, stamp
from fieldmark.photos.listing import MAX_PHOTOS, too_many
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded, Extractor, none_readable
from fieldmark.run.features import LAYOUT, Frame
from fieldmark.run.runner import Runner
from fieldmark.run.store import Shelf
from fieldmark.training.encoded_set import EncodedSet

log = logging.getLogger(__name__)
KEPT = 7 * 86_400
"""Seconds after which the work of an abandoned run is deleted."""


@contextmanager
def resumable(recipe: Recipe, photos: Sequence[Photo], runner: Runner, seed: int) -> Iterator[EncodedSet]:
    """Fit the recipe's locator and encoder, and put every photo through them. Their work stays in the store until
    the block has finished, unless a picture is in memory or a stage is not Fieldmark's own."""
    if len(photos) > MAX_PHOTOS:
        raise too_many("There are", MAX_PHOTOS)
    storable = all(photo.path for photo in photos) and all(map(is_registered, recipe.stages))
    shelf = Shelf("unfinished", 1e15 if storable else 0, KEPT)
    files = [(stamp(photo.source), photo.box) for photo in photos] if storable else []
    job = short_key(version("fieldmark"), LAYOUT, runner.device, storable and _fingerprint(recipe), files)
    if storable and (saved := shelf.get(job)):
        recipe.locator, recipe.encoder = map(stage_from_tree, saved["stages"])
    else:
        recipe.extractor.learn(photos, runner, seed)
        shelf.put(job, {"stages": [stage_to_tree(recipe.locator), stage_to_tree(recipe.encoder)]})
    keys = [(job, learned, row) for learned in [storable and _fingerprint(recipe)] for row in range(len(photos))]
    data = EncodedSet()
    data.append(photos, _encoded(recipe.extractor, photos, runner, shelf, keys))
    if not data.photos:
        raise none_readable(len(photos), *data.unreadable[0])
    yield data
    for key in [job, *keys] if storable else []:
        shelf.delete(key)


def _fingerprint(recipe: Recipe) -> str:
    return fingerprint({"stages": [stage_to_tree(stage) for stage in recipe.stages[:-1]]})


def _encoded(
    extractor: Extractor, photos: Sequence[Photo], runner: Runner, shelf: Shelf, keys: list
) -> Iterator[Encoded | PhotoError]:
    done = [shelf.holds(key) for key in keys]
    if any(done):
        log.warning(f"Taking up an interrupted run, which had described {sum(done)} of {len(photos)} photos.")
    left = [photo for photo, held in zip(photos, done, strict=True) if not held]
    with closing(extractor.extract(left, runner, "Describing parts")) as fresh:
        for photo, key, held in zip(photos, keys, done, strict=True):
            if held and (entry := shelf.get(key)):
                yield Encoded(Frame.from_tree(entry["frame"]), Regions(**entry["regions"]), entry["vectors"])
                continue
            result = next(extractor.extract([photo], replace(runner, verbose=False), "") if held else fresh)
            if isinstance(result, Encoded):  # room is left for all the vectors, which may have to go on disk
                entry = {"frame": asdict(result.frame), "regions": vars(result.regions), "vectors": result.vectors}
                shelf.put(key, entry, len(photos) * result.vectors.nbytes)
            yield result
