"""A project and a file of answers in which release 0.3.0 had detached labels. Never renew `project1-detached`.

That release made both from generated pictures. The labels of `LABELS` were given, in the frames to the left box. Then
backed-up.jpg and tagged.jpg got a keyword, only the first with a backup; card.jpg was replaced by the next frame of its
burst, and is kept as first-card.jpg; the detector's boxes in shifted.jpg moved by a pixel; and the release ran again.
A file named -next is the frame after its namesake, and differs from it by one small animal outside the boxes.
"""

import csv
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from fieldmark import InputError, Photo, Project
from fieldmark.core.threads import thread_limit
from fieldmark.photos.identity import digest_of

RELEASED = Path(__file__).with_name("project1-detached")
LABELS = {"plain": "fox", "backed-up": "deer", "tagged": "hare", "card": "boar", "shifted": "badger", "boxed": "marten"}
PRESENT = {name: label for name, label in LABELS.items() if name != "card"}
OBJECTS = 13
"""Seven whole pictures with the first card's, and six boxes."""
KEYWORD = b"\xff\xfe\x00\x05fox"
"""A JPEG comment."""


@pytest.fixture(scope="module")
def released(backbone, tmp_path_factory):
    """With the vectors that this CPU gives, as if the release had run on it: 8 bits round differently on each."""
    folder = tmp_path_factory.mktemp("released")
    with Project(shutil.copy(RELEASED / "survey.db", folder), backbone=backbone) as project:
        space, runner = project.pile.space, project.record.runner
    shutil.copytree(RELEASED, folder, dirs_exist_ok=True)
    files = [path.read_bytes() for path in folder.rglob("*.jpg")]
    by_digest = {digest_of(data): data for file in files for data in (file, file.replace(KEYWORD, b"", 1))}
    with closing(sqlite3.connect(folder / "survey.db")) as db, db, thread_limit(1):
        for number, digest, box in db.execute("SELECT * FROM photos").fetchall():
            photo = Photo(by_digest[digest], json.loads(box) and tuple(json.loads(box)))
            (encoded,) = space.extractor.extract([photo], runner, "")
            vector = space.vectors({number: encoded.vectors})[number]
            db.execute("UPDATE vectors SET vector = ? WHERE photo = ?", (vector, number))
    return folder


@pytest.fixture
def survey(released, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(released, tmp_path / "survey"))
    return Path("survey.db")


def tag(path, *, backup=False):
    data = Path(path).read_bytes()
    if backup:
        Path(f"{path}_original").write_bytes(data)
    Path(path).write_bytes(data[:2] + KEYWORD + data[2:])


def checked(project):
    """The label of each file that is there, by its name."""
    answers = [each for each in project.answers() if each.status == "checked" and not each.photo.problem]
    assert len({each.photo.path for each in answers}) == len(answers)
    return {each.photo.path.stem: each.label for each in answers}


def holds_everything(project, objects=OBJECTS):
    counts = project.counts()
    assert {name: row["checked"] for name, row in counts.items()} == dict.fromkeys(LABELS.values(), 1)
    assert sum(row["count"] for row in counts.values()) == objects
    return True


def test_detached_labels_are_joined_again_but_not_to_the_next_frame_on_a_second_card(survey):
    for _ in range(2):
        with Project(survey) as project:
            assert checked(project) == PRESENT and holds_everything(project) and len(project.missing()) == 1
    Path("first-card.jpg").replace("photos/card.jpg")
    with Project(survey) as project:
        assert checked(project) == LABELS and holds_everything(project)


@pytest.mark.parametrize("backup", [False, True])
def test_photos_that_were_tagged_afterwards_keep_their_labels_boxes_and_cells(survey, backup):
    for path in sorted(Path().glob("*/*.jpg")):
        if not Path(f"{path}_original").exists():
            tag(path, backup=backup)
    with Project(survey) as project:
        assert checked(project) == PRESENT and holds_everything(project) and len(project.missing()) == 1
        sites = [each.photo.details for each in project.answers() if each.photo.path.parent.name == "photos"]
        assert sites == [{"site": "river"}] * 6


def test_a_backup_joins_a_photo_that_was_turned_and_its_boxes_turn(survey):
    upright = b"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x01"  # EXIF's orientation
    data = Path("frames/boxed.jpg").read_bytes()
    Path("frames/boxed.jpg_original").write_bytes(data)
    Path("frames/boxed.jpg").write_bytes(data.replace(upright, upright[:-1] + b"\x06", 1))
    with Project(survey) as project:
        assert checked(project) == PRESENT and holds_everything(project)
        (marten,) = (each for each in project.answers() if (each.status, each.label) == ("checked", "marten"))
        assert marten.box == (52, 6, 22, 22)


@pytest.mark.parametrize("name", ["photos/plain", "frames/boxed"])
@pytest.mark.parametrize("next_frame", ["stays", "takes its name", "takes its name and is tagged"])
def test_a_deleted_frames_label_never_goes_to_the_next_frame(survey, name, next_frame):
    Path(f"{name}.jpg").unlink()
    if "name" in next_frame:
        Path(f"{name}-next.jpg").rename(f"{name}.jpg")
    if "tagged" in next_frame:
        tag(f"{name}.jpg")
    with Project(survey) as project:
        project.add(["photos"])
        assert checked(project) == {own: label for own, label in PRESENT.items() if own != Path(name).name}
        assert sum(row["checked"] for row in project.counts().values()) == len(LABELS)


@pytest.mark.parametrize("back", ["as they were", "tagged", "moved", "moved and tagged"])
def test_photos_that_are_away_during_the_migration_are_recognised_when_they_return(survey, back, tmp_path):
    home = survey.resolve().parent
    drawer = tmp_path / "drawer"
    drawer.mkdir()
    for name in ("photos", "frames", "detections.json"):
        shutil.move(name, drawer)
    with Project(survey) as project:
        assert checked(project) == {} and holds_everything(project, OBJECTS + 2)  # the two tagged ones are doubled
    for path in sorted(drawer.glob("*/*.jpg")) if "tagged" in back else ():
        tag(path)
    home = home / "elsewhere" if "moved" in back else home
    shutil.copytree(drawer, home, dirs_exist_ok=True)
    with Project(survey) as project:
        if "moved" in back:
            project.add([home / "photos", home / "detections.json"])
        assert checked(project) == PRESENT and holds_everything(project) and len(project.missing()) == 1


def test_a_read_only_project_of_format_1_is_counted_and_left_as_it_is(survey, monkeypatch):
    before, connect = survey.read_bytes(), sqlite3.connect

    def read_only(path, *more, **options):
        """File modes would not bind root."""
        return connect(f"file:{path}?mode=ro" if path == survey else path, *more, **options | {"uri": True})

    monkeypatch.setattr(sqlite3, "connect", read_only)
    with Project(survey) as project:
        assert checked(project) == PRESENT and holds_everything(project)
        with pytest.raises(InputError, match="read-only"):
            project.label("photos/other.jpg", "fox")
    assert survey.read_bytes() == before


KILLED_AT_EACH_POINT = """
import itertools, os, shutil, signal, sqlite3
from pathlib import Path
from fieldmark.record import project_file
from fieldmark.record.record import Record
from fieldmark.run.runner import Runner

def doomed(path):
    def count(statement):
        if next(statements) == point:
            os.kill(os.getpid(), signal.SIGKILL)

    connection, statements = sqlite3.connect(path, isolation_level=None), itertools.count()
    connection.execute("PRAGMA cache_size = 1")  # so that half a transaction reaches the file, as in a large project
    connection.set_trace_callback(count)
    return connection

project_file._connect = doomed
for point in itertools.count(8, 16):
    path = Path(shutil.copy("survey.db", f"killed{point:04}.db"))
    if not os.fork():
        record = Record(project_file.ProjectFile(path), Runner(1))
        record.read(record.unread())
        os._exit(0)
    if os.waitstatus_to_exitcode(os.wait()[1]) != -signal.SIGKILL:
        break
"""


@pytest.mark.skipif(os.name != "posix", reason="needs fork")
def test_a_migration_that_is_killed_at_any_point_loses_nothing(survey):
    subprocess.run([sys.executable, "-W", "ignore", "-c", KILLED_AT_EACH_POINT], check=True)
    half_written, formats = len(list(Path().glob("killed*-journal"))), Counter()
    for path in sorted(Path().glob("killed*.db")):
        with closing(sqlite3.connect(path)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            formats.update(db.execute("PRAGMA user_version").fetchone())
        with Project(path) as project:
            assert checked(project) == PRESENT and holds_everything(project)
    assert half_written >= 5 and formats[1] >= 3 and formats[2] >= 3


def rerun(cli, model, folder=""):
    outcome = cli("predict", model, Path(folder, "photos"), Path(folder, "detections.json"), "-o", "answers.csv")
    assert outcome.status == 0, outcome.err
    rows = list(csv.DictReader(Path("answers.csv").read_text("utf-8-sig").splitlines()))
    notes = {row["note"]: row["label"] for row in rows if row["checked"]}
    assert notes == {f"seen by {name}": label for name, label in LABELS.items()}
    return rows


def in_force(rows):
    return {Path(row["path"]).stem: row["label"] for row in rows if row["checked"] and "missing" not in row["message"]}


@pytest.mark.parametrize("folder", ["", "moved"])
def test_doubled_answers_are_joined_where_that_is_certain_and_the_other_checks_are_kept(survey, cli, model, folder):
    """A file of answers holds no vectors, so only a backup tells that a file with other bytes is the same picture."""
    if folder:
        Path(folder).mkdir()
        for name in ("photos", "frames", "detections.json"):
            shutil.move(name, folder)
    rows = rerun(cli, model, folder)
    assert in_force(rows) == {name: label for name, label in PRESENT.items() if name != "tagged"}
    assert len(rows) == OBJECTS + 2  # the empty frame, and the tagged photo as it was
    assert rerun(cli, model, folder) == rows

    Path("first-card.jpg").replace(Path(folder, "photos/card.jpg"))
    tagged = Path(folder, "photos/tagged.jpg")
    Path(f"{tagged}_original").write_bytes(tagged.read_bytes().replace(KEYWORD, b"", 1))
    rows = rerun(cli, model, folder)
    assert in_force(rows) == LABELS and len(rows) == OBJECTS
