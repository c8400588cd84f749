"""The page in a headless browser, when replies are late or fail, the server stops or changes, or boxes are needed."""

import csv
import re
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect

import fieldmark
from fieldmark.web.app import create_app


class Server:
    """The app on one port, where it can be stopped and started again."""

    def __init__(self):
        self.port, self.thread = 0, None

    def start(self, model):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port, self.server = (
            listener.getsockname()[1],
            uvicorn.Server(uvicorn.Config(create_app(model), log_config=None)),
        )
        self.thread = threading.Thread(target=self.server.run, args=([listener],))
        self.thread.start()

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


@pytest.fixture
def server(model):
    (server := Server()).start(fieldmark.load(model))
    yield server
    server.stop()


@pytest.fixture
def page(browser, server):
    page, faults = browser.new_page(viewport={"width": 1366, "height": 657}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(f"http://127.0.0.1:{server.port}/")
    expect(page.locator("#about")).to_contain_text("3 classes")
    # These tests find rows by their place. The menu itself is hidden until there are some.
    page.evaluate("import('/static/serve/batch.js').then(({ batch }) => { batch.order = 'added'; })")
    yield page
    page.close()
    assert not faults


@pytest.fixture
def photos(shapes, tmp_path):
    return [
        shutil.copy(shapes / f"test/{kind}/{n}.png", tmp_path / f"{kind}{n}.png") for n in range(3) for kind in "abc"
    ]


@pytest.fixture(scope="module")
def boxed(shapes):
    """A model that learned from boxes, and calls the classes A, B and C."""
    paths, settings = sorted(shapes.glob("train/*/*")), {"words": 16, "levels": (1, 2)}
    photos = [fieldmark.Photo(path, (12, 4, 56, 56), label=path.parent.name.upper()) for path in paths]
    return fieldmark.Recognizer("kdes-pyramid", settings=settings).fit(photos)


def answered(page, photos):
    page.set_input_files("#files", photos)
    expect(page.locator("#progress")).to_have_text(f"{len(photos)} photos")
    expect(page.locator("#for")).to_have_text("a")


@pytest.fixture
def downloaded(page, download):
    return lambda: list(csv.DictReader(download(page.locator("#download")).read_text("utf-8-sig").splitlines()))


def test_no_other_photos_reasons_show_while_one_loads_or_after_it_fails(page, photos):
    answered(page, photos[:3])
    held = []
    page.route("**/api/explain?*", lambda route: held.append(route))

    def hold_request(action):
        count = len(held)
        action()
        while len(held) == count:
            page.wait_for_timeout(10)

    hold_request(lambda: page.select_option("#versus", page.locator("#versus option:not(:checked)").text_content()))
    hold_request(page.locator(".answer").nth(1).click)
    with page.expect_response("**/api/explain?*"):
        held[0].continue_()
    page.wait_for_timeout(200)
    assert page.locator("#label").text_content() == "b" and page.locator("#versus").is_hidden()
    held[1].abort()
    expect(page.locator("#note")).to_contain_text("though the server is running")
    assert page.locator("#photo").is_hidden()
    page.unroute("**/api/explain?*")
    page.click("#again")
    expect(page.locator("#for")).to_have_text("b")

    photos[2].unlink()
    page.locator(".answer").nth(2).click()
    expect(page.locator("#note")).to_contain_text("c0.png has been moved or changed")
    assert page.locator("#photo").is_hidden() and "does not answer" not in page.locator("body").inner_text()


def test_a_batch_waits_for_a_stopped_server_and_a_failed_request_can_be_tried_again(page, server, model, photos):
    held = []
    page.set_input_files("#files", photos[0])
    expect(page.locator("#for")).to_have_text("a")
    page.route("**/api/predict?*", lambda route: held.append(route))
    page.set_input_files("#files", photos[1:])
    while len(held) < 2:
        page.wait_for_timeout(10)
    server.stop()
    for route in held:
        route.continue_()
    expect(page.locator("#progress")).to_have_text("1 of 9, stopped")
    assert page.locator("#answers .error").count() == 0
    page.unroute("**/api/predict?*")
    page.route("**/api/predict?*", lambda route: route.fulfill(status=500))
    server.start(fieldmark.load(model))
    expect(page.locator("#halt")).to_contain_text("8 photos could not be answered")
    expect(page.locator("#progress")).to_have_text("1 of 9 answered")
    page.unroute("**/api/predict?*")
    page.click("#retry")
    expect(page.locator(".answer strong")).to_have_text([*"abc" * 3])


def test_reasons_and_training_photos_wait_for_a_stopped_server_and_then_appear(page, server, model, photos):
    answered(page, photos[:2])
    server.stop()
    page.locator("#parts button").last.click()
    expect(page.locator("#for-tiles .missing").first).to_be_visible()
    assert "not found" not in page.locator("#comparison").inner_text()
    server.start(fieldmark.load(model))
    expect(page.locator("#for-tiles img").first).to_have_js_property("naturalWidth", 200)
    server.stop()
    page.locator(".answer").nth(1).click(), page.click("#download")
    expect(page.locator("[role=alert]:visible")).to_have_text([re.compile("does not answer")])
    server.start(fieldmark.load(model))
    expect(page.locator("#for")).to_have_text("b")
    expect(page.locator("[role=alert]:visible")).to_have_count(0)
    assert not page.locator("#note").text_content()


def test_a_file_that_has_gone_costs_its_batch_no_other_answer(page, server, model, photos):
    server.stop()
    page.set_input_files("#files", photos)
    expect(page.locator("#progress")).to_have_text("0 of 9, stopped")
    photos[4].unlink()
    server.start(fieldmark.load(model))
    expect(page.locator("#progress")).to_have_text("8 of 9 answered")
    expect(page.locator(".answer").nth(4)).to_contain_text("b1.png has been moved or changed")


def test_a_reload_keeps_the_rows_and_choosing_the_photos_again_repeats_none(page, downloaded, photos):
    answered(page, photos)
    page.reload()
    expect(page.locator(".answer strong")).to_have_text([*"abc" * 3])
    expect(page.locator("#restored")).to_contain_text("Choose them again")
    assert [row["path"] for row in downloaded()] == [path.name for path in photos]
    answered(page, photos)
    expect(page.locator("#restored")).to_be_hidden()
    page.on("dialog", lambda dialog: dialog.accept())
    page.click("#clear")
    expect(page.locator("#welcome")).to_be_visible()
    assert page.locator(".answer").count() == 0


def test_another_models_answers_are_never_mixed_in(page, downloaded, server, boxed, photos, monkeypatch):
    answered(page, photos[:2])
    monkeypatch.setattr(boxed, "uses_boxes_", False)
    server.stop(), server.start(boxed)
    page.set_input_files("#files", photos[2])
    expect(page.locator("#halt")).to_contain_text("another model")
    page.locator(".answer").nth(1).click()
    expect(page.locator("#note")).to_contain_text("another model")
    assert [row["label"] for row in downloaded()] == ["a", "b", ""]
    page.click("#retry")
    expect(page.locator("#progress")).to_have_text("3 photos")
    assert [(row["label"], row["model"]) for row in downloaded()] == [(name, boxed.fingerprint_) for name in "ABC"]


def test_a_model_of_boxes_has_the_user_draw_or_type_one(page, downloaded, server, boxed, photos):
    server.stop(), server.start(boxed)
    page.reload()
    expect(page.locator("#boxes-needed")).to_be_visible()
    page.set_input_files("#files", photos[:2])
    expect(page.locator("#label")).to_have_text("Needs a box")
    expect(page.locator("#board-photo")).to_have_js_property("naturalWidth", 80)
    board = page.locator("#board").bounding_box()
    scale = board["width"] / 80
    page.mouse.move(board["x"] + 68 * scale, board["y"] + 60 * scale), page.mouse.down()
    page.mouse.move(board["x"] + 12 * scale, board["y"] + 4 * scale, steps=3), page.mouse.up()
    expect(page.locator("#for")).to_have_text("A")
    expect(page.locator("#photo")).to_have_js_property("naturalWidth", 56)
    page.click("#next")
    for place, value in enumerate((10, 5, 60, 50)):
        page.locator("#box-form input").nth(place).fill(str(value))
    page.keyboard.press("Enter")
    expect(page.locator("#for")).to_have_text("B")
    boxes = [[int(row[name]) for name in ("x", "y", "width", "height")] for row in downloaded()]
    assert boxes == [[12, 4, 56, 56], [10, 5, 60, 50]]
