"""A trained model at work: photos in, answers and explanations out."""

from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from fieldmark.core.arrays import strips
from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.threads import thread_limit
from fieldmark.core.types import Array
from fieldmark.find.finder import Finder
from fieldmark.graph.forms import Outputs
from fieldmark.model.answer import Answer
from fieldmark.model.batch_accuracy import AccuracyGauge
from fieldmark.model.calibration import Calibration
from fieldmark.model.class_lookup import find_class
from fieldmark.model.evidence.rules import evidence_map
from fieldmark.model.examples import Examples
from fieldmark.model.explanation import Explanation, share_out
from fieldmark.model.graph import ModelGraph, has_graph, judgement
from fieldmark.model.part_names import named
from fieldmark.photos.photo import NO_ANIMAL, Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded, forgiving
from fieldmark.run.features import Frame
from fieldmark.run.runner import Runner

BATCH = 64
"""Photos that are classified at once, which makes good use of a matrix product."""
_NEEDS_BOXES = "give boxes, retrain with --no-boxes, or pass --no-boxes (in Python, set uses_boxes_ = False) for crops"
_NEEDS_OBJECT = "give boxes, such as predict finds, or pass --no-boxes (in Python, set uses_boxes_ = False) for crops"
BACKGROUND = "background"
"""The rival of a model's only class."""


@dataclass
class Predictor:
    recipe: Recipe
    classes: Array
    calibration: Calibration
    gauge: AccuracyGauge | None
    examples: Examples
    uses_boxes: bool
    knows_blanks: bool
    """Whether a class consists of blank pictures, so that those are not `unknown`."""
    estimate: dict[str, Any]
    reference_features: list[Array]
    """What each describer gave for a generated picture, where the model was trained."""
    fingerprint: str = ""
    given_names: dict[str, str] = field(default_factory=dict)
    """What a user has called parts, by the locator's names for them."""
    finder: Finder | None = None
    """It finds the objects in a photo that has no box. `model/finding.py` answers with it."""

    def __post_init__(self) -> None:
        if self.estimate["accuracy"] is None:  # the gauge is scaled to that accuracy, so it means nothing without one
            self.gauge = None

    @property
    def part_names(self) -> list[str]:
        """Each region's name, as it is shown everywhere."""
        return named(self.recipe.locator.names(), self.given_names)

    @property
    def example_classes(self) -> list[Any]:
        """What the examples' labels and the classifier's scores stand for: the classes, and a lone one's rival."""
        return [*self.classes.tolist(), BACKGROUND] if self.calibration.against_background else self.classes.tolist()

    def class_number(self, wanted: Any) -> int:
        return find_class(wanted, self.classes.tolist())

    def withdraw_estimate(self) -> None:
        """For labels that were chosen as hard cases, on which folds say far too little."""
        self.estimate = self.estimate | {"accuracy": None, "interval": None, "hard_cases": True}
        self.gauge = None

    def require_boxes(self, photos: Sequence[Photo], *, unless_found: bool = True) -> None:
        """Refuse whole photos if the model learned from boxes, since it would quietly lose accuracy on them.

        A caller that does not go on to find their objects passes `unless_found=False`.
        """
        if self.finder and unless_found:
            return
        usable = [photo for photo in photos if not (photo.empty or photo.problem)]
        if self.uses_boxes and usable and not any(photo.box for photo in usable):
            raise InputError(f"This model learned from boxes and these photos have none; {self._box_advice}.")

    @property
    def _box_advice(self) -> str:
        return _NEEDS_OBJECT if self.finder else _NEEDS_BOXES

    def settled(self, photo: Photo) -> Answer | None:
        """The answer for a photo that need not be looked at."""
        if photo.empty:
            return Answer(photo, photo.others[0] if photo.others else "empty", photo.company)
        if self.uses_boxes and photo.box is None and not photo.problem:
            return failed(photo, PhotoError(f"it has no box and the model learned from boxes; {self._box_advice}"))
        return None

    def answers(self, photos: Sequence[Photo], runner: Runner) -> Iterator[tuple[Answer, Encoded | None]]:
        """An answer for each photo, in order, with the vectors that it rests on. Nothing is found."""
        results = self._judged([photo for photo in photos if not self.settled(photo)], runner)
        with closing(results):
            for photo in photos:
                result = self.settled(photo) or next(results)
                if isinstance(result, tuple):
                    encoded, judged = result
                    yield self.as_answer(photo, encoded.frame, judged), encoded
                else:
                    yield result if isinstance(result, Answer) else failed(photo, result), None

    def located(self, photos: Sequence[Photo], runner: Runner) -> Generator[Encoded | PhotoError]:
        """Each photo's regions, where its answer has them. Only a graph needs the answer for that."""
        if not self.graph:
            return replace(self.recipe.extractor, encoder=None).extract(photos, runner, "Finding parts")
        return (each[0] if isinstance(each, tuple) else each for each in self._judged(photos, runner))

    @cached_property
    def graph(self) -> ModelGraph | None:
        """The whole model as one graph, where its method has one."""
        return ModelGraph(self.recipe, self.calibration, self.examples.means) if has_graph(self.recipe) else None

    def _judged(self, photos: Sequence[Photo], runner: Runner) -> Generator[tuple[Encoded, Outputs] | PhotoError]:
        if not self.graph:
            return self._judged_in_batches(photos, runner)
        self.recipe.extractor.on(runner.device)  # it refuses a device that does not exist
        return runner.map(partial(forgiving, partial(self.graph.judge, device=runner.device)), photos, "Recognising")

    def _judged_in_batches(
        self, photos: Sequence[Photo], runner: Runner
    ) -> Generator[tuple[Encoded, Outputs] | PhotoError]:
        with closing(self.recipe.extractor.extract(photos, runner, "Recognising")) as results:
            for strip in strips(len(photos), BATCH):
                with thread_limit(1):
                    batch = [next(results) for _ in photos[strip]]
                    judged = iter(self.judge([each for each in batch if isinstance(each, Encoded)]))
                yield from ((each, next(judged)) if isinstance(each, Encoded) else each for each in batch)

    def judge(self, batch: list[Encoded], amends: Mapping | None = None) -> list[Outputs]:
        """The `JUDGEMENT` of each of some photos that are already encoded."""
        if not batch:
            return []
        vectors = np.stack([encoded.vectors for encoded in batch])
        verdict = self.recipe.classifier.class_scores(vectors)
        found = judgement(self.calibration, verdict, self.examples.remoteness(vectors), amends)
        return [{name: values[row] for name, values in found.items()} for row in range(len(batch))]

    def as_answer(self, photo: Photo, frame: Frame, found: Outputs) -> Answer:
        """From a photo's `JUDGEMENT`."""
        chances = found["probabilities"].astype(float)
        blank = frame.signature.blank and not self.knows_blanks
        novelty, box = 1.0 if blank else float(found["novelty"]), photo.box and frame.box
        message = "; ".join(filter(None, ["the picture is blank" * blank, frame.note, photo.company]))
        status = self.calibration.status(chances.max(), float(found["clearance"]), novelty)
        vote = float(self.gauge.votes(found["scores"][None])[0]) if self.gauge else np.nan
        return Answer(
            photo,
            status,
            message,
            self.classes,
            chances / chances.sum(),
            novelty,
            box,
            frame.digest,
            vote,
            facts=frame.facts,
        )

    def answer(self, photo: Photo, runner: Runner) -> tuple[Answer, Encoded]:
        """One photo's answer and vectors. A photo that cannot be used raises `PhotoError`."""
        self.require_boxes([photo], unless_found=False)
        ((answer, encoded),) = self.answers([photo], runner)
        if encoded is None:
            raise unusable(answer)
        return answer, encoded

    def explain(self, answer: Answer, encoded: Encoded, versus: Any = None, device: str = "cpu") -> Explanation:
        """Why the best guess and not `versus`, which is the runner-up by default."""
        photo, classes, chances = answer.photo, self.example_classes, answer.probabilities
        if self.calibration.against_background:
            scores = self.recipe.classifier.class_scores(encoded.vectors[None]).scores
            chances, best, rival = self.calibration.probabilities(scores)[0], 0, 1
        else:
            best, rival = np.argsort(-chances, kind="stable")[:2].tolist()
        if versus is not None and (rival := find_class(versus, classes)) == best:
            raise InputError(f"{versus} is the answer itself; name another class as the rival.")
        if self.graph:
            terms, seen = self.graph.explain(photo, device)
        else:
            terms, seen = self.recipe.classifier.contributions(encoded.vectors[None])[0], None
        pair, differences = {best: classes[best], rival: classes[rival]}, terms[:, best].astype(float) - terms[:, rival]
        parts = share_out(encoded, differences, self.part_names, self.examples, pair)
        return Explanation(
            pair[best],
            pair[rival],
            sum(part.contribution for part in parts),
            parts,
            float(chances[best]),
            answer.status,
            photo,
            self.examples,
            float(chances[rival]),
            encoded.frame.box,
            evidence_map(self.recipe, photo, encoded, (best, rival), differences, seen),
        )


def failed(photo: Photo, error: PhotoError) -> Answer:
    return Answer(photo, "error", "; ".join(filter(None, [str(error), photo.company])), error=error)


def unusable(answer: Answer) -> PhotoError:
    return PhotoError(f"{answer.photo.name} cannot be used: {answer.message or NO_ANIMAL}.")
