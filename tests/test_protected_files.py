"""Files that are read-only, private, locked or open in another program."""

import errno
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from test_corrections import edit

import fieldmark
from fieldmark import Project
from fieldmark.core.errors import InputError
from fieldmark.core.project_header import is_project

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and locks")


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def project(described, tmp_path):
    return described.copy(tmp_path / "survey #1?.db")


def test_a_read_only_project_is_counted_and_refuses_what_it_cannot_save(cli, project, pile, tmp_path, monkeypatch):
    with Project(project) as opened:
        for name, label in list(pile[1].items())[:20]:
            opened.label(pile[0] / name, label)
    expected = cli("counts", project).out
    (tmp_path / "archive").mkdir()
    copy, connect = project.copy(tmp_path / "archive/copy.db"), sqlite3.connect

    def read_only(path, *more, **options):
        """As SQLite opens a file that it may not write. File modes would not bind root."""
        if path == copy:
            path, options = f"{copy.as_uri()}?mode=ro", options | {"uri": True}
        return connect(path, *more, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    counted = cli("counts", copy)
    assert (counted.status, counted.out) == (0, expected), counted.err
    with Project(copy) as opened:
        photo = pile[0] / "50.png"
        for change in (lambda: opened.label(photo, "a"), opened.undo, opened.audit, lambda: opened.add(photo)):
            with pytest.raises(InputError, match="read-only"):
                change()
    assert cli("label", copy).refused("read-only") and copy.read_bytes() == project.read_bytes()


def test_a_project_given_as_a_model_is_called_a_project(cli, project, shapes):
    for command, *rest in (["export", "-o", "m.onnx"], ["info"], ["predict", shapes], ["guide"]):
        assert cli(command, project, *rest).refused("is a project", "fieldmark train")


def test_a_cut_off_project_is_still_known_as_one(cli, project):
    project.write_bytes(project.read_bytes()[:5000])
    assert cli("counts", project).refused("restore a copy")


def test_sidecars_that_cannot_be_written_fail_the_run_once_all_else_is_done(cli, model, shapes):
    photos = list((shapes / "test/a").copy(Path("photos")).iterdir())
    for photo in photos:
        Path(f"{photo}.xmp").mkdir()
    outcome = cli("predict", model, "photos", "--xmp", "-o", "a.csv", "--sort-into", "sorted")
    assert outcome.refused("3 sidecars", f"{photos[0]}.xmp") and len(list(Path("sorted").glob("*/*"))) == 3


def test_a_file_that_is_open_in_excel_is_named_and_kept(cli, model, shapes, monkeypatch):
    cli("predict", model, shapes / "test", "-o", out := Path("a.csv"))
    before = out.read_bytes()

    def as_on_windows(draft, target):
        raise PermissionError(errno.EACCES, "Access is denied", str(draft), None, str(target))

    monkeypatch.setattr(Path, "replace", as_on_windows)
    outcome = cli("predict", model, shapes / "test", "-o", out, "--top", 2, "--overwrite")
    assert outcome.refused("a.csv", "close it") and ".part" not in outcome.err
    assert out.read_bytes() == before and list(Path().iterdir()) == [out]


@posix
def test_a_private_file_stays_private_and_so_does_its_earlier_copy(cli, model, shapes):
    cli("predict", model, shapes / "test", "-o", out := Path("a.csv"))
    edit({0: {"checked": "yes"}})
    out.chmod(0o600)
    model.copy(saved := Path("m.fieldmark")).chmod(0o660)
    cli("predict", model, shapes / "test", "-o", out, "--overwrite")
    fieldmark.load(model).save(saved)
    assert [path.stat().st_mode & 0o777 for path in (out, Path("a.old1.csv"), saved)] == [0o600, 0o600, 0o660]


@posix
def test_looking_at_a_project_keeps_the_locks_of_this_process(project):
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    fieldmark.read_unlabelled(project)  # which notes that it has been moved
    with closing(sqlite3.connect(project)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert is_project(project) and fieldmark.read_unlabelled(project)
        other = subprocess.run([sys.executable, "-c", write, project], capture_output=True, text=True, check=False)
    assert "database is locked" in other.stderr
