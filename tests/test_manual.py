"""The demo, and the manual's examples on the demo's drawings."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import fieldmark
from fieldmark.demo.birds import write_birds, write_pile

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def covered(model, folder, marks):
    """For each right answer, whether its top part holds the centre of the planted mark."""
    for photo in fieldmark.read_labelled(folder, "test"):
        if (why := model.explain(photo)).label == photo.label:
            (x, y, width, height), mark = why.parts[0].box, marks[photo.path]
            yield x <= mark[0] + mark[2] / 2 <= x + width and y <= mark[1] + mark[3] / 2 <= y + height


def test_the_demo_is_right_for_the_right_reason(cli, tmp_path):
    *_, last, hint = cli("demo", tmp_path).out.splitlines()
    assert hint.endswith(str(tmp_path / "pile")) and len(list(tmp_path.glob("pile/*.jpg"))) > 200
    assert all(name in last and (tmp_path / name).exists() for name in ("explanation.png", "report.html"))
    found = list(covered(fieldmark.load(tmp_path / "warblers.fieldmark"), tmp_path, write_birds(tmp_path)))
    assert len(found) >= 0.85 * 75 and sum(found) >= 0.9 * len(found)


def test_the_demo_keeps_out_of_a_folder_with_other_files(cli, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert cli("demo", tmp_path).refused("other files")


def test_the_default_method_finds_the_planted_marks(data, tmp_path):
    marks = write_birds(tmp_path)
    models = (fieldmark.Recognizer(seed=seed).fit(fieldmark.read_labelled(tmp_path)) for seed in range(3))
    found = [hit for model in models for hit in covered(model, tmp_path, marks)]  # one seed gives from 80 to 100%
    assert len(found) >= 0.95 * 3 * 75 and sum(found) >= 0.85 * len(found)


def test_the_default_method_on_real_leaves(data):
    model = fieldmark.Recognizer().fit(fieldmark.read_labelled(data / "leaves"))
    assert model.estimate_["accuracy"] > 0.85
    birds = sorted((data / "birds200" / "train").glob("*/*"))[::150]
    assert {answer.status for answer in model.answers(birds)} == {"unknown"}


def test_the_manuals_commands_run(cli, backbone, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_birds(Path("photos"), per_class=3)
    for line in "".join(
        blocks("guide.md", "sh")
        + blocks("field-guide.md", "sh")
        + blocks("looking.md", "sh")
        + blocks("other-systems.md", "sh")
    ).splitlines():
        words = shlex.split(line)[1:]
        if words[0] != "serve":  # it runs until stopped; see test_page.py
            outcome = cli(*words, *["--backbone", backbone] * ("--method" not in words))
            assert outcome.status == 0, outcome.err
    assert len(list(Path("sorted").glob("*/*"))) == 15
    assert all(Path(name).exists() for name in ("why.png", "report.html", "alike.png", "found/gallery.png"))


def test_the_labelling_pages_examples_run(cli, backbone, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fieldmark.web.server.run_server", lambda app, host, port: None)
    write_birds(Path("photos"), per_class=3)
    fieldmark.Project("survey.db", backbone=backbone).close()
    exec(blocks("labelling.md", "python")[0], {})
    assert "'audited': 10" in capsys.readouterr().out
    write_pile(Path("photos/pile"), 5)
    for line in "".join(blocks("labelling.md", "sh")).splitlines():
        outcome = cli(*shlex.split(line)[1:], *["--backbone", backbone] * ("train survey" in line))
        assert outcome.status == 0, outcome.err


@pytest.mark.parametrize("page", ["reference.md", "toolbox.md", "looking.md", "field-guide.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_birds(Path("photos"), per_class=3)
    exec("\n".join(blocks(page, "python")), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("module", "names"),
    {
        "classify.dirichlet": "fit_dirichlet",
        "classify.kernels": "linear intersection chi_squared squared_euclidean generalised_gaussian",
        "classify.pyramid_match": "PyramidMatch",
        "describe.patches": "pixel_patches",
        "describe.sift": "dense_sift find_keypoints keypoint_sift",
        "encode.counts": "word_counts",
        "encode.fisher": "fit_mixture fisher_vectors",
        "encode.inverted_file": "InvertedFile",
        "encode.llc": "llc_codes",
        "encode.vlad": "vlad",
        "encode.vocabulary": "KDTreeSearch grow_tree descend",
        "kmeans": "kmeans nearest",
        "views.plots": "calibration coverage confusion dendrogram",
        "views.theme_plots": "mixtures codewords",
        "web.app": "create_app",
    }.items(),
)
def test_the_names_in_the_released_manual_stay_where_it_put_them(module, names):
    assert all(callable(getattr(import_module(f"fieldmark.{module}"), name)) for name in names.split())
