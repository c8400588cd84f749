"""Whatever people do to their files, labels and answers, and in whatever order, no decision is lost or misplaced.

For a longer search, set FIELDMARK_STORIES to the number of stories.
"""

import csv
import io
import json
import os
import time
from collections import Counter
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test
from survey import PLACES, Frame, Survey

import fieldmark
from fieldmark.labelling.session import Session
from fieldmark.photos.picture_hash import PictureHash, hash_of
from fieldmark.record.rows import box_in
from fieldmark.web.labelling import create_labelling_app

STORIES, STEPS = int(os.environ.get("FIELDMARK_STORIES", "3")), 16
PICTURES = 10
PICKS, LABELS = st.integers(0, 59), st.sampled_from("abc")
"""A pick chooses among whatever there is at that moment."""
CHANGES = ("tag", "flag", "rename", "swap", "copy", "move_card", "unplug", "plug_in", "new_card", "replace", "delete")
DETECTIONS = ("shift", "overlook")
MACHINE_CELLS = itemgetter(
    "path", "taken", "status", "label", "runner_up", "message", "x", "y", "width", "height", "model", "file_hash"
)


def one_of(things, pick):
    return things[pick % len(things)]


def read_rows(path):
    return list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"), newline="")))


class Disk(Survey):
    """Each change is a method that takes a file and a further pick."""

    def __init__(self, folder, *, boxed):
        super().__init__(folder, boxed=boxed)
        self.frames, self.latest = {}, {}
        """What each hash that was ever written stands for, and each picture's last frame."""
        for picture in range(5):
            self.put(self.photos / f"card{picture // 3}" / f"{picture % 3}.jpg", Frame(picture))
        self.put(self.photos / "kept" / "0.jpg", Frame(PICTURES))  # so that there is always something to answer

    def put(self, path, frame):
        super().put(path, frame)
        known = self.frames.setdefault(hash_of(path.read_bytes()).digest, frame)
        assert (known.picture, known.quarters) == (frame.picture, frame.quarters)
        self.latest[frame.picture] = frame

    def thing(self, file_hash, box):
        """The (picture, animal) that an answer speaks of."""
        frame = self.frames[PictureHash.parse(file_hash).digest]
        return frame.picture, frame.animal_in(box)

    def loose_files(self):
        return sorted(path for path in self.files if path.parent.name != "kept")

    def change(self, name, pick, other):
        paths = self.loose_files()
        if name == "plug_in" and self.away:
            self.plug_in(pick % len(self.away))
        elif name != "plug_in" and paths:
            getattr(self, f"_{name}")(one_of(paths, pick), other)

    def _tag(self, path, _):
        self.put(path, self.files[path]._replace(keyword=self.fresh_name()))

    def _flag(self, path, pick):
        self.put(path, self.files[path]._replace(flagged=pick % 4))

    def _rename(self, path, pick):
        self.move(path, self.photos / f"card{pick % 3}" / f"{pick // 3 % 5}.jpg")

    def _swap(self, path, pick):
        other = one_of(self.loose_files(), pick)
        if other != path:
            aside = path.with_stem("aside")
            self.move(path, aside), self.move(other, path), self.move(aside, other)

    def _copy(self, path, pick):
        self.put(self.photos / f"card{pick % 3}" / f"{self.fresh_name()}.jpg", self.files[path])

    def _move_card(self, path, _):
        card = self.photos / self.fresh_name()
        for each in [each for each in self.files if each.parent == path.parent]:
            self.move(each, card / each.name)

    def _unplug(self, path, _):
        self.unplug(path.parent)

    def _new_card(self, path, pick):
        self.unplug(path.parent)
        for n, each in enumerate(self.away[-1][2]):
            self._replace(each, pick + n)

    def _replace(self, path, pick):
        self.put(path, self.latest.get(pick % PICTURES, Frame(pick % PICTURES)))

    def _delete(self, path, _):
        self.delete(path)

    def _shift(self, path, pick):
        self.shifts[self.files[path].picture] = pick % 5 - 2

    def _overlook(self, path, pick):
        """The detector misses one animal or all, or finds them again."""
        for animal in [pick % len(PLACES)] if pick % 2 else range(len(PLACES)):
            self.overlooked ^= {(self.files[path].picture, animal)}


class Story(RuleBasedStateMachine):
    """A thing is a (picture, animal). Three programs share the project: a script, the page and the command."""

    def __init__(self, folder, backbone, model, cli, boxed):
        super().__init__()
        self.disk, self.model, self.cli, self.steps = Disk(folder, boxed=boxed), model, cli, 0
        self.path, self.answers = folder / "survey.db", folder / "answers.csv"
        self.script = fieldmark.Project(self.path, backbone=backbone, n_jobs=1)
        self.open = ExitStack()
        self.page = self.open.enter_context(fieldmark.Project(self.path, n_jobs=1))
        self.session = self.open.enter_context(Session(self.page))
        app = create_labelling_app(self.session)
        client = TestClient(app, "http://127.0.0.1", headers={"Authorization": f"Bearer {app.state.token}"})
        self.client = self.open.enter_context(client)
        self.seen = {}
        """The picture that the project last saw at each of its paths."""
        self.pile = {}
        """Each of its pictures' animals."""
        self.decisions, self.undone, self.ever_labelled = [], [], set()
        self.checks, self.notes = {}, {}
        """In the file of answers: each thing's label, and each note's thing."""

    def teardown(self):
        self.script.close(), self.open.close()

    @initialize()
    def begin(self):
        self.add()
        self.label([(0, "a"), (7, "b")], by_path=False)
        self.rerun()
        self.write_in_answers([(0, "c", True), (7, "c", False)])

    @rule(
        changes=st.lists(st.tuples(st.sampled_from(CHANGES), PICKS, PICKS), min_size=1, max_size=3), add=st.booleans()
    )
    def change_files(self, changes, add):
        for change in changes:
            self.disk.change(*change)
        if add:
            self.add()

    @rule(change=st.sampled_from(CHANGES), pick=PICKS, other=PICKS)
    def change_one_file(self, change, pick, other):
        self.disk.change(change, pick, other)

    @rule(changes=st.lists(st.tuples(st.sampled_from(DETECTIONS), PICKS, PICKS), min_size=1, max_size=4))
    def run_the_detector_again(self, changes):
        for change in changes:
            self.disk.change(*change)
        self.add()

    @rule(pick=PICKS, quarters=st.integers(1, 3))
    def turn_the_pixels(self, pick, quarters):
        """They are recognised only at a path that held the picture when it was last looked at."""
        everywhere = [*self.disk.files.values(), *(each for *_, own in self.disk.away for each in own.values())]
        copies = Counter(frame.picture for frame in everywhere)
        paths = [path for path, frame in self.disk.files.items() if path in self.seen and copies[frame.picture] == 1]
        if paths:
            frame = self.disk.files[path := one_of(paths, pick)]
            self.disk.put(path, frame._replace(rewritten=(frame.rewritten + quarters) % 4, flagged=0))

    @rule()
    def add(self):
        self.script.add(self.disk.source())
        for path, frame in self.disk.files.items():
            self.seen[path] = frame.picture
            self.pile[frame.picture] = self.disk.detected(frame.picture) | self.labelled_in(frame.picture)

    def labelled_in(self, picture):
        return {animal for own, animal in self.ever_labelled if own == picture}

    @rule(labels=st.lists(st.tuples(PICKS, LABELS), min_size=1, max_size=3), by_path=st.booleans())
    def label(self, labels, by_path):
        answers = [each for each in self.script.answers() if not each.photo.empty]
        for pick, label in labels if answers else ():
            answer = one_of(answers, pick)
            typed = by_path and not answer.photo.problem
            self.script.label(fieldmark.Photo(answer.photo.path, answer.box) if typed else answer.photo, label)
            thing = self.disk.thing(answer.file_hash, answer.box)
            self.decisions.append((thing, label))
            self.ever_labelled.add(thing)
            self.undone = []

    @rule(redo=st.booleans())
    def undo_or_redo(self, redo):
        if redo and self.undone:
            self.script.redo()
            self.decisions.append(self.undone.pop())
        elif self.decisions:
            self.page.undo()
            self.undone.append(self.decisions.pop())

    @rule(forget=st.booleans())
    def reopen(self, forget):
        self.script.close()
        self.script = fieldmark.Project(self.path, n_jobs=1)
        if forget:
            self.script.forget_missing()
            self.pile = {picture: self.pile[picture] for picture in self.pile.keys() & self.present()}
            self.seen = {path: picture for path, picture in self.seen.items() if picture in self.pile}

    @rule(marks=st.lists(st.tuples(PICKS, LABELS, st.booleans()), min_size=1, max_size=3))
    def write_in_answers(self, marks):
        """As a spreadsheet would save it."""
        rows = [{**row, "note": row.get("note", "")} for row in read_rows(self.answers)]
        guessed = [row for row in rows if row["label"]]
        for pick, label, is_check in marks if guessed else ():
            row = one_of(guessed, pick)
            thing = self.thing_in(row)
            if is_check:
                self.checks[thing] = label
                for each in guessed:
                    if each is row or (each["checked"] and self.thing_in(each) == thing):
                        each.update(label=label, checked="yes")
            elif not row["note"]:
                row["note"] = self.disk.fresh_name()
                self.notes[row["note"]] = thing
        with self.answers.open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader(), writer.writerows(rows)

    def thing_in(self, row):
        return self.disk.thing(row["file_hash"], box_in(row))

    def present(self):
        return {frame.picture for path, frame in self.disk.files.items() if path in self.seen}

    def rerun(self, *, into=None):
        outcome = self.cli("predict", self.model, self.disk.source(), "-o", into or self.answers, "--jobs", 1)
        assert outcome.status == 0, outcome.err
        return read_rows(into or self.answers)

    def counts_of_the_command(self):
        outcome = self.cli("counts", self.path, "--json", "-o", self.path.with_name(f"counts{self.steps}.csv"))
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out), self.path.with_name(f"counts{self.steps}.csv").read_bytes()

    def counts_of_the_page(self):
        deadline = time.monotonic() + 60
        while (reply := self.client.get("/api/results")).status_code == 409:  # the guesses are being made
            assert time.monotonic() < deadline and not self.session.trouble
            self.session.changed()
            time.sleep(0.02)
        classes = {row.pop("name"): row for row in reply.json()["counts"]}
        return classes, self.client.get("/api/download/counts.csv").content

    def counts_of_the_script(self):
        return self.script.count_table(), self.script.counts()

    @invariant()
    def the_project_holds_the_truth(self):
        self.steps += 1
        for path in self.seen.keys() & self.disk.files.keys():
            picture = self.seen[path] = self.disk.files[path].picture
            self.pile.setdefault(picture, self.labelled_in(picture) if self.disk.boxed else {None})
        programs = [self.counts_of_the_command, self.counts_of_the_page, self.counts_of_the_script]
        first = self.steps % len(programs)  # each in turn is the first to see what has changed
        results = {program: program() for program in programs[first:] + programs[:first]}
        (lines, table), (classes, download), of_script = (results[program] for program in programs)
        assert (lines, classes) == of_script and table == download

        things = {(picture, animal) for picture, animals in self.pile.items() for animal in animals}
        labels = {thing: label for thing, label in self.decisions if thing in things}
        answers = [each for each in self.script.answers() if not each.photo.empty]
        assert {self.disk.thing(each.file_hash, each.box) for each in answers} == things
        for answer in answers:
            thing = self.disk.thing(answer.file_hash, answer.box)
            assert (answer.label if answer.status == "checked" else None) == labels.get(thing)
            assert bool(answer.photo.problem) == (thing[0] not in self.present())
            assert answer.photo.problem or self.disk.files[answer.photo.path].picture == thing[0]
        assert +Counter({name: row["checked"] for name, row in classes.items()}) == Counter(labels.values())
        if len(set(labels.values())) > 1:  # with fewer there are no guesses
            assert sum(row["count"] for row in classes.values()) == len(things)
        if not self.disk.boxed:
            assert sum(line["photos"] for line in lines) == len(self.pile)

    @invariant()
    def a_rerun_is_a_fresh_run_but_for_what_people_wrote(self):
        rows, fresh = self.rerun(), self.rerun(into=self.answers.with_name(f"{self.disk.fresh_name()}.csv"))
        checked = [row for row in rows if row["checked"]]
        assert {(self.thing_in(row), row["label"]) for row in checked} == set(self.checks.items())
        noted = sorted((row["note"], self.thing_in(row)) for row in rows if row.get("note"))
        assert noted == sorted(self.notes.items())

        def place(row):
            return row["path"], *self.thing_in(row)

        # A checked row stands in for its object's guess, and for the word that its frame is empty.
        replaced = {place(row) for row in checked} | {(*place(row)[:2], None) for row in checked}
        guesses = [row for row in rows if not row["checked"] and row["status"] != "gone"]
        expected = [row for row in fresh if place(row) not in replaced]
        assert list(map(MACHINE_CELLS, guesses)) == list(map(MACHINE_CELLS, expected))
        for name in ("confidence", "novelty"):
            numbers, wanted = ([float(row[name] or 0) for row in own] for own in (guesses, expected))
            assert numbers == pytest.approx(wanted, abs=2e-4)
        on_disk = {frame.picture for frame in self.disk.files.values()}
        for row in checked:
            picture = self.thing_in(row)[0]
            assert ("missing" in row["message"]) == (picture not in on_disk)
            assert picture not in on_disk or self.disk.files[Path(row["path"])].picture == picture

        lines = json.loads(self.cli("counts", self.answers, "--json").out)
        assert lines == fieldmark.count(rows)
        named = {self.thing_in(row) for row in rows if row["label"]}
        assert sum(line["objects"] for line in lines) == len(named)
        counted = Counter({line["label"]: line["objects"] for line in lines})
        assert counted >= Counter(self.checks.values())


@pytest.mark.parametrize("boxed", [False, True], ids=["whole photos", "a detector's boxes"])
def test_no_decision_is_lost_and_all_counts_agree(boxed, backbone, model, cli, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("fieldmark.labelling.session.WATCH", 1e9)  # the page looks when asked, not within a step
    run_state_machine_as_test(
        lambda: Story(tmp_path_factory.mktemp("story").resolve(), backbone, model, cli, boxed),
        settings=settings(
            max_examples=STORIES,
            stateful_step_count=STEPS,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],  # a story is short, and shortening it further would take many minutes
        ),
    )
