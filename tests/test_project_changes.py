"""A project whose labels are undone, whose pile or classes grow, or whose disk fills."""

import shutil
import time
from collections import Counter

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pictures import specimen

from fieldmark import InputError, Project
from fieldmark.labelling.session import Session
from fieldmark.record.rows import rows
from fieldmark.web.labelling import create_labelling_app


@pytest.fixture
def project(described, tmp_path):
    with Project(shutil.copy(described, tmp_path)) as project:
        yield project


@pytest.fixture
def later(tmp_path, rng):
    """A folder of more photos, each named for its class."""
    (folder := tmp_path / "later").mkdir()
    for n in range(12):
        specimen(n % 2, rng).save(folder / f"{'ab'[n % 2]}{n}.png")
    return folder


def teach(project, photos, truth):
    for photo in photos:
        project.label(photo, truth.get(photo.path.name, photo.path.name[0]))


def teach_until_told_to_stop(project, truth):
    for count in (12, 20, 25):
        teach(project, project.suggest(count), truth)
    assert not project.worth_more()


def labels(project):
    return [answer.label for answer in project.answers() if answer.status == "checked"]


def client_of(session):
    app = create_labelling_app(session)
    return TestClient(app, "http://127.0.0.1", headers={"Authorization": f"Bearer {app.state.token}"})


def wait_until(condition):
    deadline = time.monotonic() + 40
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_redo_brings_back_what_was_undone_until_something_else_is_decided(project, pile):
    photo = pile[0] / "00.png"
    for name in "abc":
        project.label(photo, name)
    project.undo(), project.undo()
    with Project(project.file.path) as reopened:
        reopened.redo()
    assert labels(project) == ["b"]
    project.label(photo, "d"), project.undo(), project.undo(), project.redo(), project.redo()
    assert labels(project) == ["d"]
    with pytest.raises(InputError, match="nothing to redo"):
        project.redo()
    assert [row["label"] for row in project.history(photo) if not row["undone"]] == ["a", "b", "d"]


def test_added_photos_withdraw_the_advice_to_stop_and_come_first_also_after_reopening(project, pile, later, tmp_path):
    teach_until_told_to_stop(project, pile[1])
    project.add(pile[0]), project.add(shutil.copytree(pile[0], tmp_path / "copies"))
    assert not project.worth_more()
    project.add(later)
    assert project.worth_more()
    teach(project, project.suggest(4), pile[1])
    with Project(project.file.path) as reopened:
        suggested = reopened.suggest(12)
        assert reopened.worth_more() and [photo.path.parent == later for photo in suggested] == [True] * 8 + [False] * 4
        teach(reopened, suggested[:8], pile[1])
        assert not reopened.worth_more()


def test_the_page_is_offered_added_photos_before_any_other(project, pile, later):
    teach_until_told_to_stop(project, pile[1])
    project.add(later)
    offered = set()
    with Project(project.file.path) as reopened, Session(reopened) as session:
        client = client_of(session)
        while len(offered) < 12:
            assert client.get("/api/status").json()["recent"]["worthMore"]
            photos = client.get("/api/next").json()["photos"]
            assert not photos or photos[0]["name"].startswith(str(later))
            offered |= {photo["name"] for photo in photos if photo["name"].startswith(str(later))}
            client.post("/api/labels", json={"photos": photos, "label": None})


def test_counts_add_up_and_follow_a_class_that_is_first_named_after_the_audit(project, pile):
    of_kind = {kind: [pile[0] / name for name in pile[1] if pile[1][name] == kind] for kind in "abc"}
    lumped = {name: "a" if kind == "b" else kind for name, kind in pile[1].items()}
    for path in of_kind["a"][:4] + of_kind["c"][:2]:
        project.label(path, lumped[path.name])
    audited = project.audit(12, seed=0)
    teach(project, audited, lumped)
    for paths in (of_kind["b"][:8], [photo.path for photo in audited]):
        for path in paths:
            project.label(path, pile[1][path.name])
        assert sum(row["count"] for row in project.counts().values()) == 90
    truth = Counter(pile[1].values())
    for name, row in project.counts().items():
        assert row["checked"] <= row["interval"][0] <= truth[name] <= row["interval"][1]
        assert abs(row["count"] - truth[name]) <= 2


def test_a_checked_row_names_no_runner_up(project, pile):
    teach(project, project.suggest(12), pile[1])
    found = rows(project.answers(), top=2)
    assert {(row["runner_up"], row["label_2"]) for row in found if row["checked"]} == {(None, None)}
    assert all(row["runner_up"] not in (None, row["label"]) for row in found if not row["checked"])


def test_describing_says_that_the_disk_is_full_and_carries_on_once_there_is_room(project, pile, later, monkeypatch):
    monkeypatch.setattr("fieldmark.labelling.session.RETRY", 0.05, raising=False)
    monkeypatch.setattr("fieldmark.labelling.pile.OUTGROWN", 10)
    teach(project, project.suggest(12), pile[1])
    for n in range(150):  # more than fit in the file's last pages
        specimen(n % 2, np.random.default_rng(100 + n)).save(later / f"more{n}.png")
    project.add(later)
    project.file.query("VACUUM"), project.file.query("PRAGMA max_page_count = 1")
    with Session(project) as session:
        client = client_of(session)
        wait_until(lambda: "full" in client.get("/api/status").json()["trouble"])
        assert not session.fresh and client.post("/api/audit", json={"count": 10}).status_code == 409
        project.file.query("PRAGMA max_page_count = 1000000")
        wait_until(lambda: session.fresh)
        status = client.get("/api/status").json()
        assert (status["trouble"], status["described"], status["photos"]) == ("", 252, 252)
    in_memory = [each.object for each in project.record.entries()]
    with Project(project.file.path) as again:
        assert in_memory == [each.object for each in again.record.entries()]
    assert len(set(in_memory)) == project.file.query("SELECT count(*) FROM vectors")[0][0] == 252


def test_a_refit_that_fails_is_said_and_tried_again(project, monkeypatch):
    def fail(*values):
        raise MemoryError

    monkeypatch.setattr("fieldmark.labelling.session.RETRY", 0.05, raising=False)
    with monkeypatch.context() as broken:
        broken.setattr("fieldmark.labelling.session.State", fail)
        with Session(project) as session:
            wait_until(lambda: session.trouble == "MemoryError")
            broken.undo()
            wait_until(lambda: session.fresh and not session.trouble)


def test_a_browser_without_the_token_gets_a_page_and_a_script_gets_json(project):
    client = TestClient(app := create_labelling_app(Session(project)), "http://127.0.0.1")
    page = client.get("/?token=old", headers={"Accept": "text/html"})
    assert page.status_code == 403 and page.headers["content-type"].startswith("text/html")
    assert app.state.token not in page.text and "set-cookie" not in page.headers
    assert "token" in client.get("/api/status").json()["detail"]
