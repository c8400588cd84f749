"""The evidence map, the shares, and when a part stands out."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import backdrop, specimen
from PIL import Image

import fieldmark
from fieldmark import Photo, Recognizer
from fieldmark.classify.svm import LinearSVM
from fieldmark.core.evidence import PatchValues, around
from fieldmark.core.types import LocalFeatures, Regions
from fieldmark.encode import fisher_evidence, token_evidence
from fieldmark.methods import recipe_for
from fieldmark.model.evidence import leaving_out
from fieldmark.model.evidence.colours import AGAINST, FOR, overlay
from fieldmark.model.evidence.grid import lay, on_grid
from fieldmark.model.evidence.rules import share_margin
from fieldmark.run.features import describe, feature_shelf
from fieldmark.views.explained import BADGE_ROOM, badge_place


def located(model, picture):
    """The description and regions, and each region's term in the margin of class 0 over class 1."""
    recipe = model.recipe_
    _, description = describe(recipe.describers, Photo(picture), feature_shelf())
    regions = recipe.locator.regions(description)
    terms = recipe.classifier.contributions(recipe.encoder.encode(description, regions)[None])[0]
    return description, regions, terms[:, 0] - terms[:, 1]


def trained(method, rng, **settings):
    return Recognizer(method, settings=settings).fit([specimen(n % 3, rng) for n in range(12)], np.arange(12) % 3)


def test_a_value_lies_on_the_cells_that_its_box_covers():
    boxes = np.array([[0.25, 0, 1, 0.5], [-1, 0.5, 0.5, 3]])
    assert lay(boxes, np.array([3.0, -5.0]), (2, 2)) == pytest.approx(np.array([[1, 2], [-5, 0]]))


@given(st.integers(0, 999), st.integers(0, 30), st.integers(1, 9000), st.integers(1, 9000))
def test_the_cells_add_up_to_the_terms_whatever_the_patches(seed, count, width, height):
    rng = np.random.default_rng(seed)
    patches = PatchValues(around(rng.uniform(-0.2, 1.2, (count, 2)), rng.choice([0, 0.3])), rng.normal(size=(3, count)))
    terms, boxes = rng.normal(size=3), np.array([[0, 0, 1, 1], [0.2, 0.2, 0.3, 0.9], [0, 0, 0, 0]])
    evidence = on_grid([patches], terms, boxes, (width, height))
    assert evidence.sum() == pytest.approx(terms.sum()) and 600 < evidence.size < 1500


def test_a_fisher_term_goes_to_the_patches_that_pushed_its_way(rng):
    x, inside, terms = rng.normal(size=(9, 2)), rng.random((3, 9)) < 0.7, rng.normal(size=(3, 2, 2, 2))
    priors, means, variances = np.array([0.3, 0.7]), rng.normal(size=(2, 2)), rng.uniform(1, 2, (2, 2))
    gaps = (x[:, None] - means) / np.sqrt(variances)
    q = priors * np.exp(-0.5 * (gaps**2).sum(axis=2)) / np.sqrt(variances.prod(axis=1))
    q, expected = q / q.sum(axis=1, keepdims=True), np.zeros((3, 9))
    for region, order, k, d in product(range(3), *[range(2)] * 3):
        push, weight = (gaps[:, k, d], gaps[:, k, d] ** 2 - 1)[order], inside[region] * q[:, k]
        shares = weight * push**2 * (np.sign(push) == np.sign(weight @ push))
        expected[region] += terms[region, order, k, d] * shares / shares.sum()
    assert fisher_evidence.patch_values(x, inside, terms, priors, means, variances) == pytest.approx(expected)


def test_the_patches_of_parts_classic_carry_all_but_the_bias(rng):
    model = trained("parts-classic", rng, words=8, samples=100)
    description, regions, terms = located(model, specimen(0, rng))
    values = sum(some.values for some in share_margin(model.recipe_, description, regions, (0, 1)))
    bias = model.recipe_.classifier.offsets_[:, :2] @ (1, -1)
    assert values.sum(axis=1) + bias == pytest.approx(terms, abs=2e-3)
    assert not values[~regions.contain(description.main.points)].any()


def test_leaving_out_is_exact_for_a_sum_over_patches(rng):
    model = trained(replace(recipe_for("pyramid"), classifier=LinearSVM()), rng, words=8, levels=(1, 2), step=3)
    (description, regions, _), encoder = located(model, specimen(0, rng)), model.recipe_.encoder
    (found,), features = leaving_out.by_hole(model.recipe_, description, regions, (0, 1)), description.main
    words = encoder.assign(features.vectors, encoder.channels_["sift"])[0]
    weights = model.recipe_.classifier.weights_[:, words, :2] @ (1, -1)
    each = weights * regions.contain(features.points) * regions.weights[:, None] / len(words)
    in_hole = Regions(found.boxes, np.ones(len(found.boxes))).contain(features.points)
    assert (in_hole.sum(axis=0) == 4).all() and np.abs(each).max() > 1e-3
    assert found.values == pytest.approx(each @ in_hole.T / 4, abs=1e-5)


def test_a_blocks_term_goes_to_the_tokens_that_push_its_way():
    three, direction = np.array([[1.0, 1], [1, 0], [1, -1]]), np.array([0, 2.0])
    assert token_evidence.shared_among(three, np.ones(3), 1, direction) == pytest.approx(
        [0.9, 0.1, 0]
    )  # pushes 3, 1, −1
    assert token_evidence.shared_among(three, np.ones(3), -1, direction) == pytest.approx([0, -0.1, -0.9])


@pytest.mark.parametrize(("method", "landmarks"), [("parts", False), ("parts", True), ("probe", False)])
def test_the_tokens_carry_each_regions_whole_term(method, landmarks, backbone, rng, monkeypatch):
    if landmarks:
        monkeypatch.setattr("fieldmark.classify.parts.solving.EXACT", 9)
        monkeypatch.setattr("fieldmark.classify.parts.solving.LANDMARKS", 6)
    model = trained(method, rng, backbone=backbone)
    description, regions, terms = located(model, specimen(0, rng))
    (found,) = share_margin(model.recipe_, description, regions, (0, 1))
    assert found.values.sum(axis=1) == pytest.approx(terms, abs=1e-4) and np.abs(terms).max() > 1e-2


def test_a_merged_tokens_value_lies_on_its_patches_and_not_between_them():
    patches = around(np.array([[0.125, 0.5], [0.5, 0.5], [0.875, 0.5]]), 0.125)
    merged = LocalFeatures(np.zeros((2, 1)), np.full((2, 2), 0.5), patches=patches, owners=np.array([0, 1, 0]))
    found = token_evidence._on_patches(merged, np.array([[8.0, -2]]))
    assert lay(found.boxes, found.values[0], (1, 8))[0] == pytest.approx([2, 2, 0, -1, -1, 0, 2, 2])


def test_the_peak_of_a_box_lies_on_the_mark_in_the_originals_pixels(rng):
    def marked(kind):
        pixels = backdrop(np.random.default_rng(0), (300, 200)) + rng.integers(0, 9, (200, 300, 1), np.uint8)
        pixels[130:165, 195:230] = specimen(2 * kind, rng, (70, 70)).crop((17, 17, 52, 52))
        return Photo(pixels, (100, 60, 160, 130))

    model = Recognizer("vlad", settings={"words": 32, "levels": (1,)})
    model.fit([marked(n % 2) for n in range(10)], np.arange(10) % 2)
    why = model.explain(marked(1))
    assert why.label == 1 and why.box == (100, 60, 160, 130) and why.evidence.sum() == pytest.approx(why.margin)
    assert why.peak == pytest.approx((212, 147), abs=25)  # the mark reaches 17, and its patches further
    assert np.array(why.to_dict()["evidence"]) == pytest.approx(why.evidence)


@pytest.fixture(scope="module")
def why(model, shapes):
    return fieldmark.load(model).explain(shapes / "test/a/0.png", "c")


def test_shares_are_on_one_scale_and_the_rival_has_its_probability(why, model):
    total = sum(abs(part.contribution) for part in why.parts)
    assert [part.share * total for part in why.parts] == pytest.approx([part.contribution for part in why.parts])
    assert why.rival_probability == pytest.approx(fieldmark.load(model).predict_proba([why.photo])[0, 2])


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ([0.4, 0.2, 0.1, 0.0, 0.3], "One part stands out: 2x2 row"),
        ([0.08, 0.01, 0.0, 0.0, 0.91], "No part stands out: the photo as a whole carries 91%"),
        ([0.25, 0.2, 0.2, 0.15, 0.2], "No part stands out: the evidence is spread"),
        ([0.3, 0.1, 0.1, -0.3, 0.2], "No part stands out"),
    ],
)
def test_small_change_is_not_said_to_have_decided(why, shares, words):
    why = replace(why, parts=[replace(part, share=share) for part, share in zip(why.parts, shares, strict=True)])
    assert words in why.summary and words in repr(why)
    assert why.deciding is (why.parts[0] if words.startswith("One") else None)


def test_both_signs_are_drawn_on_one_scale():
    pixels = np.asarray(overlay(np.array([[2.0, 0, -1]]), (3, 1)))[0]
    assert (tuple(pixels[0, :3]), tuple(pixels[2, :3])) == (FOR, AGAINST)
    assert pixels[:, 3].tolist() == [204, 0, 102]


def test_the_plate_shows_the_map_of_any_shape_of_photo(why):
    for size in ((900, 3), (3, 900)):
        thin = replace(why, photo=Photo(Image.new("RGB", size)), box=(0, 0, *size), parts=why.parts[-1:])
        drawn = [np.asarray(fieldmark.plate(replace(thin, evidence=np.full((1, 1), sign)))) for sign in (1, -1)]
        assert (drawn[0] != drawn[1]).any()


def test_parts_in_one_place_have_their_badges_apart():
    places = []
    for _ in range(4):
        places.append(badge_place(np.array([0.4, 0.0, 0.7, 0.3]), places, (200, 200)))
    assert min(np.abs(one - other).max() for one, other in combinations(places, 2)) >= BADGE_ROOM


def test_a_notebook_shows_the_map(why):
    assert why._repr_html_() != replace(why, evidence=-why.evidence)._repr_html_()
