"""A pile of photos on its way to checked labels."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.describe.backbone.weights import identify
from fieldmark.labelling.audit import Audits
from fieldmark.labelling.decisions import Decisions, tidy
from fieldmark.labelling.files import Files
from fieldmark.labelling.pile import Pile
from fieldmark.labelling.progress import Progress
from fieldmark.labelling.state import State, answers_of
from fieldmark.model.answer import Answer
from fieldmark.photos.photo import Photo, as_photo
from fieldmark.photos.project_file import ProjectFile, read_project
from fieldmark.photos.sources import read_labelled, read_unlabelled
from fieldmark.recognizer import Recognizer
from fieldmark.run.runner import Runner
from fieldmark.training.fitting import refuse_too_many_classes

log = logging.getLogger(__name__)
Photos = str | os.PathLike | Iterable[Any]


def _listed(sources: Photos, read: Callable[[list], list[Photo]]) -> list[Photo]:
    sources = [sources] if isinstance(sources, str | os.PathLike | Photo) else list(sources)
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    return (read(paths) if paths else []) + [
        as_photo(each) for each in sources if not isinstance(each, str | os.PathLike)
    ]


class Project:
    """Opens a project file, or creates it. Every decision is on the disk when its call returns.

    Parameters
    ----------
    backbone : as for `train`; by default the project's own, or dinov2-small
    n_jobs, verbose, device : as for `Recognizer`
    """

    def __init__(
        self,
        path: str | os.PathLike,
        *,
        backbone: str | os.PathLike | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
        device: str = "cpu",
    ) -> None:
        named = backbone and identify(str(backbone))
        self.file, self.runner = ProjectFile(Path(path)), Runner(n_jobs, verbose, None, device)
        self.backbone = named or self.file.setting("backbone") or identify("dinov2-small")
        if self.backbone != self.file.setting("backbone"):
            self.file.set("backbone", self.backbone)
        self.files, self.decisions = Files(self.file, self.runner), Decisions(self.file)
        self.pile = Pile(self.files, self.backbone, self.runner)
        self.audits = Audits(self.pile, self.decisions)
        self.progress = Progress(self.files, self.decisions)
        self._state: State | None = None
        self._described, self._suggested = -1, set[int]()

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def add(self, sources: Photos) -> None:
        """Whatever `predict` reads, or `Photo`s. Photos that have moved keep their labels when added again."""
        self.files.add(_listed(sources, read_unlabelled))

    def add_labels(self, sources: Photos) -> None:
        """Whatever `train` reads, or labelled `Photo`s. What was decided in the project is never replaced."""
        photos = _listed(sources, lambda paths: read_labelled(paths, None, pile=[]))
        refuse_too_many_classes(names := [tidy(photo.label) for photo in photos])
        self.files.identify(files := self.files.add(photos))
        given: dict[int, set[str]] = {}
        for each, name in zip(files, names, strict=True):
            if each.content:
                given.setdefault(each.content, set()).add(name)
        decided, standing = self.decisions.ever_decided(), self.decisions.standing()[1]
        self.decisions.record(
            "imported", [(n, min(own), None) for n, own in given.items() if n not in decided and len(own) == 1]
        )
        passed = {
            "cannot be read": [each for each in files if not each.content],
            "have several labels": [each for each in files if len(given.get(each.content or 0, "")) > 1],
            "keep what was decided in the project": [
                each
                for each, name in zip(files, names, strict=True)
                if each.content in decided and standing.get(each.content, [None])[0] != name
            ],
        }
        for why, some_files in passed.items():
            if some_files:
                log.warning(
                    f"{len(some_files)} labelled photos {why}: {some([each.photo.name for each in some_files])}."
                )

    def revision(self) -> tuple[int, int, int]:
        """Of the decisions, the vectors and the files."""
        return self.decisions.standing()[0], self.pile.revision, self.files.revision

    def _describe(self) -> None:
        if self._described != self.files.revision:
            self.progress.start_batch()
            with self.runner.step("Describing photos"):
                for _ in self.pile.work():
                    pass
            self._described = self.files.revision

    def state(self) -> State:
        """After describing every photo, and with all labels so far."""
        self._describe()
        if not self._state or self._state.key != self.revision():
            self._state = State(self.pile, self.decisions)
        return self._state

    def suggest(self, count: int = 20) -> list[Photo]:
        """Photos with no label: newly added ones, then the most useful. At first, a typical one of each group."""
        state = self.state()
        numbers = state.suggest(_positive(count), self.audits.waiting(state.decisions), self.progress.new_photos())
        self._suggested.update(numbers)
        return [state.files[number].photo for number in numbers]

    def label(self, photo: Any, label: object) -> None:
        self._decide(photo, tidy(label))

    def skip(self, photo: Any) -> None:
        """It is not suggested again while others are left."""
        self._decide(photo, None)

    def _decide(self, photo: Any, label: str | None) -> None:
        number = self.files.content_of(as_photo(photo))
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
        """Every decision on a photo: its time, kind, label, the guess before it, and when it was undone."""
        return self.decisions.history(self.files.content_of(as_photo(photo)))

    def answers(self) -> list[Answer]:
        """One for each file or box, in the order added. A person's has the status `checked`."""
        return answers_of(self.state(), self.files)

    def worth_more(self) -> bool:
        """Whether suggested photos still correct the model often, or photos have been added that it is untried on."""
        self._describe()
        return self.progress.worth_more()

    def audit(self, count: int = 50, *, seed: int | None = None) -> list[Photo]:
        """A random sample of the photos that have no label. Label them all, for `accuracy` and `counts`."""
        numbers = self.audits.draw(state := self.state(), _positive(count), np.random.default_rng(seed))
        self._suggested.difference_update(numbers)
        return [state.files[number].photo for number in numbers if number in state.files]

    def accuracy(self) -> dict[str, Any]:
        """The share of the pile that is right, as `accuracy` and `interval`; both are None until an audit is done.

        It is that of the moment when the audit's `audited` photos were done, `labels_since` labels ago.
        """
        return self.audits.figures(self.state())[0]

    def counts(self) -> dict[str, dict[str, Any]]:
        """For each class: how many photos are `checked` and `guessed`, and its `count`, which an audit corrects and
        gives an `interval`."""
        return self.audits.figures(self.state())[1]

    def model(self) -> Recognizer:
        """The default method, trained on the labels and, where that helps, on the pile."""
        model = Recognizer(settings={"backbone": self.backbone}, n_jobs=self.runner.jobs, device=self.runner.device)
        listing = read_project(self.file.path, labelled=True)
        for note in listing.notes:
            log.warning(note)
        pile = [each.photo for each in self.files.usable()]
        model.set_params(verbose=self.runner.verbose).fit(
            listing.photos, unlabelled=pile
        ).predictor_.withdraw_estimate()
        return model


def _positive(count: int) -> int:
    if count < 1:
        raise InputError(f"The number of photos must be 1 or more, not {count}.")
    return count
