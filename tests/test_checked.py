"""The column `checked` means the same in every file that has it."""

import pytest
from test_sources import table, touch

from fieldmark import InputError, read_labelled
from fieldmark.formats.keywords.sidecars import keyword
from fieldmark.formats.tables.answer_file import AnswerFile
from fieldmark.record.counts import count
from fieldmark.record.pooling import Naming

ASSENT = ["yes", "X", "Ok.", "1", "TRUE", "✔️", "Ja", "SÍ", "si", "WAHR", "VERDADERO", "ИСТИНА", "DOĞRU", "はい"]
DOUBT = ["?", "yes?", "wrong", "todo", "To do", "-", "–", "FALSE", "FAŁSZ", "YANLIŞ", "não", "нет", "❌", "0"]


def answers(folder, mark):
    return table(folder, f"path,label,confidence,status,model,checked\n1.jpg,a,1,ok,m,yes\n2.jpg,b,1,ok,m,{mark}\n")


def sorted_folder(folder, mark):
    touch(folder := folder / "sorted", "a/1.jpg", "b/2.jpg")
    (folder / "fieldmark-sorted.csv").write_text(f"copy,source,file_hash,checked\nb/2.jpg,2.jpg,0a,{mark}\n", "utf-8")
    return folder


def labels(folder, mark):
    return table(folder, f"path,label,checked\n1.jpg,a,yes\n2.jpg,b,{mark}\n")


@pytest.mark.parametrize("mark", ASSENT + DOUBT)
def test_only_assent_makes_a_label(tmp_path, mark):
    agrees = mark in ASSENT
    for write in (answers, labels, sorted_folder):
        assert ("b" in {photo.label for photo in read_labelled(write(tmp_path, mark))}) == agrees
    for status in ("ok", "checked"):
        row = {"path": "2.jpg", "label": "b", "status": status, "checked": mark}
        assert count([row])[0]["checked"] == agrees
        assert (keyword(Naming.of(row)) == "b (checked)") == agrees


@pytest.mark.parametrize("mark", ["AB", "2024-05-01", "badger", "2"])
def test_any_other_mark_is_an_error_that_names_its_cell(tmp_path, mark):
    for write, row in ((answers, 3), (labels, 3), (sorted_folder, 2)):
        with pytest.raises(InputError, match=f"row {row}: the column 'checked' holds '{mark}'"):
            read_labelled(write(tmp_path, mark))
    with pytest.raises(InputError, match=f"2.jpg: the column 'checked' holds '{mark}'"):
        AnswerFile(answers(tmp_path, mark), [], overwrite=False)
    with pytest.raises(InputError, match=f"2.jpg: the column 'checked' holds '{mark}'"):
        count([{"path": "2.jpg", "label": "b", "status": "ok", "checked": mark}])
