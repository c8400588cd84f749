"""Why a photo of a project looks like one class and not another, and what tells two of its classes apart."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.sampling import stratified_sample
from fieldmark.core.types import Array
from fieldmark.labelling.guesses import Guesses
from fieldmark.labelling.pile import OUTGROWN, Pile
from fieldmark.labelling.state import State
from fieldmark.model.evidence.rules import evidence_map
from fieldmark.model.explanation import Explanation, share_out
from fieldmark.photos.photo import Photo
from fieldmark.recipe import Recipe
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.tasks.guide.comparing import compare
from fieldmark.tasks.guide.entry import Entry
from fieldmark.tasks.guide.sample import Specimen
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.examples import choose_examples
from fieldmark.training.fitting import require_classes

CLASSES, EACH = 20, 15
"""A photo's reasons rest on its likeliest classes, and so many labelled photos of each. More would only make the wait
longer."""
GUIDE_EACH = 20
"""Of a class, in its guide. They are the first that were labelled, so that the guide soon stops changing."""


def _grounds(guesses: Guesses, row: int, named: list[str]) -> Array:
    """Which of the labelled photos a row's reasons rest on. A class gives the same ones for every row."""
    likeliest = np.argsort(-guesses.scores[row])[:CLASSES]
    classes = np.union1d(likeliest, np.flatnonzero(np.isin(guesses.classes, named)))
    members = [np.flatnonzero(guesses.y == each) for each in classes]
    return np.concatenate([own[stratified_sample(guesses.y[own], EACH, 0)] for own in members])


class Reasons:
    """The default classifier on a project's labels. It is refitted only when reasons are asked for."""

    def __init__(self, pile: Pile) -> None:
        self.pile, self.lock = pile, threading.Lock()
        self._extractor: Extractor | None = None
        self._encoded: dict[int, Encoded | PhotoError] = {}
        self._labels: dict[int, str] = {}
        self._tuned_on: set[int] = set()
        self._entries: dict[tuple[str, str], tuple[object, Entry]] = {}

    def _extract(self, photos: Sequence[Photo]) -> list[Encoded | PhotoError]:
        assert self._extractor
        return list(self._extractor.extract(photos, self.pile.files.runner, ""))

    def _encode(self, photos: dict[int, Photo]) -> Extractor:
        assert self.pile.space
        if self._extractor is not (extractor := self.pile.space.extractor):
            self._extractor, self._encoded, self._labels, self._tuned_on, self._entries = extractor, {}, {}, set(), {}
        if new := [number for number in photos if number not in self._encoded]:
            self._encoded |= zip(new, self._extract([photos[number] for number in new]), strict=True)
        return extractor

    def _fit(self, state: State, labels: dict[int, str]) -> None:
        photos = {number: replace(state.files[number].photo, label=label) for number, label in labels.items()}
        (data := EncodedSet()).append([*photos.values()], map(self._encoded.__getitem__, photos))
        require_classes(data.labels)
        if len(labels) > OUTGROWN * len(self._tuned_on.intersection(labels)):
            self._classifier, self._tuned_on = PartKernels().fit(data.vectors, data.labels), set(labels)
        else:
            self._classifier.refit(data.vectors, data.labels)
        self._examples = choose_examples(data, np.unique(data.labels, return_inverse=True)[1], 0)
        number_of = {id(photo): number for number, photo in photos.items()}
        self.numbers, self._labels = [number_of[id(photo)] for photo in data.photos], labels

    def explain(self, state: State, number: int, label: str, rival: str) -> tuple[Explanation, list[int]]:
        """With the project's own probabilities; and the photo of each example's row."""
        guesses, row = state.guesses, state.rows[number]
        sample = _grounds(guesses, row, [label, rival])
        numbers, names = state.numbers[guesses.labelled[sample]].tolist(), guesses.classes[guesses.y[sample]].tolist()
        # A photo is left out of its own reasons, unless it is all that its class has.
        alone = names.count(label) == 1
        labels = {
            n: name for n, name in zip(numbers, names, strict=True) if n in state.files and (n != number or alone)
        }
        with self.lock:
            extractor = self._encode({n: state.files[n].photo for n in [*labels, number]})
            if isinstance(encoded := self._encoded[number], PhotoError):
                raise encoded
            if labels != self._labels:
                self._fit(state, labels)
            classes = self._classifier.classes_.tolist()
            if not {label, rival} <= set(classes):
                raise InputError("The labelled photos of these classes cannot be read, so there is nothing to compare.")
            one, other = classes.index(label), classes.index(rival)
            terms = self._classifier.contributions(encoded.vectors[None])[0].astype(float)
            differences, photo = terms[:, one] - terms[:, other], state.files[number].photo
            parts = share_out(
                encoded, differences, extractor.locator.names(), self._examples, {one: label, other: rival}
            )
            assert extractor.encoder
            recipe = Recipe(extractor.describers, extractor.locator, extractor.encoder, self._classifier)
            chances = dict(
                zip(guesses.classes.tolist(), guesses.probabilities(np.array([row]))[0].tolist(), strict=True)
            )
            why = Explanation(
                label=label,
                rival=rival,
                margin=float(differences.sum()),
                parts=parts,
                confidence=chances[label],
                status=str(guesses.table["status"][row]),
                photo=photo,
                training=self._examples,
                rival_probability=chances[rival],
                box=encoded.frame.box,
                evidence=evidence_map(recipe, photo, encoded, (one, other), differences),
            )
            return why, self.numbers

    def guide(self, state: State, one: str, other: str) -> Entry:
        """What tells two classes apart, judged on people's labels alone."""
        decided = sorted(state.decisions.items(), key=lambda item: item[1].first)
        chosen = {
            name: [number for number, each in decided if each.label == name and number in state.files][:GUIDE_EACH]
            for name in (one, other)
        }
        photos = {number: state.files[number].photo for numbers in chosen.values() for number in numbers}
        bursts = self.pile.bursts()
        with self.lock:
            names = self._encode(photos).locator.names()
            if (one, other) not in self._entries or self._entries[one, other][0] != chosen:
                specimens = {
                    name: [
                        Specimen(photos[n], photos[n].name, encoded, encoded.frame.box, bursts.get(n, -n))
                        for n in numbers
                        if isinstance(encoded := self._encoded[n], Encoded)
                    ]
                    for name, numbers in chosen.items()
                }
                self._entries[one, other] = chosen, compare(specimens, self._extract, names)
            return self._entries[one, other][1]
