import csv
import re

from PIL import Image

import fieldmark
from fieldmark.views import finding_report


def test_the_report_shows_a_miss_and_a_false_find(cli, seed_finder, trays, tmp_path, monkeypatch):
    tray = Image.new("RGB", (360, 240), (222, 214, 196))  # with a bare strip on its right
    tray.paste(Image.open(trays / "test/01.jpg"))
    tray.save(photo := tmp_path / "<b>tray.png")
    unmarked, *found = fieldmark.load(seed_finder).answers([photo])
    marks = [(each.label, *each.box) for each in found] + [("plain seed", 322, 100, 30, 30)]
    with (tmp_path / "marks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", "label", "x", "y", "width", "height"], *([photo.name, *m] for m in marks)])
    drawn, draw = [], finding_report.draw_outlines
    monkeypatch.setattr(finding_report, "draw_outlines", lambda *given: drawn.append(given[2]) or draw(*given))

    assert cli("evaluate", seed_finder, tmp_path / "marks.csv", "--report", tmp_path / "report.html").status == 0
    page, count = (tmp_path / "report.html").read_text(), len(marks)
    assert f"1 missed and 1 false, of {count} marked" in page and f"<dd>{1 - 1 / count:.1%}</dd>" in page
    assert re.findall(r'data-name="(?:Marked|Found|Missed|False)">(\d+)', page) == [f"{count}", f"{count}", "1", "1"]
    boxes = {
        kind: [each.box for each in drawn[0] + drawn[1] if each.colour == c]
        for kind, c in finding_report.COLOURS.items()
    }
    assert boxes == {"right": [each.box for each in found], "missed": [(322, 100, 30, 30)], "false": [unmarked.box]}
    assert "<b>" not in page and str(tmp_path.parent) not in page and 'id="confusion"' in page
