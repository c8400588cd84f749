"""The finder's array functions, against slow and literal versions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from scipy.signal import correlate

from fieldmark.find import calibration, descent, features, head, metrics, points, scales, views
from fieldmark.find.boxes import Objects, around, centres, certain, overlaps, sides, sizes, touching_pairs
from fieldmark.find.merging import SAME, merge, merge_scales
from fieldmark.find.targets import CENTRE_WEIGHT, targets
from fieldmark.find.tiles import MARGIN, PATCH, SLACK, TILE, tiles
from fieldmark.graph.file import to_onnx
from fieldmark.graph.session import Session

seeds = st.integers(0, 10**6)


def random_boxes(rng, count, field=100):
    return around(rng.uniform(0, field, (count, 2)), rng.uniform(4, 30, (count, 2)))


def literal_overlap(a, b):
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def literal_rights(found, marked, label=None):
    """(confidence, whether right) of every find, the surest first; and the number of marks."""
    results, total = [], 0
    for each, marks in zip(found, marked, strict=True):
        free = [box for box, name in zip(marks.boxes.tolist(), marks.labels, strict=True) if label in (None, name)]
        total += len(free)
        for row in np.argsort(-each.confidences):
            if label in (None, each.labels[row]):
                best = max(free, key=lambda box, own=each.boxes[row]: literal_overlap(own, box), default=None)
                right = best is not None and literal_overlap(each.boxes[row], best) >= 0.5
                results.append((each.confidences[row], right))
                if right:
                    free.remove(best)
    return sorted(results, reverse=True), total


def literal_precision(results, total):
    precisions = [sum(right for _, right in results[: k + 1]) / (k + 1) for k in range(len(results))]
    return sum(max(precisions[k:]) for k, (_, right) in enumerate(results) if right) / total


@given(seeds, st.integers(0, 30), st.integers(0, 30))
def test_touching_pairs_are_all_that_intersect(seed, count, other_count):
    rng = np.random.default_rng(seed)
    one, other = random_boxes(rng, count, 300), random_boxes(rng, other_count, 300)
    one[:1] = [-500, 20, 9000, 60]
    wanted = [(i, j) for i, a in enumerate(one) for j, b in enumerate(other) if literal_overlap(a, b) > 0]
    assert list(zip(*touching_pairs(one, other), strict=True)) == wanted


@given(seeds)
def test_measures_follow_their_definitions(seed):
    rng = np.random.default_rng(seed)
    marked = [certain(random_boxes(rng, count), rng.choice(["a", "b"], count)) for count in (12, 0, 5)]
    found = []
    for marks in marked:
        boxes = np.concatenate([marks.boxes, marks.boxes[:3], random_boxes(rng, 4)])
        boxes += rng.uniform(-1.9, 1.9, boxes.shape)
        found.append(Objects(boxes, rng.random(len(boxes)), rng.choice(["a", "b"], len(boxes))))
    results, total = literal_rights(found, marked)
    counted = [right for confidence, right in results if confidence >= 0.3]
    miscounts = [(each.confidences >= 0.3).sum() - len(marks) for each, marks in zip(found, marked, strict=True)]
    labels = {*marked[0].labels, *marked[2].labels}
    assert metrics.measure(found, marked, 0.3) == pytest.approx(
        {
            "ap50": literal_precision(results, total),
            "map50": np.mean([literal_precision(*literal_rights(found, marked, label)) for label in labels]),
            "precision": sum(counted) / len(counted),
            "recall": sum(counted) / total,
            "count_error": (len(counted) - total) / total,
            "photo_count_error": np.abs(miscounts).sum() / total,
        }
    )


def test_average_precision_of_a_known_list():
    right = np.array([True, False, True])
    assert metrics.average_precision(np.array([0.9, 0.8, 0.7]), right, 4) == pytest.approx((1 + 2 / 3) / 4)


def test_nothing_found_and_nothing_marked_are_measured(rng):
    nothing, some = certain(np.zeros((0, 4))), certain(random_boxes(rng, 3))
    missed = metrics.measure([nothing], [some], 0.5)
    assert (missed["ap50"], missed["recall"], missed["count_error"]) == (0, 0, -1) and np.isnan(missed["precision"])
    invented = metrics.measure([some], [nothing], 0.5)
    assert invented["precision"] == 0 and np.isnan(invented["ap50"])


@given(seeds, st.integers(0, 60))
def test_merging_is_greedy_suppression_with_voting(seed, count):
    rng = np.random.default_rng(seed)
    boxes, scores = random_boxes(rng, count, 40), rng.uniform(0.1, 1, count)
    left, wanted = list(np.argsort(-scores)), []
    while left:
        same = [row for row in left if literal_overlap(boxes[left[0]], boxes[row]) >= SAME]
        wanted.append(np.average(boxes[same], axis=0, weights=scores[same] ** 2).tolist())
        left = [row for row in left if row not in same]
    merged, merged_scores = merge(boxes, scores)
    np.testing.assert_allclose(sorted(merged.tolist()), sorted(wanted))
    assert (np.diff(merged_scores) <= 0).all()


def test_a_piece_of_an_object_loses_score_and_a_touching_object_does_not():
    boxes = np.array([[0, 0, 50, 50], [5, 5, 25, 25], [40, 0, 90, 50]], float)
    merged, scores = merge(boxes, np.array([0.9, 0.8, 0.7]))
    np.testing.assert_allclose(merged, boxes[[0, 2, 1]])
    assert scores[:2].tolist() == [0.9, 0.7]


def test_a_coarse_scale_answers_only_for_what_it_sees_sharply():
    fine, coarse = certain(np.array([[0.0, 0, 10, 10]])), certain(np.array([[50.0, 0, 70, 20], [100, 0, 200, 100]]))
    assert sides(merge_scales([fine, coarse], [1, 0.5]).boxes)[:, 0].tolist() == [10, 100]


@given(st.integers(1, 3000), st.integers(1, 3000), st.floats(0.02, 1.5))
def test_every_place_has_a_tile_that_sees_its_surroundings(width, height, scale):
    places, owners = np.random.default_rng(0).random((200, 2)) * (width, height), 0
    for tile in tiles((width, height), scale):
        assert max(tile.grid) <= TILE and min(tile.box) >= 0 and tile.box[2] <= width and tile.box[3] <= height
        owned = ((places >= tile.core[:2]) & (places < tile.core[2:])).all(axis=1)
        context = around(places[owned], 2 * (MARGIN - SLACK) * PATCH / tile.zoom[:2]).clip(0, (width, height) * 2)
        assert (context[:, :2] >= np.array(tile.box[:2]) - 1e-6).all()
        assert (context[:, 2:] <= np.array(tile.box[2:]) + 1e-6).all()
        owners += owned
    assert owners.min() >= 1


@given(seeds, st.floats(1e4, 1e8))
def test_every_object_has_a_scale_that_suits_it(seed, pixels):
    marked = np.exp(np.random.default_rng(seed).uniform(np.log(10), np.log(900), 40))
    zoomed = marked[:, None] * scales.choose_scales(marked, pixels)
    suits = (zoomed <= scales.LARGEST) & ((zoomed >= scales.BLURRED) | (np.arange(zoomed.shape[1]) == 0))
    assert suits.any(axis=1).all() and scales.small_size(zoomed[:, 0]) >= scales.LEAST - 1e-6


@given(seeds)
def test_a_views_box_stays_on_its_object(seed):
    rng, picture = np.random.default_rng(seed), Image.new("RGB", (500, 300))
    picture.paste("white", (100, 60, 160, 90))
    view = views.random_view(picture, np.array([[100.0, 60, 160, 90]]), [1, 0.5], 25, rng)
    ys, xs = np.nonzero(view.pixels[..., 0] > view.pixels.min() + 90)
    assert view.pixels.shape[:2] == tuple(PATCH * side for side in view.border.shape)
    if len(xs):
        seen = view.boxes[0].clip(0, view.pixels.shape[1::-1] * 2)
        np.testing.assert_allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], seen, atol=1.5)


def as_map(by_token, grid):
    return by_token.reshape(*grid, 2, 2, -1).transpose(0, 2, 1, 3, 4).reshape(2 * grid[0], 2 * grid[1], -1)


def test_a_head_that_meets_its_targets_gives_back_the_boxes_of_its_sizes():
    sought = np.array([[10.0, 12, 31, 30], [31, 10, 71, 61], [100, 20, 190, 110]])
    others = np.array([[5.0, 150, 9, 154], [20, 100, 180, 260], [170, 130, 280, 240]])
    wanted = as_map(targets(np.concatenate([sought, others]), (19, 20), 10), (19, 20))
    assert wanted[26, 32, CENTRE_WEIGHT] == 0 and wanted[25, 14, CENTRE_WEIGHT] == 1  # a bit too large, and far too
    np.testing.assert_allclose(head.peaks(wanted[..., : head.OUTPUTS])[0], sought, atol=0.1)


def test_the_head_is_a_convolutional_network(rng):
    grid, weights = (5, 7), descent.new_head(6, rng)
    x = rng.standard_normal((35, 6), np.float32)
    state = np.maximum(x @ weights["in"], 0).reshape(*grid, -1)
    for k, reach in enumerate(head.REACHES):
        kernels = np.zeros((2 * reach + 1, 2 * reach + 1, head.WIDTH, head.WIDTH))
        kernels[::reach, ::reach] = weights[f"{k}"].reshape(3, 3, head.WIDTH, -1)
        padded = np.pad(state, [(reach, reach), (reach, reach), (0, 0)])
        sums = np.concatenate([correlate(padded, kernels[..., c], "valid") for c in range(head.WIDTH)], axis=2)
        state = state + np.maximum(sums, 0)
    wanted = as_map(state @ weights["out"] + weights["out bias"], grid)
    wanted[..., head.CENTRE] = 1 / (1 + np.exp(-wanted[..., head.CENTRE]))
    np.testing.assert_allclose(head.cell_outputs([weights], x, grid), wanted, atol=1e-4)


def test_gradients_agree_with_differences(rng):
    grids = [(4, 5), (3, 3)]
    weights = {name: value.astype(float) for name, value in descent.new_head(6, rng).items()}
    wanted = np.concatenate([targets(np.array([[5.0, 8, 38, 30]]), grid, 10) for grid in grids])
    batch = rng.standard_normal((29, 6)), descent.joined_neighbours(grids), wanted
    gradients = descent.loss_and_gradients(weights, *batch)[1]
    for name, value in weights.items():
        step = 1e-7 * rng.standard_normal(value.shape)
        up, down = (descent.loss_and_gradients(weights | {name: value + each}, *batch)[0] for each in (step, -step))
        assert (up - down) / 2 == pytest.approx((gradients[name] * step).sum(), rel=1e-3), name


def test_fine_detail_follows_its_definition(rng):
    pixels = rng.integers(0, 256, (42, 56, 3), np.uint8)
    dots = pixels.reshape(3, 7, 2, 4, 7, 2, 3).mean(axis=(2, 5)).transpose(0, 2, 1, 3, 4)
    near = {(y, x): np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] for y in range(3) for x in range(4)}
    detail = np.array([dots[at] - dots[near[at]].reshape(-1, 3).mean(axis=0) for at in near]).reshape(3, 4, -1)
    wanted = [detail[at] / np.sqrt(np.mean(detail[near[at]] ** 2) + features.FLAT**2) for at in near]
    np.testing.assert_allclose(features.fine_detail(pixels, (3, 4)), wanted, atol=1e-4)


def test_features_and_head_can_be_traced(rng):
    grid = (4, 6)
    pixels, tokens = rng.integers(0, 256, (56, 84, 3), np.uint8), rng.standard_normal((24, 8), np.float32)
    mean, axes = features.learn_axes(tokens)
    weights = descent.new_head(features.feature_count(1, 8), rng)

    def outputs(pixels, tokens):
        x = features.features(pixels, np.ones(grid, bool), [tokens], mean[None], axes[None])
        return {"cells": head.cell_outputs([weights], x, grid)}

    graph = to_onnx(outputs, {"pixels": (np.uint8, pixels.shape), "tokens": (np.float32, tokens.shape)})
    np.testing.assert_allclose(Session(graph)(pixels, tokens)["cells"], outputs(pixels, tokens)["cells"], atol=1e-4)


def test_the_curve_recovers_planted_chances(rng):
    scores = rng.uniform(0.1, 0.9, 5000)
    right = rng.random(5000) < calibration.confidences(scores, [2.5, 1.0])
    assert calibration.fit_curve(scores, right) == pytest.approx([2.5, 1.0], abs=0.2)


@given(seeds, st.integers(0, 30), st.integers(0, 30))
def test_as_many_pass_the_threshold_as_were_marked(seed, found, marked):
    scores = np.random.default_rng(seed).uniform(0.1, 0.99, found)
    passing = (scores >= calibration.unbiased_threshold(scores, marked)).sum()
    assert abs(passing - min(found, marked)) <= round(calibration.LEEWAY * marked**0.5)


def test_one_missing_mark_leaves_the_threshold_in_the_gap(rng):
    scores = np.concatenate([rng.uniform(0.8, 0.9, 50), rng.uniform(0.1, 0.2, 50)])
    assert 0.4 < calibration.unbiased_threshold(scores, 49) < 0.6


def test_a_photo_is_not_counted_at_a_threshold_that_it_chose(rng):
    boxes = around(np.arange(20.0)[:, None] * [40, 0], np.full(2, 20))
    found = [Objects(boxes, np.repeat(scores, 10)) for scores in ([0.9, 0.65], [0.6, 0.2], [0.6, 0.2])]
    result = calibration.estimates(found, [certain(boxes[:10])] * 3, np.arange(3), 0.5, rng)
    assert result["photo_count_error"].value > 0.3
    assert all(low <= value <= high for value, low, high in result.values())


@pytest.mark.parametrize("side", [12, 40, 110])
def test_a_point_gets_a_box_of_its_objects_size(side, rng):
    middles = side * (1.5 + 3 * np.mgrid[:3, :3].reshape(2, -1).T)
    boxes = around(middles, side * rng.uniform(0.7, 1.4, (9, 1)))
    picture = Image.new("RGB", (9 * side, 9 * side), "tan")
    for box in boxes:
        ImageDraw.Draw(picture).ellipse(box.tolist(), fill="brown")
    clicks = centres(boxes) + rng.normal(0, 0.04, (9, 2)) * sizes(boxes)[:, None]
    (guessed,) = points.boxes_at_points([clicks], [points.excess_contrasts(picture, clicks, rng)])
    assert np.median(overlaps(guessed, boxes)) > 0.6 and overlaps(guessed, boxes).min() > 0.4
