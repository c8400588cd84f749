"""Individuals, events and estimates."""

import csv
import json
import shutil
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import detections, shoot, specimen

import fieldmark
from fieldmark import Photo, Project


@pytest.fixture(autouse=True)
def _here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def row(path, label, minute=None, x=0, **more):
    taken = "" if minute is None else (datetime(2024, 5, 1, 10) + timedelta(minutes=minute)).isoformat()
    box = {"x": 100 * x, "y": 0, "width": 50, "height": 50}
    return (
        {"path": path, "label": label, "confidence": 0.9, "status": "ok" if label else "empty", "taken": taken}
        | box
        | more
    )


def table(rows):
    with Path("a.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader(), writer.writerows(rows)
    return "a.csv"


def column(lines, name):
    return {line["label"]: line[name] for line in lines if line["label"]}


def test_cells_on_slides_are_counted_one_by_one(cli):
    cells = [row(f"{slide}.jpg", "RBC", x=n, status="ok" if n else "unsure") for slide in range(10) for n in range(12)]
    outcome = cli("counts", table([*cells, row("0.jpg", "RBC", x=12)]), "--json")
    line = json.loads(outcome.out)[0]
    assert (line["photos"], line["objects"], line["individuals"]) == (10, 121, 121) and "whole photos" in outcome.err


def test_a_projects_boxes_are_counted_as_the_command_counts_them(cli, backbone, rng):
    boxes = {str(shoot(Path(f"{n}.jpg"), specimen(n % 2, rng))): [(0, 0, 40, 64), (40, 0, 40, 64)] for n in range(4)}
    with Project("p.db", backbone=backbone) as project:
        project.add(detections(Path("md.json"), boxes))
        project.answers()
        project.label(Photo("0.jpg", (0, 0, 40, 64)), "a"), project.label(Photo("1.jpg", (0, 0, 40, 64)), "b")
        counts = project.counts()
    individuals = column(json.loads(cli("counts", "p.db", "--json").out), "individuals")
    assert individuals == {name: each["count"] for name, each in counts.items()} and sum(individuals.values()) == 8


def test_empty_frames_between_visits_do_not_join_them(cli, model, rng):
    frames = {}
    for minute in range(0, 241, 20):
        path = shoot(Path(f"{minute:03}.jpg"), specimen(0, rng), f"2024:05:01 {10 + minute // 60}:{minute % 60:02}:00")
        frames[path.name] = [] if minute % 120 else [(0, 0, 80, 64)]
    cli("predict", model, detections(Path("md.json"), frames), "-o", "a.csv", "--burst-gap", 1800)
    assert column(json.loads(cli("counts", "a.csv", "--json").out), "events") == {"a": 3}


def test_an_events_individuals_are_the_most_in_one_frame(cli):
    frames = [(0, 1), (20, 3), (49, 2), (79, 1)]
    rows = [row(f"north/{minute}.jpg", "fox", minute, x) for minute, foxes in frames for x in range(foxes)]
    table([*rows, row("south/0.jpg", "fox", 0), row("north/deer.jpg", "deer", 65)])

    def foxes(*options):
        lines = json.loads(cli("counts", "a.csv", "--json", *options).out)
        return [(line["individuals"], line["events"]) for line in lines if line["label"] == "fox"]

    assert foxes() == [(5, 3)] and foxes("--event-gap", 60) == [(4, 2)] and foxes("--event-gap", 0) == [(8, 5)]
    assert foxes("--by", "hour") == [(4, 2), (1, 1)] and foxes("--by", "folder") == [(4, 2), (1, 1)]
    assert foxes("--by", "path") == [(1, 1), (3, 1), (2, 1), (1, 1), (1, 1)]
    assert "--event-gap 0" in cli("counts", "a.csv").err


@given(
    st.dictionaries(st.tuples(st.sampled_from("ns"), st.integers(0, 200)), st.lists(st.sampled_from("ab"), max_size=3))
)
def test_events_follow_their_definition_in_any_order(frames):
    rows = [row(f"{site}/{t}.jpg", name, t, x) for (site, t), names in frames.items() for x, name in enumerate(names)]
    events, individuals = Counter(), Counter()
    for name in "ab":
        seen = {key: names.count(name) for key, names in frames.items() if name in names}

        def start_of(site, t, seen=seen):
            earlier = [u for place, u in seen if place == site and 0 < t - u < 30]
            return start_of(site, min(earlier)) if earlier else (site, t)

        for start in {start_of(*key) for key in seen}:
            events[name] += 1
            individuals[name] += max(n for key, n in seen.items() if start_of(*key) == start)
    lines = fieldmark.count(rows)
    assert column(lines, "events") == events and column(lines, "individuals") == individuals
    assert lines == fieldmark.count(rows[::-1]) and sum(line["objects"] for line in lines) == len(rows)


def test_copies_count_once_and_a_checked_copy_speaks_for_them(cli, model, shapes):
    shutil.copytree(shapes / "test", "cards/one"), shutil.copytree(shapes / "test", "cards/two")
    rows = cli("predict", model, "cards").rows
    rows[9] |= {"label": "mine", "checked": "yes"}
    lines = json.loads(cli("counts", table(rows), "--json").out)
    assert sum(line["photos"] for line in lines) == 9 and column(lines, "objects") == {
        "a": 2,
        "b": 3,
        "c": 3,
        "mine": 1,
    }


def test_a_file_of_counts_has_the_zeros_and_replaces_nothing_else(cli):
    table([row("north/1.jpg", "=fox"), row("south/1.jpg", "deer"), row("west/1.jpg", "")])
    assert cli("counts", "a.csv", "--by", "folder", "-o", "c.csv").status == 0
    with Path("c.csv").open(encoding="utf-8-sig") as file:
        lines = [(line["folder"], line["label"], line["individuals"]) for line in csv.DictReader(file)]
    assert lines == [
        ("north", "'=fox", "1"), ("north", "deer", "0"), ("south", "'=fox", "0"), ("south", "deer", "1"),
        ("west", "'=fox", "0"), ("west", "deer", "0"), ("west", "", "0"),
    ]  # fmt: skip
    assert cli("counts", "a.csv", "-o", "a.csv").refused("no counts") and cli("counts", "a.csv", "-o", "c").refused(
        ".csv"
    )


def test_each_station_has_its_best_estimate_and_after_an_audit_an_interval(cli, described, pile):
    truth = Counter((int(name[:2]) % 2, label) for name, label in pile[1].items())
    with Project(shutil.copy(described, "p.db")) as project:
        project.add([Photo(pile[0] / name, columns=("site",), cells=(str(int(name[:2]) % 2),)) for name in pile[1]])
        for photos, field in ((project.suggest(12), "individuals"), (project.audit(20, seed=0), "estimate")):
            for photo in photos:
                project.label(photo, pile[1][photo.path.name])
            lines = [line for line in json.loads(cli("counts", "p.db", "--by", "site", "--json").out) if line["label"]]
            assert [sum(line[field] for line in lines if line["site"] == site) for site in "01"] == [45, 45]
    assert all(line["low"] <= truth[int(line["site"]), line["label"]] <= line["high"] for line in lines)
    assert all(line["high"] - line["low"] < 20 for line in lines)
