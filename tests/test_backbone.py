import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import card, tiny_backbone
from PIL import Image
from safetensors.numpy import load_file, save_file

from fieldmark.core.arrays import unit
from fieldmark.describe.backbone import weights
from fieldmark.describe.backbone.describer import Backbone, object_box, patch_grid
from fieldmark.describe.backbone.precision import quantise
from fieldmark.describe.backbone.ward import ward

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


def with_outliers(folder, change):
    arrays = load_file(tiny_backbone(folder) / "model.safetensors")
    change(arrays)
    save_file(arrays, folder / "model.safetensors")
    exact, quick = (Backbone(backbone=str(folder), precision=p).transformer() for p in ("float32", "int8"))
    return unit(exact.run(card(168, 140), [12]).summary) @ unit(quick.run(card(168, 140), [12]).summary)


def test_8_bits_survive_a_channel_that_is_far_larger_than_the_rest(tmp_path, caplog):
    def change(arrays):
        for layer in range(12):
            arrays[f"encoder.layer.{layer}.norm2.weight"][3] *= 300
            arrays[f"encoder.layer.{layer}.mlp.fc1.weight"][:, 3] /= 300

    assert 0.99 < with_outliers(tmp_path, change) < 1 - 1e-6 and "float32" not in caplog.text


def test_a_backbone_that_strays_in_8_bits_runs_in_float32(tmp_path, caplog):
    def change(arrays):
        for layer in range(12):
            arrays[f"encoder.layer.{layer}.mlp.fc1.bias"][3] = 3000
            arrays[f"encoder.layer.{layer}.mlp.fc2.weight"][:, 3] = 0

    assert with_outliers(tmp_path, change) > 0.9999 and "runs in float32" in caplog.text


@pytest.mark.parametrize("name", ["dinov2-with-registers-small", "dinov2-base"])
def test_published_backbones_keep_their_class_token_in_8_bits(name, data):
    exact, quick = (Backbone(backbone=name, precision=p).transformer() for p in ("float32", "int8"))
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(data.glob("birds200/train/*/*"))[::700]]
    assert (
        0.99 < np.mean([unit(exact.run(p, [12]).summary) @ unit(quick.run(p, [12]).summary) for p in photos]) < 0.9999
    )


@pytest.mark.parametrize(
    ("content", "cause"), [(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"), (b"junk", "DINOv2")]
)
def test_a_file_that_is_not_weights_is_named(cli, shapes, tmp_path, content, cause):
    (tiny_backbone(tmp_path) / "model.safetensors").write_bytes(content)
    assert cli("train", shapes, "-o", tmp_path / "m", "--backbone", tmp_path).refused(cause)


@pytest.mark.parametrize(("status", "cause"), [(None, "cannot be reached"), (403, "status 403"), (503, "again later")])
def test_a_failed_download_names_its_cause_at_once(shapes, tmp_path, status, cause):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(status)

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        places = {"HF_HOME": str(tmp_path), "FIELDMARK_WEIGHTS": str(tmp_path), "NO_PROXY": "*", "no_proxy": "*"}
        environment = os.environ | places | {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        if status:
            threading.Thread(target=server.handle_request, daemon=True).start()
        else:
            server.server_close()
        command = [sys.executable, "-m", "fieldmark", "train", shapes, "-o", tmp_path / "m"]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr and "--method parts-classic" in done.stderr
    assert asked == [
        f"/facebook/dinov2-small/resolve/{weights.PUBLISHED['facebook/dinov2-small'].revision}/model.safetensors"
    ] * bool(status)
