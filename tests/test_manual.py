"""The demo, and the manual's examples on the demo's drawings."""

import re
import shlex
from importlib import import_module
from pathlib import Path

import pytest

import fieldmark
from fieldmark.demo.birds import SIDE, write_birds, write_pile

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_demo_says_what_it_made_and_what_to_try_next(demo):
    *_, last, hint = demo.out.splitlines()
    assert demo.model.method == ("parts" if demo.online else "parts-classic")
    assert demo.out.count("cannot be downloaded") == (not demo.online)
    assert hint.endswith(str(demo.folder / "pile")) and len(list(demo.folder.glob("pile/*.jpg"))) > 200
    assert all(name in last and (demo.folder / name).exists() for name in ("explanation.png", "report.html"))


def holds(box, point, reach=0):
    return all(box[i] - reach <= point[i] <= box[i] + box[i + 2] + reach for i in (0, 1))


def test_the_warblers_are_told_apart_by_their_planted_marks(warblers, demo):
    """benchmarks/evidence_maps.py has the figures, which rounding in training moves by a few photos."""
    photos = fieldmark.read_labelled(demo.folder, "test")
    right = [(why, demo.marks[p.path]) for p in photos if (why := warblers.explain(p)).label == p.label]
    half_cell = SIDE / len(right[0][0].evidence) / 2
    assert len(photos) == 75 and len(right) >= 70
    least = 0.9 if warblers.method == "parts" else 0.8
    assert sum(holds(mark, why.peak, half_cell) for why, mark in right) >= least * len(right)
    assert sum(holds(why.parts[0].box, (x + w / 2, y + h / 2)) for why, (x, y, w, h) in right) >= 0.8 * len(right)


def test_the_demo_keeps_out_of_a_folder_with_other_files(cli, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert cli("demo", tmp_path).refused("other files")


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
