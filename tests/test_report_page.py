"""The report in a browser: at the width of a phone, and on paper."""

import base64
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import specimen

import fieldmark

NAMES = [f"Tomato_Spider_mites_Two_spotted_spider_mite_stage_{n:02}" for n in range(34)] + ["大杜鹃", "中杜鹃"]
SMALLEST_TEXT = """() => {
    const walk = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), sizes = [];
    while (walk.nextNode()) if (walk.currentNode.data.trim())
        sizes.push(parseFloat(getComputedStyle(walk.currentNode.parentElement).fontSize));
    return Math.min(...sizes);
}"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """36 classes, of which every sixth looks the same; photos of two sites with the same files' names."""
    rng, folder, photos = np.random.default_rng(0), tmp_path_factory.mktemp("report") / "survey", []
    model = fieldmark.Recognizer("pyramid", settings={"words": 16, "levels": (1, 2)}, with_photos=True)
    model.fit([specimen(n % 6, rng) for n in range(72)], NAMES * 2)
    for site in ("siteA", "siteB"):
        (folder / site / "100CANON").mkdir(parents=True)
        for n, name in enumerate(NAMES):
            specimen(n % 6, rng).save(path := folder / site / "100CANON" / f"{n}.JPG")
            photos.append(fieldmark.Photo(path, label=name))
    found = fieldmark.assess(model, photos)
    chinese = np.isin(found.truths, [34, 35]) & ~found.right
    return replace(found, confidences=np.where(chinese, 0.99, found.confidences))


@pytest.fixture(scope="module")
def page(browser, found, tmp_path_factory):
    (path := tmp_path_factory.mktemp("page") / "report.html").write_text(fieldmark.report(found), encoding="utf-8")
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(path.as_uri())
    yield page
    page.close()
    assert not faults


def cells(page, rows):
    return page.eval_on_selector_all(rows, "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")


def test_all_text_can_be_read_on_a_phone(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.evaluate(SMALLEST_TEXT) >= 12
    plots = page.eval_on_selector_all("img[src*='svg+xml']", "all => all.map(i => [i.src, i.width])")
    for source, width in plots:
        drawing = base64.b64decode(source.partition(",")[2]).decode()
        sizes = [float(size) for size in re.findall(r"font(?:-size)?: ([\d.]+)px", drawing)]
        assert min(sizes) * width / float(ElementTree.fromstring(drawing).get("viewBox").split()[2]) >= 11
    assert len(plots) == 2


def test_explanations_are_text_with_whole_names_and_bars_on_one_scale(page, found):
    mistakes = page.locator(".mistake")
    assert mistakes.count() == 6 and "杜鹃" in mistakes.first.locator(".names").inner_text()
    for names in page.eval_on_selector_all(".names", "all => all.map(e => [...e.children].map(c => c.textContent))"):
        assert names[1] != names[2] and set(names[1:]) <= set(NAMES)
    bars = mistakes.first.locator(".share").evaluate_all(
        "all => all.map(e => [...e.querySelectorAll('.track, i')].map(x => x.getBoundingClientRect().width)"
        ".concat(parseInt(e.querySelector('strong').textContent)))"
    )
    track, bar, shares = np.transpose(bars)
    assert np.ptp(track) < 1 and 100 * bar / track == pytest.approx(shares, abs=1)
    assert shares.sum() == pytest.approx(100, abs=3)


def test_every_mistake_is_listed_by_a_path_of_its_own(page, found):
    wrong = [
        ["/".join(photo.path.parts[-4:]), photo.label, found.classes[guess]]
        for photo, guess, right in zip(found.photos, found.guesses, found.right, strict=True)
        if not right
    ]
    assert len(wrong) > 40 and sorted(row[:3] for row in cells(page, "#mistake-list tbody tr")) == sorted(wrong)
    text = " ".join(page.inner_text("main").split())
    assert f"The first 6 of {len(wrong)} mistakes" in text and re.search(r"The first 8 of \d+ pairs", text)
    assert all("/100CANON/" in caption for caption in page.locator(".tiles figcaption").all_inner_texts())


def test_the_matrix_accounts_for_every_mistake(page, found):
    rows = cells(page, ".whole .matrix tbody tr")
    names = [row[0].removesuffix(str(n)) for n, row in enumerate(rows, 1)]
    answers = [found.classes[c] if found.classes[c] in names else "Other" for c in found.guesses]
    expected = Counter(zip((found.classes[c] for c in found.truths), answers, strict=True))
    for name, row in zip(names, rows, strict=True):
        assert [int(cell or 0) for cell in row[1:]] == [expected[name, other] for other in [*names, "Other"]]
    missing = sum(count for (truth, _), count in expected.items() if truth not in names) - sum(
        found.classes[c] not in names for c in found.truths[found.right]
    )
    assert len(set(names) & set(NAMES)) == 30 and missing
    assert f"hold {missing} of the {(~found.right).sum()} mistakes" in page.inner_text("main")


@pytest.mark.skipif(not shutil.which("pdftohtml"), reason="needs Poppler's pdftohtml on the PATH")
def test_on_paper_nothing_lies_over_anything_or_is_cut_off(browser, page, found, tmp_path):
    unit = "in" if browser.browser_type.name == "firefox" else "cm"  # Playwright gives Firefox inches for centimetres
    page.pdf(path=tmp_path / "report.pdf", width=f"21{unit}", height=f"29.7{unit}")
    subprocess.run(["pdftohtml", "-xml", "-q", "-zoom", "1", "report.pdf"], cwd=tmp_path, check=True)
    document, text = ElementTree.parse(tmp_path / "report.xml"), ""
    for sheet in document.iter("page"):
        placed = []
        assert float(sheet.get("width")) == pytest.approx(595, abs=2)  # A4
        for item in (item for item in sheet if item.tag in ("text", "image")):
            words = "".join(item.itertext()).strip()
            x, y, width, height = (float(item.get(side)) for side in ("left", "top", "width", "height"))
            assert 0 < x <= x + width < float(sheet.get("width")) - 20 and y + height < float(sheet.get("height"))
            text += words
            if item.tag == "image" or len(words) > 2:  # a part's badge does lie on its picture
                placed.append((np.array([x, y]), np.array([x + width, y + height]), words))
        for (low, high, words), (other_low, other_high, others) in combinations(placed, 2):
            assert (np.minimum(high, other_high) - np.maximum(low, other_low)).min() <= 4, (words, others)
    text = "".join(text.split())
    assert "282930Other" in text and len(list(document.iter("image"))) > 100
    assert all("/".join(found.photos[row].path.parts[-4:]) in text for row in np.flatnonzero(~found.right))
    assert min(int(font.get("size")) for font in document.iter("fontspec")) >= 7  # points
