"""The page's rate in Chromium beside the command's, on birds200. Each leaves out the start of the process."""

import csv
import io
import shutil

from playwright.sync_api import sync_playwright

from helpers.running import FIELDMARK, process, serving, trained
from helpers.sets import DATA

MODEL, BATCH = trained("birds200"), sorted((DATA / "birds200").glob("test/*/*"))[::6]


def by_page(address):
    """From choosing the photos to the last row."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address, wait_until="networkidle")
        seconds = page.evaluate_handle(
            """() => ({ taken: new Promise((done) => document.addEventListener("change", () => {
                const [start, button] = [performance.now(), document.getElementById("download")];
                setInterval(() => button.disabled || done((performance.now() - start) / 1000), 20);
            }, true)) })"""
        )
        page.set_input_files("#files", BATCH)
        taken = seconds.evaluate("(timer) => timer.taken")
        with page.expect_download() as download:
            page.click("#download")
        return download.value.path().read_text("utf-8-sig"), taken


def main():
    (seconds, _, expected), start = (process(FIELDMARK, "predict", MODEL, *paths) for paths in (BATCH, BATCH[:1]))
    command_rate = (len(BATCH) - 1) / (seconds - start.seconds)
    with serving("serve", MODEL) as address:
        found, seconds = by_page(address)
    pairs = zip(*(csv.DictReader(io.StringIO(text)) for text in (found, expected)), strict=True)
    same = sum((one["label"], one["status"]) == (other["label"], other["status"]) for one, other in pairs)
    print(f"{same} of {len(BATCH)} answers are the command's")
    print(f"Photos a second: the page {len(BATCH) / seconds:.1f}, the command {command_rate:.1f}")


if __name__ == "__main__":
    main()
