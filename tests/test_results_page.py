"""The labelling page's units, its counts for each folder, its missing files and its keywords."""

import csv
import re
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from labelling_page import settle
from playwright.sync_api import expect
from test_following_decisions import as_released
from test_surveys import keywords

from fieldmark import Photo, Project
from fieldmark.labelling.session import Session
from fieldmark.web.labelling import create_labelling_app


@pytest.fixture
def photos(pile, tmp_path):
    """Twelve photos of two classes in two folders, each with its class."""
    classes = {}
    for folder in ("north", "south"):
        (tmp_path / "card" / folder).mkdir(parents=True)
    for kind in "ab":
        for n, name in enumerate([name for name in pile[1] if pile[1][name] == kind][:6]):
            classes[Path(shutil.copy(pile[0] / name, tmp_path / "card" / ("north", "south")[n % 2]))] = kind
    return classes


@pytest.fixture
def make(photos, backbone, tmp_path):
    def project(name, labelled, boxes=(None,)):
        with Project(tmp_path / name, backbone=backbone) as project:
            project.add([Photo(path, box) for path in photos for box in boxes])
            for path in labelled:
                project.label(Photo(path, boxes[0]), photos[path])
            project.answers()
        return tmp_path / name

    return project


@contextmanager
def serving(path):
    with Project(path) as project, Session(project) as session:
        app = create_labelling_app(session)
        client = TestClient(app, base_url="http://127.0.0.1")
        client.get(f"/?token={app.state.token}")
        yield client


def write_keywords(path):
    with serving(path) as client:
        while (reply := client.post("/api/sidecars", json={})).status_code == 409:
            time.sleep(0.05)
        assert reply.status_code == 200, reply.text


def is_checked(photo):
    return keywords(f"{photo}.xmp")[0].endswith("(checked)")


@pytest.mark.parametrize("released", [False, True])
def test_a_keyword_follows_an_undo_and_a_new_name_but_not_another_project(make, photos, released):
    first, *_, last = photos
    write_keywords(path := make("own.db", [first, last]))
    if released:
        as_released(Path(f"{last}.xmp"))
    write_keywords(make("other.db", []))
    assert is_checked(first) and is_checked(last)
    with Project(path := path.rename(path.with_name("renamed.db"))) as project:
        project.undo()
        project.rename("a", "fox")
    write_keywords(path)
    assert keywords(f"{first}.xmp") == ["fox (checked)"] and not is_checked(last)


def test_a_missing_photo_gets_no_sidecar_and_gives_no_keyword_to_another_at_its_path(make, photos, pile):
    swapped, deleted, *_, last = photos
    path = make("own.db", [swapped, deleted, last])
    shutil.copy(next(pile[0] / name for name in pile[1] if pile[1][name] == "c"), swapped)
    deleted.unlink()
    write_keywords(path)
    assert not Path(f"{deleted}.xmp").exists() and is_checked(last)
    assert not (Path(f"{swapped}.xmp").exists() and is_checked(swapped))


def test_boxes_are_counted_as_objects_in_each_folder_and_never_called_photos(visit, make, photos, download):
    page = visit(make("own.db", list(photos)[2:10], [(0, 0, 60, 60), (40, 4, 40, 56)]))[1]()
    expect(page.locator("#about")).to_contain_text("24 objects in 12 photos, 8 checked")
    for view in ("Label", "Browse"):
        page.click(f"nav a:text('{view}')")
        expect(page.locator(".photo").first).to_be_visible()
        settle(page)
        assert "photo" not in page.inner_text("main")
    page.locator(".open").first.click()
    expect(page.locator("#reasons")).to_be_visible()
    assert "photo" not in page.inner_text("#viewer").replace(page.inner_text("#viewer-name"), "")
    page.keyboard.press("Escape")
    page.click("nav a:text('Results')")
    titles = ["Class", "Objects", "95% interval", "Checked objects", "Guessed objects", "Events"]
    expect(page.locator("#counts-head th")).to_have_text(titles)
    assert set(page.locator("#folders td:first-child").all_inner_texts()) == {"north", "south"}
    assert sum(map(int, page.locator("#folders .count").all_inner_texts())) == 24
    lines = csv.DictReader(download(page.locator("#folder-download")).read_text("utf-8-sig").splitlines())
    assert sum(int(line["objects"]) for line in lines if line["folder"].endswith("north")) == 12


def test_missing_files_are_shown_as_missing_until_they_are_forgotten(visit, make, photos):
    def expect_total(total):
        counts = "[...document.querySelectorAll('#counts .count')].reduce((sum, cell) => sum + +cell.textContent, 0)"
        for _ in range(100):
            if page.evaluate(counts) == total:
                return
            page.wait_for_timeout(200)
        pytest.fail(f"The counts do not add up to {total}.")

    page, answers = visit(make("own.db", list(photos)[2:10]))[1](), [False, True]
    page.on("dialog", lambda dialog: dialog.accept() if answers.pop(0) else dialog.dismiss())
    for path in list(photos)[:3]:
        path.unlink()
    expect(page.locator("#missing")).to_contain_text("3 photos are missing")
    expect(page.locator("#missing")).to_be_in_viewport()
    page.click("nav a:text('Browse')")
    expect(page.locator(".absent")).to_have_text([re.compile("Missing")] * 3)
    page.locator(".absent").first.click(force=True)
    expect(page.locator(".photo[aria-checked=true]")).to_have_count(0)
    page.click("nav a:text('Results')")
    expect_total(12)
    page.click("#forget")
    expect(page.locator("#missing")).to_be_visible()
    page.click("#forget")
    expect_total(9)
    expect(page.locator("#missing")).to_be_hidden()
    expect(page.locator("#about")).to_contain_text("9 photos, 7 checked")
    page.click("nav a:text('Browse')")
    expect(page.locator(".photo")).to_have_count(9)


def test_a_missing_photo_cannot_be_labelled(make, photos):
    path = make("own.db", [])
    next(iter(photos)).unlink()
    with serving(path) as client:
        while not client.get("/api/status").json()["fresh"]:
            time.sleep(0.05)
        last = client.get("/api/photos").json()["photos"][-1]
        assert last["missing"] and client.post("/api/labels", json={"photos": [last], "label": "a"}).status_code == 409
        assert client.post("/api/forget-missing", json={"missing": 2}).status_code == 409
