"""The demo, with DINOv2's weights and without."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from manual import JOBS

import fieldmark
from fieldmark import InputError, Recognizer, load
from fieldmark.cli.app import run
from fieldmark.demo import birds


@dataclass
class Demo:
    folder: Path
    out: str
    marks: dict
    """Where each drawing's planted mark is."""
    model: Recognizer
    online: bool


def run_demo(folder, *, online):
    def no_weights(*_):
        raise InputError("There is no network.")

    marks, write_birds = {}, birds.write_birds
    with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
        patch.setattr(birds, "write_birds", lambda folder: marks.update(write_birds(folder)))
        if not online:
            patch.setattr("fieldmark.describe.backbone.weights.converted", no_weights)
        assert run(["demo", str(folder)]) == 0
    return Demo(folder, out.getvalue(), marks, load(folder / "warblers.fieldmark"), online)


@pytest.fixture(scope="session", params=[pytest.param("offline", marks=pytest.mark.slow), "online"])
def demo(request, tmp_path_factory):
    """A run of `fieldmark demo` without DINOv2's weights, and one with. Tests must not change its folder."""
    if online := request.param == "online":
        request.getfixturevalue("data")
    return run_demo(tmp_path_factory.mktemp("demo"), online=online)


@pytest.fixture
def warblers(demo):
    return demo.model


def test_the_demo_says_what_it_made_and_what_to_try_next(demo):
    *_, last, hint = demo.out.splitlines()
    assert demo.model.method == ("parts" if demo.online else "parts-classic")
    assert demo.out.count("cannot be downloaded") == (not demo.online)
    assert hint.endswith(str(demo.folder / "pile")) and len(list(demo.folder.glob("pile/*.jpg"))) > 200
    assert all(name in last and (demo.folder / name).exists() for name in ("explanation.png", "report.html"))


def holds(box, point, reach=0):
    return all(box[i] - reach <= point[i] <= box[i] + box[i + 2] + reach for i in (0, 1))


def test_the_warblers_are_told_apart_by_their_planted_marks(warblers, demo):
    """benchmarks/evidence_maps.py has the figures, which rounding in training moves by a few photos."""
    photos = fieldmark.read_labelled(demo.folder, "test")
    right = [(why, demo.marks[p.path]) for p in photos if (why := warblers.explain(p)).label == p.label]
    half_cell = birds.SIDE / len(right[0][0].evidence) / 2
    assert len(photos) == 75 and len(right) >= 70
    least = 0.9 if warblers.method == "parts" else 0.8
    assert sum(holds(mark, why.peak, half_cell) for why, mark in right) >= least * len(right)
    assert sum(holds(why.parts[0].box, (x + w / 2, y + h / 2)) for why, (x, y, w, h) in right) >= 0.8 * len(right)


def marks_come_first(model, marks):
    """For each pair, whether its first part holds one class's planted mark in every picture of that row."""
    centres = {path.resolve(): np.add(box[:2], np.divide(box[2:], 2)) for path, box in marks.items()}

    def marked(seen):
        return holds(seen.box, centres[seen.photo.path])

    found = fieldmark.guide(model).pairs
    return [each.verdict == "parts" and any(all(map(marked, row)) for row in each.parts[0].rows) for each in found]


def test_a_planted_mark_comes_first_in_the_guide_for_all_ten_pairs(warblers, demo):
    assert marks_come_first(warblers, demo.marks) == [True] * 10


def test_the_demo_keeps_out_of_a_folder_with_other_files(cli, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert cli("demo", tmp_path).refused("other files")


def test_the_drawn_survey_has_bursts_and_empty_frames(demo):
    rows = fieldmark.rows(demo.model.answers(fieldmark.read_unlabelled(demo.folder / "survey/detections.json")))
    assert len(rows) == 36 and len({row["burst"] for row in rows}) == 12
    assert 0 < [row["status"] for row in rows].count("empty") <= 12


def without_numbers(text):
    return " ".join(re.sub(r"\d[\d.,]*", "0", text).split())


@pytest.mark.slow
@pytest.mark.parametrize("page", JOBS)
def test_the_output_that_the_manual_shows_is_what_the_commands_print(page, follow, demo):
    """But for the numbers, and a few lines that rounding on another processor can change."""
    if not demo.online:
        pytest.skip("the manual shows the default method's output")
    found = [
        without_numbers(line) in without_numbers(printed)
        for words, shown, printed in follow(page, demo.folder)
        for line in shown
        if words[0] != "label" and line.strip("… ")
    ]
    assert sum(found) >= 0.7 * len(found) > 0
