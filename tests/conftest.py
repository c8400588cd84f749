import csv
import io
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from manual import examples
from pictures import specimen, tiny_backbone, write_classes
from playwright.sync_api import expect, sync_playwright

from fieldmark import Project
from fieldmark.cli.app import run
from fieldmark.demo.trays import write_trays

pytest_plugins = ["labelling_page"]
settings.register_profile("quick", max_examples=20, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FIELDMARK_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("FIELDMARK_WEIGHTS", str(tmp_path_factory.mktemp("weights")))
        notes = tmp_path_factory.mktemp("notes")
        patch.setattr("fieldmark.model.photo_folders.user_cache_path", lambda name: notes)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    """The folder of real photos. Tests that use it also download DINOv2's weights."""
    if not os.environ.get("FIELDMARK_DATA"):
        pytest.skip("set FIELDMARK_DATA to run the tests on real data")
    return Path(os.environ["FIELDMARK_DATA"]).resolve()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.status == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out, newline="")))

    def refused(self, *words):
        """It ended with status 2 and one line of error that holds the words."""
        errors = [line for line in self.err.splitlines() if line.startswith("Error:")]
        assert self.status == 2 and errors == self.err.splitlines()[-1:], self.err
        assert all(word in errors[0] for word in words), errors
        return True


@pytest.fixture
def cli(capsys):
    def command(*words):
        capsys.readouterr()
        status = run([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def quick():
    """Options for a method that trains in a moment and sees colour."""
    return ["--method", "kdes-pyramid", "--set", "words=16", "--set", "levels=1,2"]


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """Train and test folders of the classes a, b and c. Tests must not change it."""
    folder = tmp_path_factory.mktemp("shapes") / "photos"
    write_classes(folder / "train", {"a": 8, "b": 8, "c": 8}, seed=1)
    write_classes(folder / "test", {"a": 3, "b": 3, "c": 3}, seed=2)
    return folder


@pytest.fixture(scope="session")
def model(shapes, quick):
    path = shapes.parent / "shapes.fieldmark"
    assert run(["train", str(shapes), "-o", str(path), *quick]) == 0
    return path


@pytest.fixture(scope="session")
def start():
    """Starts Python processes, and kills those that are left at the end."""
    processes = []

    def python(*words, **options):
        processes.append(subprocess.Popen([sys.executable, "-m", *map(str, words)], text=True, **options))
        return processes[-1]

    yield python
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    return tiny_backbone(tmp_path_factory.mktemp("backbone"))


@pytest.fixture(scope="session")
def trays(tmp_path_factory):
    """Photos with many seeds, listed with their boxes in train.csv and test.csv. Tests must not change it."""
    folder = tmp_path_factory.mktemp("trays")
    write_trays(folder, count=6, size=(300, 240))
    return folder


@pytest.fixture(scope="session")
def quick_finding(backbone):
    """Options that learn to find in a moment."""
    return ["--find", "--backbone", str(backbone), "--set", "effort=0.2"]


@pytest.fixture(scope="session")
def seed_finder(trays, quick_finding):
    """The file of a model that finds the trays' seeds."""
    path = trays / "seeds.fieldmark"
    assert run(["train", str(trays / "train.csv"), "-o", str(path), *quick_finding]) == 0
    return path


@pytest.fixture(scope="session")
def pile(tmp_path_factory):
    """A folder of 90 unlabelled photos in uneven shares, and each one's class by its name. Tests must not change it."""
    folder, rng = tmp_path_factory.mktemp("pile"), np.random.default_rng(3)
    kinds = rng.permutation(np.repeat([0, 1, 2], [55, 29, 6]))
    for n, kind in enumerate(kinds):
        specimen(kind, rng).save(folder / f"{n:02}.png")
    return folder, {f"{n:02}.png": "abc"[kind] for n, kind in enumerate(kinds)}


@pytest.fixture(scope="session")
def described(pile, backbone, tmp_path_factory):
    """A project of the pile, with no labels. Tests must copy it."""
    with Project(path := tmp_path_factory.mktemp("described") / "pile.db", backbone=backbone) as project:
        project.add(pile[0])
        project.answers()
    return path


@pytest.fixture(scope="session")
def firefox_downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture
def download(browser, firefox_downloads):
    """Clicks a button, and returns the file that the browser saves. Firefox does not tell Playwright of it."""

    def saved(button):
        if browser.browser_type.name == "chromium":
            with button.page.expect_download() as started:
                button.click()
            return started.value.path()
        before = set(firefox_downloads.iterdir())
        button.click()
        for _ in range(300):
            button.page.wait_for_timeout(100)
            new = [*set(firefox_downloads.iterdir()) - before]
            if len(new) == 1 and new[0].suffix != ".part" and new[0].stat().st_size:
                return new[0]
        pytest.fail("Nothing was downloaded.")

    return saved


@pytest.fixture(scope="module")
def browser(firefox_downloads):
    """Chromium; or the Firefox that FIELDMARK_FIREFOX names, which Playwright 1.58 can drive and 1.66 cannot."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not ((firefox := os.environ.get("FIELDMARK_FIREFOX")) or chromium):
        pytest.skip("needs Chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if firefox:
            saving = {"browser.download.folderList": 2, "browser.download.dir": str(firefox_downloads)}
            yield playwright.firefox.launch(
                channel="moz-firefox", executable_path=shutil.which(firefox), firefox_user_prefs=saving
            )
        else:
            yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def follow(cli, tmp_path, monkeypatch, capsys):
    """Runs a page beside a copy of the demo's folder. Gives each command, what it shows and what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fieldmark.web.server.run_server", lambda app, host, port: None)

    def run(page, folder):
        shutil.copytree(folder, "photos")
        for path in sorted(Path("photos/pile").iterdir())[40:]:
            path.unlink()
        if page == "docs/labelling.md":  # in place of the reader's clicks
            with Project("survey.db") as project:
                project.add_labels("photos/train")
                project.add("photos/pile")
                for photo in project.audit(10):
                    project.label(photo, "eye-ringed warbler")
        names = {}
        for example, shown in examples(page):
            if shown is None:
                exec(example, names)
                assert capsys.readouterr().out
            else:
                outcome = cli(*example)
                assert outcome.status == 0, outcome.err
                yield example, shown, outcome.err + outcome.out

    return run
