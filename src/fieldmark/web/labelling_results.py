"""The labelling page's results: the audit, its figures, and downloads."""

import os
import tempfile
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from fieldmark.core.errors import InputError
from fieldmark.core.wording import some
from fieldmark.formats.keywords.sidecars import write_sidecars
from fieldmark.formats.tables.counts_file import counts_csv
from fieldmark.labelling.results import answers_of, class_counts, count_lines
from fieldmark.labelling.session import Session
from fieldmark.labelling.state import State
from fieldmark.output.project_answers import for_timelapse, table_of
from fieldmark.photos.names import printable
from fieldmark.record.decisions import Conflict
from fieldmark.record.label_source import project_source

STEP = 20
"""Suggested photos for each point of the plot."""


class Sample(BaseModel):
    count: int = Field(ge=10, le=10_000)


def result_routes(session: Session) -> APIRouter:
    router, project = APIRouter(prefix="/api"), session.project

    def current() -> State:
        session.catch_up()
        if session.trouble:
            raise Conflict(f"The guesses cannot be brought up to date: {session.trouble}")
        if not (session.state and session.fresh):
            raise Conflict("The guesses are still being brought up to date; try again in a moment.")
        return session.state

    @router.post("/audit")
    def audit(sample: Sample) -> None:
        if not project.audits.draw(current(), sample.count, np.random.default_rng()):
            raise InputError("Everything has a label, so there is nothing to audit.")

    @router.get("/results")
    def results() -> dict[str, Any]:
        state = current()
        accuracy, counts = project.audits.accuracy(state), class_counts(count_lines(state, project.audits), state)
        corrected = [each.corrected for each in project.decisions.corrections()]
        step = max(STEP, len(corrected) // 40)
        points = [[end, float(np.mean(corrected[end - step : end]))] for end in range(step, len(corrected) + 1, step)]
        lines = [{"name": name} | row for name, row in counts.items()]
        return {
            "revision": state.key[0],
            "files": state.key[2],
            "accuracy": accuracy,
            "counts": lines,
            "folders": folder_counts(state),
            "progress": points,
        }

    def folder_counts(state: State) -> list[dict[str, Any]]:
        """Each folder is named from where their paths part. There are no lines for a single one."""
        folders = {os.path.dirname(each.photo.name) for each in state.listed}  # noqa: PTH120, making a Path takes longer
        if len(folders) < 2:
            return []
        levels = zip(*(Path(folder).parts[:-1] for folder in folders), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        return [
            {
                "folder": printable(str(Path(*Path(line["folder"]).parts[shared:]))),
                "name": line["label"],
                "count": line["objects"] if line.get("estimate") is None else line["estimate"],
                "interval": None if line.get("estimate") is None else [line["low"], line["high"]],
                **{field: line[field] for field in ("objects", "individuals", "events")},
            }
            for line in count_lines(state, project.audits, ["folder"])
            if line["label"]
        ]

    @router.get("/download/answers.csv")
    def answers() -> Response:
        header, lines = table_of(answers_of(current()), Path("answers.csv"))
        return Response((header + "".join(lines)).encode(errors="replace"), media_type="text/csv")

    @router.get("/download/counts.csv")
    def counts() -> Response:
        return Response(counts_csv(count_lines(current(), project.audits), []), media_type="text/csv")

    @router.get("/download/counts-by-folder.csv")
    def counts_by_folder() -> Response:
        lines = count_lines(current(), project.audits, ["folder"])
        return Response(counts_csv(lines, ["folder"]), media_type="text/csv")

    @router.get("/download/detections.json")
    def detections() -> Any:
        return for_timelapse(answers_of(current()), project.file.folder)

    @router.post("/sidecars")
    def sidecars() -> None:
        """The one thing that writes beside the photos, and only when asked."""
        state = current()
        if failures := write_sidecars(answers_of(state), project_source(project.file, state.listed)):
            raise InputError(f"{len(failures)} sidecars were left as they were: {some(failures)}")

    @router.get("/download/model.fieldmark")
    def model() -> Response:
        with tempfile.TemporaryDirectory() as folder:
            project.model().save(path := Path(folder, "model.fieldmark"))
            return Response(path.read_bytes(), media_type="application/octet-stream")

    return router
