from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldmark.core.arrays import grid_points, unit
from fieldmark.core.types import CUE, MIRRORED_CUE, Description, LocalFeatures
from fieldmark.graph.session import run_each
from fieldmark.locate.detection import Rules, detect
from fieldmark.locate.parts import PartTemplates
from fieldmark.locate.pyramid import Pyramid
from fieldmark.locate.template_model import Candidates, fitness, learn, relate, step
from fieldmark.locate.windows import Windows, WindowTemplates

STEPS = (np.arange(24) + 0.5) / 24
LATTICE = grid_points(STEPS, STEPS)


def objective(chosen, scores, places, relations, rules):
    """Equation 6."""
    used = [k for k, p in enumerate(chosen) if p >= 0]
    total = sum(scores[k, chosen[k]] for k in used)
    for i, j in combinations(used, 2):
        if np.linalg.norm(places[chosen[i]] - places[chosen[j]]) < rules.diversity:
            return -np.inf
        total += rules.coupling / (len(chosen) - 1) * relations[i, j]
    return total


def small_case(seed, diversity, coupling):
    rng = np.random.default_rng(seed)
    relations = np.triu(rng.random((3, 3)) < 0.5, 1).astype(np.float32)
    case = rng.normal(0, 0.5, (3, 5)).astype(np.float32), rng.random((5, 2), np.float32), relations + relations.T
    case = (*case, Rules(diversity, 0.1, coupling))
    return case, max(objective(choice, *case) for choice in product(range(-1, 5), repeat=3))


def test_fitness_is_equation_1(rng):
    templates, features, allowed = (
        rng.random((3, 4), np.float32),
        rng.random((6, 4), np.float32),
        rng.random((3, 6)) < 0.7,
    )
    expected = [[1 - np.sum((t - r) ** 2) for r in features] for t in templates]
    found = fitness(templates, Candidates(features, LATTICE[:6], np.zeros(6, np.float32), allowed))
    assert found == pytest.approx(np.where(allowed, expected, -np.inf), abs=1e-5)


@given(st.integers(0, 10_000))
def test_greedy_is_exact_when_templates_do_not_interact(seed):
    case, best = small_case(seed, 0.0, 0.0)
    assert objective(detect(*case), *case) == pytest.approx(best)


def test_greedy_is_feasible_and_near_the_exhaustive_best():
    cases = [small_case(seed, 0.25, 0.3) for seed in range(150)]
    found, best = np.array([(objective(detect(*case), *case), best) for case, best in cases]).T
    assert (found <= best + 1e-6).all() and found.sum() > 0.95 * best.sum() and np.isclose(found, best).mean() > 0.7


def literal_greedy(scores, places, relations, rules, at_least):
    chosen = {}
    while True:
        moves = [
            (scores[k, p] + rules.coupling / (len(scores) - 1) * relations[k, [*chosen]].sum(), k, p)
            for k, p in np.ndindex(scores.shape)
            if k not in chosen
            and all(np.linalg.norm(places[p] - places[q]) >= rules.diversity for q in chosen.values())
        ]
        gain, template, place = max(moves, default=(-np.inf, None, None))
        if gain <= (-np.inf if len(chosen) < at_least else 0):
            break
        chosen[template] = place
    rest = sorted(set(range(len(scores))) - chosen.keys(), key=lambda k: -scores[k].max())
    chosen |= {k: scores[k].argmax() for k in rest[: max(at_least - len(chosen), 0)]}
    return [chosen.get(k, -1) for k in range(len(scores))]


@given(st.integers(0, 10_000), st.sampled_from([0, 0.2, 0.7]), st.integers(0, 7))
def test_detection_is_the_literal_greedy_search_in_numpy_and_in_a_graph(seed, diversity, at_least):
    rng, rules = np.random.default_rng(seed), Rules(diversity, 0.1, 0.5)
    scores, places = rng.normal(-0.6, 0.4, (6, 12)).astype(np.float32), rng.random((12, 2), np.float32)
    scores[:, 1:][rng.random((6, 11)) < 0.3] = -np.inf
    relations = np.triu(rng.random((6, 6)) < 0.6, 1).astype(np.float32)
    relations += relations.T

    def detected(both):
        return {"chosen": detect(both[:6], both[6:].T, relations, rules, at_least=at_least)}

    both, expected = np.vstack([scores, places.T]), literal_greedy(scores, places, relations, rules, at_least)
    assert detected(both)["chosen"].tolist() == run_each(detected, both[None])["chosen"][0].tolist() == expected


def test_learning_detects_in_photos_of_any_sizes_what_it_would_in_each_alone(rng):
    templates, relations, rules = (
        unit(rng.random((5, 3), np.float32)),
        np.ones((5, 5), np.float32),
        Rules(0.4, 0.1, 0.1),
    )
    photos = [
        Candidates(unit(rng.normal(size=(n, 3)).astype(np.float32)), rng.random((n, 2), np.float32), np.zeros(n))
        for n in rng.integers(1, 9, 40)
    ]
    alone = np.array([detect(fitness(templates, photo), photo.places, relations, rules) >= 0 for photo in photos])
    assert (step(templates, relations, photos, rules)[2] == alone).all() and 0.1 < alone.mean() < 0.9


def test_recognition_places_every_template_even_with_no_room():
    scores, places = np.array([[-1, -2], [-3, -0.5], [-4, -5]], np.float32), np.zeros((2, 2), np.float32)
    case = scores, places, np.zeros((3, 3), np.float32), Rules(1.0, 0.1, 0.0)
    assert detect(*case).tolist() == [-1, -1, -1]
    assert detect(*case, at_least=3).tolist() == [0, 1, 0]


@given(st.integers(0, 10_000), st.floats(0.01, 0.99))
def test_relations_maximise_equation_9(seed, sparsity):
    used = np.random.default_rng(seed).random((20, 4)) < 0.6
    for (i, j), w in np.ndenumerate(relate(used, sparsity)):
        gain = np.sum(used[:, i] & used[:, j]) - sparsity * 20
        assert i == j or w * gain >= max(0, gain)


def planted(rng, count=120):
    """Photos of noise that hold either parts 0 and 1, or parts 2 and 3."""
    parts, photos, places = unit(rng.normal(size=(4, 48))), [], []
    for n in range(count):
        features, where = unit(rng.normal(size=(576, 48))), np.full(4, -1)
        pair = [0, 1] if n % 2 else [2, 3]
        where[pair] = rng.integers(0, 200), rng.integers(376, 576)
        features[where[pair]] = unit(parts[pair] + 0.03 * rng.normal(size=(2, 48)))
        photos.append(Candidates(features.astype(np.float32), LATTICE, np.full(576, -0.3, np.float32)))
        places.append(where)
    return parts, photos, np.array(places)


def test_templates_find_planted_parts_and_their_pairs(rng):
    parts, photos, places = planted(rng)
    start, rules = unit(parts + 0.12 * rng.normal(size=parts.shape)).astype(np.float32), Rules(0.05, 0.1, 0.1)
    templates, relations, usage = learn(start, photos, rules, max_iter=20)
    assert (np.sum(unit(templates) * parts, axis=1) > 0.99).all()
    assert relations.tolist() == [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert usage == pytest.approx(0.5, abs=0.02)
    assert np.mean([detect(fitness(templates, p), LATTICE, relations, rules) for p in photos] == places) > 0.99


def test_parts_are_found_with_no_start_and_an_absent_one_has_no_vote(rng):
    _, photos, places = planted(rng)
    descriptions = [
        Description(
            {"tokens": LocalFeatures(p.features, LATTICE, salience=np.isin(np.arange(576), where) + np.float32(0.001))},
            (96, 96),
        )
        for p, where in zip(photos, places, strict=True)
    ]
    locator = PartTemplates(parts=8, salience=1.5).fit(descriptions)
    for description, where in zip(descriptions[:10], places, strict=False):
        regions = locator.regions(description)
        assert regions.contain(LATTICE[where[where >= 0]])[1:].any(axis=0).all()
        hidden = regions.weights == 0
        assert 0 < hidden.sum() <= 4 and not regions.members[hidden].any()


def outline(shift, flip=False):
    """An L whose corner lies near the top left."""
    grid = np.zeros((24, 24, 1), np.float32)
    x, y = 6 + shift[0], 6 + shift[1]
    grid[y, x : x + 5], grid[y : y + 5, x] = 1, 1
    views = [LocalFeatures(g.reshape(-1, 1), LATTICE, (24, 24)) for g in (grid, grid[:, ::-1])]
    return Description(dict(zip((CUE, MIRRORED_CUE), views[::-1] if flip else views, strict=True)), (240, 240))


def test_windows_follow_a_planted_shape_within_alpha_and_through_a_mirror(rng):
    shifts, flips = rng.integers(-1, 2, (80, 2)), rng.random(80) < 0.5
    photos = [outline(shift, flip) for shift, flip in zip(shifts, flips, strict=True)]
    locator = WindowTemplates(sizes=(3,), counts=(25,), alpha=0.13, beta=0).fit(photos)
    centres = np.array([locator.regions(photo).boxes.reshape(25, 2, 2).mean(axis=1) for photo in photos])
    mirrored = np.array([locator.regions(photo).mirrored for photo in photos])
    assert (mirrored == flips).all() or (mirrored != flips).all()
    centres[flips, :, 0] = 1 - centres[flips, :, 0]
    error = np.abs((off := centres * 24 - shifts[:, None]) - np.median(off, axis=0)).max(axis=2).mean(axis=0)
    assert error.min() < 0.05
    home = Windows(sizes=(3,), counts=(25,)).regions(photos[0]).boxes.reshape(25, 2, 2).mean(axis=1)
    assert np.abs(centres[..., 1] - home[:, 1]).max() <= 0.13


@pytest.mark.parametrize(
    ("levels", "weighting", "expected"),
    [((1, 2, 3, 4), "area", [0.702439, 0.175610, 0.078049, 0.043902]), ((1, 2, 4), "lazebnik", [0.25, 0.25, 0.5])],
)
def test_pyramid_weights_are_the_published_ones_and_each_level_holds_each_point_once(levels, weighting, expected):
    regions = Pyramid(levels=levels, weighting=weighting).regions(outline((0, 0)))
    assert regions.weights == pytest.approx(np.repeat(expected, np.square(levels)), abs=1e-6)
    assert (regions.contain(np.vstack([LATTICE, [[0.5, 0.25], [1, 1]]])).sum(axis=0) == len(levels)).all()
