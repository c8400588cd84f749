"""The labelling page decides only what a person has seen, and only once."""

import itertools

from labelling_page import NAMES, click, labels_in, settle, shown, wait_for_guesses
from playwright.sync_api import expect

from fieldmark import Project


def start_audit(page, size):
    click(page.locator("nav a", has_text="Results"))
    expect(page.locator("#accuracy")).to_contain_text("An audit will tell")
    page.fill("#audit-size", str(size)), click(page.locator("#auditing button"))
    expect(page.locator("#hint")).to_contain_text("Audit")
    settle(page)


def decisions_of(page):
    """A list that grows by the number of photos in each decision that the page sends."""
    sizes = []
    page.on("request", lambda sent: sent.url.endswith("/labels") and sizes.append(len(sent.post_data_json["photos"])))
    return sizes


def test_an_audit_decides_only_photos_in_view_in_any_window_and_leaves_none_out(visit, taught, pile):
    with Project(taught) as project:  # enough labels for the guide
        for kind, name in NAMES.items():
            for file in [file for file in pile[1] if pile[1][file] == kind][3:6]:
                project.label(pile[0] / file, name)
    page, before = visit(taught)[1](), len(labels_in(taught))
    sizes = decisions_of(page)
    start_audit(page, 50)
    expect(page.locator("#guide")).to_be_visible()
    # A laptop, the same zoomed to 150%, a phone, and a large screen.
    for width, height in itertools.cycle([(1366, 657), (911, 438), (380, 740), (1920, 1000)]):
        page.set_viewport_size({"width": width, "height": height}), settle(page)
        group = shown(page)
        page.keyboard.press("Enter"), settle(page)
        assert sizes[-1] == len(group)
        if sum(sizes) >= 50:
            break
    assert len(labels_in(taught)) == before + 50


def test_photos_that_are_scrolled_away_or_covered_or_have_no_picture_are_not_decided(visit, taught):
    page, held = visit(taught)[1](), []
    sizes = decisions_of(page)
    start_audit(page, 60)
    pictures = page.locator(".photo img").evaluate_all("all => all.map(each => each.src)")
    page.route(pictures[0], lambda route: route.fulfill(status=404))
    page.route(pictures[1], lambda route: held.append(route))
    page.reload(wait_until="domcontentloaded")
    expect(page.locator(".photo img").nth(2)).to_have_js_property("complete", True)
    group = shown(page)
    expect(page.locator("#accept")).to_contain_text(f"Accept {len(group) - 2} as")
    page.keyboard.press("Enter")
    expect(page.locator(".photo")).to_have_count(2)
    held[-1].continue_(), page.unroute(pictures[1]), settle(page)
    page.keyboard.press("x"), settle(page)
    page.keyboard.press("x"), page.keyboard.press("s"), settle(page)
    assert sizes == [len(group) - 2, 1, 1] and group[0] not in labels_in(taught)

    page.keyboard.press("o")
    page.wait_for_timeout(100)
    page.keyboard.press("Enter"), page.keyboard.press("Enter"), settle(page)  # the first closes the large photo
    page.evaluate("document.body.style.paddingBottom = '2000px'; scrollTo(0, 1000)")
    page.keyboard.press("Enter"), settle(page)
    assert len(sizes) == 3

    click(page.locator("nav a", has_text="Browse"))
    expect(page.locator(".photo")).to_have_count(60)
    wait_for_guesses(page), page.evaluate("scrollTo(0, 400)"), settle(page)
    page.keyboard.press("a"), page.keyboard.press("x"), settle(page)
    assert len(sizes) == 4 and 0 < sizes[-1] < 20


def test_a_double_press_or_a_held_key_decides_once_and_the_page_says_what_was_saved(visit, taught):
    page = visit(taught)[1]()
    sizes = decisions_of(page)
    start_audit(page, 80)
    for _ in range(4):
        page.keyboard.press("Enter"), page.wait_for_timeout(250)
    assert len(sizes) == 1
    expect(page.locator("#saved")).to_contain_text(f"Saved {sizes[0]} photo")
    settle(page)
    page.dblclick("#accept", delay=120), settle(page)
    assert len(sizes) == 2
    page.keyboard.down("Enter"), settle(page)
    page.focus("#accept")
    page.keyboard.down("Enter"), page.keyboard.up("Enter"), settle(page)
    assert len(sizes) == 3


def test_enter_accepts_after_a_click_on_undo_and_there_is_a_redo(visit, taught):
    page = visit(taught)[1]()
    sizes = decisions_of(page)
    start_audit(page, 40)
    click(page.locator("#undo")), settle(page)
    page.keyboard.press("Enter"), settle(page)
    assert len(sizes) == 1 and len(accepted := labels_in(taught)) == 8 + sizes[0]
    expect(page.locator("#redo")).to_be_disabled()
    for key in ("r", "Control+Shift+Z"):
        page.keyboard.press("u"), settle(page)
        expect(page.locator("#about")).to_contain_text(" 8 checked")
        page.keyboard.press(key), settle(page)
        assert labels_in(taught) == accepted
