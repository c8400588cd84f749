import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldmark.classify import four_bits
from fieldmark.classify.svm import LinearRidge, linear_gram
from fieldmark.core import paging, scratch
from fieldmark.core.trees import split_tree
from fieldmark.core.types import LocalFeatures
from fieldmark.encode.emk import MatchKernel
from fieldmark.model.registry import stage_from_tree, stage_to_tree


def saved_bytes(stage):
    return sum(array.nbytes for array in split_tree(stage_to_tree(stage))[1])


@given(st.integers(0, 10_000), st.integers(1, 300), st.integers(-12, 6))
def test_a_weight_moves_by_half_a_step_at_most_and_only_once(seed, dimensions, exponent):
    weights = np.random.default_rng(seed).standard_normal((2, dimensions, 3), np.float32) * np.float32(10.0**exponent)
    weights[1, :, 0] = 0
    rounded = four_bits.unpack(**four_bits.pack(weights))
    for start in range(0, dimensions, four_bits.RUN):
        before, after = (each[:, start : start + four_bits.RUN] for each in (weights, rounded))
        assert (np.abs(after - before).max(axis=1) <= 1.01 * np.abs(before).max(axis=1) / 14).all()
    assert np.array_equal(four_bits.unpack(**four_bits.pack(rounded)), rounded)


def test_codes_cannot_claim_more_weights_than_they_hold():
    packed = four_bits.pack(np.ones((1, 5, 2), np.float32))
    with pytest.raises(ValueError, match="cannot have codes"):
        four_bits.unpack(**packed | {"shape": np.array([1, 10**12, 2])})


def test_a_compact_classifier_is_a_seventh_of_the_size_and_scores_alike(rng):
    y = np.tile(range(4), 20)
    X = 3 + (rng.standard_normal((80, 2, 5000)) + 0.3 * rng.standard_normal((4, 2, 5000))[y]).astype(np.float32)
    exact, compact = (LinearRidge(compact=choice).fit(X[:40], y[:40]) for choice in (False, True))
    scores = exact.decision_function(X[40:])
    assert np.abs(compact.decision_function(X[40:]) - scores).max() < 0.05 * scores.std()
    assert saved_bytes(compact) < saved_bytes(exact) / 7
    assert np.array_equal(stage_from_tree(stage_to_tree(compact)).contributions(X), compact.contributions(X))


def test_emk_saves_its_words_and_rebuilds_their_whitening(rng):
    encoder = MatchKernel(words=100)
    encoder.learn([{"any": LocalFeatures(rng.random((500, 4), np.float32), np.zeros((500, 2)))}])
    whitening = encoder.channels_["any"]["whitening"]
    assert saved_bytes(encoder) < whitening.nbytes / 10
    assert np.array_equal(stage_from_tree(stage_to_tree(encoder)).channels_["any"]["whitening"], whitening)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's account of memory")
def test_vectors_in_a_scratch_file_do_not_stay_in_memory(rng, monkeypatch):
    def held():
        maps = Path("/proc/self/smaps").read_text()
        return 1024 * int(re.search(rf"^0*{X.ctypes.data:x}-.*?^Rss: +(\d+)", maps, re.M | re.S)[1])

    monkeypatch.setattr(scratch, "IN_MEMORY", 1_000_000)
    monkeypatch.setattr(paging, "BETWEEN_RELEASES", 500_000)
    values = rng.random((50, 2, 10_000), np.float32)
    X = scratch.empty_or_memmap(values.shape, values.dtype)
    X[:] = values
    assert held() >= X.nbytes
    gram = linear_gram(X, slice(None))[0]
    assert held() == 0
    assert np.array_equal(gram, linear_gram(values, slice(None))[0]) and np.array_equal(X, values)


def test_changes_to_a_private_map_are_not_released(tmp_path):
    np.save(tmp_path / "zeros.npy", np.zeros(5000))
    array = np.load(tmp_path / "zeros.npy", mmap_mode="c")
    array[:] = 1
    paging.release(np.asarray(array)[10:])
    assert array.all()
