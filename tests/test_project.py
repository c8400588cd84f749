"""The labelling loop from Python, and the project file."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing

import pytest
from pictures import specimen

import fieldmark
from fieldmark import InputError, Photo, Project
from fieldmark.formats.detections.batch_json import batch_json


@pytest.fixture
def project(described, tmp_path):
    with Project(shutil.copy(described, tmp_path)) as project:
        yield project


@pytest.fixture
def teach(project, pile):
    def label(photos):
        for photo in photos:
            project.label(photo, pile[1][photo.path.name])

    return label


def checked(project):
    return {answer.photo.path.name: answer.label for answer in project.answers() if answer.status == "checked"}


def test_a_few_suggested_labels_get_the_pile_right_and_find_its_rare_class(project, pile, teach, tmp_path):
    before = sorted(pile[0].iterdir())
    assert {(answer.status, answer.label) for answer in project.answers()} == {("unknown", None)}
    for _ in range(2):
        teach(project.suggest(6))
    answers = project.answers()
    assert len(checked(project)) == 12 and set(checked(project).values()) == set("abc")
    assert sum(answer.label == pile[1][answer.photo.path.name] for answer in answers) >= 87
    project.model().save(tmp_path / "m")
    model = fieldmark.load(tmp_path / "m")
    assert model.score(before, [pile[1][path.name] for path in before]) > 0.9 and model.estimate_["accuracy"] is None
    assert len(model.predictor_.examples.names) == 12 and sorted(pile[0].iterdir()) == before


def test_the_advice_to_stop_comes_once_suggestions_need_no_correcting(project, teach):
    for count in (12, 20):
        teach(project.suggest(count))
    assert project.worth_more()
    teach(project.suggest(25))
    assert not project.worth_more()


def test_figures_need_a_finished_audit_and_never_score_a_guess(project, pile, teach):
    teach(project.suggest(12))
    sample = project.audit(20, seed=0)
    assert len({photo.name for photo in sample} - {photo.name for photo in project.suggest(90)}) == 20
    teach(sample[1:])
    assert project.accuracy()["interval"] is None and {row["interval"] for row in project.counts().values()} == {None}
    assert project.audit(1) == sample[:1]
    teach(sample[:1])
    teach(project.audit(10, seed=1))
    accuracy, truth = project.accuracy(), Counter(pile[1].values())
    assert accuracy["audited"] == 30 and 0.8 < accuracy["interval"][0] < accuracy["accuracy"] <= 1
    counts = project.counts()
    teach(project.suggest(5))
    assert project.accuracy() == accuracy | {"labels_since": 5}
    for name, row in project.counts().items():
        assert (
            row["checked"] <= row["interval"][0] <= truth[name] <= row["interval"][1]
            and abs(row["count"] - counts[name]["count"]) < 2
        )
    teach(project.suggest(90))
    assert project.accuracy()["interval"] == [1, 1] and {k: v["count"] for k, v in project.counts().items()} == truth


def test_an_audit_does_not_speak_for_photos_added_later(project, teach, shapes):
    teach(project.suggest(12)), teach(project.audit(15))
    project.add(shapes / "test")
    assert project.accuracy()["accuracy"] is None and len(project.answers()) == 99


def test_every_decision_is_kept_and_can_be_undone(project):
    one, other = project.suggest(2)
    project.label(one, "first"), project.label(one, " second "), project.skip(one), project.label(other, "other")
    project.rename("second", "other")
    assert list(checked(project).values()) == ["other", "other"]
    project.undo(), project.undo(), project.undo()
    assert checked(project) == {one.path.name: "first"}
    assert [(row["label"], bool(row["undone"])) for row in project.history(one)] == [
        ("first", 0),
        ("second", 1),
        ("other", 1),
    ]
    project.skip(other)
    assert other not in project.suggest(88)
    for photo, label, cause in ((one, " ", "name"), (__file__, "a", "not in the project"), (b"bytes", "a", "files")):
        with pytest.raises(InputError, match=cause):
            project.label(photo, label)


def test_labels_follow_their_photos_through_moves_copies_and_an_empty_cache(pile, backbone, rng, tmp_path, monkeypatch):
    (home := tmp_path / "home/photos").mkdir(parents=True)
    for name in list(pile[1])[:12]:
        shutil.copy(pile[0] / name, home)
    with Project(tmp_path / "home/p.db", backbone=backbone) as project:
        project.add([home])
        project.label(home / "00.png", "mine"), project.label(home / "01.png", "replaced")
        project.answers()
    monkeypatch.setenv("FIELDMARK_CACHE", str(tmp_path / "empty"))
    (tmp_path / "home").rename(there := tmp_path / "there")
    with Project(there / "p.db") as project:
        assert all(answer.photo.path.exists() for answer in project.answers())
    (there / "photos").rename(moved := tmp_path / "moved")
    (moved / "00.png").rename(moved / "renamed.png"), shutil.copy(moved / "renamed.png", moved / "copy.png")
    specimen(0, rng).save(moved / "01.png")
    with Project(there / "p.db") as project:
        assert checked(project) == {"00.png": "mine", "01.png": "replaced"} and not project.suggest(3)
        project.add(moved)
        found = [answer for answer in project.answers() if answer.photo.path.parent == moved]
        assert {a.photo.path.name: a.label for a in found if a.status == "checked"} == {
            "renamed.png": "mine",
            "copy.png": "mine",
        }
        assert len(found) == 13 and len(project.answers()) == 14 and project.counts()["replaced"]["checked"] == 1


def test_labels_that_are_brought_in_never_replace_the_projects(project, pile, tmp_path, caplog):
    (table := tmp_path / "t.csv").write_text(f"path,label\n{pile[0]}/00.png,theirs\n{pile[0]}/01.png,theirs\n")
    project.label(pile[0] / "00.png", "mine")
    for _ in range(2):
        project.add_labels(table)
    assert checked(project) == {"00.png": "mine", "01.png": "theirs"} and "keep what was decided" in caplog.text
    assert len(project.history(pile[0] / "01.png")) == 1


def test_boxes_are_labelled_one_by_one_and_bad_files_keep_their_answers(project, pile, rng, tmp_path):
    boxes = [{"category": "1", "conf": 0.9, "bbox": [x, 0, 0.5, 1]} for x in (0, 0.5)]
    frames = [{"file": str(pile[0] / "00.png"), "detections": boxes}, {"file": "bare.png", "detections": []}]
    specimen(0, rng).save(tmp_path / "bare.png"), (tmp_path / "bad.jpg").write_text("text")
    (tmp_path / "md.json").write_text(json.dumps({"images": frames}))
    project.add([tmp_path / "md.json", tmp_path / "bad.jpg"])
    project.answers()
    project.label(Photo(pile[0] / "00.png", (40, 0, 40, 64)), "right")
    with Project(project.file.path) as again:
        assert [(a.status, a.box) for a in (*again.answers()[:2], *again.answers()[-2:])] == [
            ("unknown", (0, 0, 40, 64)),
            ("checked", (40, 0, 40, 64)),
            ("empty", None),
            ("error", None),
        ]


def test_two_programs_see_each_others_labels(project, pile):
    with Project(project.file.path) as other:
        project.answers(), other.label(pile[0] / "00.png", "theirs"), project.label(pile[0] / "01.png", "ours")
        assert checked(project) == checked(other) == {"00.png": "theirs", "01.png": "ours"}


def test_a_file_that_is_no_project_or_of_a_later_format_is_left_untouched(cli, described, pile, tmp_path):
    (tmp_path / "notes").write_text("mine")
    shutil.copy(described, tmp_path / "later"), (tmp_path / "cut").write_bytes(described.read_bytes()[:6000])
    for name, statement in (("other", "CREATE TABLE mine (x)"), ("later", "PRAGMA user_version = 99")):
        with closing(sqlite3.connect(tmp_path / name)) as connection:
            connection.execute(statement)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, cause in {
        "notes": "not a Fieldmark",
        "other": "not a Fieldmark",
        "later": "upgrade",
        "cut": "malformed",
    }.items():
        assert cli("label", tmp_path / name, pile[0]).refused(cause)
    assert cli("label", pile[0]).refused("project file first") and cli("label", tmp_path / "typo").refused("no project")
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


LABELLER = """
import itertools, sys
from pathlib import Path
from fieldmark.record.decisions import Decisions
from fieldmark.record.project_file import ProjectFile
decisions = Decisions(ProjectFile(Path(sys.argv[1])))
for n in itertools.count():
    decisions.record("chosen", [(1 + n % 90, f"{sys.argv[2]} {n}", None)])
    print(sys.argv[2], n, flush=True)
"""


def test_twenty_kills_lose_no_acknowledged_label(described, tmp_path, rng):
    path, acknowledged = shutil.copy(described, tmp_path), set()
    for run in range(20):
        with subprocess.Popen(
            [sys.executable, "-c", LABELLER, path, str(run)], stdout=subprocess.PIPE, text=True
        ) as process:
            first = process.stdout.readline()
            time.sleep(rng.uniform(0, 0.05))
            process.kill()
            acknowledged |= {line.strip() for line in [first, *process.stdout] if line.endswith("\n")}
    with Project(path) as project:
        assert len(acknowledged) >= 20 and acknowledged <= {
            label for (label,) in project.file.query("SELECT label FROM decisions")
        }
        assert project.file.query("PRAGMA integrity_check") == [("ok",)]


def test_train_takes_a_project_or_an_unlabelled_pile(cli, project, teach, pile, shapes, backbone, quick, tmp_path):
    teach(project.suggest(12))
    train = ["train", "-o", tmp_path / "m", "--backbone", backbone]
    outcome = cli(*train, project.file.path)
    assert "12 photos of 3 classes" in outcome.out and "audit" in outcome.out and "78 unlabelled" in outcome.err
    outcome = cli(*train, shapes, "--unlabelled", pile[0])
    assert "cross-validated on 24 photos" in outcome.out and "90 unlabelled" in outcome.err
    assert "were not used" in cli(*train, shapes, "--unlabelled", shapes / "test").err
    assert cli("train", shapes, "-o", tmp_path / "m", *quick, "--unlabelled", pile[0]).refused("parts")
    assert cli("train", project.file.path, "-o", tmp_path / "m", *quick).status == 0


def test_the_counts_command_gives_a_projects_audited_counts(cli, project, teach):
    teach(project.suggest(12))
    assert "estimate" not in cli("counts", project.file.path).out
    teach(project.audit(20))
    lines = json.loads(cli("counts", project.file.path, "--json").out)
    assert {line["label"]: line["estimate"] for line in lines if line["label"]} == {
        k: v["count"] for k, v in project.counts().items()
    }
    assert sum(line["photos"] for line in lines) == 90 and "high" in cli("counts", project.file.path).out


def test_a_burst_gives_one_suggestion_and_a_person_is_never_exported_as_empty(project, pile):
    files = sorted(pile[0].iterdir())
    project.add([Photo(path, sequence=str(n // 10)) for n, path in enumerate(files)])
    assert len({photo.sequence for photo in project.suggest(9)}) == 9
    project.add([Photo(files[0], empty=True, others=("person",))])
    (frame,) = batch_json(project.answers()[:1], pile[0])["images"]
    assert [each["category"] for each in frame["detections"]] == ["2"]


def test_a_persons_label_overrides_a_detectors_empty(project, pile):
    project.add([Photo(path := pile[0] / "00.png", empty=True, sequence="7")])
    project.add(pile[0])
    assert project.answers()[0].status == "empty"
    project.add_labels([Photo(path, label="missed")])
    assert (project.answers()[0].label, project.answers()[0].photo.sequence) == ("missed", "7")


@pytest.mark.parametrize("count", [0, 1, 2])
def test_the_smallest_piles(count, pile, backbone, tmp_path):
    with Project(tmp_path / "p.db", backbone=backbone) as project:
        project.add(sorted(pile[0].iterdir())[:count])
        for n, photo in enumerate(project.suggest()):
            project.label(photo, n)
        assert [answer.status for answer in project.answers()] == ["checked"] * count
        assert not project.audit() and len(project.counts()) == count
