"""A survey's results: times, bursts, its own columns, counts, MegaDetector's format and sidecars."""

import json
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from exports import put
from pictures import specimen
from PIL import Image
from test_corrections import edit, rows

import fieldmark
from fieldmark import Photo
from fieldmark.formats.detections.batch_json import batch_json
from fieldmark.formats.keywords.sidecars import write_sidecars
from fieldmark.model.answer import Answer
from fieldmark.output.view import View

OUT = Path("a.csv")
FRAMES = {"north/1": (0, 0), "north/2": (0, 1), "north/3": (None, 3), "north/4": (1, 40), "south/1": (2, 1)}
"""Each frame's class, or None for a blank picture, and its second."""


def shoot(name, kind, second, rng):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2024:05:01 10:00:{second:02}"
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    (Image.new("RGB", (80, 64)) if kind is None else specimen(kind, rng)).save(name, exif=exif, quality=95)


@pytest.fixture(autouse=True)
def _survey(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    for name, (kind, second) in FRAMES.items():
        shoot(f"survey/{name}.jpg", kind, second, rng)
    lines = [f'survey/{name}.jpg,"{name[:5]}, upper",-3.5,=1' for name in FRAMES]
    put(tmp_path, "sites.csv", "\n".join(["file,Site,longitude,label", *lines]))


def answer(label, status="ok", name="survey/north/1.jpg"):
    return Answer(Photo(name), status, "", np.array([label]), np.array([1.0]))


def keywords(file="survey/north/1.jpg.xmp", field="subject"):
    return [item.text for item in ElementTree.parse(file).findall(f".//{{*}}{field}//{{*}}li")]


def test_rows_have_times_bursts_and_the_tables_own_columns(cli, model):
    printed = cli("predict", model, "sites.csv").rows
    assert list(printed[0])[12:] == [
        "checked",
        "taken",
        "burst",
        "burst_label",
        "file_hash",
        "Site",
        "longitude",
        "input_label",
    ]
    assert [Path(row["burst"]).stem for row in printed] == list("11141") and printed[4]["burst"] != printed[0]["burst"]
    assert [row["burst_label"] for row in printed] == list("aaabc") and printed[2]["status"] == "unknown"
    assert [printed[1][name] for name in ("taken", "Site", "longitude", "input_label")] == [
        "2024-05-01T10:00:01", "north, upper", "-3.5", "'=1",
    ]  # fmt: skip
    cli("predict", model, "sites.csv", "-o", OUT)
    assert rows() == printed
    assert len({row["burst"] for row in cli("predict", model, "survey", "--burst-gap", 60).rows}) == 2


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_a_resumed_run_ends_as_an_undisturbed_one(cli, model, suffix):
    cli("predict", model, "sites.csv", "-o", out := OUT.with_suffix(suffix))
    whole = out.read_bytes()
    second = whole.index(b"\n", whole.index(b"\n") + 1)
    for cut in (*range(second - 28, second + 3, 3), len(whole) // 2, len(whole) - 3, len(whole) - 9):
        out.write_bytes(whole[:cut])
        assert cli("predict", model, "sites.csv", "-o", out).status == 0 and out.read_bytes() == whole


def test_a_run_that_stops_within_a_burst_is_finished_with_nothing_set_aside(cli, model, monkeypatch):
    cli("predict", model, "sites.csv", "-o", "whole.csv")
    put_row = View.put

    def until_third(view, job, answers):
        if job.photo.path.stem == "3":
            raise MemoryError
        put_row(view, job, answers)

    with monkeypatch.context() as patch:
        patch.setattr(View, "put", until_third)
        assert cli("predict", model, "sites.csv", "-o", OUT).refused("memory") and len(rows()) == 2
    cli("predict", model, "sites.csv", "-o", OUT)
    assert OUT.read_bytes() == Path("whole.csv").read_bytes() and not Path("a.old1.csv").exists()


def test_a_rerun_pools_corrections_and_keeps_what_a_person_wrote(cli, model):
    cli("predict", model, "sites.csv", "-o", OUT)
    edit({0: {"label": "mine", "checked": "x"}, 2: {"Site": "moved", "note": "dark"}})
    before, checked = OUT.read_bytes(), rows()[0]
    cli("predict", model, "sites.csv", "-o", OUT)
    assert rows()[0] == checked | {"burst_label": "mine"} and Path("a.old1.csv").read_bytes() == before
    assert [rows()[2][name] for name in ("burst_label", "Site", "note")] == ["mine", "moved", "dark"]


def test_counts(cli):
    lines = [
        "1,fox,0.9,ok,,1,north", "1,fox,0.9,ok,,1,north", "2,cat,0.4,unsure,,1,north", "3,,,empty,,1,north",
        "4,cat,0.4,unsure,,4,north", "5,cat,0.4,unknown,,5,south", "6,unsure,0.4,unsure,x,6,south",
    ]  # fmt: skip
    text = "\n".join(
        ["path,label,confidence,status,checked,burst,Site,taken", *(f"{x},2024-05-01T10:00:00" for x in lines)]
    )
    put(Path(), "a.csv", text)
    assert [tuple(line.values()) for line in json.loads(cli("counts", OUT, "--by", "site", "--json").out)] == [
        ("north", "cat", "ok", 0, 0, 0, 2, 1, 1),
        ("north", "fox", "ok", 1, 1, 0, 2, 2, 1),
        ("north", None, "unsure", 2, 1, 0, 0, 0, 0),
        ("north", None, "empty", 1, 0, 0, 0, 0, 0),
        ("south", "cat", "ok", 0, 0, 0, 1, 1, 1),
        ("south", "unsure", "ok", 1, 1, 1, 1, 1, 1),
        ("south", None, "unknown", 1, 1, 0, 0, 0, 0),
    ]
    assert cli("counts", OUT, "--by", "day").out.splitlines()[4].split() == ["2024-05-01", "(unsure)", *"210000"]
    assert cli("counts", OUT, "--by", "place").refused("'place'", "site")
    assert cli("counts", "sites.csv").refused("path, label and status")


def test_json_keeps_all_that_the_detector_wrote(cli, model):
    box = {"category": "1", "conf": 0.9, "bbox": [0, 0, 1, 1], "classifications": [["0", 0.7]], "mine": 1}
    images = [
        {"file": "north/1.jpg", "detections": [box, box | {"conf": 0.01, "bbox": [0, 0, 0.1, 0.1]}], "note": "é"},
        {"file": "clip.mp4", "frame_rate": 20, "detections": []},
    ]
    given = {
        "info": {"format_version": "1.4", "classifier": "other"},
        "classification_categories": {"0": "elk"},
        "classification_category_descriptions": {"0": "cervus"},
        "images": images,
    }
    source = put(Path("survey"), "md.json", given)
    for _ in range(2):
        assert cli("predict", model, source, "-o", "out.json").status == 0
    out = json.loads(Path("out.json").read_text())
    first, names = out["images"][0]["detections"][0], out["classification_categories"]
    assert names[first.pop("classifications")[0][0]] == "a" and first.pop("fieldmark_status") == "ok"
    first["classifications"] = first.pop("earlier_classifications")
    assert out["images"] == images and out["info"]["earlier_classifier"] == "other" and names["0"] == "elk"
    assert out["classification_category_descriptions"].keys() == names.keys() and not Path("out.old1.json").exists()
    assert cli("predict", model, "survey", "-o", source).refused("--overwrite")


def test_json_for_whole_photos_and_a_persons_labels(cli, model):
    Path("survey/bad.jpg").write_text("text")
    cli("predict", model, "survey", "-o", "survey/out.json")
    out = json.loads(Path("survey/out.json").read_text())
    bad, first, _, blank, *_ = out["images"]
    assert bad["failure"] and bad["detections"] is None and first["file"] == "north/1.jpg"
    assert first["detections"][0]["bbox"] == [0, 0, 1, 1]
    assert out["classification_categories"][blank["detections"][0]["classifications"][0][0]] == "unknown"
    (found,) = batch_json([answer("fox", "checked")], Path())["images"][0]["detections"]
    assert (found["classifications"], found["fieldmark_status"]) == ([["1", 1.0]], "checked")


def test_sidecars_mark_guesses_and_never_replace_a_persons_label(cli, model):
    photo = Path("survey/north/1.jpg").read_bytes()
    cli("predict", model, "survey", "--xmp")
    assert keywords() == ["a (guess)"] and keywords("survey/north/3.jpg.xmp") == ["unknown (guess)"]
    for label, status in (("<b>&a|b", "checked"), ("c", "ok")):
        write_sidecars([answer(label, status)])
        assert keywords() == ["<b>&a|b (checked)"]
    assert keywords(field="hierarchicalSubject") == ["Fieldmark|<b>&a-b (checked)"]
    assert Path("survey/north/1.jpg").read_bytes() == photo


def test_a_sidecar_keeps_all_but_our_earlier_keyword():
    text = (
        '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:d="http://purl.org/dc/elements/1.1/">'
        '<!-- mine --><r:Description d:format="x"><d:subject><r:Bag><r:li>owl (guess)</r:li></r:Bag></d:subject>'
        "</r:Description></r:RDF>"
    )
    file = put(Path("survey/north"), "1.xmp", text)
    for label in ("fox", "deer"):
        assert write_sidecars([answer(label)]) == []
    assert keywords(file) == ["owl (guess)", "deer (guess)"] and not Path("survey/north/1.jpg.xmp").exists()
    assert '<!-- mine --><r:Description d:format="x">' in file.read_text()
    file.write_text(text[:-3])
    assert "cannot be read as XML" in write_sidecars([answer("fox")])[0] and file.read_text() == text[:-3]


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_exiftool_finds_every_earlier_field_of_a_real_sidecar(data):
    def fields():
        return json.loads(subprocess.check_output(["exiftool", "-j", "-struct", "-G1", "-XMP:all", file]))[0]

    file = shutil.copyfile(data / "exports/xmp/darktable_sample.xmp", "survey/north/1.jpg.xmp")
    before = fields()
    write_sidecars([answer("fox")])
    ours = {"XMP-dc:Subject": ["fox (guess)"], "XMP-lr:HierarchicalSubject": ["Fieldmark|fox (guess)"]}
    assert fields() == before | ours


def test_answers_print_show_and_become_rows(cli, model):
    recognizer = fieldmark.load(model)
    answers = list(recognizer.answers(fieldmark.read_unlabelled("survey")))
    assert str(answers[0]).startswith(f"{Path('survey/north/1.jpg')}: a (") and str(answers[0]).endswith("%), ok")
    why = recognizer.explain(answers[0].photo)
    assert str(why).startswith("a (") and why.parts[0].name in str(why) and "<img" in why._repr_html_()
    assert "&lt;b&gt;" in answer("<b>", name="gone.jpg")._repr_html_()
    assert [row["burst_label"] for row in fieldmark.rows(answers)] == list("aaabc")
    assert fieldmark.count(fieldmark.rows([answer("fox", "checked")]))[0]["checked"] == 1
