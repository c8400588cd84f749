"""A predictor as the tree that its file holds, and back."""

import logging
from pathlib import Path

import numpy as np

from fieldmark.core.errors import InputError
from fieldmark.core.trees import Tree, fingerprint
from fieldmark.core.wording import some
from fieldmark.model import file as model_file
from fieldmark.model.batch_accuracy import AccuracyGauge
from fieldmark.model.calibration import LEAST_CONFIDENCE, Calibration
from fieldmark.model.examples import Examples
from fieldmark.model.feature_check import check_features
from fieldmark.model.predictor import Predictor
from fieldmark.model.registry import is_registered, stage_from_tree, stage_to_tree
from fieldmark.recipe import Recipe
from fieldmark.run.graphs import is_stored

log = logging.getLogger(__name__)


def behaviour(predictor: Predictor) -> Tree:
    """All that decides an answer, and so the fingerprint."""
    return {
        "stages": [stage_to_tree(stage) for stage in predictor.recipe.stages],
        "classes": predictor.classes.tolist(),
        "calibration": vars(predictor.calibration),
        "uses_boxes": predictor.uses_boxes,
        "knows_blanks": predictor.knows_blanks,
        "finder": predictor.finder and stage_to_tree(predictor.finder),
    }


def save_predictor(predictor: Predictor, path: Path, method: str, seed: int) -> None:
    if foreign := [type(stage).__name__ for stage in predictor.recipe.stages if not is_registered(stage)]:
        raise InputError(f"A model file can hold only Fieldmark's own stages, not {some(foreign)}.")
    facts = {
        "model": predictor.fingerprint,
        "method": method,
        "settings": predictor.recipe.settings(),
        "seed": seed,
        "estimate": predictor.estimate,
        "gauge": predictor.gauge and vars(predictor.gauge),
        "reference_features": predictor.reference_features,
        "part_names": predictor.given_names,
        "examples": predictor.examples.state(),
        "photos": predictor.examples.routes_from(path, predictor.fingerprint),
    }
    model_file.write(path, behaviour(predictor) | facts)


def _require_least_confidence(predictor: Predictor) -> None:
    """Releases up to 0.3.0 saved thresholds from 0.6. Raising one changes statuses, and so the fingerprint, or a
    file of answers would keep the old ones."""
    if predictor.calibration.unsure_below < LEAST_CONFIDENCE:
        predictor.calibration.unsure_below = LEAST_CONFIDENCE
        predictor.fingerprint = fingerprint({"model": predictor.fingerprint, "unsure_below": LEAST_CONFIDENCE})


def load_predictor(path: Path, photos: Path | None) -> tuple[Predictor, Tree]:
    """The predictor, and how it was trained: its method, settings and seed."""
    tree = model_file.read(path)
    try:
        *describers, locator, encoder, classifier = map(stage_from_tree, tree["stages"])
        predictor = Predictor(
            Recipe(describers, locator, encoder, classifier),
            np.array(tree["classes"]),
            Calibration(**tree["calibration"]),
            tree["gauge"] and AccuracyGauge(**tree["gauge"]),
            Examples(**tree["examples"]),
            *(tree[name] for name in ("uses_boxes", "knows_blanks", "estimate", "reference_features", "model")),
        )
        predictor.given_names = dict(tree["part_names"])
        if tree["finder"]:
            predictor.finder = finder = stage_from_tree(tree["finder"])
            finder.validate()
        predictor.examples.find(path, tree["photos"], predictor.fingerprint, photos)
        _require_least_confidence(predictor)
        for stage in predictor.recipe.stages:
            stage.validate()
        for describer, recorded in zip(describers, predictor.reference_features, strict=True):
            if not (predictor.graph and is_stored(predictor.graph.key)):  # it was checked before it was compiled
                check_features(describer, recorded, path)
            if advice := describer.advice():
                log.warning(f"{path}: {advice}")
        return predictor, {name: tree[name] for name in ("method", "settings", "seed")}
    except InputError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise model_file.damaged(path, error) from error
