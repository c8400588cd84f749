import base64
import re
import shutil
from dataclasses import replace
from datetime import date
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import write_classes

import fieldmark
from fieldmark.views import lettering, plots, report_tables, theme_plots


@pytest.fixture(scope="module")
def found(model, shapes):
    """Nine photos, of which two of class a are taken for b."""
    real = fieldmark.assess(fieldmark.load(model), fieldmark.read_labelled(shapes, "test"))
    confidences = np.array([0.95, 0.55, 0.52, 0.95, 0.95, 0.95, 0.58, 0.95, 0.95])
    return replace(real, guesses=np.array([0, 1, 1, 1, 1, 1, 2, 2, 2]), confidences=confidences)


def test_the_confusion_matrix_puts_each_count_in_its_cell(found):
    texts = plots.confusion(found).axes[0].texts
    rows = {text.get_position()[1]: text.get_text() for text in texts if text.get_position()[0] < 0}
    counts = {(rows[y], rows[x]): text.get_text() for text in texts for x, y in [text.get_position()] if min(x, y) >= 0}
    assert counts == {("a", "a"): "1", ("a", "b"): "2", ("b", "b"): "3", ("c", "c"): "3"}
    assert {text.get_text() for text in plots.confusion(found, 2).axes[0].texts} == {"a", "b", "1", "2", "3"}


def test_the_curves(found):
    assert plots.calibration(found).axes[0].lines[1].get_xydata() == pytest.approx(np.array([[0.55, 1 / 3], [0.95, 1]]))
    assert plots.coverage(found).axes[0].lines[0].get_ydata() == pytest.approx([1] * 7 + [7 / 8, 7 / 9])
    assert sorted(text.get_text().strip() for text in plots.dendrogram(found).axes[0].texts) == ["a", "b", "c"]
    with pytest.raises(fieldmark.InputError, match="themes"):
        theme_plots.mixtures(found)


def test_the_cut_off_is_the_lowest_that_leaves_95_percent_right(found):
    def judged(wrong, count=40):
        """Confidences rise from 0.605 in steps of 0.01."""
        guesses, nothing = np.isin(np.arange(count), wrong).astype(int), np.zeros(count, int)
        return replace(
            found,
            photos=[None] * count,
            truths=nothing,
            guesses=guesses,
            groups=np.arange(count),
            confidences=0.605 + np.arange(count) / 100,
        )

    some = judged([0, 1, 2, 9, 30])
    assert some.cut_off() | {"interval": 0} == {"confidence": 0.7, "kept": 0.75, "right": 29 / 30, "interval": 0}
    assert "confidence of 70% or more: that is 75.0% of these photos, and 96.7%" in some.advice()
    rows = {row["confidence"]: (row["kept"], row["right"]) for row in some.summary()["cut_offs"]}
    assert (rows[0], rows[0.9], rows[0.95]) == ((1, 35 / 40), (0.25, 0.9), (0.125, 1))
    assert "with no cut-off" in judged([5, 6]).advice() and "at least 20 photos" in judged([], 19).advice()
    assert judged([30, 31, 32]).cut_off() is None and "At no confidence" in judged([30, 31, 32]).advice()


def test_a_report_says_what_was_tested_and_its_warnings_name_files(cli, model, shapes, tmp_path):
    folder = shutil.copytree(shapes / "test", tmp_path / "june")
    shutil.copy(shapes / "train/a/5.png", folder / "a/old.png")
    shutil.copytree(folder / "b", folder / "new")
    (folder / "b/cut.png").write_bytes(b"cut")
    outcome = cli("evaluate", model, folder, "--report", tmp_path / "r.html")
    assert "old.png" in outcome.err and "at least 20 photos" in outcome.out
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    text = " ".join(re.sub(r"<[^>]*>", " ", page).split())
    assert f"{model.name}, {fieldmark.load(model).fingerprint_}" in text and "9 photos in the folder june" in text
    assert f"Date {date.today().year}-" in text and re.search(r"ok\. Confidence of \d+% or more", text)
    assert "june/a/old.png the model was trained on it" in text and "such as june/b/cut.png" in text
    assert "june/new/2.png new was never trained" in text and str(tmp_path) not in page


def test_photos_from_two_places_have_their_own_names_and_name_no_user(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ann")
    photos = [fieldmark.Photo(tmp_path / f"{top}/ann/card/{kind}/1.jpg") for top in ("home", "media") for kind in "ab"]
    names, _ = report_tables.photo_names([*photos, replace(photos[0], box=(1, 2, 3, 4)), fieldmark.Photo(b"")])
    assert len(set(names)) == 6 and names[4] == "card (1)/a/1.jpg, box 1, 2, 3, 4" and "ann" not in str(names)


def test_drawn_names_stay_apart_and_are_never_empty_boxes(monkeypatch):
    names = ["x" * 40 + "1", "x" * 40 + "2", "y" * 20 + "1" + "y" * 20, "y" * 20 + "2" + "y" * 20]
    short = lettering.distinct(names, 20)
    assert len(set(short)) == 4 and [*map(len, short)] == [20, 20, 41, 41]
    lines = lettering.wrapped(names[2], face := lettering.font(14), 100)
    assert "".join(lines) == names[2] and max(map(face.getlength, lines)) <= 100
    for name in ("大杜鹃", "Çalıkuşu"):
        text, face = lettering.lettered(name, 20)
        assert bytes(face.getmask("\U0010fffd")) not in [bytes(face.getmask(letter)) for letter in text]
    monkeypatch.setattr(lettering, "_installed", list)
    assert lettering.lettered("鳥", 20)[0] == "\\u9ce5"


def test_a_report_stands_alone_and_names_stay_text(cli, tmp_path):
    names = ["<b>x<b>", "$\\frac$ 鳥", "c"]
    write_classes(tmp_path / "train", dict.fromkeys(names, 5))
    write_classes(tmp_path / "test", dict.fromkeys(names, 2), seed=1)
    shutil.move(tmp_path / "test/c/0.png", tmp_path / "test/<b>x<b>/<i>.png")
    cli("train", tmp_path, "-o", tmp_path / "m", "--method", "themes", "--set", "words=16", "--set", "themes=4")
    for _ in range(2):
        assert cli("evaluate", tmp_path / "m", tmp_path, "--report", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "Labelled &lt;b&gt;x&lt;b&gt;, taken for c" in page and "<b>" not in page and "<i>" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert str(tmp_path) not in page and "theme mixture" in page
    drawings = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r"svg\+xml;base64,([^\"]*)", page)]
    assert sum(all(name in "".join(svg.itertext()) for name in names) for svg in drawings) == 2


def test_a_report_replaces_only_a_report(cli, model, shapes, tmp_path):
    (tmp_path / "index.html").write_text("<p>mine")
    assert cli("evaluate", model, shapes, "--report", tmp_path / "index.html").refused("will not be replaced")
    assert cli("evaluate", model, shapes, "--report", model).refused(".html")
