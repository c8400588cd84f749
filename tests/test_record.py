"""A project's record when files and boxes change, also under two programs at once."""

import subprocess
import sys
import time

import pytest
from PIL import Image
from survey import Frame, Survey

from fieldmark import Photo, Project, read_labelled
from fieldmark.record.matching import same_objects
from fieldmark.record.types import File


@pytest.fixture
def survey(tmp_path):
    survey = Survey(tmp_path.resolve(), boxed=True)
    for picture in (0, 2, 4):
        survey.put(survey.photos / f"{picture}.jpg", Frame(picture))
    return survey


@pytest.fixture
def project(backbone, tmp_path):
    with Project(tmp_path / "survey.db", backbone=backbone, n_jobs=1) as project:
        yield project


def labels(project):
    return [(each.photo.path.name, each.box, each.label) for each in project.answers() if each.status == "checked"]


def test_a_box_that_is_labelled_just_after_another_program_dropped_it_is_listed_again(project, survey):
    project.add(survey.source())
    shown = project.answers()[0]
    survey.overlooked = {(0, 0), (0, 1), (0, 2)}
    with Project(project.file.path) as other:
        other.add(survey.source())
        project.label(shown.photo, "fox")
        assert labels(other) == labels(project) == [("0.jpg", shown.box, "fox")]
        assert not any(each.photo.empty for each in other.answers())


def test_a_forgotten_picture_returns_with_its_labelled_box_although_the_detector_now_misses_it(project, survey):
    project.add(survey.source())
    project.label(project.answers()[0].photo, "fox")
    before = labels(project)
    survey.delete(survey.photos / "0.jpg")
    assert project.forget_missing() == 1 and labels(project) == []
    survey.put(survey.photos / "0.jpg", Frame(0))
    survey.overlooked = {(0, 0)}
    project.add(survey.source())
    assert labels(project) == before


def test_a_detector_that_fails_on_a_file_takes_none_of_its_boxes_away(project, survey):
    project.add(survey.source())
    before = [each.box for each in project.answers()]
    project.record.add([Photo(survey.photos / "0.jpg", problem="the detector failed on it")], complete=True)
    assert [each.box for each in project.answers()] == before


def test_a_suggestion_is_of_the_picture_that_its_path_holds_now(project, survey):
    project.add(survey.photos)
    project.suggest(3)
    survey.put(survey.photos / "0.jpg", Frame(6))
    for photo in project.suggest(3):
        project.label(photo, photo.path.stem)
    assert [each.label for each in project.answers() if not each.photo.problem] == ["2", "4", "0"]
    assert [each.status == "checked" for each in project.answers() if each.photo.problem] == [False]


def test_a_program_loads_only_the_files_that_another_has_changed(project, survey, monkeypatch):
    project.add(survey.photos)
    with Project(project.file.path) as other:
        survey.put(survey.photos / "6.jpg", Frame(6))
        other.add(survey.photos / "6.jpg")
    loaded, load = [], File.from_row
    monkeypatch.setattr(File, "from_row", lambda row: loaded.append(row) or load(row))
    project.record.refresh()
    assert len(loaded) == 1 and len(project.record.entries()) == 4


ADDING = """
import sys
from pathlib import Path
from fieldmark import Project
with Project(sys.argv[1]) as project:
    print(flush=True), input()
    for path in sorted(Path(sys.argv[2]).iterdir()):
        project.add(path)
        project.label(path, path.stem)
"""


def test_two_programs_that_add_and_label_at_once_lose_nothing(project, tmp_path):
    for n in range(40):
        (tmp_path / "ab"[n % 2]).mkdir(exist_ok=True)
        Image.new("L", (8, 8), n).save(tmp_path / "ab"[n % 2] / f"{n}.png")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    programs = [
        subprocess.Popen([sys.executable, "-c", ADDING, project.file.path, tmp_path / n], **pipes) for n in "ab"
    ]
    for program in programs:
        program.stdout.readline()
    for program in programs:
        print(file=program.stdin, flush=True)
    assert [(program.communicate(), program.returncode)[1] for program in programs] == [0, 0]
    found = {photo.path.stem: photo.label for photo in read_labelled(project.file.path)}
    assert found == {str(n): str(n) for n in range(40)}


def test_twenty_thousand_boxes_that_all_moved_are_matched_in_a_moment():
    old = [(30 * (n % 200), 30 * (n // 200), 20, 20) for n in range(20_000)]
    start = time.process_time()
    matches = same_objects([(x + 1, y + 2, width, height) for x, y, width, height in old], old)
    assert time.process_time() - start < 5  # too short for comparing each with each
    assert matches == {n: n for n in range(20_000)}


def test_copies_that_are_listed_with_different_boxes_all_get_every_object(project, survey):
    paths = [survey.photos / f"copy{animal}.jpg" for animal in range(3)]
    for path in paths:
        survey.put(path, Frame(8))
    for shift in (0, 1):  # before and after they have been read
        project.add([Photo(path, Frame(8).box(animal, shift)) for animal, path in enumerate(paths)])
        expected = [(path, Frame(8).box(animal, shift)) for path in paths for animal in range(3)]
        assert sorted((each.photo.path, each.box) for each in project.answers()) == expected
