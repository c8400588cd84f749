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
from pictures import card, tiny_backbone, tiny_vit, tokens
from PIL import Image
from safetensors.numpy import load_file, save_file

from fieldmark.core.arrays import unit
from fieldmark.describe.backbone import weights
from fieldmark.describe.backbone.describer import Backbone
from fieldmark.describe.backbone.looks import object_box, patch_grid
from fieldmark.describe.backbone.merging import clusters
from fieldmark.describe.backbone.precision import quantise
from fieldmark.methods import configured
from fieldmark.photos.duplicates import components

# What transformers gives for card(width, height): see benchmarks/backbone_tokens.py.
REFERENCE = json.loads((Path(__file__).parent / "reference_tokens.json").read_text())


def assert_reference(name, backbone):
    for size, expected in REFERENCE[name].items():
        summary, (patches,), _ = tokens(backbone, [card(*map(int, size.split("x")))])
        assert np.vstack([summary, patches[[0, -1]]])[:, :6] == pytest.approx(np.array(expected), abs=2e-3)


def cosine_in_8_bits(backbone, pictures):
    (exact, *_), (quick, *_) = (tokens(backbone, pictures, precision) for precision in ("float32", "int8"))
    return np.sum(unit(exact) * unit(quick), axis=1).mean()


@pytest.mark.parametrize("registers", [0, 4])
def test_tokens_match_transformers(registers, tmp_path):
    assert_reference(f"tiny-{registers}", tiny_backbone(tmp_path, registers))


@pytest.mark.slow
def test_a_fine_tuned_vit_gives_transformers_tokens_and_trains(cli, shapes, tmp_path):
    assert_reference("tiny-vit", tiny_vit(tmp_path / "vit"))
    assert cli("train", shapes, "-o", tmp_path / "m", "--backbone", tmp_path / "vit").status == 0
    assert [row["label"] for row in cli("predict", tmp_path / "m", shapes / "test").rows] == [*"aaabbbccc"]


@pytest.mark.parametrize("name", ["dinov2-small", pytest.param("vit-base-patch16-224", marks=pytest.mark.slow)])
def test_the_published_weights_give_transformers_tokens(name, data):
    assert_reference(name, name)


def test_the_defaults_follow_a_backbones_depth(backbone, tmp_path):
    deep = tiny_backbone(tmp_path, depth=24)
    usual, scaled = (configured("parts", {"backbone": folder}).settings() for folder in (backbone, deep))
    assert (usual["layers"], usual["kept"]) == (Backbone().layers, Backbone().kept)
    assert scaled["layers"] == (8, 16, 24) and scaled["kept"] == (1,)
    assert configured("probe", {"backbone": deep}).settings()["layers"] == (24,)
    assert configured("parts", {"backbone": deep, "layers": "20"}).settings()["layers"] == (20,)


@pytest.mark.parametrize(
    ("change", "name"), [({"model_type": "siglip"}, "siglip"), ({"use_swiglu_ffn": True}, "SwiGLU")]
)
def test_another_family_is_refused_by_name(cli, shapes, tmp_path, change, name):
    config = tiny_backbone(tmp_path, depth=1) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    assert cli("train", shapes, "-o", tmp_path / "m", "--backbone", tmp_path).refused(name, "dinov2", "vit")


@given(st.integers(0, 10_000), st.sampled_from([0, 5]))
def test_no_pair_of_quantised_weights_can_saturate_16_bits(seed, offset):
    weight = np.random.default_rng(seed).standard_t(3, (64, 9)) + offset
    integers, scale = quantise(weight)
    pairs = integers.astype(int).reshape(32, 2, 9)
    assert 255 * max(pairs.clip(min=0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) <= 32767
    assert (np.abs(integers * scale - weight) <= 0.501 * scale).all()


@pytest.mark.parametrize("precision", ["int8", "float16"])
def test_fewer_bits_and_merging_stay_close_to_float32(backbone, precision):
    (exact,), (full,), _ = tokens(backbone, [card(168, 140)])
    (quick,), (merged,), (owner,) = tokens(backbone, [card(168, 140)], precision, [1, 1, 1, 1, 0.75, 0.3])
    assert len(merged) == len(set(owner)) == 36 and unit(exact) @ unit(quick) > 0.99
    assert np.sum(unit(full) * unit(merged[owner]), axis=1).mean() > 0.85


@given(st.integers(0, 10_000), st.integers(6, 12))
def test_the_tokens_that_cost_least_by_wards_rule_join_their_nearest(seed, count):
    rng = np.random.default_rng(seed)
    x, w = unit(rng.normal(size=(12, 4))), rng.uniform(0.2, 3, 12)

    def scatter(rows):
        return w[rows] @ np.square(x[rows] - np.average(x[rows], 0, w[rows])).sum(axis=1)

    pairs = {min((tuple(sorted((i, j))) for j in range(12) if j != i), key=lambda p: scatter([*p])) for i in range(12)}
    expected = components(12, sorted(pairs, key=lambda pair: scatter([*pair]))[: 12 - count])
    found = clusters(x, w, count)
    assert set(found) == set(range(count)) and ((found == found[:, None]) == (expected == expected[:, None])).all()


@given(st.integers(0, 10_000), st.integers(1, 9))
def test_a_round_for_each_merger_is_wards_method(seed, count):
    rng = np.random.default_rng(seed)
    x, w = unit(rng.normal(size=(10, 4))), rng.uniform(0.2, 3, 10)

    def scatter(rows):
        return w[rows] @ np.square(x[rows] - np.average(x[rows], 0, w[rows])).sum(axis=1)

    expected = [[i] for i in range(10)]
    while len(expected) > count:
        a, b = min(combinations(expected, 2), key=lambda p: scatter(p[0] + p[1]) - scatter(p[0]) - scatter(p[1]))
        expected = [c for c in expected if c not in (a, b)] + [a + b]
    found = clusters(x, w, count, 10 - count)
    assert sorted(np.flatnonzero(found == k).tolist() for k in range(count)) == sorted(map(sorted, expected))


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


@pytest.mark.parametrize("settings", [{}, {"second_look": 0, "mirror": True}])
def test_mirrored_tokens_lie_where_their_pixels_do(backbone, settings):
    pixels = np.full((200, 300, 3), 40, np.uint8)
    pixels[:, :130] = 220
    found = Backbone(backbone=str(backbone), layers=(1,), kept=(1,), **settings).channels(Image.fromarray(pixels))
    vectors, x = unit(found["layer 01"].vectors.astype(float)), found["layer 01"].points[:, 0]
    bright, clear = vectors @ vectors[0] > vectors @ vectors[251], np.abs(x - 130 / 300) > 0.05
    assert len(x) > 450 and (bright == (x < 130 / 300))[clear].all()


def with_outliers(folder, change):
    arrays = load_file(tiny_backbone(folder) / "model.safetensors")
    change(arrays)
    save_file(arrays, folder / "model.safetensors")
    return cosine_in_8_bits(folder, [card(168, 140)])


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


def test_a_published_backbone_keeps_its_class_token_in_8_bits(data):
    """benchmarks/backbone_precision.py has the others."""
    photos = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(data.glob("birds200/train/*/*"))[::700]]
    assert 0.99 < cosine_in_8_bits("dinov2-with-registers-small", photos) < 0.9999


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"), (b"junk", "vision transformer")],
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
