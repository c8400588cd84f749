"""The page in a headless browser, served by the real command. test_page_troubles.py has it when things go wrong."""

import base64
import csv
import io
import re
import subprocess

import httpx2
import numpy as np
import pytest
from pictures import specimen
from PIL import Image
from playwright.sync_api import expect

from fieldmark import Recognizer
from fieldmark.model.explanation import percent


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
    page, faults = browser.new_page(viewport={"width": 1366, "height": 657}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith((address, "data:", "blob:")) or faults.append(sent.url))
    page.goto(address)
    yield page
    page.close()
    assert not faults


def test_upload_result_explanation_and_download(page, download, shapes, tmp_path):
    (tmp_path / "<i>notes.jpg").write_text("text")
    page.set_input_files("#files", [tmp_path / "<i>notes.jpg", shapes / "test/a/0.png", shapes / "test/b/1.png"])
    expect(page.locator("#progress")).to_have_text("3 photos")
    page.select_option("#order", "added")
    expect(page.locator(".answer strong")).to_have_text(["Cannot be used", "<b>x</b>", "green"])
    expect(page.locator(".answer").first).to_contain_text("not a picture")
    expect(page.locator(".answer img").last).to_have_js_property("naturalWidth", 80)
    page.locator("button.answer").nth(1).click()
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

    rows = list(csv.DictReader(download(page.locator("#download")).read_text("utf-8-sig").splitlines()))
    assert [(row["path"], row["label"]) for row in rows] == [
        ("<i>notes.jpg", ""),
        ("0.png", "<b>x</b>"),
        ("1.png", "green"),
    ]


def explained(page, *paths):
    page.set_input_files("#files", paths)
    expect(page.locator("#parts button").first).to_be_visible()
    return page.locator("#parts button")


def travel(page, locator):
    """With a pointer that crosses whatever lies between."""
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=12)


def test_the_map_the_shares_and_both_probabilities_are_the_apis(page, address, shapes):
    buttons = explained(page, photo := shapes / "test/b/0.png")
    why = httpx2.post(f"{address}api/explain", files={"photo": photo.read_bytes()}, trust_env=False).json()
    shares = np.array([part["share"] for part in why["parts"]])
    shown = [float(text.replace("−", "-")[:-1]) for text in buttons.locator("span").all_text_contents()]
    bars = buttons.evaluate_all("(all) => all.map((each) => parseFloat(each.style.getPropertyValue('--share')))")
    assert shown == pytest.approx(100 * shares, abs=0.51) and bars == pytest.approx(
        100 * abs(shares) / max(abs(shares))
    )
    expect(page.locator("#odds dt")).to_have_text([why["label"], why["rival"]])
    expect(page.locator("#odds dd")).to_have_text([percent(why["confidence"]), percent(why["rival_probability"])])
    expect(page.locator("#summary")).to_have_text(why["summary"])

    expect(page.locator("#map")).to_be_visible()
    assert page.locator("#map").bounding_box() == pytest.approx(page.locator("#photo").bounding_box(), abs=1)
    drawn = base64.b64decode(page.locator("#map").get_attribute("src").partition(",")[2])
    (red, _, blue, opacity), evidence = (
        np.asarray(Image.open(io.BytesIO(drawn)), np.float32).T,
        np.array(why["evidence"]),
    )
    cells = Image.fromarray((np.sign(red - blue) * opacity).T).resize(evidence.shape[::-1], Image.Resampling.BOX)
    assert np.corrcoef(np.ravel(cells), evidence.ravel())[0, 1] > 0.9
    page.uncheck("#show-map")
    expect(page.locator("#map")).to_be_hidden()


def test_pointing_previews_and_a_click_holds_through_a_change_of_rival_and_tab(page, shapes):
    buttons = explained(page, shapes / "test/b/0.png")
    held, other = (buttons.nth(n).evaluate("(button) => button.firstChild.textContent") for n in (2, 1))
    buttons.nth(2).click()
    travel(page, buttons.nth(1))
    expect(page.locator("#part-title")).to_contain_text(other, ignore_case=True)
    travel(page, page.locator("#photo")), travel(page, page.locator("#find-part"))

    def still_held():
        expect(page.locator("#part-title")).to_contain_text(held, ignore_case=True)
        expect(page.locator('#parts [aria-pressed="true"]')).to_contain_text(held)
        assert page.locator("#find-part").text_content().removeprefix("Find photos with a similar ") in held

    still_held()
    rival = page.locator("#versus option:not(:checked)").get_attribute("value")
    page.select_option("#versus", rival)
    expect(page.locator("#against")).to_have_text(rival)
    still_held()
    page.focus("#versus")
    page.keyboard.press("Tab"), page.keyboard.press("Tab")
    expect(page.locator("#find-part")).to_be_focused()
    still_held()
    page.keyboard.press("Enter")
    expect(page.locator("#found-title")).to_contain_text(held)


def test_the_keyboard_alone_is_enough_and_the_next_row_is_near(page, shapes):
    page.keyboard.press("Tab")
    expect(page.locator("#files")).to_be_focused()
    explained(page, *(shapes / f"test/{kind}/{n}.png" for n in (0, 1) for kind in "ab"))
    expect(page.locator("#progress")).to_have_text("4 photos")
    page.select_option("#order", "added"), page.focus("#order")
    for keys, label, path in (
        (["Tab", "ArrowDown"], "green", "0.png"),
        (["Enter", "Tab", "Tab", "Enter"], "<b>x</b>", "1.png"),
        (["j"], "green", "1.png"),
    ):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#label")).to_have_text(label)
        expect(page.locator("#path")).to_have_text(path)
    expect(page.locator("#for")).to_have_text("green")
    page.locator("#parts button").first.click()
    page.keyboard.press("ArrowRight")
    expect(page.locator("#parts button").nth(1)).to_have_attribute("aria-pressed", "true")


def test_doubtful_photos_are_counted_and_filtered_and_an_unknown_one_gets_no_class(page, shapes, tmp_path):
    Image.new("RGB", (80, 64), "white").save(tmp_path / "blank.png")
    page.set_input_files("#files", [*sorted(shapes.glob("train/a/*")), tmp_path / "blank.png"])
    expect(page.locator("#progress")).to_have_text("9 photos")
    doubtful = page.locator("#answers .unsure, #answers .unknown").count()
    page.locator("#filters button", has_text=f"doubtful {doubtful}").click()
    expect(page.locator(".answer:visible")).to_have_count(doubtful)
    assert 1 <= doubtful < 9
    page.locator(".answer", has_text="blank.png").click()
    expect(page.locator("#label")).to_have_text("Like no known class")
    expect(page.locator(".answer", has_text="blank.png").locator("strong")).to_have_text("Like no known class")


def test_on_a_phone_a_part_and_its_pictures_share_the_screen_and_the_text_can_be_read(page, shapes):
    page.set_viewport_size({"width": 360, "height": 640})
    drop = """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "x".repeat(90) + ".png"));
        document.dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, list((shapes / "test/c/0.png").read_bytes()))
    expect(page.locator("#label")).to_contain_text("blue")
    for part in (page.locator("#frame"), page.locator("#parts button").last):
        page.evaluate("scrollTo(0, 0)")
        part.click()
        for name in ("#photo", '#parts [aria-pressed="true"]', "#crop", "#for-tiles", "#against-tiles"):
            box = page.locator(name).bounding_box()
            assert box["y"] >= -1 and box["y"] + box["height"] <= 641 and box["x"] >= 0, name
    page.click("#find-whole")
    expect(page.locator("#similar li")).to_have_count(12)
    sizes = page.locator("body *:visible").evaluate_all("(all) => all.map((each) => getComputedStyle(each).fontSize)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360 and min(float(s[:-2]) for s in sizes) >= 12


def test_the_least_confident_answers_come_first_and_the_file_keeps_the_order_added(page, download, shapes, tmp_path):
    one, other = (Image.open(shapes / f"test/{kind}/0.png") for kind in "ab")
    paths = [tmp_path / f"{share}.png" for share in (0, 0.9, 0.5, 0.2, 0.6, 0.4)]
    for path in paths:
        Image.blend(one, other, float(path.stem)).save(path)
    page.set_input_files("#files", paths)
    expect(page.locator("#progress")).to_have_text("6 photos")
    rows = list(csv.DictReader(download(page.locator("#download")).read_text("utf-8-sig").splitlines()))
    assert [row["path"] for row in rows] == [path.name for path in paths]
    sureness = {row["path"]: (row["status"] != "unknown", float(row["confidence"])) for row in rows}
    names = page.locator(".answer .name").all_text_contents()
    assert names == sorted(sureness, key=sureness.get) != [*sureness]
    page.locator(".answer").first.click(), page.keyboard.press("j")
    expect(page.locator("#path")).to_have_text(names[1])
    page.select_option("#order", "surest")
    expect(page.locator(".answer .name")).to_have_text(sorted(sureness, key=sureness.get, reverse=True))


def test_a_batch_gets_its_likely_accuracy(page, shapes):
    page.set_input_files("#files", sorted(shapes.glob("test/*/*")))
    expect(page.locator("#progress")).to_have_text("9 photos")
    expect(page.locator("#likely")).to_be_hidden()
    page.set_input_files("#files", sorted(shapes.glob("train/*/*")))
    expect(page.locator("#progress")).to_have_text("33 photos")
    expect(page.locator("#likely")).to_have_text(re.compile(r"about [89]\d% of these"))
