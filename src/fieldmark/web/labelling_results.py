"""The labelling page's results: the audit, its figures, and downloads."""

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.labelling.decisions import Conflict
from fieldmark.labelling.session import Session
from fieldmark.labelling.state import State, answers_of
from fieldmark.output.answer_lines import CsvLines
from fieldmark.output.batch_json import batch_json
from fieldmark.output.sidecars import write_sidecars
from fieldmark.output.table import BOM, columns, rows
from fieldmark.photos.readers.rows import csv_line
from fieldmark.tasks.counts import count, with_estimates

STEP = 20
"""Suggested photos for each point of the plot."""
PROJECT_MODEL = "project"
"""Stands for a model's fingerprint."""


class Sample(BaseModel):
    count: int = Field(ge=10, le=10_000)


def result_routes(session: Session) -> APIRouter:
    router, project = APIRouter(prefix="/api"), session.project

    def current() -> State:
        if session.trouble:
            raise Conflict(f"The guesses cannot be brought up to date: {session.trouble}")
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
        corrected = [each.corrected for each in project.decisions.corrections()]
        step = max(STEP, len(corrected) // 40)
        points = [[end, float(np.mean(corrected[end - step : end]))] for end in range(step, len(corrected) + 1, step)]
        lines = [{"name": name} | row for name, row in counts.items()]
        return {"revision": state.key[0], "accuracy": accuracy, "counts": lines, "progress": points}

    @router.get("/download/answers.csv")
    def answers() -> Response:
        found = answers_of(current(), project.files)
        lines = CsvLines("", columns(1, (answer.photo for answer in found)), Path())
        return _csv(lines.header, map(lines.line, rows(found, PROJECT_MODEL)))

    @router.get("/download/counts.csv")
    def counts() -> Response:
        lines = with_estimates(
            count(rows(answers_of(state := current(), project.files))), project.audits.figures(state)[1]
        )
        return _csv(BOM, map(csv_line, [[*line] for line in lines[:1]] + [[*line.values()] for line in lines]))

    @router.get("/download/detections.json")
    def detections() -> Any:
        return batch_json(answers_of(current(), project.files), project.file.folder, PROJECT_MODEL)

    @router.post("/sidecars")
    def sidecars() -> None:
        """The one thing that writes beside the photos, and only when asked."""
        if failures := write_sidecars(answers_of(current(), project.files)):
            raise InputError(f"{len(failures)} sidecars were left as they were: {some(failures)}")

    @router.get("/download/model.fieldmark")
    def model() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            project.model().save(path := Path(folder, "model.fieldmark"))
            return Response(path.read_bytes(), media_type="application/octet-stream")

    return router


def _csv(start: str, lines: Iterable[str]) -> Response:
    return Response((start + "".join(lines)).encode(errors="replace"), media_type="text/csv")
