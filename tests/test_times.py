"""A table's dates and times, as people and spreadsheets write them."""

from datetime import UTC, date, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from test_sources import table
from test_tables import workbook

from fieldmark import InputError, read_unlabelled


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def times(folder, *cells, name="DateTime"):
    rows = [f"{n}.jpg\t{cell}" for n, cell in enumerate(cells)]
    return [photo.taken for photo in read_unlabelled(table(folder, "\n".join([f"path\t{name}", *rows])))]


@pytest.mark.parametrize(
    "cell",
    [
        "2024-05-01 23:30", "2024-05-01T23:30:00.000Z", "2024-05-01 23:30:00+02:00", "2024-05-01T23:30-0500",
        "2024:05:01 23:30:00", "2024/5/1 11:30 PM", "2024-05-01 23:30:00 CEST", "2024-05-01_23-30-00",
        "20240501_233000",
        "1.5.2024 23:30", "01.05.24, 23.30", "01-May-2024 23:30:00", "1-May-24 23:30", "1. Mai 2024 23:30 Uhr",
        "Wednesday, May 1st, 2024 at 11:30\u202fp.m.", "1 mai 2024 23h30", "2024年5月1日 23:30", "45413.9791666667",
        "45413,9791666667", "1714606200", "1714606200000",
    ],
)  # fmt: skip
def test_usual_spellings_are_one_time(tmp_path, cell):
    assert times(tmp_path, cell, "", "NA") == [seconds(2024, 5, 1, 23, 30), None, None]


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d-%m-%Y %H.%M.%S", "%b %d, %Y %I:%M:%S %p"]),
)
def test_one_date_settles_the_order_for_its_column(tmp_path_factory, when, form):
    cells = [when.strftime(form), datetime(2024, 5, 25).strftime(form), datetime(2024, 5, 25, 1).strftime(form)]
    assert times(tmp_path_factory.mktemp("times"), *cells)[0] == seconds(*when.timetuple()[:6])


def test_day_and_month_are_never_guessed(tmp_path):
    with pytest.raises(InputError, match=r"row 2: '01/05/2024 23:30'.*DateTime_dmy"):
        times(tmp_path, "01/05/2024 23:30")
    assert times(tmp_path, "01/05/2024 23:30", name="DateTime_dmy") == [seconds(2024, 5, 1, 23, 30)]
    assert times(tmp_path, "01/05/2024 23:30", name="DateTime (MDY)") == [seconds(2024, 1, 5, 23, 30)]
    with pytest.raises(InputError, match=r"row 3.*another order"):
        times(tmp_path, "25/05/2024 23:30", "05/26/2024 23:30")


@pytest.mark.parametrize("cell", ["dusk", "23:30", "2024-02-30 10:00", "2024-05-01 25:00", "#####", "30:00.0", "12"])
def test_an_unreadable_time_names_its_cell(tmp_path, cell):
    with pytest.raises(InputError, match=f"row 2: '{cell}' in the column DateTime"):
        times(tmp_path, cell)


def test_a_date_and_a_time_in_two_columns(tmp_path):
    book = workbook(tmp_path / "a.xlsx", photos=[["File", "Date", "Time"], ["1.jpg", date(2024, 5, 1), time(23, 30)]])
    for source in (book, table(tmp_path, "File,Date,Time\n1.jpg,01-May-2024,11:30 PM")):
        assert read_unlabelled(source)[0].taken == seconds(2024, 5, 1, 23, 30)


@pytest.mark.parametrize("cell", ["2024-05-01", "2024-05-01 00:00:00"])
def test_a_date_alone_keeps_the_photos_time_of_day(tmp_path, caplog, cell):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2001:01:01 10:20:30"
    Image.new("L", (8, 8)).save(tmp_path / "0.jpg", exif=exif)
    assert times(tmp_path, cell, cell) == [seconds(2024, 5, 1, 10, 20, 30), None]
    assert "rows 3 have a date but no time" in caplog.text
