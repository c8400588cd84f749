import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import card, tiny_backbone
from PIL import Image

from fieldmark.describe import weights
from fieldmark.describe.backbone import Backbone, object_box, patch_grid
from fieldmark.describe.vit_graph import quantise
from fieldmark.describe.ward import ward
from fieldmark.types import unit

# What transformers gives for card(width, height): see benchmarks/tokens.py.
REFERENCE = json.loads((Path(__file__).parent / "reference_tokens.json").read_text())


def assert_reference(name, backbone):
    model = Backbone(backbone=weights.identify(str(backbone)), precision="float32").transformer()
    for size, expected in REFERENCE[name].items():
        tokens = model.run(card(*map(int, size.split("x"))), [12])
        assert np.vstack([tokens.summary, tokens.layers[0][[0, -1]]])[:, :6] == pytest.approx(
            np.array(expected), abs=2e-3
        )


@pytest.mark.parametrize("registers", [0, 4])
def test_tokens_match_transformers(registers, tmp_path):
    assert_reference(f"tiny-{registers}", tiny_backbone(tmp_path, registers))


def test_the_published_weights_give_transformers_tokens(data):
    assert_reference("dinov2-small", "dinov2-small")


@given(st.integers(0, 10_000), st.sampled_from([0, 5]))
def test_no_pair_of_quantised_weights_can_saturate_16_bits(seed, offset):
    weight = np.random.default_rng(seed).standard_t(3, (64, 9)) + offset
    integers, scale = quantise(weight)
    pairs = integers.astype(int).reshape(32, 2, 9)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) <= 32767
    assert (np.abs(integers * scale - weight) <= 0.501 * scale).all()


def test_int8_and_merging_stay_close_to_float32(backbone):
    exact, quick = (Backbone(backbone=str(backbone), precision=p).transformer() for p in ("float32", "int8"))
    full, merged = exact.run(card(168, 140), [8, 12]), quick.run(card(168, 140), [8, 12], [1, 1, 1, 1, 0.75, 0.5])
    assert len(merged.layers[0]) == len(merged.layers[1]) == 60 and merged.attention.sum(axis=1) == pytest.approx(
        1, abs=1e-4
    )
    assert unit(full.summary) @ unit(merged.summary) > 0.99
    assert np.sum(unit(full.layers[1]) * unit(merged.layers[1][merged.owner]), axis=1).mean() > 0.9


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_merging_follows_wards_rule(seed, count):
    rng = np.random.default_rng(seed)
    x, w = unit(rng.normal(size=(10, 4))).astype(np.float32), rng.uniform(0.2, 3, 10).astype(np.float32)

    def scatter(rows):
        return w[rows] @ np.square(x[rows] - np.average(x[rows], 0, w[rows])).sum(axis=1)

    clusters = [[i] for i in range(10)]
    while len(clusters) > count:
        a, b = min(combinations(clusters, 2), key=lambda p: scatter(p[0] + p[1]) - scatter(p[0]) - scatter(p[1]))
        clusters = [c for c in clusters if c not in (a, b)] + [a + b]
    found = ward(x @ x.T, w, count)
    assert sorted(np.flatnonzero(found == k).tolist() for k in range(count)) == sorted(map(sorted, clusters))


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_any_shape_gets_about_the_same_number_of_patches(width, height):
    rows, columns = patch_grid(width, height, 256)
    assert 240 <= rows * columns <= 256 and (columns - rows) * (width - height) >= 0


def test_a_second_look_is_at_the_object_and_maps_back_to_the_frame(backbone):
    attention = np.full((16, 16), 0.01)
    attention[2:5, 11:14] = 1
    left, top, right, bottom = object_box(attention)
    assert (
        left < 11 / 16
        and right > 14 / 16
        and top < 2 / 16
        and bottom > 5 / 16
        and (right - left) * (bottom - top) < 0.2
    )
    one, two = (
        Backbone(backbone=str(backbone), second_look=0, mirror=mirror).channels(Image.fromarray(card(300, 100)))[
            "layer 12"
        ]
        for mirror in (False, True)
    )
    assert len(two.points) == 2 * len(one.points) and two.weights.sum() == pytest.approx(1, abs=1e-4)


def test_without_weights_or_network_the_error_names_the_way_out(cli, shapes, tmp_path, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route\nto host")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setenv("FIELDMARK_WEIGHTS", str(tmp_path))
    outcome = cli("train", shapes, "-o", tmp_path / "m.fieldmark", "--backbone", "dinov2-base")
    assert outcome.refused("--method parts-classic") and not (tmp_path / "m.fieldmark").exists()
