"""Driving the labelling page in a browser, with a witness of what was in view at each decision."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from fieldmark import Project

NAMES = {"a": "<b>red</b>", "b": "green", "c": "blue"}
LAPTOP = {"width": 1366, "height": 657}
WITNESS = """
const send = window.fetch;
window.fetch = (path, options) => {
  const { photos = [], label } = path === "/api/labels" ? JSON.parse(options.body) : {};
  const box = (selector) => document.querySelector(selector).getBoundingClientRect();
  for (const { number } of photos) {
    const selector = `#grid img[src="/api/photos/${number}/picture"]`;
    const { top, bottom, left, right, height } = box(selector);
    const [ceiling, floor] = [Math.max(box("header").bottom, 0), Math.min(box("#decide").top, innerHeight)];
    const between = top + 3 >= ceiling && bottom - 3 <= floor;
    const drawn = height > 0 && (label === null || document.querySelector(selector).naturalWidth > 0);
    const inView = between && drawn && left >= 0 && right <= innerWidth && !document.querySelector("dialog[open]");
    if (!inView) window.unseen(`Photo ${number} was decided out of view.`);
  }
  return send(path, options);
};
"""
"""Checks every decision of every test, by other means than the page's own."""


@pytest.fixture
def taught(described, pile, tmp_path):
    """A project with three labels of each class."""
    with Project(path := shutil.copy(described, tmp_path)) as project:
        for kind, name in NAMES.items():
            for file in [file for file in pile[1] if pile[1][file] == kind][:3]:
                project.label(pile[0] / file, name)
    return path


@pytest.fixture
def visit(start, browser):
    """Starts the command, and returns it with a way to open tabs."""
    context, faults, servers = browser.new_context(viewport=LAPTOP), [], []
    context.expose_function("unseen", lambda fault: faults.append(fault))
    context.add_init_script(WITNESS)

    def serve(*words):
        servers.append(start("fieldmark", "label", *words, stdout=subprocess.PIPE))
        address = re.search(r"http://127\.0\.0\.1:\d+/\?token=\S+", servers[-1].stdout.readline())[0]

        def tab():
            page = context.new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.on(
                "request",
                lambda sent: sent.url.startswith((address.split("?")[0], "data:", "blob:")) or faults.append(sent.url),
            )
            page.goto(address)
            expect(page.locator(".photo").first).to_be_visible()
            settle(page)
            return page

        return servers[-1], tab

    yield serve
    context.close()
    for server in servers:
        server.kill()
    assert not faults


def click(locator):
    """With a pointer that travels there, over whatever lies between."""
    locator.scroll_into_view_if_needed()
    box = locator.bounding_box()
    locator.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=6)
    locator.page.mouse.down(), locator.page.mouse.up()


def shown(page):
    return [
        Path(name).name for name in page.locator(".photo img:visible").evaluate_all("all => all.map(each => each.alt)")
    ]


def settle(page):
    """Until a decision is saved, and the next photos have been in view for long enough."""
    page.wait_for_timeout(60)
    expect(page.locator("#work[aria-busy=true], #grid[aria-busy=true]")).to_have_count(0)


def wait_for_guesses(page):
    """New guesses redraw the class list and a class's photos. A second reply shows that the first was acted on."""
    for _ in range(2):
        page.wait_for_event("response", lambda reply: "/api/status" in reply.url and reply.json()["fresh"])


def decide_group(page, truth):
    """As a careful person would, by mouse."""
    expect(page.locator(".photo").first).to_be_visible()
    settle(page)
    names, proposal = (
        [NAMES[truth[name]] for name in shown(page)],
        re.search(r" as (.*) Enter", page.locator("#accept").text_content())[1],
    )
    accepting = proposal in names
    for place, name in enumerate(names):
        if name != proposal if accepting else name == names[0]:
            click(page.locator(".photo").nth(place))
    if accepting:
        click(page.locator("#accept"))
    else:
        page.fill("#name", names[0])
        click(page.locator("#naming button"))
    settle(page)


def labels_in(path):
    with Project(path) as project:
        return {a.photo.path.name: a.label for a in project.answers() if a.status == "checked"}
