"""The page in headless Chromium, served by the real command."""

import csv
import re
import subprocess

import numpy as np
import pytest
from pictures import specimen
from playwright.sync_api import expect

from fieldmark import Recognizer


@pytest.fixture(scope="module")
def address(start, tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("page") / "m"
    model = Recognizer("kdes-pyramid", settings={"words": 16, "levels": (1, 2)}, with_photos=True)
    model.fit([specimen(n % 3, rng) for n in range(24)], ["<b>x</b>", "green", "blue " * 12] * 8).save(path)
    server = start("fieldmark", "serve", path, "--port", 0, stdout=subprocess.PIPE)
    yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
    server.kill()


@pytest.fixture
def page(browser, address):
    page, faults = browser.new_page(viewport={"width": 1280, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
    page.goto(address)
    yield page
    page.close()
    assert not faults


def test_upload_result_explanation_and_download(page, shapes, tmp_path):
    (tmp_path / "<i>notes.jpg").write_text("text")
    page.set_input_files("#files", [tmp_path / "<i>notes.jpg", shapes / "test/a/0.png", shapes / "test/b/1.png"])
    expect(page.locator("#progress")).to_have_text("3 photos")
    expect(page.locator(".answer strong")).to_have_text(["Cannot be used", "<b>x</b>", "green"])
    expect(page.locator(".answer").first).to_contain_text("not a picture")
    page.locator("button.answer").first.click()
    expect(page.locator("#label")).to_have_text("<b>x</b>")
    expect(page.locator("#detail")).to_have_attribute("aria-busy", "false")

    size = page.locator("#frame").bounding_box()
    page.locator("#frame").hover(position={"x": 0.8 * size["width"], "y": 0.2 * size["height"]})
    expect(page.locator("#part-title")).to_contain_text("row 1 column 2")
    for side in ("for", "against"):
        expect(page.locator(f"#{side}-tiles img")).to_have_count(3)
        expect(page.locator(f"#{side}-tiles img").first).to_have_js_property("naturalWidth", 200)
    page.select_option("#versus", "green")
    expect(page.locator("#against")).to_have_text("green")
    page.click("#find-whole")
    expect(page.locator("#similar li").first).to_contain_text("<b>x</b>")
    assert page.locator("b, i").count() == 0

    with page.expect_download() as download:
        page.click("#download")
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    assert [(row["path"], row["label"]) for row in rows] == [
        ("<i>notes.jpg", ""),
        ("0.png", "<b>x</b>"),
        ("1.png", "green"),
    ]


def test_the_keyboard_alone_is_enough(page, shapes):
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Tab")
        page.wait_for_timeout(200)  # Playwright begins to intercept choosers in the background
        page.keyboard.press("Enter")
    chooser.value.set_files(shapes / "test/b/0.png")
    expect(page.locator("#label")).to_have_text("green")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#detail")).to_be_focused()
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.locator("#parts button").nth(1)).to_have_attribute("aria-pressed", "true")
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#similar li")).to_have_count(12)


def test_a_dropped_photo_at_phone_width(page, shapes):
    page.set_viewport_size({"width": 360, "height": 740})
    drop = """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "x".repeat(90) + ".png"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, list((shapes / "test/c/0.png").read_bytes()))
    expect(page.locator("#label")).to_contain_text("blue")
    page.click("#find-part")
    expect(page.locator("#similar li")).to_have_count(12)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_batch_gets_its_likely_accuracy(page, shapes):
    page.set_input_files("#files", sorted(shapes.glob("test/*/*")))
    expect(page.locator("#progress")).to_have_text("9 photos")
    expect(page.locator("#likely")).to_be_hidden()
    page.set_input_files("#files", sorted(shapes.glob("train/*/*")))
    expect(page.locator("#progress")).to_have_text("33 photos")
    expect(page.locator("#likely")).to_have_text(re.compile(r"about [89]\d% of these"))
