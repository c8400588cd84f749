import base64
import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from pictures import write_classes

import fieldmark
from fieldmark.views import plots, theme_plots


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
    assert sum(all(name in "".join(svg.itertext()) for name in names) for svg in drawings) == 4


def test_a_report_replaces_only_a_report(cli, model, shapes, tmp_path):
    (tmp_path / "index.html").write_text("<p>mine")
    assert cli("evaluate", model, shapes, "--report", tmp_path / "index.html").refused("will not be replaced")
    assert cli("evaluate", model, shapes, "--report", model).refused(".html")
