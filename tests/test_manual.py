"""The manual's examples and links."""

import re
from importlib import import_module
from pathlib import Path

import pytest
from manual import PAGES, ROOT, examples

import fieldmark
from fieldmark.demo.birds import write_birds, write_pile
from fieldmark.demo.survey import write_survey
from fieldmark.demo.trays import write_trays
from fieldmark.describe.backbone import weights


@pytest.fixture(scope="module")
def small_demo(backbone, tmp_path_factory):
    """As the demo's folder, with few photos. Meanwhile the tiny backbone is the default, and finders train briefly."""
    folder, checksum = tmp_path_factory.mktemp("manual"), weights.identify(str(backbone)).partition("@")[2]
    write_birds(folder, per_class=3)
    write_pile(folder / "pile", 6)
    write_survey(folder / "survey")
    write_trays(folder / "trays", count=2, size=(300, 240))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("VIEWS", "STEPS"):
            patch.setattr(f"fieldmark.find.learning.{name}", 30)
        patch.setattr(weights, "PUBLISHED", dict.fromkeys(weights.PUBLISHED, weights.Release("", checksum)))
        fieldmark.Recognizer().fit(fieldmark.read_labelled(folder / "train")).save(folder / "warblers.fieldmark")
        yield folder


def slow_unless_a_quick_job(page):
    return pytest.param(page, marks=[pytest.mark.slow] if page.count("/") > 1 or page == "docs/counting.md" else [])


@pytest.mark.parametrize("page", [slow_unless_a_quick_job(page) for page in sorted(PAGES) if any(examples(page))])
def test_the_examples_run_and_write_what_they_name(page, follow, small_demo):
    for words, _, _ in follow(page, small_demo):
        for option in {"-o", "--report", "--sort-into"}.intersection(words):
            assert Path(words[words.index(option) + 1]).exists()


def anchors(text):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", PAGES[page]):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists() and (not anchor or anchor in anchors(target.read_text(encoding="utf-8"))), link


def test_the_readme_lists_every_page_and_each_benchmark_has_its_figures():
    assert not [page for page in PAGES if page != "README.md" and f"({page})" not in PAGES["README.md"]]
    named = set(re.findall(r"`(\w+\.py)", PAGES["docs/benchmarks.md"]))
    assert named == {path.name for path in ROOT.glob("benchmarks/*.py")}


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
