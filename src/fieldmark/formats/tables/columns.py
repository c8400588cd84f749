"""Which column of a table means what."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from fieldmark.core.errors import InputError
from fieldmark.photos.names import simple
from fieldmark.record.columns import BOX, FOUND, is_answer_column

GUESS_COLUMNS = ("model", "runner_up", "novelty")
"""Any of these marks a table of a model's answers, even if a person has deleted the others."""
NAMES = {
    "path": (
        "path",
        "filepath imagepath imgpath photopath fullpath",
        "file filename fname image imagename imagefile imagefilename img imgname imgfname photo picture",
        "relativepath imageid imgid photoid",
        "id",
        "url imageurl",
    ),
    "label": (
        "label",
        "labels class classlabel classname category categoryname species speciesname scientificname commonname "
        "taxon breed choice",
    ),
    "folder": ("relativepath",),
    "group": ("group",),
    "split": ("split",),
    "sequence": ("sequence", "seqid sequenceid", "eventid", "burst"),
    "taken": tuple(
        f"{name} {name}dmy {name}mdy {name}ymd"
        for name in ("taken", "datetime", "datetimeoriginal", "timestamp", "date")
    ),
    "time": ("time",),
    "identified_by": ("classificationmethod", "identifiedby", "classifiedby", "labelledby labeledby", "annotator"),
    "blank": ("isblank",),
    "status": ("status",),
    "checked": ("checked",),
    "file_hash": ("filehash",),
    "image_width": ("imagewidth imgwidth imagew imgw originalwidth",),
    "image_height": ("imageheight imgheight imageh imgh originalheight",),
}
"""Each role's names, without case or punctuation. An earlier line wins; two columns of one line are ambiguous."""
BOX_NAMES = {
    "x y width height": "size",
    "xmin ymin xmax ymax": "corners",
    "x0 y0 x1 y1": "corners",
    "x1 y1 x2 y2": "corners",
    "xtl ytl xbr ybr": "corners",
    "left top right bottom": "corners",
    "left top width height": "size",
    "xmin ymin width height": "size",
    "xcenter ycenter width height": "centre",
    "xcentre ycentre width height": "centre",
    "centerx centery width height": "centre",
    "cx cy width height": "centre",
}
POINT_NAMES = ("x y", "cx cy", "xcenter ycenter", "xcentre ycentre", "centerx centery")
UNITS = {"px": "pixels", "%": "percent", "pct": "percent", "percent": "percent", "rel": "shares", "norm": "shares"}
_BOX_NAME = re.compile(rf"(boundingbox|bndbox|bbox|bbx|box|bb)?(.*?)({'|'.join(UNITS)})?")
ROLES = (*NAMES, *BOX, "xmax", "ymax")


def header_score(cells: list[str], needed: list[str], chosen: Mapping[str, str]) -> int:
    """0 for a row that cannot be the header, and otherwise more the more columns it names."""
    names = set(map(simple, cells))
    roles = {role for role, lines in NAMES.items() if names.intersection(" ".join(lines).split())}
    roles |= {role for role, name in chosen.items() if simple(name) in names}
    return len(roles) + len(names & {"path", "label"}) if roles.issuperset(needed) else 0


@dataclass
class Columns:
    names: list[str]
    roles: dict[str, int]
    """The column that has each role."""
    box: list[int]
    box_form: str
    """One of those in `BOX_NAMES`, or "point"."""
    unit: str
    """As the names state it, or nothing."""

    @property
    def guesses(self) -> bool:
        return has_guesses(self.names)

    def own(self) -> dict[str, int]:
        """The columns that `predict` passes on, under names that are not among its own."""
        used, own, seen = {self.roles["path"], *self.box}, {}, set()
        for i, name in enumerate(self.names):
            if name and i not in used and not (is_answers(self.names) and _is_ours(name)):
                name = " ".join(name.split())
                while _is_ours(name) or name.lower() in seen:
                    name = "input_" + name
                own[name] = i
                seen.add(name.lower())
        return own

    def __str__(self) -> str:
        shown = [role for role in ("folder", "path", "label", "group", "split", "sequence") if role in self.roles]
        parts = [f"{role}={self.names[self.roles[role]]}" for role in shown]
        kind = "point" if self.box_form == "point" else "box"
        box = f"{kind}={','.join(self.names[i] for i in self.box)} in {self.unit or 'pixels'}"
        return "; ".join(parts + [box] * bool(self.box))


def _is_ours(name: str) -> bool:
    return is_answer_column(name.lower()) or name.lower() == FOUND


def has_guesses(names: list[str]) -> bool:
    return any(name.lower() in GUESS_COLUMNS for name in names)


def is_answers(names: list[str]) -> bool:
    """Whether `predict` wrote the table."""
    return has_guesses(names) and {"path", "label"} <= set(map(simple, names))


def read_header(
    names: list[str], needed: list[str], chosen: Mapping[str, str], where: str, *, points: bool = False
) -> Columns:
    """`chosen` holds the user's column for a role. It does not apply to a table of answers, whose names are known.

    With `points`, a place with no size is read where there is no box.
    """
    plain, roles = [simple(name) for name in names], {}
    answers = is_answers(names)
    for role, name in {} if answers else chosen.items():
        if plain.count(simple(name)) != 1:
            raise InputError(f"{where}: --column needs one column named {name!r}, and there are {', '.join(names)}.")
        roles[role] = plain.index(simple(name))
    if "witaxonid" in plain and "commonname" in plain:  # Wildlife Insights' class and species are ranks of a taxon
        roles.setdefault("label", plain.index("commonname"))
    for role, lines in NAMES.items():
        free = [i for i in range(len(names)) if i not in roles.values()]
        matches = ([i for i in free if plain[i] in line.split()] for line in lines)
        if role in roles or not (found := next(filter(None, matches), None)):
            continue
        if len(found) == 1:
            roles[role] = found[0]
        elif len({plain[i] for i in found}) == 1:
            raise InputError(f"{where}: two columns are named {names[found[0]].lower()}; remove one.")
        elif role in needed:
            options = " or ".join(names[i] for i in found)
            raise InputError(f"{where}: the {role} could be the column {options}; choose with --column {role}=NAME.")
    if missing := [role for role in needed if role not in roles]:
        raise InputError(f"{where}: no column is left for the {missing[0]}; name it with --column {missing[0]}=NAME.")
    if "folder" not in chosen and plain[roles["path"]] not in ("file", "filename"):
        roles.pop("folder", None)  # only Timelapse gives the folder apart
    if "taken" in roles and "taken" not in chosen and plain[roles["taken"]] == "date" and "time" not in roles:
        del roles["taken"]  # on its own it may be the day on which the photo was labelled
    candidates = [name if name in BOX or not answers else "" for name in plain]
    box, form, unit = _box_columns(candidates, roles, where, points)
    for role, side in (("image_width", "width"), ("image_height", "height")):
        if side in plain and plain.index(side) not in box:
            roles.setdefault(role, plain.index(side))
    return Columns(names, roles, box, form, unit)


def _box_columns(plain: list[str], roles: dict[str, int], where: str, points: bool) -> tuple[list[int], str, str]:
    parsed = [found.groups("") for name in plain if (found := _BOX_NAME.fullmatch(name))]
    sides: dict[str, int] = {}
    short = {"w": "width", "h": "height"} if {"w", "h"} <= {side for _, side, _ in parsed} else {}
    # Beside bbox_width or w, a plain width is the photo's, so those come later and win.
    for i in sorted(range(len(plain)), key=lambda i: (bool(parsed[i][0]), plain[i] not in ("width", "height"))):
        sides[short.get(parsed[i][1], parsed[i][1])] = i
    if named := {role: roles[role] for role in (*BOX, "xmax", "ymax") if role in roles}:
        sides |= named
        forms = {"x y xmax ymax": "corners"} if "xmax" in named else {"x y width height": "size"}
    else:
        forms = BOX_NAMES
    # A size for which there is no partner is more likely a misnamed box than a point.
    if points and not sides.keys() & {"width", "height", "w", "h", "xmax", "ymax"}:
        forms = forms | dict.fromkeys(["x y"] if named else POINT_NAMES, "point")
    for names, form in forms.items():
        if all(name in sides for name in names.split()):
            box = [sides[name] for name in names.split()]
            if twice := [plain[i] for i in box if plain.count(plain[i]) > 1]:
                raise InputError(f"{where}: two columns are named {twice[0]}; remove one.")
            return box, form, next((UNITS[parsed[i][2]] for i in box if parsed[i][2]), "")
    if named:
        raise InputError(f"{where}: a box needs --column for x and y, and for width and height or xmax and ymax.")
    return [], "", ""


def unused_box_columns(columns: Columns) -> list[str]:
    """Columns that seem to hold a box, in a table from which none is read."""
    hints = re.compile(r"x|y|[xy](min|max|[012]|tl|br)|(bbox|bbx|bndbox|boundingbox).*")
    return [] if columns.box else [name for name in columns.names if hints.fullmatch(simple(name))]
