"""The labelling page's results: the audit, its figures, and downloads."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fieldmark.core.errors import InputError
from fieldmark.labelling.decisions import Conflict
from fieldmark.labelling.session import Session
from fieldmark.labelling.state import State, answers_of
from fieldmark.output.table import BOM, as_row, columns
from fieldmark.photos.readers.rows import csv_line

STEP = 20
"""Suggested photos for each point of the plot."""


class Sample(BaseModel):
    count: int = Field(ge=10, le=10_000)


def result_routes(session: Session) -> APIRouter:
    router, project = APIRouter(prefix="/api"), session.project

    def current() -> State:
        if not (session.state and session.fresh):
            raise Conflict("The guesses are still being brought up to date; try again in a moment.")
        return session.state

    @router.post("/audit")
    def audit(sample: Sample) -> None:
        if not project.audits.draw(current(), sample.count, np.random.default_rng()):
            raise InputError("Every photo has a label, so there is nothing to audit.")

    @router.get("/results")
    def results() -> dict[str, Any]:
        accuracy, counts = project.audits.figures(state := current())
        corrected = project.decisions.corrections()
        step = max(STEP, len(corrected) // 40)
        points = [[end, float(np.mean(corrected[end - step : end]))] for end in range(step, len(corrected) + 1, step)]
        rows = [{"name": name} | row for name, row in counts.items()]
        return {"revision": state.key[0], "accuracy": accuracy, "counts": rows, "progress": points}

    @router.get("/download/answers.csv")
    def answers() -> Response:
        rows = [as_row(answer, "project").values() for answer in answers_of(current(), project.files)]
        return Response(
            (BOM + "".join(map(csv_line, [columns(), *rows]))).encode(errors="replace"), media_type="text/csv"
        )

    @router.get("/download/model.fieldmark")
    def model() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            project.model().save(path := Path(folder, "model.fieldmark"))
            return Response(path.read_bytes(), media_type="application/octet-stream")

    return router
