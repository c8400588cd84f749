"""The public estimator: photos in, labels and their reasons out."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fieldmark import drift, model_file
from fieldmark.answer import Answer
from fieldmark.blas import blas_limit
from fieldmark.classify.batch_accuracy import AccuracyGauge, batch_accuracy
from fieldmark.classify.calibration import Calibration, margins
from fieldmark.classify.estimate import estimate
from fieldmark.classify.validation import Validation, fit_and_validate
from fieldmark.describe.weights import identify
from fieldmark.errors import InputError, PhotoError
from fieldmark.examples import Examples
from fieldmark.explain import Explanation, share_out
from fieldmark.methods import STAGES, recipe_for
from fieldmark.photos.cameras import class_follows_camera
from fieldmark.photos.names import class_name, similar_names
from fieldmark.photos.photo import NO_ANIMAL, Photo, as_photo, as_photos, some
from fieldmark.pipeline import Encoded, encode_all
from fieldmark.recipe import Recipe
from fieldmark.run.runner import Runner
from fieldmark.scratch import strips
from fieldmark.training_set import TrainingSet, collect, labelled
from fieldmark.types import Array

log = logging.getLogger(__name__)
BATCH = 64
_NEEDS_BOXES = "give boxes, retrain with --no-boxes, or pass --no-boxes (in Python, set uses_boxes_ = False) for crops"


class Recognizer(ClassifierMixin, BaseEstimator):
    """Tells look-alike classes apart. A photo is a path, a PIL image, an array or a `Photo` with a box.

    Parameters
    ----------
    method : a name that `fieldmark methods` lists, or a `Recipe` of your own
    settings : changes to the method's settings
    seed : for every random choice in training
    with_photos : keep thumbnails of the training photos, for explanations where the photos are not
    n_jobs : threads; one per core by default
    verbose : show progress bars on a terminal
    cluster : a Dask client or a scheduler's address, whose workers then describe the photos
    device : "cpu", or "cuda" to run the backbone on a GPU

    Attributes
    ----------
    classes_ : the labels, in the order of `predict_proba`'s columns
    estimate_ : the cross-validated accuracy with its interval, the weakest classes and most confused pairs
    uses_boxes_ : whether it learned from boxes, and so refuses photos that have none
    fingerprint_ : a short name for this model's answers
    """

    def __init__(
        self,
        method: str | Recipe = "parts",
        *,
        settings: Mapping[str, Any] | None = None,
        seed: int = 0,
        with_photos: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        cluster: Any = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.settings = settings
        self.seed = seed
        self.with_photos = with_photos
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.cluster = cluster
        self.device = device

    def __sklearn_clone__(self) -> Self:
        """Clones share the cluster's client, which cannot be copied."""
        settings = {name: value for name, value in self.get_params(deep=False).items() if name != "cluster"}
        return type(self)(**deepcopy(settings), cluster=self.cluster)

    def set_params(self, **params: Any) -> Self:
        """`settings__NAME` changes one of the settings, so that scikit-learn's searches can vary it."""
        nested = {
            name.removeprefix("settings__"): params.pop(name) for name in [*params] if name.startswith("settings__")
        }
        super().set_params(**params)
        if nested:
            self.settings = {**(self.settings or {}), **nested}
        return self

    @property
    def runner(self) -> Runner:
        return Runner(self.n_jobs, self.verbose, self.cluster, self.device)

    def make_recipe(self) -> Recipe:
        """The method's stages with the settings applied, not yet fitted."""
        recipe = deepcopy(self.method) if isinstance(self.method, Recipe) else recipe_for(self.method)
        settings = dict(self.settings or {})
        if "backbone" in (defaults := recipe.settings()):
            settings["backbone"] = identify(str(settings.get("backbone", defaults["backbone"])))
        recipe.configure(settings, self.seed)
        return recipe

    def fit(self, X: Iterable[Any], y: Iterable[Any] | None = None, groups: Iterable[Any] | None = None) -> Self:
        """`y` and `groups` default to each `Photo`'s own. Unreadable photos are logged and left out."""
        photos, labels = labelled(X, y, groups)
        _require_two_classes(labels)
        for alike in similar_names(map(str, np.unique(labels))):
            log.warning(f"These may be one class, but are trained as separate classes: {some(alike)}.")
        recipe = self.make_recipe()
        data = collect(recipe, photos, labels, self.runner, self.seed)
        for photo, why in data.unreadable:
            log.warning(f"Left out {photo.name}: {why}.")
        if lost := sorted(set(labels.tolist()) - set(data.labels.tolist())):
            log.warning(f"No photo could be read of: {some(lost)}.")
        for files in data.copies:
            if len(names := {photo.label for photo in files}) > 1:
                log.warning(f"One picture has {len(names)} labels: {some([photo.name for photo in files])}.")
        if repeats := len(photos) - len(data.photos) - len(data.unreadable):
            log.warning(f"Exact copies of other photos count once: {repeats} found.")
        if message := class_follows_camera([frame.signature for frame in data.frames], data.labels):
            log.warning(message)
        self.fit_collected(recipe, data)
        return self

    def fit_collected(self, recipe: Recipe, data: TrainingSet) -> Validation:
        """The second half of `fit`, for callers that also want the held-out answers."""
        _require_two_classes(data.labels)
        classes, y = np.unique(data.labels, return_inverse=True)
        examples = Examples.of(data, y, self.seed, self.runner if self.with_photos else None)
        with self.runner.step("Fitting and cross-validating"):
            found = fit_and_validate(
                recipe.classifier, data.vectors, y, data.groups, examples.remoteness(data.vectors), self.seed
            )
            witnesses = [drift.witness(describer) for describer in recipe.describers]
        self.recipe_, self.classes_, self.examples_, self.witnesses_ = recipe, classes, examples, witnesses
        self.calibration_, self.gauge_ = found.calibration, found.gauge
        self.estimate_ = estimate(
            y[found.rows], found.probabilities.argmax(axis=1), data.groups[found.rows], classes.tolist()
        )
        self.uses_boxes_ = 2 * sum(photo.box is not None for photo in data.photos) > len(y)
        self.knows_blanks_ = 2 * sum(frame.signature.blank for frame in data.frames) >= np.bincount(y).max()
        self.fingerprint_ = model_file.fingerprint(self._behaviour())
        data.checkpoint.discard()
        return found

    def require_boxes(self, photos: Sequence[Photo]) -> None:
        """Refuse whole photos if the model learned from boxes, since it would quietly lose accuracy on them."""
        usable = [photo for photo in photos if not (photo.empty or photo.problem)]
        if self.uses_boxes_ and usable and not any(photo.box for photo in usable):
            raise InputError(f"This model learned from boxes and these photos have none; {_NEEDS_BOXES}.")

    def answers(self, X: Iterable[Any]) -> Iterator[Answer]:
        """An answer for each photo, in order, as it is ready. One that cannot be used has the status `error`."""
        check_is_fitted(self)
        return (answer for answer, _ in self.encoded_answers(as_photos(X)))

    def encoded_answers(self, photos: Sequence[Photo]) -> Iterator[tuple[Answer, Encoded | None]]:
        """`answers`, each with the vectors that it rests on."""

        def settled(photo: Photo) -> Answer | None:
            if photo.empty:
                return Answer(photo, photo.others[0] if photo.others else "empty", photo.company)
            if self.uses_boxes_ and photo.box is None and not photo.problem:
                return _failed(photo, f"it has no box and the model learned from boxes; {_NEEDS_BOXES}")
            return None

        results = encode_all(self.recipe_, [p for p in photos if not settled(p)], self.runner, "Recognising")
        with closing(results):  # type: ignore[type-var]
            for strip in strips(len(photos), BATCH):
                with blas_limit(1):
                    batch = [(photo, settled(photo) or next(results)) for photo in photos[strip]]
                    usable = [(photo, result) for photo, result in batch if isinstance(result, Encoded)]
                    judged = iter([*self._judge(usable)] if usable else [])
                for photo, result in batch:
                    if isinstance(result, Encoded):
                        yield next(judged), result
                    else:
                        yield result if isinstance(result, Answer) else _failed(photo, str(result)), None

    def look(self, photo: Any) -> tuple[Answer, Encoded]:
        """One photo's answer and vectors. A photo that cannot be used raises `PhotoError`."""
        check_is_fitted(self)
        self.require_boxes([photo := as_photo(photo)])
        ((answer, encoded),) = self.encoded_answers([photo])
        if encoded is None:
            raise _unusable(answer)
        return answer, encoded

    def _judge(self, batch: list[tuple[Photo, Encoded]]) -> Iterator[Answer]:
        vectors = np.stack([encoded.vectors for _, encoded in batch])
        verdict = self.recipe_.classifier.verdict(vectors)
        probabilities, leads = self.calibration_.probabilities(verdict.scores), margins(verdict.scores)
        novelties = self.calibration_.novelty(verdict.clues, self.examples_.remoteness(vectors)).tolist()
        votes = self.gauge_.votes(verdict.scores).tolist() if self.gauge_ else [np.nan] * len(batch)
        for i, (photo, encoded) in enumerate(batch):
            frame, chances = encoded.frame, probabilities[i]
            blank = frame.signature.blank and not self.knows_blanks_
            novelty, box = 1.0 if blank else novelties[i], photo.box and frame.box
            message = "; ".join(filter(None, ["the picture is blank" * blank, frame.note, photo.company]))
            status = self.calibration_.status(chances.max(), leads[i], novelty)
            yield Answer(photo, status, message, self.classes_, chances, novelty, box, frame.digest, votes[i])

    def likely_accuracy(self, answers: Iterable[Answer]) -> float | None:
        """The share of these best guesses that is likely right, judged with no labels; None for under 20 of them."""
        return batch_accuracy([answer.vote for answer in answers])

    def predict_proba(self, X: Iterable[Any]) -> Array:
        """Calibrated probabilities, shape (photos, classes). A photo that cannot be used raises `PhotoError`."""
        rows = []
        for answer in self.answers(X):
            if not len(answer.classes):
                raise _unusable(answer)
            rows.append(answer.probabilities)
        return np.reshape(rows, (-1, len(self.classes_)))

    def predict(self, X: Iterable[Any]) -> Array:
        """The best guess for each photo, whatever its status."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, photo: Any, versus: Any = None) -> Explanation:
        """Why the best guess and not `versus`, which is the runner-up by default."""
        answer, encoded = self.look(photo)
        photo, classes = answer.photo, self.classes_.tolist()
        names = [class_name(str(label)) for label in classes]
        if versus in classes:  # an exact match comes first, where two names differ only in spacing
            names = [name if label == versus else "" for name, label in zip(names, classes, strict=True)]
        if versus is not None and class_name(str(versus)) not in names:
            raise InputError(f"The model has no class {versus!r}; it has {some(classes, 10)}.")
        best, rival = np.argsort(-answer.probabilities, kind="stable")[:2].tolist()
        if versus is not None and (rival := names.index(class_name(str(versus)))) == best:
            raise InputError(f"{versus} is the answer itself; name another class as the rival.")
        terms = self.recipe_.classifier.contributions(encoded.vectors[None])[0].astype(float)
        pair = {best: classes[best], rival: classes[rival]}
        parts = share_out(encoded, terms[:, best] - terms[:, rival], self.recipe_.locator.names(), self.examples_, pair)
        margin = sum(part.contribution for part in parts)
        return Explanation(
            pair[best], pair[rival], margin, parts, answer.confidence, answer.status, photo, self.examples_
        )

    def _behaviour(self) -> dict[str, Any]:
        """All that decides an answer."""
        return {
            "stages": self.recipe_.state(),
            "classes": self.classes_.tolist(),
            "calibration": vars(self.calibration_),
            "uses_boxes": self.uses_boxes_,
            "knows_blanks": self.knows_blanks_,
        }

    def save(self, path: str | os.PathLike) -> None:
        """Write the model file. An existing one is replaced only once the new one is whole."""
        check_is_fitted(self)
        if foreign := [type(stage).__name__ for stage in self.recipe_.stages if type(stage) not in STAGES.values()]:
            raise InputError(f"A model file can hold only Fieldmark's own stages, not {some(foreign)}.")
        facts = {
            "model": self.fingerprint_,
            "method": self.method if isinstance(self.method, str) else "custom",
            "settings": self.recipe_.settings(),
            "seed": self.seed,
            "estimate": self.estimate_,
            "gauge": self.gauge_ and vars(self.gauge_),
            "witnesses": self.witnesses_,
            "examples": self.examples_.state(),
            "photos": self.examples_.routes_from(Path(path), self.fingerprint_),
        }
        model_file.write(Path(path), self._behaviour() | facts)


def load(
    path: str | os.PathLike, *, photos: str | os.PathLike | None = None, backbone: str | os.PathLike | None = None
) -> Recognizer:
    """Open a model file. `photos` is where its training photos are now, and `backbone` a folder with its weights."""
    path = Path(path)
    tree = model_file.read(path)
    if backbone:
        identify(str(backbone))
    try:
        recipe = Recipe.from_state(tree["stages"], STAGES)
        method, settings = (recipe, None) if tree["method"] == "custom" else (tree["method"], tree["settings"])
        model = Recognizer(method, settings=settings, seed=tree["seed"])
        model.gauge_ = tree["gauge"] and AccuracyGauge(**tree["gauge"])
        model.recipe_, model.classes_, model.estimate_ = recipe, np.array(tree["classes"]), tree["estimate"]
        model.calibration_, model.examples_ = Calibration(**tree["calibration"]), Examples(**tree["examples"])
        model.uses_boxes_, model.knows_blanks_ = tree["uses_boxes"], tree["knows_blanks"]
        model.fingerprint_, model.witnesses_ = tree["model"], tree["witnesses"]
        model.with_photos = len(model.examples_.thumbnails) > 0
        model.examples_.find(path, tree["photos"], model.fingerprint_, Path(photos) if photos else None)
        for stage in recipe.stages:
            stage.validate()
        for describer, recorded in zip(recipe.describers, model.witnesses_, strict=True):
            drift.compare(describer, recorded)
            if advice := describer.advice():
                log.warning(advice)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise model_file.damaged(path, error) from error
    return model


def _failed(photo: Photo, why: str) -> Answer:
    return Answer(photo, "error", "; ".join(filter(None, [why, photo.company])))


def _unusable(answer: Answer) -> PhotoError:
    return PhotoError(f"{answer.photo.name} cannot be used: {answer.message or NO_ANIMAL}.")


def _require_two_classes(labels: Array) -> None:
    if len(classes := np.unique(labels).tolist()) < 2:
        raise InputError(
            f"Training needs photos of at least two classes, and there is only {some(classes) or 'none'}; add another."
        )
