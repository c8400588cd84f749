"""Label tables and station folders, in the encodings, names and units that people have."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from pictures import clipped_box
from PIL import Image
from test_sources import table, touch

from fieldmark import InputError, read_labelled, read_unlabelled
from fieldmark.formats.documents import read_text


def found(*args, **options):
    return [(photo.path.name, photo.label) for photo in read_labelled(*args, **options)]


def workbook(path, **sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8"])
@pytest.mark.parametrize("name", ["Mésange", "Größe", "Ñandú", "Cooper’s hawk"])
def test_excels_encodings_read_as_the_clean_table(tmp_path, encoding, name):
    assert found(table(tmp_path, f"path\tlabel\r\n1.jpg\t{name}\r\n", encoding)) == [("1.jpg", name)]


@settings(max_examples=100)
@given(st.text("abc éüñøß’鳥ы", min_size=1, max_size=12))
def test_utf_8_is_never_taken_for_another_encoding(tmp_path_factory, name):
    text = f"path,label\n1.jpg,{name}\n"
    assert read_text(table(tmp_path_factory.getbasetemp(), text)) == text


def test_a_workbook_reads_as_the_clean_table(tmp_path):
    rows = [["Survey"], [], ["File", "Species", "x", "y", "w", "h"], ["1.jpg", "007", 1.5, 2, 3, 4], ["2.jpg", 7]]
    path = workbook(tmp_path / "a.xlsx", notes=[["by the river"]], labels=rows)
    assert [(p.label, p.box) for p in read_labelled(path)] == [("007", (1.5, 2, 3, 4)), ("7", None)]
    with pytest.raises(InputError, match="sheets north, south"):
        read_labelled(workbook(path, north=rows, south=rows))
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read_labelled(path)


@pytest.mark.parametrize(
    "text",
    [
        "file,label\ntrain/7.jpg,fox",
        "filepath,label,split\ntrain/7.jpg,fox,train",
        "ID,File Name,Species\n1,7.jpg,fox",
        "image,class\n7.jpg,fox",
        "id,breed\n7,fox",
        "RootFolder,File,RelativePath,DateTime,Species\nsurvey,7.jpg,train,2024-05-01 10:00:00,fox",
        "path,label\nhttps://example.org/1.jpg,owl\nlabel,path\nfox,train/7.jpg",
    ],
)
def test_usual_headers(tmp_path, text):
    touch(tmp_path, "train/7.jpg", "train/8.jpg")
    for source in (table(tmp_path, text), tmp_path):
        assert [(p.path, p.label) for p in read_labelled(source)] == [(tmp_path / "train/7.jpg", "fox")]


def test_ambiguous_columns_are_listed_with_the_option(cli, model, shapes, tmp_path):
    path = table(tmp_path, f"file,species,class\n{shapes}/test/a/0.png,a,Aves\n")
    assert cli("evaluate", model, path).refused("species or class", "--column label=")
    outcome = cli("evaluate", model, path, "--column", "label=Species")
    assert "100.0%" in outcome.out and "as a table (path=file; label=species): 1 photo," in outcome.err
    assert cli("evaluate", model, path, "--column", "label=kind").refused("'kind'", "file, species, class")
    assert cli("evaluate", model, path, "--column", "lable=class").refused("'lable'", "roles")


def test_a_name_that_fits_two_files_is_not_guessed(tmp_path):
    touch(tmp_path, "train/7.jpg", "test/7.jpg")
    with pytest.raises(InputError, match="could be"):
        read_labelled(table(tmp_path, "id,breed\n7,fox"))


def test_an_open_quote_in_a_note_names_its_row(tmp_path):
    rows = [f"{n}.jpg,{n // 16},{'fine' if n != 15 else chr(34) + 'maybe juvenile'}" for n in range(2, 31)]
    with pytest.raises(InputError, match="row 15: a quote"):
        read_labelled(table(tmp_path, "\n".join(["file,species,note", *rows])))


def test_a_photo_with_two_labels_is_named_and_left_out(tmp_path, caplog):
    assert found(table(tmp_path, "path,label\n1.jpg,a\n1.jpg,b\n2.jpg,b\n2.jpg,b")) == [("2.jpg", "b")]
    assert "1 photos with several labels" in caplog.text


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("width,height,xmin,ymin,xmax,ymax", "400,320,40,80,240,240"),
        ("left,top,right,bottom", "40,80,240,240"),
        ("Left,Top,Width,Height", "40,80,200,160"),
        ("x,y,w,h,width,height", "40,80,200,160,400,320"),
        ("width,height,bbox_x,bbox_y,bbox_width,bbox_height", "400,320,40,80,200,160"),
        ("x,y,width,height,h", "40,80,200,160,23"),
        ("x,y,width,height,model,checked,w,h", "40,80,200,160,m,yes,400,320"),
        ("x_center,y_center,w,h", "140,160,200,160"),
        ("x (%),y (%),width (%),height (%)", "10,25,50,50"),
        ("x,y,width,height", "10%,25%,50%,50%"),
        ("x_rel,y_rel,w_rel,h_rel", "0.1,0.25,0.5,0.5"),
        ("img_w,img_h,bbx_xtl,bbx_ytl,bbx_xbr,bbx_ybr", "1600,1280,160,320,960,960"),
    ],
)
def test_boxes_in_their_usual_spellings(tmp_path, names, cells):
    Image.new("L", (400, 320)).save(tmp_path / "1.png")
    (photo,) = read_labelled(table(tmp_path, f"path,label,{names}\n1.png,a,{cells}"))
    assert clipped_box(photo) == (40, 80, 200, 160)


def test_boxes_under_other_names_are_pointed_out_and_can_be_named(tmp_path, caplog):
    path = table(tmp_path, "path,x,y,across,down\n1.png,1,2,3,4")
    assert read_unlabelled(path)[0].box is None and "no box was read from x, y" in caplog.text
    assert read_unlabelled(path, columns={"width": "across", "height": "down"})[0].box == (1, 2, 3, 4)


@pytest.mark.parametrize(("box", "cause"), [("37.2,40.7,24.2,30.7", "percentages"), ("440,300,800,600", "shrunk")])
def test_boxes_that_are_not_in_the_photos_pixels_name_the_cause(tmp_path, box, cause):
    for name in "12":
        Image.new("L", (500, 375)).save(tmp_path / f"{name}.png")
    with pytest.raises(InputError, match=cause):
        read_labelled(table(tmp_path, f"path,label,x,y,width,height\n1.png,a,{box}\n2.png,b,{box}"))
    assert len(read_labelled(table(tmp_path, f"path,label,x_px,y,width,height\n1.png,a,{box}\n2.png,b,{box}"))) == 2


@pytest.mark.parametrize(
    ("outer", "inner", "level", "asks"),
    [
        (["StationA", "StationB"], ["fox", "deer"], None, False),
        (["North", "South"], ["fox", "deer"], 2, False),
        (["fox", "deer"], ["site_1", "site_2"], None, False),
        (["fox", "deer"], ["day", "night"], None, True),
    ],
)
def test_stations_are_groups_and_species_classes(tmp_path, caplog, outer, inner, level, asks):
    touch(tmp_path, *(f"{one}/{other}/1.jpg" for one in outer for other in inner))
    photos = read_labelled(tmp_path, class_level=level)
    assert Counter(photo.label for photo in photos) == {"fox": 2, "deer": 2}
    assert {photo.group for photo in photos} == ({None} if "fox" in outer else set(outer))
    assert ("--class-level 2" in caplog.text) == asks


def test_folders_named_as_stanford_dogs_has_them_are_not_taken_for_it(tmp_path):
    touch(tmp_path, "Images/1.jpg", "Annotation/1.xml")
    (tmp_path / "Annotation/1.xml").write_text("<annotation><object><name>fox</name></object></annotation>")
    assert [(p.path, p.label) for p in read_labelled(tmp_path)] == [(tmp_path / "Images/1.jpg", "fox")]


@pytest.mark.parametrize(("name", "encoding"), [("Лиса", "cp1251"), ("キツネ", "shift_jis")])
def test_another_alphabets_code_page_is_refused_and_never_garbled(tmp_path, name, encoding):
    (tmp_path / "t.csv").write_bytes(f"path,label\n1.jpg,{name}\n".encode(encoding))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_labelled(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "layout",
    ["{region}/trap {n}/{species}", "2024/{region}/cam{n}/100RECNX/{species}", "site{n}/{species}/2024-05-0{n}"],
)
def test_species_are_found_below_any_places(tmp_path, layout):
    stations = [("North", 1), ("North", 2), ("South", 3)]
    folders = [layout.format(region=r, n=n, species=name) for r, n in stations for name in ("fox", "deer")]
    touch(tmp_path, *(f"{folder}/1.jpg" for folder in folders))
    photos = read_labelled(tmp_path)
    assert Counter(photo.label for photo in photos) == {"fox": 3, "deer": 3}
    assert list(Counter(photo.group for photo in photos).values()) == [2, 2, 2]


@pytest.mark.parametrize("camera", ["trap 1", "oak"])
def test_places_that_could_be_classes_are_asked_about(cli, tmp_path, camera):
    touch(tmp_path, *(f"{park}/{camera}/{name}/1.jpg" for park in ("Etosha", "Kruger") for name in ("fox", "deer")))
    assert cli("check", tmp_path).refused("--class-level 1 for Etosha, Kruger", "--class-level 3 for deer, fox")
    assert {(p.group, p.label) for p in read_labelled(tmp_path, class_level=3)} == {
        (f"{park}/{camera}", name) for park in ("Etosha", "Kruger") for name in ("fox", "deer")
    }
    assert cli("check", tmp_path, "--class-level", "5").refused("no folders 5 levels down")


def test_rows_that_a_program_identified_are_no_labels(tmp_path, caplog):
    rows = [
        "filename,is_blank,identified_by,wi_taxon_id,class,species,common_name,checked",
        "1.jpg,0,A volunteer,1,Mammalia,vulpes,Red Fox,",
        "2.jpg,0,Computer vision,1,Mammalia,vulpes,Red Fox,",
        "3.jpg,1,A volunteer,2,,,Blank,",
        "4.jpg,0,Computer Vision,1,Mammalia,vulpes,Red Fox,yes",
    ]
    path = table(tmp_path, "\n".join(rows))
    assert found(path, columns={"label": "common_name"}) == found(path) == [("1.jpg", "Red Fox"), ("4.jpg", "Red Fox")]
    assert "a program identified" in caplog.text and len(read_unlabelled(path)) == 4
    assert found(table(tmp_path, "path,label,classificationMethod\n1.jpg,a,machine\n2.jpg,b,human")) == [("2.jpg", "b")]
