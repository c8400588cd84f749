"""A project's reasons are those of its guesses: the split against a literal version, and what the page is given."""

import shutil
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from pictures import specimen

from fieldmark import InputError, Project
from fieldmark.labelling import reasons
from fieldmark.labelling.guides import Guides
from fieldmark.labelling.session import Session
from fieldmark.run.extractor import Extractor
from fieldmark.training.compact import EARLIER, Compactor
from fieldmark.training.pile_model import MEAN_SHARE, SHARPNESS, PileModel, UnsolvedPileModel, held_out_scores
from fieldmark.web.labelling import create_labelling_app


def normalised(vector):
    return vector / np.linalg.norm(vector)


def literal_terms(compactor, model, vectors, one, other):
    """Each block's part of the margin, and the offset. A class's mean or a support gives its term to the blocks in
    proportion to what they add to its cosine."""
    regions, channels, _ = vectors.shape
    centres, pieces = compactor.centre.reshape(regions * channels, -1), {}
    axes = compactor.axes.reshape(*centres.shape, -1).astype(float)
    for block, (region, channel) in enumerate(np.ndindex(regions, channels)):
        vector, joined = vectors[region, channel].astype(float), 0
        if vector.any():
            weight = (1 / (regions - 1) if region else 1) * (1 if channel == channels - 1 else EARLIER / (channels - 1))
            coordinates = (normalised(vector) - compactor.means[block]) @ compactor.region_axes[block]
            joined = normalised(coordinates) * np.linalg.norm(vector) * weight**0.5
        pieces[region, channel] = (joined - centres[block]) @ axes[block] @ model.metric
    length, terms, offset = np.linalg.norm(sum(pieces.values())), np.zeros((regions, channels)), 0
    for place, piece in pieces.items():
        terms[place] = MEAN_SHARE * piece @ (model.means[one] - model.means[other]) / length
    for support, duals in zip(model.supports, model.duals, strict=True):
        added = {place: piece @ support / length for place, piece in pieces.items()}
        cosine, weight = sum(added.values()), (1 - MEAN_SHARE) * (duals[one] - duals[other])
        offset += weight * np.exp(-SHARPNESS)
        for place, part in added.items():
            terms[place] += weight * (np.exp(SHARPNESS * (cosine - 1)) - np.exp(-SHARPNESS)) * part / cosine
    return terms, offset


@cache
def made_up(seed, telling_region=2):
    """Part vectors of three classes that differ in one region, with a compactor, and a model of the first 30."""
    rng, y = np.random.default_rng(seed), np.arange(120) % 3
    vectors = rng.normal(size=(120, 4, 3, 10))
    vectors[:, telling_region] += 3 * rng.normal(size=(3, 3, 10))[y]
    vectors *= rng.uniform(0.5, 1, (120, 4, 1, 1)) / np.linalg.norm(vectors, axis=3, keepdims=True)
    vectors[1::2, 3] = 0  # out of sight
    compactor = Compactor.learn(vectors := vectors.astype(np.float32))
    compact = compactor(vectors)
    return vectors, y, compactor, PileModel(compact[:30], y[:30], compact[30:])


@given(st.integers(0, 1), st.integers(0, 119), st.permutations(range(3)))
def test_the_split_matches_a_literal_version_and_adds_up_to_the_margin(seed, row, classes):
    (vectors, _, compactor, model), (one, other, _) = made_up(seed), classes
    compact = compactor(vectors[row : row + 1])
    margin, scores = model.margin(compact[0], (one, other)), model.scores(compact)[0]
    terms, offset = literal_terms(compactor, model, vectors[row], one, other)
    assert terms.sum() + offset == pytest.approx(scores[one] - scores[other], abs=1e-5)
    assert margin.weights @ compact[0] + margin.offset == pytest.approx(scores[one] - scores[other], abs=1e-5)
    found = {(each.region, each.channel): each.term for each in compactor.block_terms(vectors[row], margin.weights)}
    visible = {place: terms[place] for place in np.ndindex(terms.shape) if vectors[row][place].any()}
    assert found == pytest.approx(visible, abs=1e-5)


@pytest.mark.parametrize("region", [1, 2])
def test_the_region_in_which_classes_differ_gets_most_of_the_margin(region):
    vectors, y, compactor, model = made_up(0, region)
    for row in range(30, 60):
        margin = model.margin(compactor(vectors[row : row + 1])[0], (y[row], (y[row] + 1) % 3))
        blocks = compactor.block_terms(vectors[row], margin.weights)
        assert sum(each.term for each in blocks if each.region == region) > 0.5 * sum(each.term for each in blocks) > 0


def test_a_blocks_direction_times_its_centred_vector_is_its_term():
    vectors, _, compactor, _ = made_up(0)
    compactor = replace(compactor, centre=0 * compactor.centre)
    for each in compactor.block_terms(vectors[0], np.linspace(-1, 1, compactor.axes.shape[1])):
        centred = normalised(vectors[0, each.region, each.channel]) - compactor.means[3 * each.region + each.channel]
        assert each.direction @ centred == pytest.approx(each.term, abs=1e-5)


def test_solving_for_one_photo_gives_the_same_as_solving_for_every_class():
    vectors, y, compactor, model = made_up(0)
    compact = compactor(vectors)
    quick = UnsolvedPileModel(compact[:30], y[:30], compact[30:]).margin(compact[50], (2, 0))
    for name, value in vars(model.margin(compact[50], (2, 0))).items():
        np.testing.assert_allclose(getattr(quick, name), value, atol=1e-5)


@pytest.fixture
def project(described, pile, tmp_path):
    """With labels on ten photos of a, ten of b and one of c."""
    with Project(shutil.copy(described, tmp_path)) as project:
        for kind, count in {"a": 10, "b": 10, "c": 1}.items():
            for name in named(pile, kind)[:count]:
                project.label(pile[0] / name, kind)
        yield project


@pytest.fixture
def own_project(pile, backbone, tmp_path):
    """Of copies, which a test may change: a0.png to a3.png and b0.png to b3.png, all labelled but the last."""
    (folder := tmp_path / "photos").mkdir()
    for kind in "ab":
        for place, name in enumerate(named(pile, kind)[:4]):
            shutil.copy(pile[0] / name, folder / f"{kind}{place}.png")
    with Project(tmp_path / "own.db", backbone=backbone) as project:
        project.add(folder)
        for path in sorted(folder.iterdir())[:-1]:
            project.label(path, path.name[0])
        yield project


def named(pile, kind):
    return [name for name, each in pile[1].items() if each == kind]


def number_of(state, name):
    return next(number for number, file in state.entries.items() if file.photo.path.name == name)


def explained(project, name, label, rival):
    """The explanation, and the names of the files in its examples."""
    state = project.state()
    why, numbers = reasons.explain(project.pile, state, number_of(state, name), label, rival)
    examples = [each for part in why.parts for each in part.examples]
    assert all(state.decisions[numbers[each.row]].label == each.label for each in examples)
    return why, {state.entries[numbers[each.row]].photo.path.name for each in examples}


def test_the_pages_reasons_add_up_to_the_margin_of_the_guess(project):
    with Session(project) as session:
        while not session.fresh:
            time.sleep(0.01)
        app, state = create_labelling_app(session), session.state
        page, classes = TestClient(app, "http://127.0.0.1"), state.guesses.classes.tolist()
        page.get("/", params={"token": app.state.token})
        for row in state.guesses.unlabelled[:3]:
            number, scores = int(state.numbers[row]), state.guesses.scores[row]
            for rival in sorted(set(classes) - {state.guess(number)}):
                why = page.get(f"/api/photos/{number}/why", params={"versus": rival}).json()
                assert (why["label"], why["rival"]) == (state.guess(number), rival)
                assert why["margin"] == scores.max() - scores[classes.index(rival)] > 0
                assert sum(part["contribution"] for part in why["parts"]) == pytest.approx(why["margin"])
                assert np.sum(why["evidence"]) == pytest.approx(why["margin"])
                assert why["confidence"] == pytest.approx(state.guesses.table["confidence"][row])
        assert page.get(why["parts"][0]["examples"][0]["url"]).headers["content-type"] == "image/jpeg"


def test_a_labelled_photo_is_judged_without_its_label_so_a_wrong_one_shows(project, pile):
    project.label(pile[0] / (name := named(pile, "a")[20]), "b")
    why, examples = explained(project, name, "b", "a")
    guesses, row = project.state().guesses, project.state().rows[number_of(project.state(), name)]
    split = np.flatnonzero(guesses.labelled != row), np.flatnonzero(guesses.labelled == row)
    (scores,) = held_out_scores(guesses.vectors[guesses.labelled], guesses.y, guesses.pile, split).scores
    assert why.margin == pytest.approx(scores[1] - scores[0], abs=1e-4)
    assert why.margin < 0 and why.confidence < why.rival_probability and name not in examples


def test_a_bursts_frames_do_not_vouch_for_each_other(project, pile):
    for name in (frames := named(pile, "a")[20:23]):
        project.label(pile[0] / name, "b")
    state, alone = project.state(), explained(project, frames[0], "b", "a")[0]
    state.guesses.bursts[[state.rows[number_of(state, name)] for name in frames]] = 10**6
    why, examples = explained(project, frames[0], "b", "a")
    assert why.margin < min(alone.margin, 0) and not examples & set(frames)


def test_a_classs_only_photo_has_reasons_but_is_not_its_own_example(project, pile):
    why, examples = explained(project, named(pile, "c")[0], "c", "a")
    assert why.margin > 0 and {pile[1][name] for name in examples} == {"a"}


def test_only_a_few_photos_of_the_two_classes_are_described(project, pile, monkeypatch):
    project.state()
    described, extract_one = [], Extractor.extract_one

    def noting(extractor, photo, shelf):
        described.append(pile[1][photo.path.name])
        return extract_one(extractor, photo, shelf)

    monkeypatch.setattr(Extractor, "extract_one", noting)
    explained(project, named(pile, "a")[-1], "a", "b")
    assert sorted(described) == ["a"] * reasons.NEAREST + ["b"] * reasons.NEAREST


def test_reasons_need_no_labelled_file_to_be_there(own_project, tmp_path):
    before, examples = explained(own_project, "b3.png", "b", "a")
    for path in sorted((tmp_path / "photos").iterdir())[:-1]:
        path.unlink()
    why, left = explained(own_project, "b3.png", "b", "a")
    assert examples and not left and why.margin == before.margin


def test_an_old_guess_is_not_explained_by_new_pixels(own_project, tmp_path, rng):
    state = own_project.state()
    specimen(0, rng).save(tmp_path / "photos/b3.png")
    with pytest.raises(InputError, match="being renewed"):
        reasons.explain(own_project.pile, state, number_of(state, "b3.png"), "b", "a")


def test_a_guide_is_kept_until_one_of_its_photos_changes(own_project, tmp_path, rng):
    guides, state = Guides(own_project.pile), own_project.state()
    first = guides.entry(state, "a", "b")
    assert guides.entry(state, "a", "b") is first
    specimen(0, rng).save(tmp_path / "photos/a0.png")
    assert guides.entry(state, "a", "b") is not first
