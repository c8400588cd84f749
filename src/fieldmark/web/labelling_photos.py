"""The labelling page's pictures, and the reasons for a photo's label."""

import threading
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, HTTPException, Query, Response

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.labelling.reasons import explain
from fieldmark.labelling.session import Session
from fieldmark.model.explanation import Example, Part
from fieldmark.photos.decode import Picture, content, decode
from fieldmark.photos.identity import stamp
from fieldmark.views.canvas import cut_out, jpeg
from fieldmark.web.explanations import for_page

TILE, LARGE = 320, 1200
"""Pixels on the longer side."""


def photo_routes(session: Session) -> APIRouter:
    router, project = APIRouter(prefix="/api/photos/{number}"), session.project
    cores = threading.Semaphore(project.runner.threads)
    explaining = threading.Lock()  # each explanation uses every core

    def picture(number: int, side: int) -> Picture:
        """Only a project's photo, and only while its file still holds it."""
        entry = session.state.entries.get(number) if session.state else None
        with cores, suppress(PhotoError):
            entry = entry and project.record.checked_again(entry)
            if entry and (data := content(entry.photo)) and stamp(entry.photo.source) == entry.file.stamp:
                return decode(entry.photo, side, data)
        raise HTTPException(404, "This photo's file has gone or changed.")

    @router.get("/picture")
    def small(number: int, box: Annotated[list[int] | None, Query(min_length=4, max_length=4)] = None) -> Response:
        """The photo; or a tile around a box in its pixels."""
        found = picture(number, 2 * TILE if box else TILE)
        if box:
            corners = (np.array([box[:2], np.add(box[:2], box[2:])]) - found.box[:2]) / found.box[2:]
            corners = corners.clip(0, 1).ravel()
            if (corners[2:] <= corners[:2]).any():
                raise HTTPException(422, "The box lies outside the photo.")
            return Response(jpeg(cut_out(found.image, corners, TILE)), media_type="image/jpeg")
        found.image.thumbnail((TILE, TILE))
        return Response(jpeg(found.image), media_type="image/jpeg")

    @router.get("/large")
    def large(number: int) -> Response:
        (image := picture(number, LARGE).image).thumbnail((LARGE, LARGE))
        return Response(jpeg(image), media_type="image/jpeg")

    @router.get("/why")
    def why(number: int, versus: str = "") -> dict[str, Any]:
        """As /api/explain of `serve`, without the photo."""
        picture(number, 64)
        state, decisions = session.state, project.decisions.standing()[1]
        own = decisions[number].label if number in decisions else None
        likely = session.likeliest([number], {each.label for each in decisions.values()})
        names = list(dict.fromkeys(filter(None, [own or next(iter(likely), None), versus, *likely])))
        if not (
            state and number in state.rows and len(names) > 1 and set(names[:2]) <= set(state.guesses.classes.tolist())
        ):
            raise InputError("Reasons need labelled photos of two classes that the model has seen.")
        with explaining:
            found, numbers = explain(project.pile, state, number, *names[:2])

        def example(each: Example, part: Part) -> dict[str, Any]:
            query = "&".join(f"box={side}" for side in each.box or ())
            return {"label": each.label, "path": None, "url": f"/api/photos/{numbers[each.row]}/picture?{query}"}

        return for_page(found, example)

    return router
