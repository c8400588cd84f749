"""Timelapse's labels, which are for whole frames, on a detector's boxes."""

import json
from pathlib import Path

import pytest
from exports import put
from pictures import specimen

from fieldmark import InputError, Project, read_labelled

SURE, OTHER, FAINT = (0.1, 0.1, 0.8, 0.8), (0.0, 0.0, 0.3, 0.3), (0.5, 0.5, 0.2, 0.2)
CONFIDENCES = {SURE: 0.9, OTHER: 0.4, FAINT: 0.01}
TABLE, DETECTIONS = Path("survey/TimelapseData.csv"), Path("survey/detections.json")


@pytest.fixture
def survey(tmp_path, monkeypatch, rng):
    """Writes frames, each given as (folder, species, boxes) and perhaps a count. With None for boxes it is unlisted."""
    monkeypatch.chdir(tmp_path)

    def write(*frames, detections=DETECTIONS):
        rows, images = ["RootFolder,File,RelativePath,DateTime,DeleteFlag,Species,Count"], []
        for n, (folder, species, boxes, *count) in enumerate(frames):
            path = Path("survey", folder.replace("\\", "/"), f"{n}.jpg")
            path.parent.mkdir(parents=True, exist_ok=True)
            specimen(int(species == "deer"), rng).save(path)
            rows += [
                f"survey,{n}.jpg,{folder},2024-05-01 {n:02}:30:00,false,{label},{sum(count)}"
                for label in species.split("+")
            ]
            if boxes is not None:
                found = [{"category": "1", "conf": CONFIDENCES[box], "bbox": box} for box in boxes]
                images.append({"file": str(path.relative_to(detections.parent)), "detections": found})
        put(Path(), TABLE, "\n".join(rows))
        put(Path(), detections, {"images": images})

    return write


def read(*sources, **options):
    return [(photo.path.stem, photo.label, photo.box) for photo in read_labelled(sources, **options)]


MIXED = [
    ("north", "fox", [FAINT, SURE]),
    ("north", "deer", [OTHER, SURE]),
    ("north", "deer", [OTHER, SURE], 2),
    ("south", "fox", []),
    ("south", "fox", None),
    ("south", "fox+deer", [OTHER, SURE]),
    ("south", "Human", [OTHER]),
    ("south", "", [SURE]),
]
ON_BOXES = [("0", "fox", SURE), ("1", "deer", SURE), ("2", "deer", SURE), ("2", "deer", OTHER)]


@pytest.mark.parametrize("sources", [[TABLE], [TABLE, DETECTIONS], [DETECTIONS, TABLE]], ids=len)
def test_a_frames_label_goes_on_its_box(survey, caplog, sources):
    survey(*MIXED)
    assert read(*sources) == ON_BOXES
    for note in ("2 frames with no animal's box", "1 frame that the detector's", "1 frame with several boxes"):
        assert note in caplog.text


def test_training_learns_from_boxes_and_holds_out_cameras(survey, cli, quick):
    folders = ["north\\100EK113", "north\\101EK113", "south", "west"]
    survey(*[(folders[n // 4], ("fox", "deer")[n % 2], [SURE]) for n in range(16)])
    result = cli("train", TABLE, "-o", "m", *quick)
    assert "16 boxes" in result.out + result.err and "3 groups" in result.out + result.err
    assert {row["status"] for row in cli("predict", "m", DETECTIONS).rows} <= {"ok", "unsure", "unknown"}
    assert cli("predict", "m", "survey/west").refused("give boxes")


@pytest.mark.parametrize(
    ("folders", "groups"),
    [(["a", "a"], [None, None]), (["fox", "deer"], [None, None]), (["a\\fox", "b\\deer"], ["a", "b"])],
    ids=["one camera", "class folders", "both"],
)
def test_only_several_cameras_are_groups(survey, folders, groups):
    survey((folders[0], "fox", [SURE]), (folders[1], "deer", [SURE]))
    assert [(photo.group, photo.box) for photo in read_labelled(TABLE)] == [(group, SURE) for group in groups]


def test_with_no_detectors_file_whole_frames_are_used_and_that_is_said(survey, caplog):
    survey(("north", "fox", [SURE]), detections=Path("elsewhere.json"))
    put(Path("survey"), "settings.json", "{")
    assert read(TABLE, boxes=False) == read(TABLE, "elsewhere.json", boxes=False) == [("0", "fox", None)]
    assert read(TABLE, "elsewhere.json") == [("0", "fox", SURE)] and "whole frames" not in caplog.text
    assert read(TABLE) == [("0", "fox", None)] and "name the detector's file" in caplog.text


def test_the_file_written_for_timelapse_agrees_and_another_run_must_be_chosen(survey, cli, model):
    survey(*MIXED)
    assert cli("predict", model, DETECTIONS, "-o", "survey/timelapse.json").status == 0
    assert read(TABLE) == ON_BOXES
    again = json.loads(DETECTIONS.read_text())
    again["images"][0]["detections"][1]["bbox"] = OTHER
    put(Path("survey"), "again.json", again)
    with pytest.raises(InputError, match=r"again\.json and .*detections\.json have different boxes"):
        read(TABLE)
    assert read(TABLE, "survey/again.json")[0] == ("0", "fox", OTHER)


def test_a_detectors_file_for_other_photos_is_an_error(survey):
    survey(("north", "fox", None), ("north", "", [SURE]))
    with pytest.raises(InputError, match="labels for its whole frames"):
        read(TABLE, DETECTIONS)


@pytest.mark.parametrize(("pile", "rows", "boxes"), [([DETECTIONS], 5, 2), ([], 4, 2), (["survey"], 5, 0)])
def test_a_project_keeps_every_label_and_has_no_frame_twice(survey, cli, backbone, monkeypatch, pile, rows, boxes):
    survey(("a", "fox", [SURE]), ("a", "deer", [OTHER, SURE]), ("b", "fox", []), ("b", "deer", []), ("b", "", None))
    monkeypatch.setattr("fieldmark.web.server.run_server", lambda *_: None)
    assert cli("label", "survey.db", *pile, "--from", TABLE, "--backbone", backbone).status == 0
    with Project("survey.db") as project:
        answers = project.answers()
    checked = [answer for answer in answers if answer.status == "checked"]
    labels = sorted((answer.photo.path.stem, answer.label) for answer in checked)
    assert labels == [("0", "fox"), ("1", "deer"), ("2", "fox"), ("3", "deer")]
    assert len(answers) == rows and sum(bool(answer.photo.box) for answer in checked) == boxes
