"""Why a photo of a project looks like one class and not another, part by part."""

import threading
from dataclasses import replace

import numpy as np

from fieldmark.classify.parts.classifier import PartKernels
from fieldmark.core.errors import InputError, PhotoError
from fieldmark.core.sampling import stratified_sample
from fieldmark.labelling.pile import OUTGROWN, Pile
from fieldmark.labelling.state import State
from fieldmark.model.explanation import Part, share_out
from fieldmark.photos.photo import Photo
from fieldmark.run.extractor import Encoded, Extractor
from fieldmark.training.encoded_set import EncodedSet
from fieldmark.training.examples import choose_examples
from fieldmark.training.fitting import require_two_classes

EACH, MOST = 15, 1500
"""Labelled photos of a class, and in all, that the reasons rest on. More would only make the wait longer."""


class Reasons:
    """The default classifier on a project's labels. It is refitted only when reasons are asked for."""

    def __init__(self, pile: Pile) -> None:
        self.pile, self.lock = pile, threading.Lock()
        self._extractor: Extractor | None = None
        self._encoded: dict[int, Encoded | PhotoError] = {}
        self._labels: dict[int, str] = {}
        self._tuned_on = 0

    def _encode(self, photos: dict[int, Photo]) -> None:
        assert self.pile.space
        if self._extractor is not (extractor := self.pile.space.extractor):
            self._extractor, self._encoded, self._labels, self._tuned_on = extractor, {}, {}, 0
        if new := [number for number in photos if number not in self._encoded]:
            found = extractor.extract([photos[number] for number in new], self.pile.files.runner, "")
            self._encoded |= zip(new, found, strict=True)

    def _fit(self, state: State, labels: dict[int, str]) -> None:
        photos = {number: replace(state.files[number].photo, label=label) for number, label in labels.items()}
        (data := EncodedSet()).append([*photos.values()], map(self._encoded.__getitem__, photos))
        require_two_classes(data.labels)
        if len(data.photos) > OUTGROWN * self._tuned_on:
            self._classifier, self._tuned_on = PartKernels().fit(data.vectors, data.labels), len(data.photos)
        else:
            self._classifier.refit(data.vectors, data.labels)
        self._examples = choose_examples(data, np.unique(data.labels, return_inverse=True)[1], 0)
        number_of = {id(photo): number for number, photo in photos.items()}
        self.numbers, self._labels = [number_of[id(photo)] for photo in data.photos], labels

    def parts(self, state: State, number: int, label: str, rival: str) -> tuple[list[Part], list[int]]:
        """Each part's say between the two classes, and the photo of each example's row."""
        guesses = state.guesses
        sample = stratified_sample(guesses.y, max(min(EACH * len(guesses.classes), MOST), len(guesses.classes)), 0)
        numbers, names = state.numbers[guesses.labelled[sample]].tolist(), guesses.classes[guesses.y[sample]].tolist()
        # A photo is left out of its own reasons, unless it is all that its class has.
        alone = names.count(label) == 1
        labels = {
            n: name for n, name in zip(numbers, names, strict=True) if n in state.files and (n != number or alone)
        }
        with self.lock:
            self._encode({n: state.files[n].photo for n in [*labels, number]})
            if isinstance(encoded := self._encoded[number], PhotoError):
                raise encoded
            if labels != self._labels:
                self._fit(state, labels)
            classes = self._classifier.classes_.tolist()
            if not {label, rival} <= set(classes):
                raise InputError("The labelled photos of these classes cannot be read, so there is nothing to compare.")
            pair = {classes.index(name): name for name in (label, rival)}
            terms = self._classifier.contributions(encoded.vectors[None])[0][:, [*pair]].astype(float)
            names = self._extractor.locator.names() if self._extractor else []
            return share_out(encoded, terms[:, 0] - terms[:, 1], names, self._examples, pair), self.numbers
