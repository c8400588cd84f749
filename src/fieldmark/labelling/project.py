"""A pile of photos on its way to checked labels."""

import getpass
import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.describe.backbone.weights import identify
from fieldmark.formats.sources import read_labelled, read_unlabelled
from fieldmark.labelling.audit import Audits
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.progress import Progress
from fieldmark.labelling.results import answers_of, class_counts, count_lines
from fieldmark.labelling.state import State
from fieldmark.model.answer import Answer
from fieldmark.photos.photo import Photo, as_photo
from fieldmark.recognizer import Recognizer
from fieldmark.record.decisions import Decisions, tidy
from fieldmark.record.importing import import_labels
from fieldmark.record.project_file import ProjectFile
from fieldmark.record.project_photos import labelled_photos
from fieldmark.record.record import Record
from fieldmark.record.types import Entry
from fieldmark.run.runner import Runner
from fieldmark.training.fitting import refuse_too_many_classes

log = logging.getLogger(__name__)
Photos = str | os.PathLike | Iterable[Any]


def _split(sources: Photos) -> tuple[list[str | os.PathLike], list[Photo]]:
    """The paths to read, and the photos that are given as such."""
    listed = [sources] if isinstance(sources, str | os.PathLike | Photo) else list(sources)
    paths = [source for source in listed if isinstance(source, str | os.PathLike)]
    return paths, [as_photo(each) for each in listed if not isinstance(each, str | os.PathLike)]


def _user_name() -> str | None:
    with suppress(OSError):
        return getpass.getuser()
    return None


class Project:
    """Opens a project file, or creates it. Every decision is on the disk when its call returns.

    Parameters
    ----------
    backbone : as for `train`; by default the project's own, or dinov2-small
    author : whose decisions these are; by default your user name
    n_jobs, verbose, device : as for `Recognizer`
    """

    def __init__(
        self,
        path: str | os.PathLike,
        *,
        backbone: str | os.PathLike | None = None,
        author: str | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        device: str = "cpu",
    ) -> None:
        named = backbone and identify(str(backbone))
        self.file, self.runner = ProjectFile(Path(path)), Runner(n_jobs, verbose, None, device)
        self.backbone = named or self.file.setting("backbone") or identify("dinov2-small")
        if self.backbone != self.file.setting("backbone"):
            self.file.set("backbone", self.backbone)
        self.record, self.decisions = Record(self.file, self.runner), Decisions(self.file, author or _user_name())
        self.pile = Pile(self.record, self.backbone, self.runner)
        self.audits = Audits(self.pile, self.decisions)
        self.progress = Progress(self.record, self.decisions)
        self._state: State | None = None
        self._described, self._suggested = -1, set[int]()
        self._objects: dict[int, tuple[Photo, int | None]] = {}

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def add(self, sources: Photos) -> None:
        """Whatever `predict` reads, or `Photo`s. The boxes that a file lists replace a photo's unlabelled ones."""
        paths, photos = _split(sources)
        if paths:
            self.record.add(read_unlabelled(paths), complete=True)
        if photos:
            self.record.add([replace(photo, label=None) for photo in photos])

    def add_labels(self, sources: Photos) -> None:
        """Whatever `train` reads, or labelled `Photo`s. What was decided in the project is never replaced."""
        paths, photos = _split(sources)
        photos = (read_labelled(paths, None, pile=[]) if paths else []) + photos
        photos = [replace(photo, label=tidy(photo.label)) for photo in photos]
        refuse_too_many_classes([photo.label for photo in photos])
        if photos:
            import_labels(photos, self.record, self.decisions)

    def revision(self) -> tuple[int, int, int]:
        """Of the decisions, the vectors and the files."""
        return self.decisions.standing()[0], self.pile.revision, self.record.revision

    def _describe(self) -> None:
        if self._described != self.record.revision:
            self.progress.start_batch()
            with self.runner.step("Describing photos"):
                for _ in self.pile.work():
                    pass
            self._described = self.record.revision

    def state(self) -> State:
        """After describing every photo, and with all labels so far."""
        self._describe()
        if not self._state or self._state.key != self.revision():
            self._state = State(self.pile, self.decisions)
        return self._state

    def _current_state(self) -> State:
        """After a look at every file, too."""
        self.record.refresh()
        return self.state()

    def suggest(self, count: int = 20) -> list[Photo]:
        """Photos with no label: newly added ones, then the most useful. At first, a typical one of each group."""
        entries, revision = self._suggestions(_positive(count)), self.record.revision
        self.record.read_again(each.file.path for each in entries)
        if self.record.revision != revision:  # a path may show another picture, as after a change of cards
            self.record.refresh()
            entries = self._suggestions(count)
        self._suggested.update(filter(None, (each.object for each in entries)))
        return self._handed_out(entries)

    def _suggestions(self, count: int) -> list[Entry]:
        state = self.state()
        numbers = state.suggest(count, self.audits.waiting(state.decisions), self.progress.new_photos())
        return [state.entries[number] for number in numbers]

    def _handed_out(self, entries: Iterable[Entry]) -> list[Photo]:
        """Each stands for its own object from now on, whatever its path comes to hold."""
        photos = []
        for entry in entries:
            self._objects[id(entry.photo)] = entry.photo, entry.object
            photos.append(entry.photo)
        return photos

    def _object_of(self, given: Any) -> int:
        photo = as_photo(given)
        number = self._objects.get(id(photo), (None, None))[1] or self.record.objects_of([photo])[0]
        if number:
            return number
        if not photo.path or not photo.path.is_file():
            raise PhotoError(f"{photo.name} cannot be used: there is no such file.")
        raise InputError(f"{photo.name}{' with this box' if photo.box else ''} is not in the project; add it first.")

    def label(self, photo: Any, label: object) -> None:
        self._decide(photo, tidy(label))

    def skip(self, photo: Any) -> None:
        """It is not suggested again while others are left."""
        self._decide(photo, None)

    def _decide(self, photo: Any, label: str | None) -> None:
        number = self._object_of(photo)
        kind = "suggested" if number in self._suggested else "chosen"
        self.decisions.record(kind, [(number, label, self._state.guess(number) if self._state else None)])
        self._suggested.discard(number)

    def rename(self, old: object, new: object) -> None:
        """With the name of another class, the two are merged."""
        self.decisions.rename(tidy(old), tidy(new))

    def undo(self) -> None:
        """Take back the last label, skip, import or renaming. The history keeps it."""
        self.decisions.undo()

    def redo(self) -> None:
        """Bring back what was last undone, unless something has been decided since."""
        self.decisions.redo()

    def history(self, photo: Any) -> list[dict[str, Any]]:
        """Every decision on a photo: its time, author, kind, label, the guess before it, and when it was undone."""
        return self.decisions.history(self._object_of(photo))

    def answers(self) -> list[Answer]:
        """One for each file or box, in the order added. A person's has the status `checked`."""
        state = self._current_state()
        answers = answers_of(state)
        for answer, entry in zip(answers, state.listed, strict=True):
            self._objects[id(answer.photo)] = answer.photo, entry.object
        return answers

    def worth_more(self) -> bool:
        """Whether suggested photos still correct the model often, or photos have been added that it is untried on."""
        self._describe()
        return self.progress.worth_more()

    def audit(self, count: int = 50, *, seed: int | None = None) -> list[Photo]:
        """A random sample of the photos that have no label. Label them all, for `accuracy` and `counts`."""
        state = self._current_state()
        numbers = self.audits.draw(state, _positive(count), np.random.default_rng(seed))
        self._suggested.difference_update(numbers)
        return self._handed_out(state.entries[number] for number in numbers if state.can_show(number))

    def accuracy(self) -> dict[str, Any]:
        """The share of the pile that is right, as `accuracy` and `interval`; both are None until an audit is done.

        It is that of the moment when the audit's `audited` photos were done, `labels_since` labels ago.
        """
        return self.audits.accuracy(self._current_state())

    def counts(self) -> dict[str, dict[str, Any]]:
        """For each class: how many objects are `checked` and `guessed`; their `count`, which an audit corrects and
        gives an `interval`; and its `individuals` and `events`."""
        state = self._current_state()
        return class_counts(count_lines(state, self.audits), state)

    def count_table(self, by: Sequence[str] = (), event_gap: float | None = None) -> list[dict[str, Any]]:
        """The lines that `fieldmark counts` prints. `event_gap` is in minutes."""
        return count_lines(self._current_state(), self.audits, by, event_gap)

    def missing(self) -> list[Path]:
        """Where each picture that no file holds was last seen. It keeps its labels, and still counts."""
        self._current_state()
        return [Path(file.path) for file in self.record.missing()]

    def forget_missing(self) -> int:
        """Take the missing pictures out of the pile, and return how many. One that is added again has its labels."""
        return self.record.forget_missing()

    def model(self) -> Recognizer:
        """The default method, trained on the labels and, where that helps, on the pile."""
        model = Recognizer(settings={"backbone": self.backbone}, n_jobs=self.runner.jobs, device=self.runner.device)
        self.record.refresh()
        self.record.read(self.record.unread())
        listing = labelled_photos(self.record, self.decisions)
        for note in listing.notes:
            log.warning(note)
        pile = [each.photo for each in self.record.usable()]
        model.set_params(verbose=self.runner.verbose).fit(
            listing.photos, unlabelled=pile
        ).predictor_.withdraw_estimate()
        return model


def _positive(count: int) -> int:
    if count < 1:
        raise InputError(f"The number of photos must be 1 or more, not {count}.")
    return count
