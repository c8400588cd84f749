import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import specimen
from PIL import Image

from fieldmark.describe.local import LocalPatches
from fieldmark.describe.patches import pixel_patches
from fieldmark.describe.sift import dense_sift


def literal_sift(planes, left, top, size, root):
    cell, histogram = size // 4, np.zeros((len(planes), 4, 4, 8))
    for p, plane in enumerate(planes):
        padded = np.pad(cv2.GaussianBlur(plane, (0, 0), cell / 6).astype(float), 1, mode="edge")
        dy, dx = (g[1:-1, 1:-1] for g in np.gradient(padded))
        gap = np.abs((np.arctan2(dy, dx) * 4 / np.pi % 8)[..., None] - np.arange(8))
        votes = np.hypot(dx, dy)[..., None] * np.maximum(1 - np.minimum(gap, 8 - gap), 0)
        y, x = np.mgrid[: plane.shape[0], : plane.shape[1]] + 0.5
        for i, j in np.ndindex(4, 4):
            down, across = (
                np.maximum(1 - np.abs(v - o - (k + 0.5) * cell) / cell, 0) for v, o, k in ((y, top, i), (x, left, j))
            )
            histogram[p, i, j] = np.tensordot(down * across, votes) * np.exp(-((i - 1.5) ** 2 + (j - 1.5) ** 2) / 8)
    length = np.linalg.norm(histogram)
    clipped = np.minimum(histogram.ravel() / length, 0.2)
    return (np.sqrt(clipped / clipped.sum()) if root else clipped / np.linalg.norm(clipped)) * min(length / cell**2, 1)


@given(
    st.sampled_from([8, 12, 16, 20, 24]), st.integers(1, 9), st.integers(0, 3), st.booleans(), st.sampled_from([1, 255])
)
def test_dense_sift_matches_a_sum_over_pixels(size, step, start, root, contrast):
    planes = list(np.random.default_rng(size).random((1 + 2 * root, 37, 43), np.float32) * contrast)
    corners = np.array([(start, start), (start + step, start), (start + step, start + step), (43 - size, 37 - size)])
    for chosen in (corners[:3], corners):
        expected = [literal_sift(planes, x, y, size, root) for x, y in chosen]
        assert dense_sift(planes, chosen, size, root=root) == pytest.approx(np.array(expected), abs=1e-3)


def test_a_ramp_fills_one_orientation_whatever_its_brightness_and_gain():
    ramp, corner = np.tile(np.arange(48, dtype=np.float32), (48, 1)), np.array([[16, 16]])
    found = dense_sift([ramp * 2], corner, 16)
    assert found.reshape(16, 8)[:, 1:].max() < 1e-4
    assert dense_sift([ramp * 4 + 30], corner, 16) == pytest.approx(found, abs=1e-4)


def test_pixel_patches_are_the_normalised_pixels(rng):
    plane = rng.random((30, 30), np.float32) * 255
    patch = cv2.GaussianBlur(plane, (0, 0), 0.4)[3:14, 5:16].ravel()
    patch -= patch.mean()
    found = pixel_patches([plane], np.array([[10.5, 8.5]]), np.array([11]))
    assert found[0] == pytest.approx(patch / np.sqrt(patch @ patch + 22**2), abs=1e-4)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize("sampling", ["grid", "staggered", "random", "keypoints"])
@pytest.mark.parametrize("descriptor", ["sift", "patches"])
def test_every_sampling_repeats_and_survives_a_flat_picture(descriptor, sampling, colour, rng):
    describer = LocalPatches(descriptor=descriptor, sampling=sampling, colour=colour, sizes=(12, 20, 96), samples=60)
    picture = specimen(0, rng)
    one, again, flat = (
        d.channels[descriptor] for d in describer.transform([picture, picture, Image.new("RGB", (50, 50), "grey")])
    )
    assert np.array_equal(one.vectors, again.vectors) and len(one.vectors) == len(one.points) > 0
    assert 0.5 < np.linalg.norm(one.vectors, axis=1).max() < 1.001
    assert flat.vectors.shape[1] == one.vectors.shape[1] and np.abs(flat.vectors).sum() < 0.1


def test_keypoint_descriptors_follow_a_turned_picture(rng):
    picture, describer = specimen(0, rng, (129, 129)), LocalPatches(sampling="keypoints", samples=10_000)
    one, turned = (d.channels["sift"].vectors for d in describer.transform([picture, picture.rotate(90)]))
    assert np.median((one @ turned.T).max(axis=1)) > 0.98


def test_a_staggered_grid_is_every_other_patch_of_a_grid_twice_as_fine(rng):
    picture = specimen(0, rng, (80, 64))
    fine, staggered = (
        LocalPatches(**settings).channels(picture)["sift"] for settings in ({"step": 4}, {"sampling": "staggered"})
    )
    black = np.indices(fine.grid).sum(axis=0).ravel() % 2 == 0
    order = np.lexsort(staggered.points.T)
    assert np.array_equal(staggered.points[order], fine.points[black])
    assert staggered.vectors[order] == pytest.approx(fine.vectors[black], abs=1e-6)
