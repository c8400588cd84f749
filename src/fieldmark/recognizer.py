"""The public estimator: photos in, labels and their reasons out."""

import os
from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, Self

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.estimator import ClassifyingEstimator
from fieldmark.core.types import Array
from fieldmark.describe.backbone.weights import identify
from fieldmark.model.answer import Answer
from fieldmark.model.batch_accuracy import batch_accuracy
from fieldmark.model.explanation import Explanation
from fieldmark.model.finding import answers_by_photo
from fieldmark.model.part_names import renamed
from fieldmark.model.predictor import Predictor, unusable
from fieldmark.model.saving import load_predictor, save_predictor
from fieldmark.photos.photo import as_photo, as_photos
from fieldmark.recipe import Recipe
from fieldmark.run.runner import Runner


class Recognizer(ClassifyingEstimator):
    """Tells look-alike classes apart. A photo is a path, a PIL image, an array or a `Photo` with a box.

    Parameters
    ----------
    method : a name that `fieldmark methods` lists, or a `Recipe` of your own
    settings : changes to the method's settings
    find : also learn to find the objects, from photos in which every one has a box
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
    finds_ : whether it finds the objects in a photo that has no box
    uses_boxes_ : whether it learned from boxes, and so never names a photo as a whole
    fingerprint_ : a short name for this model's answers
    part_names_ : the name of each region, the whole photo included
    recipe_ : the fitted stages
    predictor_ : all of these, and what answers with them
    """

    predictor_: Predictor

    def __init__(
        self,
        method: str | Recipe = "parts",
        *,
        settings: Mapping[str, Any] | None = None,
        find: bool = False,
        seed: int = 0,
        with_photos: bool = False,
        n_jobs: int | None = None,
        verbose: bool = False,
        cluster: Any = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.settings = settings
        self.find = find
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

    def fit(
        self,
        X: Iterable[Any],
        y: Iterable[Any] | None = None,
        groups: Iterable[Any] | None = None,
        *,
        unlabelled: Iterable[Any] = (),
    ) -> Self:
        """`y` and `groups` default to each `Photo`'s own. Unreadable photos are logged and left out.

        `unlabelled` photos of the same kind are learned from too, where that helps. With `find`, each `Photo` is one
        object, or with no box, a photo that holds none.
        """
        from fieldmark.methods import configured
        from fieldmark.training.finding import finding_stages, train_to_find
        from fieldmark.training.fitting import labelled, train, with_labels

        if self.find:
            if as_photos(unlabelled):
                raise InputError("A model that finds objects learns only from marked photos; leave out --unlabelled.")
            stages, marks = finding_stages(self.method, self.settings, self.seed), with_labels(X, y, groups)
            self.predictor_ = train_to_find(stages, marks, self.runner, self.seed, with_photos=self.with_photos)
            return self
        photos, recipe = labelled(X, y, groups), configured(self.method, self.settings, self.seed)
        self.predictor_ = train(
            recipe, photos, self.runner, self.seed, with_photos=self.with_photos, unlabelled=as_photos(unlabelled)
        )
        return self

    @property
    def classes_(self) -> Array:
        return self.predictor_.classes

    @property
    def estimate_(self) -> dict[str, Any]:
        return self.predictor_.estimate

    @property
    def fingerprint_(self) -> str:
        return self.predictor_.fingerprint

    @property
    def part_names_(self) -> list[str]:
        return self.predictor_.part_names

    @property
    def recipe_(self) -> Recipe:
        return self.predictor_.recipe

    @property
    def finds_(self) -> bool:
        return self.predictor_.finder is not None

    @property
    def uses_boxes_(self) -> bool:
        return self.predictor_.uses_boxes

    @uses_boxes_.setter
    def uses_boxes_(self, value: bool) -> None:
        self.predictor_.uses_boxes = value

    def answers(self, X: Iterable[Any]) -> Iterator[Answer]:
        """An answer for each photo, or each object that is found in it, in order, as it is ready.

        A photo that cannot be used has the status `error`.
        """
        return (answer for answers in self.answers_by_photo(X) for answer in answers)

    def answers_by_photo(self, X: Iterable[Any]) -> Iterator[list[Answer]]:
        """Each photo's `answers`. Found objects come by y, then x; a photo with none has one answer, `empty`."""
        self.require_fitted()
        return answers_by_photo(self.predictor_, as_photos(X), self.runner)

    def likely_accuracy(self, answers: Iterable[Answer]) -> float | None:
        """The share of these best guesses that is likely right, judged with no labels; None for under 20 of them."""
        return batch_accuracy([answer.vote for answer in answers])

    def predict_proba(self, X: Iterable[Any]) -> Array:
        """Calibrated probabilities, shape (photos, classes). A photo that cannot be used raises `PhotoError`."""
        self.require_fitted()
        photos, rows = as_photos(X), []
        if self.finds_ and self.uses_boxes_ and not all(photo.box for photo in photos):
            raise InputError(
                "This model finds any number of objects in a photo, so a photo with no box has no one label; "
                "call answers or answers_by_photo, or give each Photo a box."
            )
        for answer, _ in self.predictor_.answers(photos, self.runner):
            if not len(answer.classes):
                raise unusable(answer)
            rows.append(answer.probabilities)
        return np.reshape(rows, (-1, len(self.classes_)))

    def predict(self, X: Iterable[Any]) -> Array:
        """The best guess for each photo, whatever its status."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, photo: Any, versus: Any = None) -> Explanation:
        """Why the best guess and not `versus`, which is the runner-up by default."""
        self.require_fitted()
        return self.predictor_.explain(*self.predictor_.answer(as_photo(photo), self.runner), versus, self.device)

    def name_parts(self, names: Mapping[int | str, str | None]) -> Self:
        """Call parts, given by number or present name, something else: `{3: "bill"}`. `save` keeps the names."""
        self.require_fitted()
        self.predictor_.given_names = renamed(self.recipe_.locator.names(), self.predictor_.given_names, names)
        return self

    def save(self, path: str | os.PathLike) -> None:
        """Write the model file. An existing one is replaced only once the new one is whole."""
        self.require_fitted()
        method = self.method if isinstance(self.method, str) else "custom"
        save_predictor(self.predictor_, Path(path), method, self.seed)


def load(
    path: str | os.PathLike, *, photos: str | os.PathLike | None = None, backbone: str | os.PathLike | None = None
) -> Recognizer:
    """Open a model file. `photos` is where its training photos are now, and `backbone` a folder with its weights."""
    if backbone:
        identify(str(backbone))
    predictor, options = load_predictor(Path(path), Path(photos) if photos else None)
    if options["method"] == "custom":
        options |= {"method": predictor.recipe, "settings": None}
    model = Recognizer(**options, find=predictor.finder is not None, with_photos=len(predictor.examples.thumbnails) > 0)
    model.predictor_ = predictor
    return model
