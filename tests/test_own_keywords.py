"""A user's own keywords and ratings stay in view beside ours."""

import io
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from manual import PAGES
from PIL import Image
from PIL.ExifTags import Base
from test_surveys import answer, keywords

from fieldmark.formats.keywords.sidecars import write_sidecars

PHOTO, SIDECAR = Path("1.jpg"), Path("1.jpg.xmp")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (8, 8)).save(PHOTO)


def packet(fields):
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description rdf:about="" '
        'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/" '
        'xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:digiKam="http://www.digikam.org/ns/1.0/">'
        f'{fields}</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()


def bag(field, *words):
    return f"<{field}><rdf:Bag>{''.join(f'<rdf:li>{word}</rdf:li>' for word in words)}</rdf:Bag></{field}>"


def guess(label, photo=PHOTO, status="ok"):
    assert write_sidecars([answer(label, status, str(photo))]) == []
    return keywords(f"{photo}.xmp"), keywords(f"{photo}.xmp", "hierarchicalSubject")


def rating(file=SIDECAR):
    return ElementTree.parse(file).findtext(".//{*}Rating")


@pytest.mark.parametrize("suffix", [".jpg", ".webp", ".tif"])
def test_a_new_sidecar_starts_from_the_photos_own_metadata(suffix):
    photo, own = PHOTO.with_suffix(suffix), packet(bag("dc:subject", "Zürich") + "<xmp:Rating>4</xmp:Rating>") + b"\0"
    Image.new("RGB", (8, 8)).save(photo, xmp=own, tiffinfo={Base.XMLPacket: own})
    for label in ("fox", "deer"):
        assert guess(label, photo) == (["Zürich", f"{label} (guess)"], ["Zürich", f"Fieldmark|{label} (guess)"])
    assert rating(f"{photo}.xmp") == "4"


@pytest.mark.parametrize("xmp", [b"", b"<cut off"])
def test_keywords_and_stars_in_older_fields_come_along(xmp):
    exif = Image.Exif()
    exif[Base.XPKeywords], exif[Base.Rating] = "snow;night\0".encode("utf-16-le"), 3
    Image.new("RGB", (8, 8)).save(jpeg := io.BytesIO(), "JPEG", exif=exif, xmp=xmp)
    iptc = b"Photoshop 3.0\x008BIM\x04\x04\0\0\0\0\0\x0a\x1c\x02\x19\0\x05for\xeat"
    PHOTO.write_bytes(b"\xff\xd8\xff\xed" + (len(iptc) + 2).to_bytes(2) + iptc + jpeg.getvalue()[2:])
    assert guess("fox")[1] == ["forêt", "snow", "night", "Fieldmark|fox (guess)"] and rating() == "3"


@pytest.mark.parametrize(
    ("fields", "hierarchy"),
    [
        (bag("dc:subject", "snow", "owl (guess)"), ["snow", "owl (guess)"]),
        ("<dc:subject>snow</dc:subject>", ["snow"]),
        (bag("dc:subject", "snow", "cat (guess)") + bag("lr:hierarchicalSubject", "Fieldmark|cat (guess)"), ["snow"]),
        (bag("dc:subject", "Alps", "snow") + bag("digiKam:TagsList", "Places/Alps"), ["Places|Alps", "snow"]),
        (bag("dc:subject", "Places", "Alps") + bag("lr:hierarchicalSubject", "Places|Alps"), ["Places|Alps"]),
    ],
    ids=["flat", "bare", "a hierarchy of ours alone", "digiKam's list", "the user's hierarchy"],
)
def test_a_new_hierarchy_holds_the_flat_keywords(fields, hierarchy):
    SIDECAR.write_bytes(packet(fields))
    assert guess("fox")[1] == [*hierarchy, "Fieldmark|fox (guess)"]


def test_a_sidecar_of_ours_alone_takes_up_keywords_that_the_photo_gains():
    guess("fox")
    Image.new("RGB", (8, 8)).save(PHOTO, xmp=packet(bag("dc:subject", "snow")))
    assert guess("fox")[0] == ["snow", "fox (guess)"]


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_the_manuals_exiftool_line_replaces_our_keywords_and_keeps_the_users():
    page = PAGES["docs/camera-traps.md"]
    Path("keywords.args").write_text("".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)))
    line = shlex.split(re.search(r"exiftool -[^`\n]*", page)[0])
    folder = Path(line[-1], "north")
    folder.mkdir(parents=True)
    own, bare, alone = (folder / name for name in ("own (1).JPG", "bare.jpg", "no sidecar.jpg"))
    words = ["snow, deep", "owl (unsure)"]
    checked = bag("dc:subject", "cat (checked)") + bag("lr:hierarchicalSubject", "Fieldmark|cat (checked)")
    for photo, xmp in ((own, packet(bag("dc:subject", *words))), (bare, b""), (alone, packet(checked))):
        Image.new("RGB", (8, 8)).save(photo, xmp=xmp)
    untouched, date = alone.read_bytes(), int(bare.stat().st_mtime)

    def exiftool(*words):
        return subprocess.run(["exiftool", *words], capture_output=True, text=True, check=True).stdout

    for label in ("red-deer/elk", "fox"):
        write_sidecars([answer(label, name=str(photo)) for photo in (own, bare)])
        exiftool(*line[1:])
        if label != "fox":  # as Lightroom would, unknown to the sidecar
            exiftool("-overwrite_original", "-XMP-dc:Subject+=later", own)
    exiftool(*line[1:])
    first, second = json.loads(exiftool("-j", "-struct", "-Subject", "-HierarchicalSubject", own, bare))
    assert sorted(first["Subject"]) == sorted([*words, "later", "fox (guess)"])
    assert first["HierarchicalSubject"] == [*words, "Fieldmark|fox (guess)"]
    assert (second["Subject"], second["HierarchicalSubject"]) == (["fox (guess)"], ["Fieldmark|fox (guess)"])
    assert not list(folder.glob("*_original")) and alone.read_bytes() == untouched and int(bare.stat().st_mtime) == date
