"""The field guide: its statistics against literal versions, planted marks, banners and backdrops, and its page."""

import json
import re
import shutil
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from pictures import specimen, write_classes
from PIL import Image, ImageDraw

import fieldmark
from fieldmark.core.arrays import unit
from fieldmark.core.errors import InputError
from fieldmark.tasks.guide import pairs, separation
from fieldmark.tasks.guide.comparing import facing_away, loose

QUICK = {"words": 16, "levels": (1, 2)}


def test_held_out_scores_are_those_of_a_regression_that_never_saw_the_group(rng):
    gram, groups, y = separation.kernel([rng.normal(size=(14, 5))]), rng.integers(0, 6, 14), rng.choice([-1.0, 1], 14)
    expected, full = np.zeros(14), gram + separation.INTERCEPT
    for group in set(groups):
        out, kept = groups == group, groups != group
        duals = np.linalg.solve(full[kept][:, kept] + separation.PENALTY * np.eye(kept.sum()), y[kept])
        expected[out] = full[out][:, kept] @ duals
    assert separation.held_out(gram, groups) @ y == pytest.approx(expected)


def test_only_a_planted_cue_separates_and_neither_chance_nor_bursts_do(rng):
    first, alarms = np.arange(30) < 15, 0
    for trial in range(60):
        groups = np.arange(30) // (1, 3)[trial % 2]
        cues = rng.normal(size=(17, 1, 30, 40))[:, :, groups] + 0.1 * rng.normal(size=(17, 1, 30, 40))
        alarms += any(each.separates for each in separation.separations(cues, first, groups))
    assert alarms <= 2
    cues = rng.normal(size=(17, 1, 30, 40))
    cues[5, 0, first] += 1
    found = separation.separations([*cues, [np.ones((30, 3))]], first, np.arange(30))
    assert [k for k, each in enumerate(found) if each.separates] == [5] and found[5].right >= 29


def test_photos_are_mirrored_to_face_one_way_unless_the_way_is_the_difference(rng):
    def boxes(left):
        x = 0.5 + np.where(left, -1, 1)[:, None] * np.linspace(-0.3, 0.3, 6) + rng.normal(0, 0.03, (20, 6))
        return np.stack([x - 0.1, 0 * x, x + 0.1, 0 * x + 1], axis=-1)

    first, left = np.arange(20) < 10, np.arange(20) % 3 == 0
    assert facing_away(boxes(left), first).tolist() == left.tolist()
    assert not facing_away(boxes(first), first).any()


def test_only_a_part_that_is_both_large_and_poorly_matched_is_loose():
    sides, fitness = np.array([0.2, 0.2, 0.2, 0.5, 0.5]), np.array([[0.5, 0.1, 0.6, 0.9, 0.2]])
    assert loose(sides[None, :, None] * [0, 0, 1, 1], fitness).tolist() == [False] * 4 + [True]


@pytest.mark.slow
def test_the_bill_tells_the_black_billed_from_the_yellow_billed_cuckoo(data):
    photos = sorted((data / "birds200" / "train").glob("03[123].*/*"))
    model = fieldmark.Recognizer().fit(photos, [path.parent.name[4:] for path in photos])
    (entry,) = fieldmark.guide(model, "Black_billed_Cuckoo", "Yellow_billed_Cuckoo").pairs

    def yellow(seen):
        (x, y, width, height), image = seen.box, Image.open(seen.photo.path).convert("RGB")
        red, _, blue = np.asarray(image.crop((x, y, x + width, y + height)), int).T
        return np.mean((red > 150) & (red - blue > 90))

    black_billed, yellow_billed = (np.median([*map(yellow, row)]) for row in entry.parts[0].rows)
    assert entry.parts[0].accuracy > 0.85 and yellow_billed > max(0.01, 3 * black_billed)


@pytest.fixture(scope="module")
def odd():
    """Classes of one kind of disc that differ only in their surroundings, and two of another kind."""
    rng = np.random.default_rng(0)

    def bannered(kind, text="CAM 1"):
        draw = ImageDraw.Draw(image := specimen(kind, rng, (120, 96)))
        draw.rectangle((0, 85, 120, 96), "black")
        draw.text((2, 84), f"{text} {rng.integers(10, 24)}", "white")
        return image

    def on_sand():
        pixels = np.array(specimen(0, rng, (120, 96)))
        pixels[np.ptp(pixels, axis=2) < 25, 2] //= 4
        return Image.fromarray(pixels)

    makers = {
        "plain": lambda: specimen(0, rng, (120, 96)),
        "twin": lambda: specimen(0, rng, (120, 96)),
        "banner": lambda: bannered(0),
        "other banner": lambda: bannered(0, "WEST MEADOW 2"),
        "green with banner": lambda: bannered(1),
        "sand": on_sand,
    }
    labels = [*makers] * 12
    photos = [makers[label]() for label in labels] + [specimen(2, rng) for _ in range(3)]
    return fieldmark.Recognizer("kdes-pyramid", settings=QUICK, with_photos=True).fit(photos, labels + ["<b>rare"] * 3)


@pytest.mark.parametrize(
    ("one", "other", "verdict", "words"),
    [
        ("plain", "twin", "nothing", "Nothing was found"),
        ("plain", "banner", "banner", "camera's banner"),
        ("banner", "other banner", "banner", "camera's banner"),
        ("plain", "sand", "backdrop", "The backdrop separates"),
        ("plain", "green with banner", "parts", "The banner alone is right for 24 of 24"),
        ("plain", "<b>rare", "too few", "too few photos"),
    ],
)
def test_it_says_plainly_what_separates_a_pair(odd, one, other, verdict, words):
    found = fieldmark.guide(odd, one, other)
    (entry,) = json.loads(json.dumps(found.to_dict(), allow_nan=False))["pairs"]
    assert (entry["classes"], entry["verdict"]) == ([one, other], verdict) and words in repr(found)
    assert bool(entry["parts"]) == (verdict in ("parts", "backdrop"))
    assert "<b>" not in (page := fieldmark.guide_page(found)) and page.count("<img") >= 6


def test_a_tables_groups_are_held_out_together_after_a_reload(shapes, tmp_path):
    paths = sorted(shapes.glob("train/[ab]/*"))
    labels, sites = [path.parent.name for path in paths], [int(path.stem) // 2 for path in paths]
    fieldmark.Recognizer("kdes-pyramid", settings=QUICK).fit(paths, labels, sites).save(tmp_path / "m")
    assert fieldmark.guide(fieldmark.load(tmp_path / "m")).pairs[0].verdict == "too few"


def test_many_classes_give_each_ones_nearest_and_say_what_is_left_out(odd):
    classes = odd.classes_.tolist()
    alike = [{classes[c] for c in pair} for pair in pairs.look_alikes(odd.predictor_)]
    assert {"plain", "twin"} in alike[:2] and set().union(*alike) == set(classes) and len(alike) < 12
    found = fieldmark.guide(odd, top=1)
    assert len(found.pairs) == 1 and f"{len(alike) - 1} more look-alike pairs" in fieldmark.guide_page(found)


def test_expected_confusions_are_those_of_regressions_that_never_saw_the_photo(rng, monkeypatch):
    from fieldmark.tasks.guide import confusion

    monkeypatch.setattr(confusion, "SHARPNESSES", [5])
    monkeypatch.setattr(confusion, "AT_A_TIME", 5)
    sketches, labels, expected = rng.normal(size=(12, 2, 4)), np.arange(12) % 3, np.zeros((3, 3))
    vectors = unit(sketches.reshape(12, -1))
    for i in range(12):
        others, targets = np.delete(vectors, i, 0), np.eye(3)[np.delete(labels, i)]
        weights = np.linalg.solve(others.T @ others + confusion.PENALTY * np.eye(8), others.T @ targets)
        powers = np.exp(5 * vectors[i] @ weights)
        expected[labels[i]] += powers / powers.sum()
    expected = (expected + expected.T) * (1 - np.eye(3))
    assert confusion.expected_confusions(sketches, labels, 3) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(("confused", "first"), [([], [(1, 2)]), ([["g", "h", 2]], [(6, 7), (1, 2)])])
def test_the_most_confused_pair_comes_first_though_each_has_another_with_a_nearer_mean(rng, confused, first):
    """A third of the photos of b and c look the same. The rest are near a and d, but easily told from them."""
    labels = np.repeat(np.arange(8), 30)
    looks = np.eye(32)[labels] + 2 * np.eye(32)[8 + labels // 2]
    shared = np.isin(labels, [1, 2]) & (np.arange(240) % 3 == 0)
    looks[shared] = 2 * np.eye(32)[20]
    sketches = np.rint(127 * unit(looks + rng.normal(0, 0.05, looks.shape)))[:, None].astype(np.int8)
    examples = SimpleNamespace(sketches=sketches, labels=labels)
    predictor = SimpleNamespace(examples=examples, classes=np.array([*"abcdefgh"]), estimate={"confused": confused})
    assert pairs.look_alikes(predictor)[: len(first)] == first


def test_a_class_is_found_as_people_type_it_or_else_suggested(model):
    predictor = fieldmark.load(model).predictor_
    names = ["031.Black_billed_Cuckoo", "033.Yellow_billed_Cuckoo", "Rüppell's Fox", "1.cat", "2.Cat", "A+"]
    predictor.classes = np.array(names)
    typed = ["black-billed cuckoo", "033 yellow billed cuckoo", "ruppells fox", "2.cat", "a+"]
    assert [predictor.class_number(name) for name in typed] == [0, 1, 2, 4, 5]
    refused = {
        "blak billed cukoo": "mean 031.Black",
        "cuckoo": "mean 031.*, 033",
        "032.Black_billed_Cuckoo": "mean 031.Black",
        "cat": "any of 1.cat, 2.Cat",
        "A-": "no class",
    }
    for name, advice in refused.items():
        with pytest.raises(InputError, match=advice):
            predictor.class_number(name)


def test_the_command_writes_its_own_page_and_refuses_bad_input(cli, model, shapes, tmp_path):
    page = tmp_path / "guide.html"
    for _ in range(2):
        assert cli("guide", model, "-o", page).out.count("Look at") == 3
    assert str(shapes.parent) not in page.read_text() and not re.search(r'(src|href)="(?!data:|#)', page.read_text())
    (entry,) = json.loads(cli("guide", model, "c", "a", "--json").out)["pairs"]
    assert {(each["label"], each["path"][0]) for each in entry["parts"][0]["examples"]} == {("c", "c"), ("a", "a")}
    assert cli("guide", model, "a").refused("another class") and cli("guide", model, "a", "z").refused("'z'")
    page.write_text("mine")
    assert cli("guide", model, "-o", page).refused("not a guide") and page.read_text() == "mine"


def test_changed_photos_are_left_out_and_missing_ones_are_asked_for(cli, quick, tmp_path):
    paths = write_classes(tmp_path / "photos", {"a": 8, "b": 8})
    cli("train", tmp_path / "photos", "-o", model := tmp_path / "m.fieldmark", *quick)
    shutil.copy(paths[-1], paths[0])
    outcome = cli("guide", model)
    assert "14 of 14" in outcome.out and "a/0.png" in outcome.err
    (tmp_path / "photos").rename(tmp_path / "moved")
    assert cli("guide", model).refused("--photos") and cli("guide", model, "--photos", tmp_path / "moved").status == 0


def pages_in(pdf):
    """Firefox packs a file's objects into compressed streams."""
    packed = re.findall(rb"/ObjStm.*?stream\n(.*?)endstream", pdf, re.DOTALL)
    return len(re.findall(rb"/Type\s*/Page\b", pdf + b"".join(map(zlib.decompress, packed))))


def test_a_pair_prints_on_one_page_and_reads_on_a_phone(browser, model, odd, tmp_path):
    recognizer = fieldmark.load(model).name_parts({n: f"<i>{'spot ' * 6}{n}" for n in range(1, 5)})
    (path := tmp_path / "guide.html").write_text(fieldmark.guide_page(fieldmark.guide(recognizer)), "utf-8")
    page = browser.new_page(viewport={"width": 390, "height": 800})
    page.goto(path.as_uri())
    smallest = "(all) => Math.min(...all.map((each) => parseFloat(getComputedStyle(each).fontSize)))"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390 and page.locator("i").count() == 0
    assert page.locator("body *").evaluate_all(smallest) >= 12
    assert min(page.locator("img").evaluate_all("(all) => all.map((each) => each.width)")) >= 100
    assert page.locator("article section").count() == 9 and "<i>spot" in page.locator("h3").first.text_content()
    unit = "in" if browser.browser_type.name == "firefox" else "cm"  # Playwright hands Firefox inches as centimetres
    for width, height in ((21, 29.7), (21.6, 27.9)):
        assert pages_in(page.pdf(width=f"{width}{unit}", height=f"{height}{unit}")) == 1 + 3
    page.set_content(fieldmark.guide_page(fieldmark.guide(odd, "plain", "sand")))
    assert page.locator("section").count() == 3 and pages_in(page.pdf(width=f"21.6{unit}", height=f"27.9{unit}")) == 1
    page.close()
