"""The labelling page's routes: what to decide next, deciding, and browsing. They are the page's own, and may change."""

import secrets
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from fieldmark.core.errors import InputError
from fieldmark.core.types import Array
from fieldmark.labelling.progress import RECENT
from fieldmark.labelling.session import Offer, Session
from fieldmark.photos.names import printable
from fieldmark.record.decisions import NOTHING, Conflict, Decision, tidy
from fieldmark.tasks.guide.entry import FEWEST
from fieldmark.views.guide import pictured
from fieldmark.web.labelling_photos import photo_routes
from fieldmark.web.labelling_results import result_routes
from fieldmark.web.server import guarded_app

PAGE = 60
"""Photos at a time in a list."""
EXAMPLES = 6
"""Checked photos beside a proposed class."""
GUIDES = 50
"""Entries of the guide whose pictures are kept, at half a megabyte each."""


class Shown(BaseModel):
    number: int
    decision: int = Field(description="The number of the decision that it had when it was shown, or 0")


class Labels(BaseModel):
    photos: list[Shown]
    label: str | None = Field(description="Null skips them")
    suggested: bool = False


class Action(BaseModel):
    action: int


class Missing(BaseModel):
    missing: int = Field(description="How many files the person agreed to forget")


class Rename(BaseModel):
    old: str
    new: str


def create_labelling_app(session: Session) -> FastAPI:
    """For a server on loopback. Every request needs `app.state.token`."""
    app, project = guarded_app("label.html", "127.0.0.1", needs_token=True), session.project
    app.include_router(photo_routes(session))
    app.include_router(result_routes(session))
    with_pictures = lru_cache(GUIDES)(pictured)
    run = secrets.token_hex(4)  # by which a page notices a restart, after which revisions count from 0 again

    @app.exception_handler(InputError)
    def refuse(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": printable(str(error))}, 409 if isinstance(error, Conflict) else 422)

    def is_missing(number: int) -> bool:
        entry = session.state.entries.get(number) if session.state else None
        return not (entry and entry.file.present)

    def in_pile(sheet: dict[str, Array]) -> Array:
        """A labelled object that was forgotten still teaches, but is neither shown nor counted."""
        return np.isin(sheet["number"], list(session.state.entries) if session.state else [])

    def tiles(rows: Iterable[int], sheet: dict[str, Array], decisions: Mapping[int, Decision]) -> list[dict[str, Any]]:
        files = session.state.entries if session.state else {}
        return [
            {
                "number": (number := int(sheet["number"][row])),
                "name": printable(files[number].photo.name) if number in files else "",
                "missing": is_missing(number),
                "decision": decisions[number].number if number in decisions else 0,
                "label": sheet["label"][row],
                "status": str(sheet["status"][row]),
                "confidence": float(sheet["confidence"][row]),
            }
            for row in rows
        ]

    @app.get("/api/status")
    def status() -> dict[str, Any]:
        fresh, (revision, decisions), (described, photos) = (
            session.fresh,
            project.decisions.standing(),
            project.pile.progress(),
        )
        files, entries = project.record.revision, project.record.entries()
        objects = [each for each in entries if each.usable or (each.object and not each.file.present)]
        listed = {each.object for each in entries}
        names = sorted({each.label for each in decisions.values() if each.label})
        checked = Counter(each.label for number, each in decisions.items() if each.label and number in listed)
        sheet, recent = session.sheet(decisions), project.decisions.corrections()[-RECENT:]
        shown = Counter(sheet["label"][in_pile(sheet)].tolist())
        faults = [each for each in entries if each.problem and each.file.present]
        missing = project.record.missing()
        return {
            "name": printable(project.file.path.name),
            "run": run,
            "revision": revision,
            "describing": session.describing,
            "fresh": fresh,
            "trouble": printable(session.trouble),
            "described": described,
            "photos": photos,
            "files": files,
            "unit": "object" if any(each.photo.box for each in objects) else "photo",
            "objects": len({each.object or each for each in objects}),
            "pictures": len({each.file.picture or each.file for each in objects}),
            "unusable": len(faults),
            "faults": [printable(f"{each.photo.name}: {each.problem}") for each in faults[:PAGE]],
            "missing": len(missing),
            "firstMissing": printable(missing[0].path) if missing else None,
            "checked": checked.total(),
            "classes": [
                {"name": name, "checked": checked[name], "all": max(shown[name], checked[name])} for name in names
            ],
            "recent": {
                "labels": len(recent),
                "corrected": sum(each.corrected for each in recent),
                "worthMore": session.describing or project.progress.worth_more(),
            },
            "auditWaiting": len(project.audits.waiting(decisions)),
            "undo": project.decisions.last_action(),
            "redo": project.decisions.last_undone(),
            "nothing": NOTHING,
            "guideFrom": FEWEST,
        }

    @app.get("/api/next")
    def next_group() -> dict[str, Any]:
        revision, decisions = project.decisions.standing()
        offer = session.offer(decisions) or Offer([], None)
        sheet, examples = (
            session.sheet(decisions),
            [n for n, each in decisions.items() if each.label and each.label == offer.proposal],
        )
        return {
            "revision": revision,
            "photos": tiles(np.searchsorted(sheet["number"], offer.numbers), sheet, decisions),
            "proposal": offer.proposal,
            "audit": offer.audit,
            "choices": session.likeliest(offer.numbers, {each.label for each in decisions.values()}),
            "examples": examples[:EXAMPLES],
        }

    @app.get("/api/photos")
    def browse(label: str = "", status: str = "", start: Annotated[int, Query(ge=0)] = 0) -> dict[str, Any]:
        """The most doubtful first, then those that a person has checked, and the missing ones last."""
        revision, decisions = project.decisions.standing()
        sheet = session.sheet(decisions)
        rows = np.flatnonzero(in_pile(sheet))
        rows = rows[sheet["label"][rows] == label] if label else rows
        statuses = Counter(sheet["status"][rows].tolist())
        rows = rows[sheet["status"][rows] == status] if status else rows
        missing = np.array([is_missing(number) for number in sheet["number"][rows].tolist()], bool)
        rows = rows[np.lexsort((sheet["confidence"][rows], sheet["status"][rows] == "checked", missing))]
        photos = tiles(rows[start : start + PAGE], sheet, decisions)
        choices = session.likeliest([each["number"] for each in photos], {each.label for each in decisions.values()})
        return {
            "revision": revision,
            "photos": photos,
            "total": len(rows),
            "page": PAGE,
            "statuses": statuses,
            "choices": choices,
        }

    @app.get("/api/guide")
    def guide(one: str, other: str) -> dict[str, Any]:
        """The field guide's entry for two classes."""
        if not (session.state and one != other):
            raise InputError("A guide needs labelled photos of two classes.")
        return with_pictures(session.guides.entry(session.state, one, other))

    @app.post("/api/labels")
    def decide(labels: Labels) -> None:
        seen, state = {photo.number: photo.decision for photo in labels.photos}, session.state
        if not state or not seen.keys() <= state.entries.keys() | state.rows.keys():
            raise Conflict("These are not in the project; reload the page.")
        if labels.label is not None and any(map(is_missing, seen)):
            raise Conflict("The files of some of these are missing, so nothing was changed.")
        name = None if labels.label is None else tidy(labels.label)
        kind = "suggested" if labels.suggested else "chosen"
        project.decisions.record(kind, [(number, name, state.guess(number)) for number in seen], seen)
        session.changed()

    @app.post("/api/undo")
    def undo(last: Action) -> None:
        project.decisions.undo(last.action)
        session.changed()

    @app.post("/api/redo")
    def redo(undone: Action) -> None:
        project.decisions.redo(undone.action)
        session.changed()

    @app.post("/api/forget-missing")
    def forget_missing(shown: Missing) -> None:
        project.record.refresh()
        session.changed()
        if len(project.record.missing()) != shown.missing:
            raise Conflict("Files have come or gone since you were asked, so none was forgotten.")
        project.forget_missing()
        session.changed()

    @app.post("/api/rename")
    def rename(names: Rename) -> None:
        project.rename(names.old, names.new)
        session.changed()

    return app
