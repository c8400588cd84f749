"""Which frames make a burst, the label that they give together, and the folds and intervals that follow."""

import json
import struct
import time
from pathlib import Path

import numpy as np
import pytest
from exports import put
from hypothesis import given
from hypothesis import strategies as st
from pictures import specimen
from PIL import Image
from PIL.ExifTags import IFD, Base

import fieldmark
from fieldmark import Photo
from fieldmark.model.answer import Answer
from fieldmark.photos.bursts import Shot, find_bursts
from fieldmark.photos.pixels.exif import read_exif
from fieldmark.photos.pixels.reconyx import read_note
from fieldmark.record.pooling import Naming, pool

QUICK = {"method": "kdes-pyramid", "settings": {"words": 8, "levels": (1,), "kinds": ["colour"]}}
NOON = 1_714_564_800


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shoot(name, second=None, kind=0, tags=()):
    """A frame that looks like no other, taken this many seconds after noon."""
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags)
    if second is not None:
        exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = time.strftime("%Y:%m:%d %H:%M:%S", time.gmtime(NOON + second))
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    specimen(kind, np.random.default_rng(list(name.encode()))).save(name, exif=exif, quality=95)
    return name


def bursts_of(photos, **options):
    """Each photo's burst in the rows of `predict`, numbered as they come."""
    rows = fieldmark.rows([Answer(Photo(p) if isinstance(p, str) else p, "empty") for p in photos], **options)
    numbers = {}
    return [numbers.setdefault(row["burst"], len(numbers)) for row in rows]


def independent(photos):
    """How many groups each class has, as `check` says of a class with under five."""
    found = [f.message for f in fieldmark.check(photos, **QUICK) if f.kind == "rare_class"]
    return [int(message.split(" has only ")[1].split()[0]) for message in found]


def burst_labels(*frames):
    """Each frame is a list of (label, confidence, status)."""
    answers = [
        Answer(Photo(f"{n}.jpg", (k, 0, 1, 1), sequence="s"), status, "", np.array([label]), np.array([confidence]))
        for n, frame in enumerate(frames)
        for k, (label, confidence, status) in enumerate(frame)
    ]
    return [row["burst_label"] for row in fieldmark.rows(answers)]


def test_two_sure_species_stay_two_and_copies_do_not_add_up():
    fox, deer, blur = Naming("fox", 0.9, "ok"), Naming("deer", 0.8, "ok"), Naming("cat", 0.3, "unsure")
    assert pool([fox, deer, blur, Naming(None, 0, "empty")]) == ["fox", "deer", "fox", None]
    assert set(pool([blur] * 50 + [Naming("fox", 0.61, "unsure")])) == {"fox"}


@given(st.lists(st.tuples(st.sampled_from("abc"), st.floats(0, 1), st.sampled_from(["ok", "unsure", "checked"]))))
def test_pooling_ignores_order_and_keeps_sure_labels(cells):
    votes = [Naming(*each) for each in cells]
    assert pool(votes) == pool(votes[::-1])[::-1]
    assert all(label == vote.label for vote, label in zip(votes, pool(votes), strict=True) if vote.status != "unsure")


@pytest.mark.parametrize(
    ("times", "cameras", "sequences", "bursts"),
    [
        ([0, 1, 2], "aba", "   ", 2),
        ([0, 999, 1], "aaa", "ss ", 2),
        ([np.nan] * 3, "aaa", "   ", 3),
        ([7] * 30, "a" * 30, " " * 30, 30),
        (range(0, 600, 2), "a" * 300, " " * 300, 10),
    ],
    ids=["two cameras", "a given sequence", "no clock", "a stopped clock", "a time-lapse"],
)
def test_what_makes_a_burst(times, cameras, sequences, bursts):
    photos = [Photo(f"{n}.jpg", sequence=name.strip()) for n, name in enumerate(sequences)]
    assert len(set(map(tuple, find_bursts(photos, list(map(Shot, times, cameras, strict=True)))))) == bursts


RED, WHITE = ("red", 0.9, "ok"), ("white", 0.5, "unsure")


@pytest.mark.parametrize("frames", [[[RED] * 9], [[RED] * 9] * 3, [[RED] * 9, [RED] * 10]], ids=["still", "3", "more"])
def test_neighbours_never_outvote_an_object(frames):
    frames = [[*frame, WHITE, WHITE] for frame in frames]
    assert burst_labels(*frames) == [label for frame in frames for label, _, _ in frame]


def test_an_object_is_corrected_by_its_own_sighting_and_not_by_its_neighbours():
    deer, fox, blur = ("deer", 0.99, "ok"), ("fox", 0.7, "ok"), ("cat", 0.3, "unsure")
    assert burst_labels([deer, blur], [deer, fox]) == ["deer", "fox", "deer", "fox"]
    assert burst_labels([deer, blur], [deer]) == ["deer", "cat", "deer"]


def test_pictures_in_memory_are_frames_of_their_own():
    photo, classes = Photo(Image.new("RGB", (8, 8)), sequence="s"), [np.array([label]) for label in ("fox", "cat")]
    for digests, labels in (("ab", ["fox", "fox"]), ("aa", ["fox", "cat"])):
        answers = [
            Answer(photo, status, "", label, np.array([0.5]), digest=digest * 32)
            for status, label, digest in zip(("ok", "unsure"), classes, digests, strict=True)
        ]
        assert [row["burst_label"] for row in fieldmark.rows(answers)] == labels


def pooled_literally(namings, own):
    if any(naming.label == own.label and naming.status != "unsure" for naming in namings):
        return own.label
    neighbours = [naming.label for naming in namings if naming.frame == own.frame and naming is not own]
    seen = [own]
    for frame in {naming.frame for naming in namings} - {own.frame}:
        left = [naming for naming in namings if naming.frame == frame]
        left.sort(key=lambda naming: (naming.status == "checked", naming.status == "ok", naming.confidence))
        for label in neighbours:
            if same := [naming for naming in left if naming.label == label]:
                left.remove(same[-1])
        strongest = {naming.label: naming for naming in left}
        seen += [strongest[own.label]] if own.label in strongest else strongest.values()

    def support(label):
        same = sorted((naming for naming in seen if naming.label == label), key=lambda naming: -naming.confidence)
        statuses = [naming.status for naming in same]
        return "checked" in statuses, "ok" in statuses, sum(x.confidence / 2**n for n, x in enumerate(same)), label

    return max({naming.label for naming in seen}, key=support)


def test_pooling_is_its_literal_rule(rng):
    changed = 0
    for size in rng.integers(1, 14, 400):
        statuses = rng.choice(["unsure", "ok", "checked"], size, p=[0.86, 0.1, 0.04])
        namings = [Naming(rng.choice([*"abcd"]), rng.random(), status, rng.choice([*"1234"])) for status in statuses]
        assert pool(namings) == [pooled_literally(namings, naming) for naming in namings]
        changed += pool(namings) != [naming.label for naming in namings]
    assert changed > 100


@pytest.mark.parametrize(("frames", "objects"), [(10, 1000), (10_000, 1)])
def test_pooling_is_quick_for_crowded_frames_and_long_bursts(rng, frames, objects):
    labels = rng.integers(20, size=frames * objects).tolist()
    namings = [Naming(label, rng.random(), "unsure", str(n // objects)) for n, label in enumerate(labels)]
    start = time.process_time()
    pool(namings)
    assert time.process_time() - start < 3  # comparing every pair takes minutes


@pytest.mark.parametrize("sequence", [True, False])
def test_frames_seconds_apart_are_one_burst_in_training_too(sequence):
    photos = [
        Photo(shoot(f"{n}.jpg", n // 4 * 600 + n % 4 * 3, n // 8), label="ab"[n // 8], sequence=f"s{n // 4}" * sequence)
        for n in range(16)
    ]
    assert bursts_of(photos) == [n // 4 for n in range(16)] and independent(photos) == [2, 2]


def test_a_sequence_is_one_group_with_no_times_and_however_long():
    photos = [Photo(shoot(f"{n}.jpg", None, n // 8), label="ab"[n // 8], sequence=f"s{n // 8}") for n in range(16)]
    assert independent(photos) == [1, 1]


def test_two_cameras_that_fire_together_are_two_groups():
    photos = [Photo(shoot(f"{n % 2}/{n}.jpg", n // 4 * 600, n // 4), label="ab"[n // 4]) for n in range(8)]
    assert independent(photos) == [2, 2]


@pytest.mark.parametrize("labels", [("fox", "deer"), (0, 1)], ids=["names", "codes"])
def test_a_burst_that_was_sorted_into_two_classes_stays_in_one_fold(labels):
    """The deer's frames join two of the fox's that are too far apart to be a burst by themselves."""
    frames = [("fox/1.jpg", 0, 0), ("deer/1.jpg", 4, 1), ("fox/2.jpg", 8, 0), ("deer/2.jpg", 12, 1)]
    photos = [Photo(shoot(name, second, kind), label=labels[kind]) for name, second, kind in frames]
    assert independent(photos) == [1, 1]


@pytest.mark.parametrize(("step", "pause"), [(2, 0), (3, 0), (4, 300)])
def test_specimens_photographed_one_after_another_still_get_an_estimate(cli, quick, step, pause):
    for n in range(24):
        shoot(f"photos/{'ab'[n // 12]}/{n}.jpg", n * step + n // 12 * pause, n // 12)
    result = cli("train", "photos", "-o", "m", *quick)
    assert "cross-validated on 24 photos" in result.out and "a few seconds apart" in result.err


def test_bursts_widen_the_interval_of_an_evaluation(cli, model):
    widths = []
    for folder, step in (("apart", 600), ("bursts", 1)):
        for n in range(40):  # every frame of each second burst is labelled wrongly
            shoot(f"{folder}/{'ab'[n // 20]}/{n}.jpg", n // 5 * 6000 + n % 5 * step, n // 5 % 2)
        low, high = json.loads(cli("evaluate", model, folder, "--json").out)["accuracy_interval"]
        widths.append(high - low)
    assert widths[1] > 1.5 * widths[0]


@pytest.mark.parametrize(
    ("one", "other", "joined"),
    [
        ("a/100EK113", "a/101EK113", True),
        ("100RECNX", "101RECNX", True),
        ("a/DCIM/100_0501", "a/DCIM/101_0502", True),
        ("a/100EK113", "b/101EK113", False),
        ("101NORTH", "102SOUTH", False),
        ("101_site", "102_site", False),
        ("10012345", "10112345", False),
    ],
)
def test_a_burst_runs_on_into_the_cards_next_folder(one, other, joined):
    assert bursts_of([shoot(f"{one}/9999.jpg", 0), shoot(f"{other}/0001.jpg", 1)]) == [0, 0 if joined else 1]


@pytest.mark.parametrize("numbers", [("1/2", "2/2"), ("1 of 2", "2 of 2"), ("1", "2"), ("01-Feb", "02-Feb")], ids=str)
def test_frame_numbers_are_no_sequences(numbers):
    rows = [f"{shoot(f'{n}.jpg', n // 2 * 86_400 + n % 2)},{numbers[n % 2]}" for n in range(6)]
    Path("frames.csv").write_text("\n".join(["File,Sequence", *rows]))
    assert bursts_of(fieldmark.read_unlabelled("frames.csv")) == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(("numbers", "bursts"), [("123123", [*range(6)]), ("112233", [0, 0, 1, 1, 2, 2])])
def test_frame_numbers_are_told_from_sequences_with_no_times(numbers, bursts):
    assert bursts_of([Photo(f"{n}.jpg", sequence=number) for n, number in enumerate(numbers)]) == bursts


CLOCK_CHANGE = [("02:30:00", "+02:00"), ("02:30:01", "+01:00"), ("02:59:59", "+02:00"), ("02:00:01", "+01:00")]
"""The night on which summer time ends. The first two are an hour apart, and the last two are two seconds apart."""


@pytest.mark.parametrize("source", ["exif", "table", "table beside exif", "coco"])
def test_times_are_compared_in_true_time_and_shown_on_the_cameras_clock(source):
    for n, (clock, zone) in enumerate(CLOCK_CHANGE):
        tags = {Base.DateTimeOriginal: f"2024:10:27 {clock}", Base.OffsetTimeOriginal: zone}
        shoot(f"photos/{n}.jpg", tags=tags if "exif" in source else ())
    times = [f"2024-10-27T{clock}{'' if 'exif' in source else zone}" for clock, zone in CLOCK_CHANGE]
    put(Path(), "a.csv", "\n".join(["path,taken", *(f"photos/{n}.jpg,{text}" for n, text in enumerate(times))]))
    images = [{"id": n, "file_name": f"photos/{n}.jpg", "datetime": text} for n, text in enumerate(times)]
    put(Path(), "a.json", {"images": images, "annotations": [], "categories": []})
    photos = fieldmark.read_unlabelled({"exif": "photos", "coco": "a.json"}.get(source, "a.csv"))
    assert bursts_of(photos) == [0, 1, 2, 2]
    rows = fieldmark.rows([Answer(photo, "empty") for photo in photos])
    assert [row["taken"] for row in rows] == [text[:19] for text in times]


def test_a_frame_that_lost_its_offset_stays_in_its_burst():
    zones = [{Base.OffsetTimeOriginal: "-05:00"}, {}, {Base.OffsetTimeOriginal: "   :  "}]
    assert bursts_of([shoot(f"{n}.jpg", n, tags=tags) for n, tags in enumerate(zones)]) == [0, 0, 0]


def reconyx(second, event, serial="A", kind="HyperFire"):
    """The tags of a frame whose only time is in its maker note."""
    year, month, day, hour, minute, second = time.gmtime(NOON + second)[:6]
    if kind == "UltraFire":
        note = b"RECONYXUF".ljust(0x35, b"\0") + struct.pack(
            "<2BI5BH", 1, 3, event, second, minute, hour, day, month, year
        )
        return {Base.MakerNote: (note.ljust(0x4B, b"\0") + serial.encode()).ljust(200, b"\0")}
    counts = struct.pack("<4H", 1, 3, *divmod(event, 65536))
    if kind == "HyperFire 2":
        note = b"RECONYXH2".ljust(0x36, b"\0") + counts + struct.pack("<6H", second, minute, hour, month, day, year)
    else:
        clock = struct.pack(">6H" if kind == "big-endian" else "<6H", second, minute, hour, month, day, year)
        note = b"\x01\xf1\x03".ljust(14, b"\0") + counts + clock
    note = note.ljust(0x7E if kind == "HyperFire 2" else 0x2A, b"\0") + serial.encode("utf-16-le")
    return {Base.MakerNote: note.ljust(200, b"\0")}


@pytest.mark.parametrize("kind", ["HyperFire", "big-endian", "HyperFire 2", "UltraFire"])
def test_a_maker_note_gives_the_time_and_the_burst(kind):
    frames = [
        (0, 70_000, "A"), (10, 70_000, "A"),  # one trigger, with slow frames
        (11, 70_001, "A"),  # the next trigger
        (11, 70_001, "B"),  # another camera
        (86_400, 70_001, "A"),  # the same number after a reset
    ]  # fmt: skip
    photos = [shoot(f"{n}.jpg", tags=reconyx(*frame, kind)) for n, frame in enumerate(frames)]
    assert fieldmark.rows([Answer(Photo(photos[1]), "empty")])[0]["taken"] == "2024-05-01T12:00:10"
    assert bursts_of(photos) == [0, 0, 1, 2, 3]
    assert bursts_of(photos, gap=1800) == [0, 0, 0, 1, 2] and bursts_of(photos, gap=0) == [*range(5)]


def test_a_corrected_clock_wins_over_the_maker_note_and_a_damaged_note_costs_nothing():
    whole = reconyx(0, 1)[Base.MakerNote]
    for note in (whole, whole[:20], whole[:2] + b"\xff" * 99, "text"):
        photo = Photo(shoot("1.jpg", 3600, tags={Base.MakerNote: note}))
        assert fieldmark.rows([Answer(photo, "empty")])[0]["taken"] == "2024-05-01T13:00:00"


def test_triggers_that_follow_at_once_stay_in_one_fold():
    frames = [shoot(f"{n}.jpg", None, n // 6, reconyx(n + n // 6 * 600, n // 3)) for n in range(12)]
    assert len(set(bursts_of(frames))) == 4
    assert independent([Photo(frame, label="ab"[n // 6]) for n, frame in enumerate(frames)]) == [1, 1]


def test_real_maker_notes_agree_with_their_exif(data):
    files = sorted((data / "exports/camtrap-dp/media").glob("*.JPG"))
    for file in files:
        with Image.open(file) as image:
            exif, note = read_exif(image), image.getexif().get_ifd(IFD.Exif)[Base.MakerNote]
        assert read_note(note) == (exif.taken, 4, "H2RXEM06043616") and exif.trigger == 4
    assert bursts_of([*map(Photo, files)]) == [0] * 10
