"""A compact vector for each of a project's photos, computed a little at a time and kept in the project."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fieldmark.core.arrays import strips
from fieldmark.core.errors import PhotoError
from fieldmark.core.threads import thread_limit
from fieldmark.core.trees import fingerprint, tree_from_bytes, tree_to_bytes
from fieldmark.describe.backbone.describer import QUICK_LOOKS
from fieldmark.labelling.files import File, Files
from fieldmark.methods import configured
from fieldmark.model.registry import stage_from_tree, stage_to_tree
from fieldmark.photos.bursts import Shot, find_bursts
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.run.runner import Runner
from fieldmark.run.store import stamp
from fieldmark.training.compact import ENOUGH, Compactor

VERSION = 2
"""Of the stored vectors. Those of another are computed again."""
FIRST = 300
"""Photos from which the parts are learned, and after which labelling can start."""
OUTGROWN = 1.5
"""The compact axes are learned again once the pile is this many times as large, until they rest on `ENOUGH`."""
AT_A_TIME = 32
"""Photos for each thread between two chances to do something else."""
STORE = "REPLACE INTO vectors VALUES (?, ?, ?, ?)"


@dataclass(frozen=True)
class Space:
    """How a project turns a photo into its vector."""

    extractor: Extractor
    compactor: Compactor
    learned_from: int


class Pile:
    def __init__(self, files: Files, backbone: str, runner: Runner) -> None:
        self.files, self.file, self.backbone, self.runner = files, files.file, backbone, runner
        self.revision, self._saved = 0, self.file.setting("vectors_of")
        self.space: Space | None = None
        self._bursts: tuple[object, dict[int, int]] = None, {}
        self.vectors: dict[int, tuple[bytes, float | None, str]] = {}
        """Each photo's vector in float16, with when and by which camera it was taken."""
        with suppress(KeyError, TypeError, ValueError):  # it is only derived, so anything amiss is learned again
            if (tree := tree_from_bytes(self.file.setting("space") or b"")) and tree["key"] == [VERSION, backbone]:
                *describers, locator, encoder = map(stage_from_tree, tree["stages"])
                self.space = Space(
                    Extractor(describers, locator, encoder), Compactor(**tree["compactor"]), tree["photos"]
                )
                self.vectors = {row[0]: row[1:] for row in self.file.query("SELECT * FROM vectors")}

    def _usable(self) -> list[File]:
        """In an order that is random but always the same, so that the first few stand for all."""
        files = self.files.usable()
        return [files[i] for i in np.random.default_rng(0).permutation(len(files))]

    def bursts(self) -> dict[int, int]:
        """A number for each described photo, which it shares with the rest of its burst."""
        with self.file.lock:
            key, vectors, files = (self.revision, self.files.revision), dict(self.vectors), self.files.all()
        if self._bursts[0] != key:
            numbers = {each.content: each.photo for each in files if each.content and each.content in vectors}
            shots = [Shot(math.nan if (taken := vectors[n][1]) is None else taken, vectors[n][2]) for n in numbers]
            found = find_bursts([*numbers.values()], shots)
            self._bursts = key, {number: members[0] for number, members in zip(numbers, found, strict=True)}
        return self._bursts[1]

    def progress(self) -> tuple[int, int]:
        """How many files are described, and how many can be."""
        done = [each.content in self.vectors for each in self.files.usable()]
        return sum(done), len(done)

    def work(self, *, quick_start: bool = False) -> Iterator[None]:
        """Describe all that is new, pausing after each few photos. `quick_start` makes the first few usable early."""
        if quick_start and not self.space:
            yield from self._learn(self._usable()[:FIRST])
        usable = self._usable()
        learned_from = self.space.learned_from if self.space else 0
        if learned_from < ENOUGH and min(len(usable), OUTGROWN * ENOUGH) >= OUTGROWN * learned_from:
            yield from self._learn(usable[:ENOUGH])
        for described in self._encode(
            [each for each in self._usable() if each.content not in self.vectors], len(usable)
        ):
            self._store(described)
            yield
        self.files.forget_moved()

    def _encode(self, files: list[File], job: int, extractor: Extractor | None = None) -> Iterator[dict[int, Encoded]]:
        """With the project's own extractor, photos that have a vector are passed over."""
        for strip in strips(len(files), AT_A_TIME * self.runner.threads):
            self.files.identify(files[strip])
            new = {
                each.content: each
                for each in files[strip]
                if each.content and (extractor or each.content not in self.vectors)
            }
            photos, described = [each.photo for each in new.values()], {}
            if photos and (using := extractor or (self.space and self.space.extractor)):
                with thread_limit(1):
                    results = list(using.extract(photos, self.files.runner, "", job))
                for (number, each), result in zip(new.items(), results, strict=True):
                    if isinstance(result, PhotoError):
                        each.problem = str(result)
                    elif stamp(each.photo.source) == each.stamp:
                        described[number] = result
            yield described

    def _learn(self, sample: list[File]) -> Iterator[None]:
        if not sample:
            return
        kept = self.space if self.space and self.space.learned_from >= FIRST else None
        extractor = kept.extractor if kept else configured("parts", {"backbone": self.backbone} | QUICK_LOOKS).extractor
        if not kept:
            extractor.learn([each.photo for each in sample[:FIRST]], self.runner, 0)
        described: dict[int, Encoded] = {}
        for more in self._encode(sample, 0, extractor):
            described |= more
            if kept:  # the old axes serve meanwhile
                self._store(more)
            yield
        if not described:
            return
        space = Space(extractor, Compactor.learn(np.stack([each.vectors for each in described.values()])), len(sample))
        stages = [
            stage_to_tree(stage) for stage in (*extractor.describers, extractor.locator, extractor.encoder) if stage
        ]
        tree = {
            "key": [VERSION, self.backbone],
            "stages": stages,
            "compactor": vars(space.compactor),
            "photos": len(sample),
        }
        rows, saved = _rows(space, described), fingerprint(tree)
        with self.file.lock:
            with self.file.transaction() as change:
                self.file.set("space", tree_to_bytes(tree))
                self.file.set("vectors_of", saved)
                change.execute("DELETE FROM vectors")
                change.executemany(STORE, rows)
            self.space, self.vectors, self._saved = space, {}, saved
            self._remember(rows)
        yield

    def _store(self, described: dict[int, Encoded]) -> None:
        if described and self.space:
            rows = _rows(self.space, described)
            with self.file.lock:
                with self.file.transaction() as change:
                    if self.file.setting("vectors_of") == self._saved:  # unless another program has learned other axes
                        change.executemany(STORE, rows)
                self._remember(rows)

    def _remember(self, rows: list[tuple]) -> None:
        """Only once they are stored, so that what a full disk refused is described again."""
        self.vectors |= {row[0]: row[1:] for row in rows}
        self.revision += 1


def _rows(space: Space, described: dict[int, Encoded]) -> list[tuple]:
    vectors = space.compactor(np.stack([each.vectors for each in described.values()])).astype(np.float16)
    shots = (each.frame.signature.shot for each in described.values())
    return [(n, v.tobytes(), shot.taken, shot.camera) for n, v, shot in zip(described, vectors, shots, strict=True)]
