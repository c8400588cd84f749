"""A compact vector for each of a project's objects, computed a little at a time and kept in the project."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import batched

import numpy as np

from fieldmark.core.errors import PhotoError
from fieldmark.core.threads import thread_limit
from fieldmark.core.trees import fingerprint, tree_from_bytes, tree_to_bytes
from fieldmark.core.types import Array
from fieldmark.describe.backbone.describer import QUICK_LOOKS
from fieldmark.labelling.stored_vectors import carried_over, found_elsewhere, still_in_place
from fieldmark.methods import configured
from fieldmark.model.registry import stage_from_tree, stage_to_tree
from fieldmark.photos.bursts import find_bursts
from fieldmark.photos.identity import stamp
from fieldmark.record.record import Record
from fieldmark.record.types import Entry, File
from fieldmark.run.extractor import Extractor
from fieldmark.run.runner import Runner
from fieldmark.training.compact import ENOUGH, Compactor

VERSION = 2
"""Of the stored vectors. Those of another are computed again."""
FIRST = 300
"""Photos from which the parts are learned, and after which labelling can start."""
OUTGROWN = 1.5
"""The compact axes are learned again once the pile is this many times as large, until they rest on `ENOUGH`."""
AT_A_TIME = 32
"""Photos for each thread between two chances to do something else."""
STORE = "REPLACE INTO vectors VALUES (?, ?, ?)"


@dataclass(frozen=True)
class Space:
    """How a project turns a photo into its vector."""

    extractor: Extractor
    compactor: Compactor
    learned_from: int

    def vectors(self, described: dict[int, Array]) -> dict[int, bytes]:
        """From each object's part vectors."""
        if not described:
            return {}
        compact = self.compactor(np.stack(list(described.values()))).astype(np.float16)
        return {number: vector.tobytes() for number, vector in zip(described, compact, strict=True)}


class Pile:
    def __init__(self, record: Record, backbone: str, runner: Runner) -> None:
        self.record, self.file, self.backbone, self.runner = record, record.file, backbone, runner
        self.revision = 0
        self._saved: str | None = None
        """The fingerprint of the space that `vectors` are in."""
        self.space: Space | None = None
        self.vectors: dict[int, bytes] = {}
        """Each object's vector in float16."""
        self._bursts: tuple[int, dict[int, int]] = -1, {}
        self._loaded_at: tuple[int, int] | None = None
        self._tried_in_place: set[tuple[int | None, str]] = set()
        """The lost objects that were looked for at their own path, with the stamp that it had."""
        self._catch_up()

    def _stored_space(self) -> Space | None:
        with suppress(KeyError, TypeError, ValueError):  # it is only derived, so anything amiss is learned again
            tree = tree_from_bytes(self.file.setting("space") or b"")
            if tree and tree["key"] == [VERSION, self.backbone]:
                *describers, locator, encoder = map(stage_from_tree, tree["stages"])
                return Space(Extractor(describers, locator, encoder), Compactor(**tree["compactor"]), tree["photos"])
        return None

    def _catch_up(self) -> None:
        """Load the vectors again if another program has written, or if objects have turned out to be one."""
        with self.file.lock:
            changes = self.file.outside_changes, self.file.joins
            if changes == self._loaded_at:
                return
            with self.file.snapshot():
                self._loaded_at, saved = changes, self.file.setting("vectors_of")
                space = self.space if saved == self._saved else self._stored_space()
                if not space:
                    return
                vectors = dict(self.file.query("SELECT object, vector FROM vectors"))
            if space is not self.space or vectors != self.vectors:
                self.space, self.vectors, self._saved = space, vectors, saved
                self.revision += 1

    def _usable(self) -> list[Entry]:
        """In an order that is random but always the same, so that the first few stand for all."""
        entries = self.record.usable()
        return [entries[i] for i in np.random.default_rng(0).permutation(len(entries))]

    def bursts(self) -> dict[int, int]:
        """A number for each object, which it shares with the rest of its burst."""
        with self.file.lock:
            revision, entries = self.record.revision, self.record.entries()
        if self._bursts[0] != revision:
            objects = {each.object: each for each in entries if each.object}
            photos, shots = [each.photo for each in objects.values()], [each.file.shot for each in objects.values()]
            found = find_bursts(photos, shots)
            self._bursts = revision, {number: members[0] for number, members in zip(objects, found, strict=True)}
        return self._bursts[1]

    def progress(self) -> tuple[int, int]:
        """How many photos are described, and how many can be."""
        done = [each.object in self.vectors for each in self.record.usable()]
        return sum(done), len(done)

    def work(self, *, quick_start: bool = False) -> Iterator[None]:
        """Read and describe all that is new, pausing after each few photos.

        `quick_start` makes the first few usable early.
        """
        self._catch_up()
        yield from self._read([each for each in self.record.unread() if each.picture])
        yield from self._rejoin()  # before a new space replaces the vectors that it needs
        if quick_start and not self.space:
            yield from self._learn(FIRST)
        learned_from = self.space.learned_from if self.space else 0
        size = len({each.object or id(each) for each in self.record.usable()})
        if size >= OUTGROWN * learned_from and learned_from < ENOUGH:
            yield from self._learn(ENOUGH)
        yield from self._describe_new()
        yield from self._read(self.record.unread())  # a detector's empty frames
        self.record.follow_unread()
        yield from self._describe_new()

    def _only_bytes_known(self) -> list[Entry]:
        """The missing objects with a vector whose picture has not been read since the project had format 1."""
        described = (each for each in self.record.entries() if each.object in self.vectors)
        candidates = [each for each in described if not (each.file.facts or each.file.present)]
        pictures = self.record.pictures.known_by_bytes_only() if candidates else {}
        return [each for each in candidates if each.file.picture in pictures]

    def _rejoin(self) -> Iterator[None]:
        """Look for the pictures of format 1 whose bytes have changed: first at their own path, and then everywhere."""
        lost = self._only_bytes_known()
        if not (self.space and lost):
            return
        space, now = self.space, dict[int, bytes]()
        for entries in self._batches(self._at_their_old_paths(lost)):
            now |= space.vectors(self._encode(entries, space.extractor))
            yield
        self.record.join(list(still_in_place(lost, self.vectors, now).items()))
        self._catch_up()
        yield from self._describe_new()
        present = [each for each in self.record.usable() if each.file.facts]
        self.record.join(list(found_elsewhere(self._only_bytes_known(), present, self.vectors).items()))
        self._catch_up()

    def _at_their_old_paths(self, lost: Sequence[Entry]) -> Iterator[Entry]:
        """Each lost object's box in the file that its path now holds, unless that has been tried."""
        files = {file.path: file for file in self.record.files_at({each.file.path for each in lost}) if file.facts}
        for entry in lost:
            file = files.get(entry.file.path)
            if file and (entry.object, file.stamp) not in self._tried_in_place:
                self._tried_in_place.add((entry.object, file.stamp))
                yield Entry(file, entry.photo, entry.object, entry.box)

    def _batches[Item](self, items: Iterable[Item]) -> Iterator[tuple[Item, ...]]:
        return batched(items, AT_A_TIME * self.runner.threads, strict=False)

    def _read(self, files: Iterable[File]) -> Iterator[None]:
        for some in self._batches(files):
            self.record.read(some)
            yield
        self._catch_up()

    def _describe_new(self) -> Iterator[None]:
        if not self.space:
            return
        stale = {number for (number,) in self.file.query("SELECT object FROM vectors WHERE stale")}
        usable = self._usable()

        def is_new(entry: Entry) -> bool:
            return entry.object not in self.vectors or entry.object in stale

        for files in self._batches(dict.fromkeys(each.file for each in usable if is_new(each))):
            self.record.read(files)
            for entries in self._batches(filter(is_new, self.record.entries_at(each.path for each in files))):
                described = self._encode(entries, self.space.extractor, len(usable))
                self._store(self.space.vectors(described))
                stale -= described.keys()
                yield
        self._catch_up()

    def _encode(self, entries: Sequence[Entry], extractor: Extractor, job: int = 0) -> dict[int, Array]:
        """Each object's part vectors, unless its file has changed meanwhile."""
        objects = {each.object: each for each in entries if each.object and each.usable}
        with thread_limit(1):
            results = list(extractor.extract([each.photo for each in objects.values()], self.record.runner, "", job))
        described = {}
        for (number, entry), result in zip(objects.items(), results, strict=True):
            if stamp(entry.file.path) != entry.file.stamp:
                continue
            if isinstance(result, PhotoError):
                entry.failure = str(result)
            else:
                described[number] = result.vectors
        return described

    def _learn(self, count: int) -> Iterator[None]:
        """Learn the space anew from so many photos."""
        yield from self._read(dict.fromkeys(each.file for each in self._usable()[:count]))
        sample = list({each.object: each for each in self._usable() if each.object}.values())[:count]
        old = self.space
        if not sample or (old and len(sample) < min(OUTGROWN * old.learned_from, ENOUGH)):  # the new ones were copies
            return
        if old and old.learned_from >= FIRST:
            extractor = old.extractor
        else:
            extractor = configured("parts", {"backbone": self.backbone} | QUICK_LOOKS).extractor
            extractor.learn([each.photo for each in sample[:FIRST]], self.runner, 0)
        missing = {each.object for each in self.record.entries() if each.object} & self.vectors.keys()
        missing -= {each.object for each in self.record.usable()}
        described: dict[int, Array] = {}
        for entries in self._batches(sample):
            more = self._encode(entries, extractor)
            described |= more
            if old and extractor is old.extractor:  # the old axes serve meanwhile
                self._store(old.vectors(more))
            elif old and missing:
                self._store(old.vectors(self._encode(entries, old.extractor)))
            yield
        if described:
            space = Space(extractor, Compactor.learn(np.stack(list(described.values()))), len(sample))
            self._replace(space, space.vectors(described), missing)
            yield

    def _replace(self, space: Space, vectors: dict[int, bytes], missing: set[int]) -> None:
        """The `missing` objects cannot be described in the new space, and get an estimate until they return."""
        estimates = carried_over(missing, self.vectors, vectors)
        extractor = space.extractor
        stages = [
            stage_to_tree(stage) for stage in (*extractor.describers, extractor.locator, extractor.encoder) if stage
        ]
        tree = {
            "key": [VERSION, self.backbone],
            "stages": stages,
            "compactor": vars(space.compactor),
            "photos": space.learned_from,
        }
        saved = fingerprint(tree)
        with self.file.lock:
            with self.file.transaction() as change:
                self.file.set("space", tree_to_bytes(tree))
                self.file.set("vectors_of", saved)
                change.execute("DELETE FROM vectors")
                change.executemany(STORE, [(n, vector, n in estimates) for n, vector in (estimates | vectors).items()])
            self.space, self.vectors, self._saved = space, estimates | vectors, saved
            self.revision += 1

    def _store(self, vectors: dict[int, bytes]) -> None:
        """They are remembered only once they are stored, so that what a full disk refused is described again."""
        if not vectors:
            return
        with self.file.lock:
            with self.file.transaction() as change:
                if self.file.setting("vectors_of") == self._saved:  # unless another program has learned other axes
                    change.executemany(STORE, [(number, vector, False) for number, vector in vectors.items()])
            self.vectors |= vectors
            self.revision += 1
