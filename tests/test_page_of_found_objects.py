import re
import subprocess

from PIL import Image
from playwright.sync_api import expect


def test_boxes_counts_reasons_and_a_row_for_each_object(
    browser, start, download, cli, seed_finder, trays, tmp_path, monkeypatch
):
    server = start("fieldmark", "serve", seed_finder, "--port", 0, stdout=subprocess.PIPE)
    monkeypatch.chdir(tmp_path)
    Image.open(trays / "test/01.jpg").save("tray.png")
    Image.new("RGB", (300, 240), (222, 214, 196)).save("bare.png")
    predicted = cli("predict", seed_finder, "tray.png", "bare.png")
    rows = predicted.rows[:-1]

    page, faults = browser.new_page(viewport={"width": 1366, "height": 657}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.goto(re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0])
    page.set_input_files("#files", ["tray.png", "bare.png"])
    expect(page.locator(".answer strong")).to_have_text([f"{len(rows)} objects", "Nothing was found"])
    expect(page.locator("#scene-boxes .object")).to_have_count(len(rows))
    labels = sorted(row["label"] for row in rows)
    for counts in ("#counts", "#totals"):
        expect(page.locator(f"{counts} strong")).to_have_text([str(labels.count(name)) for name in sorted({*labels})])

    page.locator("#scene-boxes .object").nth(2).click()
    expect(page.locator("#object")).to_contain_text("Number 3 of")
    expect(page.locator("#for")).to_have_text(rows[2]["label"])
    with page.expect_response(re.compile("/api/explain")) as explained:
        page.click("#next-object")
    assert explained.value.json()["box"] == [int(rows[3][side]) for side in ("x", "y", "width", "height")]
    assert download(page.locator("#download")).read_text("utf-8-sig").splitlines() == predicted.out.splitlines()

    page.locator("button.answer").last.click()
    expect(page.locator("#scene-boxes .object")).to_have_count(0)
    expect(page.locator("#explained")).to_be_hidden()
    page.close()
    server.kill()
    assert not faults
