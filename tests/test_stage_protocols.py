"""What stages declare of themselves: their learned state, whether they can be traced, and how they give evidence."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import get_origin, get_type_hints

import numpy as np
import onnxruntime
import pytest
from pictures import specimen
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import fieldmark
from fieldmark import Recognizer
from fieldmark.classify.base import Classifier, ClassScores, fit_each, linear_terms
from fieldmark.classify.logistic import Logistic
from fieldmark.core.arrays import flat, grid_points
from fieldmark.core.evidence import LinearMargin, PatchValues, around
from fieldmark.core.protocols import (
    LinearClassifier,
    SharesLinearMargin,
    Traceable,
    TraceableClassifier,
    TraceableDescriber,
)
from fieldmark.core.stage import Describer, Encoder, learned, with_settings
from fieldmark.core.types import Array, LocalFeatures
from fieldmark.encode.pooling import Pooling
from fieldmark.locate.pyramid import Pyramid
from fieldmark.methods import METHODS, configured
from fieldmark.model.evidence.leaving_out import by_hole
from fieldmark.model.evidence.rules import share_margin
from fieldmark.model.graph import has_graph
from fieldmark.recipe import Recipe
from fieldmark.run.graphs import is_stored

SMALL = {"words": 4, "colours": 4, "themes": 2, "trees": 2, "compounds": 4, "samples": 50, "longest_side": 48}
SIDE = 48
CENTRES = (np.arange(6) + 0.5) / 6


def undeclared(estimator):
    """The names of the learned attributes that its class does not declare, or declares with another type."""
    declared = get_type_hints(type(estimator))
    kinds = {name: np.ndarray if hint == Array else get_origin(hint) or hint for name, hint in declared.items()}
    state = {name: value for name, value in vars(estimator).items() if name.endswith("_")}
    return [name for name, value in state.items() if name not in kinds or not isinstance(value, kinds[name])]


@pytest.mark.parametrize("method", METHODS)
def test_every_learned_attribute_is_declared_with_its_type(method, backbone, rng):
    available, wanted = METHODS[method].recipe().settings(), SMALL | {"backbone": backbone, "patches": 16}
    recipe = configured(method, {name: value for name, value in wanted.items() if name in available})
    photos = [specimen(n % 2, rng, (SIDE, SIDE)) for n in range(4)]
    model = Recognizer(recipe, n_jobs=1).fit(photos, [0, 1, 0, 1])
    assert [undeclared(each) for each in (model, *model.recipe_.stages) if undeclared(each)] == []


def test_the_state_of_landmarks_is_declared_too(backbone):
    model = fieldmark.load(Path(__file__).with_name("format2") / "0.3.0/parts-landmarks.fieldmark", backbone=backbone)
    assert not model.recipe_.classifier.exact_ and not undeclared(model.recipe_.classifier)
    model.recipe_.classifier.surprise_ = 1
    assert undeclared(model.recipe_.classifier) == ["surprise_"]


def test_learned_state_is_no_setting_and_does_not_exist_before_fitting():
    assert [*inspect.signature(Logistic).parameters] == ["cost"] and not hasattr(Logistic(), "weights_")
    with pytest.raises(NotFittedError):
        Logistic().predict(np.ones((1, 2)))


class CellColours(Describer, TraceableDescriber):
    """The mean colour of each of 6 × 6 cells, in pictures of SIDE × SIDE pixels."""

    detail = SIDE

    def _arrays(self, image):
        cells = image.astype(np.float32).reshape(6, SIDE // 6, 6, SIDE // 6, 3).mean(axis=(1, 3))
        return {"vectors": cells.reshape(36, 3) / 255}  # the graph has an output of this name too

    def channels(self, picture):
        return self.features(self._arrays(np.asarray(picture.resize((SIDE, SIDE)))))

    def trace_answer(self, image, answer, in_doubt):
        return answer(self._arrays(image), False)

    def features(self, found):
        return {"colour": LocalFeatures(found["vectors"], grid_points(CENTRES, CENTRES))}


class TraceablePyramid(Pyramid, Traceable):
    pass


class Sums(Encoder, Traceable, SharesLinearMargin):
    def encode(self, description, regions):
        return regions.contain(description.main.points).astype(np.float32) @ description.main.vectors

    def share_linear_margin(self, description, regions, margin):
        features = description.main
        values = regions.contain(features.points) * (margin.weights @ features.vectors.T)
        return [PatchValues(around(features.points, 1 / 6), values)]


@with_settings
class NearestMean(Classifier, TraceableClassifier, LinearClassifier):
    weights_: Array = learned()
    offsets_: Array = learned()

    def learn(self, X, y, groups, splits):
        return fit_each(self, X, y, groups, splits, NearestMean._solve, NearestMean.class_scores)

    def _solve(self, X, y, groups):
        self.weights_ = np.stack([flat(X)[y == label].mean(axis=0) for label in np.unique(y)], axis=-1)
        self.offsets_ = -np.square(self.weights_).sum(axis=1) / 2

    def contributions(self, X):
        return linear_terms(X, self.weights_, self.offsets_)

    def trace_scores(self, X, regions, channels):
        terms = (X.transpose(1, 0, 2) @ self.weights_).transpose(1, 0, 2) + self.offsets_
        found = ClassScores.of(terms.sum(axis=1))
        return found.scores, found.novelty_features, terms

    def linear_margin(self, pair):
        return LinearMargin.between(pair, self.weights_, self.offsets_)


class Medians(Sums):
    """It can no longer be traced, nor is its parent's evidence true of it."""

    def encode(self, description, regions):
        vectors = description.main.vectors
        return np.stack(
            [np.median(vectors * inside[:, None], 0) for inside in regions.contain(description.main.points)]
        )


OWN = Recipe([CellColours()], TraceablePyramid(levels=(1, 2)), Sums(), NearestMean())


@pytest.fixture
def photos(rng):
    return [specimen(n % 3, rng, (SIDE, SIDE)) for n in range(12)], np.arange(12) % 3


def test_a_users_traceable_stages_run_as_a_graph_that_answers_as_they_do(photos, tmp_path):
    traced = Recognizer(OWN).fit(*photos)
    plain = Recognizer(replace(OWN, locator=Pyramid(levels=(1, 2)))).fit(*photos)
    assert traced.predictor_.graph and not plain.predictor_.graph
    expected = plain.predict_proba(photos[0])
    assert traced.predict_proba(photos[0]) == pytest.approx(expected, abs=1e-3) and np.ptp(expected) > 0.1
    one, other = traced.explain(photos[0][0]), plain.explain(photos[0][0])
    assert [(part.name, part.box) for part in one.parts] == [(part.name, part.box) for part in other.parts]
    assert one.evidence == pytest.approx(other.evidence, abs=1e-4)

    fieldmark.export(traced, tmp_path / "own.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "own.onnx")
    assert session.run(["probabilities"], {"image": np.asarray(photos[0][0])})[0] == pytest.approx(
        expected[0], abs=1e-3
    )


def test_the_graph_of_a_users_stages_is_never_taken_for_that_of_other_code(photos, monkeypatch):
    before = Recognizer(OWN).fit(*photos)
    before.predict(photos[0][:1])
    after = replace(before.predictor_)
    monkeypatch.setattr(CellColours, "trace_answer", lambda *_: pytest.fail("traced anew"))
    assert not is_stored(before.predictor_.graph.key)
    with pytest.raises(pytest.fail.Exception, match="traced anew"):
        after.graph.session("cpu")


def test_a_users_stage_can_join_the_graph_of_the_default_method(backbone, photos):
    class Halved(Pooling, Traceable):
        def encode(self, description, regions):
            return super().encode(description, regions) / 2

    recipe = replace(configured("parts", {"backbone": backbone}), locator=TraceablePyramid(), encoder=Halved())
    model = Recognizer(recipe).fit(*photos)
    why = model.explain(photos[0][0])
    assert model.predictor_.graph and why.label == 0 and why.evidence.sum() == pytest.approx(why.margin)


def test_a_users_stages_give_their_own_evidence(photos):
    recipe = Recognizer(OWN).fit(*photos).recipe_
    description = recipe.describers[0].apply(photos[0][0])
    regions = recipe.locator.regions(description)
    (found,) = share_margin(recipe, description, regions, (0, 1))
    terms = recipe.classifier.contributions(recipe.encoder.encode(description, regions)[None])[0]
    terms -= recipe.classifier.offsets_
    assert len(found.boxes) == 36 and found.values.sum(axis=1) == pytest.approx(terms[:, 0] - terms[:, 1], abs=1e-4)


@pytest.mark.parametrize("change", [{"encoder": Medians()}, {"encoder": Pooling(), "locator": Pyramid()}])
def test_stages_that_offer_nothing_still_answer_and_explain(change, photos):
    model = Recognizer(replace(OWN, **change)).fit(*photos)
    recipe, why = model.recipe_, model.explain(photos[0][0])
    assert not has_graph(recipe) and why.evidence.sum() == pytest.approx(why.margin)
    description = recipe.describers[0].apply(photos[0][0])
    case = recipe, description, recipe.locator.regions(description), (0, 1)
    assert np.array_equal(share_margin(*case)[0].values, by_hole(*case)[0].values)


def test_a_protocol_adds_no_parameter_and_demands_its_methods():
    class Forgetful(Encoder, SharesLinearMargin):
        pass

    assert clone(Sums()).get_params() == {} and repr(Pooling()) == "Pooling()"
    with pytest.raises(TypeError, match="share_linear_margin"):
        Forgetful()
