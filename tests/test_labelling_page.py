"""The labelling page in headless Chromium, served by the real command."""

import csv
import json
import re
import shutil
import threading
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from fastapi.testclient import TestClient
from labelling_page import NAMES, click, decide_group, labels_in, settle, shown, wait_for_guesses
from playwright.sync_api import expect

import fieldmark
from fieldmark import Project
from fieldmark.labelling.session import Session
from fieldmark.web.labelling import create_labelling_app


def test_from_a_pile_to_audited_counts_and_downloads(visit, download, pile, backbone, tmp_path):
    page = visit(path := tmp_path / "new.db", pile[0], "--backbone", backbone)[1]()
    expect(page.locator("#question")).to_have_text("What are these?")
    while page.locator("#class-list li").count() < 4:
        decide_group(page, pile[1])
    click(page.locator("nav a", has_text="Results"))
    expect(page.locator("#accuracy")).to_contain_text("An audit will tell")
    page.fill("#audit-size", "10")
    click(page.locator("#auditing button"))
    expect(page.locator("#hint")).to_contain_text("Audit")
    while "Audit" in page.locator("#hint").text_content() and shown(page):
        decide_group(page, pile[1])
    click(page.locator("nav a", has_text="Results"))
    expect(page.locator("#audit-note")).to_contain_text("audit of 10 random photos")
    expect(page.locator("#counts td:first-child")).to_have_text(sorted(NAMES.values()))
    for name in ("answers.csv", "counts.csv", "detections.json", "model.fieldmark"):
        shutil.copy(download(page.locator(f"#downloads [value='{name}']")), tmp_path / name)
    rows, labels = list(csv.DictReader((tmp_path / "answers.csv").read_text("utf-8-sig").splitlines())), labels_in(path)
    assert len(rows) == 90 and {Path(row["path"]).name: row["label"] for row in rows if row["checked"]} == labels
    assert all(label == NAMES[pile[1][name]] for name, label in labels.items()) and page.locator("b").count() == 0
    counts = list(csv.DictReader((tmp_path / "counts.csv").read_text("utf-8-sig").splitlines()))
    assert sum(int(row["photos"]) for row in counts) == 90 and int(counts[0]["low"]) <= 55 <= int(counts[0]["high"])
    assert len(json.loads((tmp_path / "detections.json").read_text())["images"]) == 90
    assert len(fieldmark.read_labelled(tmp_path / "answers.csv")) == len(labels)
    assert fieldmark.load(tmp_path / "model.fieldmark").classes_.tolist() == sorted(NAMES.values())


def test_the_keyboard_picks_out_accepts_names_skips_and_undoes(visit, taught):
    page, before = visit(taught)[1](), labels_in(taught)
    while len(group := shown(page)) < 4 or page.locator("#accept").is_hidden():
        page.keyboard.press("s"), settle(page)
    for key in ("ArrowRight", " ", "ArrowRight", " ", "ArrowRight", " ", "Enter"):
        page.keyboard.press(key)
    settle(page)
    assert shown(page) == group[:3] and page.locator("#accept").is_hidden()
    for keys in ((" ", "n", *"GREEN", "Enter"), (" ", "x"), ("1",), ("u",)):
        for key in keys:
            page.keyboard.press(key)
        settle(page)
        expect(page.locator("#undo")).to_be_enabled()
    expect(page.locator("#undo")).to_have_attribute("title", "1 photo: nothing of interest")
    labels = {name: label for name, label in labels_in(taught).items() if name not in before}
    assert labels.keys() == {*group} - {group[2]} and [labels[name] for name in group[:2]] == [
        "green",
        "nothing of interest",
    ]


@pytest.mark.slow
def test_browsing_confirming_merging_and_reasons(visit, taught):
    page = visit(taught)[1]()
    click(page.locator("#class-list button", has_text="green"))
    expect(page.locator("#question")).to_have_text("green")
    wait_for_guesses(page), settle(page)
    click(page.locator(".photo").first), click(page.locator("#accept"))
    settle(page), wait_for_guesses(page)
    click(page.locator("#filters button", has_text="checked 4"))
    expect(page.locator(".photo")).to_have_count(4)
    click(page.locator(".open").first)
    expect(page.locator("#for")).to_have_text("green")
    click(page.locator("#parts button").first)
    expect(page.locator("#against-tiles img").first).to_have_js_property("naturalWidth", 320)
    expect(page.locator("#map")).to_be_visible()
    expect(page.locator("#odds dd")).to_have_text([re.compile(r"\d+%")] * 2)
    page.keyboard.press("Escape")
    page.on("dialog", lambda dialog: dialog.accept())
    page.fill("#new-name", "Blue"), click(page.locator("#renaming button"))
    expect(page.locator("#question")).to_have_text("blue")
    assert sorted(labels_in(taught).values()) == ["<b>red</b>"] * 3 + ["blue"] * 7
    page.set_viewport_size({"width": 380, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.slow
def test_the_guide_appears_once_two_classes_have_enough_labels_and_moves_no_photo(visit, taught, pile):
    page, held = visit(taught)[1](), []
    expect(page.locator("#guide")).to_be_hidden()
    page.route("**/api/guide?*", lambda route: held.append(route) if not held else route.continue_())
    with Project(taught) as project:
        for kind, name in NAMES.items():
            for file in [file for file in pile[1] if pile[1][file] == kind][3:12]:
                project.label(pile[0] / file, name)
    expect(page.locator("#about")).to_contain_text("30 checked")
    wait_for_guesses(page)
    click(page.locator("#class-list button", has_text="green"))
    expect(page.locator("#question")).to_have_text("green")
    page.select_option("#guide-rival", NAMES["a"])
    expect(page.locator("#guide-summary")).to_contain_text("Comparing")
    before = page.locator("#grid").bounding_box()
    held[0].continue_()
    expect(page.locator("#guide-rows figcaption")).to_have_text(["green", NAMES["a"]])
    expect(page.locator("#guide-summary")).to_contain_text(re.compile(r"Look at part \d+: .* 2\d of 24"))
    expect(page.locator("#guide-rows img")).to_have_count(6)
    assert page.locator("#grid").bounding_box() == before and page.locator("b").count() == 0


def test_a_late_reply_never_lands_on_another_photo(visit, taught):
    page, held = visit(taught)[1](), []
    page.route("**/why?*", lambda route: held.append(route) if not held else route.continue_())
    for name in ("green", "blue"):
        page.keyboard.press("Escape")
        click(page.locator("#class-list button", has_text=name))
        expect(page.locator("#question")).to_have_text(name)
        with page.expect_request("**/why?*"):
            click(page.locator(".open").last)
    expect(page.locator("#for")).to_have_text("blue")
    with page.expect_response(held[0].request.url) as late:
        held[0].continue_()
    assert late.value.json()["label"] == "green"
    page.wait_for_timeout(300)
    assert page.locator("#for").text_content() == "blue"


def test_a_second_tab_a_reload_and_a_stopped_server_lose_nothing_and_are_noticed(visit, taught):
    server, tab = visit(taught)
    one, other = tab(), tab()
    group = shown(one)
    other.route("**/api/status?*", lambda route: route.abort())
    one.keyboard.press("x"), settle(one)
    other.keyboard.press("1"), settle(other)
    expect(other.locator("#trouble")).to_contain_text("decided elsewhere")
    other.unroute("**/api/status?*")
    one.reload()
    for page in (one, other):
        expect(page.locator("#about")).to_contain_text(f"{9 + len(group)} checked")
        expect(page.locator(".photo").first).to_be_visible()
    server.kill(), server.wait()
    expect(one.locator("#trouble")).to_contain_text("does not answer")
    assert [labels_in(taught)[name] for name in group] == ["nothing of interest"] * len(group)


def test_a_stopped_server_gets_one_true_message_in_view_that_clears_itself(visit, taught):
    server, tab = visit(taught)
    page, reloaded, held = tab(), tab(), []
    page.route("**/api/status?*", lambda route: held.append(route))  # so that the decision finds the server gone
    while not held:
        page.wait_for_timeout(50)
    server.kill(), server.wait()
    page.keyboard.press("x")
    alert = page.locator("[role=alert]:visible")
    expect(alert.last).to_contain_text("may not have been saved")
    page.route("**/api/status?*", lambda route: route.continue_())
    for route in held:
        route.continue_()
    expect(alert).to_have_text([re.compile("may not have been saved")])
    expect(alert).to_be_in_viewport(ratio=1)
    assert "Everything" not in alert.text_content()
    tab = visit(taught, "--port", urlsplit(page.url).port)[1]
    expect(alert).to_have_text([re.compile("open the new address.*may not have been saved")])
    reloaded.reload()
    expect(reloaded.locator("h1")).to_contain_text("Open the address")
    tab()
    expect(alert).to_have_count(0)
    expect(page.locator("#saved")).to_contain_text("was not saved")
    expect(reloaded.locator("#about")).to_contain_text("9 checked")
    settle(page), page.keyboard.press("x")
    expect(page.locator("#saved")).to_contain_text("nothing of interest")


def test_it_needs_its_token_serves_only_its_photos_and_never_waits_for_a_refit(taught, pile, monkeypatch):
    with Project(taught) as project, Session(project) as session:
        client = TestClient(app := create_labelling_app(session), "http://127.0.0.1")
        assert {client.get(path).status_code for path in ("/", "/api/status", "/api/photos/1/picture")} == {403}
        while not client.get("/api/status", params={"token": app.state.token}).json()["fresh"]:
            pass
        assert [client.get(f"/api/photos/{n}/picture").status_code for n in (1, 91, "..%2f..")] == [200, 404, 404]
        session.state.entries[1].photo = fieldmark.Photo(__file__)
        assert client.get("/api/photos/1/large").status_code == 404
        monkeypatch.setattr(session, "_refit", lambda: release.wait())
        release, seen = threading.Event(), set()
        try:
            for _ in range(2):
                photos = client.get("/api/next").json()["photos"][:1]
                assert client.post("/api/labels", json={"photos": photos, "label": "x"}).status_code == 200
                seen |= {photo["number"] for photo in photos}
            assert len(seen) == 2 and client.get("/api/results").status_code == 409
        finally:
            release.set()


@pytest.mark.slow
def test_sidecars_are_written_only_when_asked_and_tell_guesses_from_labels(visit, taught, pile, tmp_path):
    folder = shutil.copytree(pile[0], tmp_path / "photos")
    with Project(path := tmp_path / "own.db", backbone=Project(taught).backbone) as project:
        project.add(folder)
        project.add_labels([fieldmark.Photo(folder / name, label=label) for name, label in labels_in(taught).items()])
    page, answers = visit(path)[1](), [False, True]
    page.on("dialog", lambda dialog: dialog.accept() if answers.pop(0) else dialog.dismiss())
    click(page.locator("nav a", has_text="Results"))
    expect(page.locator("#accuracy")).to_contain_text("audit")
    page.click("[value=sidecars]")
    assert not list(folder.glob("*.xmp"))
    page.click("[value=sidecars]")
    expect(page.locator("#written")).to_contain_text("written")
    assert sorted("(checked)" in file.read_text() for file in folder.glob("*.xmp")) == [False] * 81 + [True] * 9
