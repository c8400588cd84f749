"""search and discover."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pictures import COLOURS, backdrop, specimen
from PIL import Image

import fieldmark
from fieldmark import Recognizer, read_labelled
from fieldmark.encode.inverted_file import InvertedFile
from fieldmark.encode.vocabulary import descend
from fieldmark.photos.decode import decode
from fieldmark.run import open_photos
from fieldmark.tasks.search.index import Index, describe_query
from fieldmark.tasks.search.spaces import ModelSpace, blend


def hits(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


@pytest.mark.parametrize("with_model", [False, True])
def test_a_photo_finds_itself_and_then_its_class(with_model, cli, model, shapes, backbone, tmp_path):
    options = ["--model", model] if with_model else ["--backbone", backbone]
    search = ["search", shapes / "train/b/3.png", "--in", shapes / "train", "--top", 4, "--json", *options]
    found = hits(cli(*search, "-o", tmp_path / "sheet.png"))
    assert found[0] == {"path": str(shapes / "train/b/3.png"), "score": pytest.approx(1, abs=2e-3)}
    assert [Path(hit["path"]).parent.name for hit in found] == ["b"] * 4 and (tmp_path / "sheet.png").exists()
    assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)


def test_a_second_search_reads_only_new_and_changed_photos(cli, model, shapes, tmp_path, monkeypatch, rng):
    folder, read, original = shutil.copytree(shapes / "train", tmp_path / "photos"), [], open_photos.content
    monkeypatch.setattr(open_photos, "content", lambda photo: read.append(photo.path.name) or original(photo))
    (folder / "broken.jpg").write_text("text")
    search = ["search", shapes / "test/c/0.png", "--in", folder, "--model", model, "--json", "--top", 99]
    first = cli(*search)
    assert len(hits(first)) == 24 and "broken.jpg" in first.err
    read.clear()
    assert cli(*search).out == first.out and read == ["0.png"]

    shutil.copy(shapes / "test/c/0.png", folder / "new.png")
    specimen(2, rng).save(folder / "a/5.png")
    (folder / "c/1.png").unlink()
    read.clear()
    paths = [hit["path"] for hit in hits(cli(*search))]
    assert sorted(read) == ["0.png", "5.png", "new.png"] and paths[0] == str(folder / "new.png")
    assert str(folder / "a/5.png") in paths[:9] and str(folder / "c/1.png") not in paths


def test_search_by_part_ignores_the_other_parts(rng, tmp_path):
    def halves(top, bottom):
        pixels = backdrop(rng, (96, 96))
        pixels[8:40, 8:40], pixels[56:88, 56:88] = COLOURS[top], COLOURS[bottom]
        return Image.fromarray(pixels)

    kinds = [(top, bottom) for top in range(3) for bottom in range(3)]
    for top, bottom in kinds:
        halves(top, bottom).save(tmp_path / f"{top}{bottom}.png")
    model = Recognizer("kdes-pyramid", settings={"words": 24, "levels": (1, 2)})
    index = fieldmark.index(tmp_path, model.fit([halves(*kind) for kind in kinds * 2], np.arange(18) % 2))
    assert {hit.path[-6] for hit in index.search(halves(1, 2), part=1, top=3)} == {"1"}
    assert {hit.path[-5] for hit in index.search(halves(1, 2), part="2x2 row 2 column 2", top=3)} == {"2"}


def test_a_bag_of_words_is_scored_by_the_trees_inverted_file(shapes):
    photos = read_labelled(shapes)
    model = Recognizer("bow", settings={"words": 100, "vocabulary": "tree"}).fit(photos)
    tree, describer = model.recipe_.encoder.channels_["sift"]["tree"], model.recipe_.describers[0]
    nodes = [descend(describer.channels(decode(photo).image)["sift"].vectors, tree) for photo in photos]
    expected = 1 - InvertedFile(nodes, 111).distances(nodes[:1])[0] / 2
    found = {hit.path: hit.score for hit in fieldmark.index(shapes / "train", model).search(photos[0], top=24)}
    assert [found[photo.name] for photo in photos] == pytest.approx(expected, abs=2e-3)


def test_search_refuses_what_it_cannot_do(cli, model, shapes, backbone, tmp_path):
    photo = shutil.copy(shapes / "test/a/0.png", tmp_path)
    assert cli("search", photo, "--in", shapes, "--part", 1, "--backbone", backbone).refused("--model")
    assert cli("search", photo, "--in", shapes, "--model", model, "--part", 9).refused("from 1 to 4")
    assert cli("search", photo, "--in", shapes, "--model", model, "-o", photo).refused("will not be replaced")
    assert cli("search", photo, "--in", photo, "--model", model).refused("not a folder")
    assert cli("search", tmp_path / "absent.jpg", "--in", shapes, "--model", model).refused("no such file")


@pytest.mark.parametrize("method", ["parts", "parts-classic", "templates"])
def test_discover_writes_the_gallery_the_matrix_and_the_boxes(method, cli, shapes, backbone, tmp_path):
    folder = shutil.copytree(shapes / "train/a", tmp_path / "photos")
    (folder / "=bad.jpg").touch()
    options = ["--method", method, *["--backbone", backbone] * (method == "parts")]
    for _ in range(2):
        outcome = cli("discover", folder, "-o", out := folder / "found", *options)
        assert "from 8 photos" in outcome.out and "=bad.jpg" in outcome.err
    rows = list(csv.DictReader((out / "parts.csv").read_text("utf-8-sig").splitlines()))
    assert len({row["path"] for row in rows}) == 8 and (out / "gallery.png").exists()
    assert all(0 <= int(row["x"]) < int(row["x"]) + int(row["width"]) <= 80 for row in rows)
    for line in csv.DictReader((out / "cooccurrence.csv").read_text("utf-8-sig").splitlines()):
        matches = sum(row["part"] == line["part"] and float(row["fitness"]) > 0 for row in rows)
        assert float(line[line["part"]]) == matches / 8


def test_discover_replaces_only_its_own_files(cli, shapes, tmp_path):
    (tmp_path / "parts.csv").write_text("mine")
    assert cli("discover", shapes, "-o", tmp_path).refused("will not be replaced")
    assert cli("discover", shapes, "-o", tmp_path / "new", "--method", "bow").refused("no templates")
    assert cli("discover", shapes, "-o", shapes).refused("being read")


@pytest.mark.parametrize("region", [None, 2])
def test_the_training_photos_are_searched_as_if_their_classes_were_certain(model, shapes, region):
    recognizer = fieldmark.load(model)
    index, examples = Index.of_examples(recognizer), recognizer.predictor_.examples
    certain = np.eye(3, dtype=np.float32)[examples.labels]
    rows = blend(certain, examples.sketches.astype(np.float32), examples.boxes[..., 2] > 0)
    query = describe_query(index.space, shapes / "test/b/0.png")[0]
    expected = ModelSpace(recognizer).scorer(rows, region)(query)
    assert index.space.scorer(index.rows, region)(query) == pytest.approx(expected, abs=1e-3)
