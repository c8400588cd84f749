"""The routes. Each calls what the command of the same name calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from fastapi import FastAPI, Form, HTTPException, Response, UploadFile

from fieldmark.core.arrays import strips
from fieldmark.core.errors import InputError
from fieldmark.output import table
from fieldmark.photos.decode import decode
from fieldmark.photos.photo import Photo
from fieldmark.photos.readers.folders import named_photo
from fieldmark.photos.readers.rows import csv_line
from fieldmark.recognizer import Recognizer
from fieldmark.tasks.search.index import Index, describe_query
from fieldmark.views.canvas import cut_out, data_url, jpeg
from fieldmark.web import guard, schemas
from fieldmark.web.server import guarded_app

PREVIEW, TILE = 900, 200


def create_app(model: Recognizer, host: str = "127.0.0.1") -> FastAPI:
    """The ASGI app for a server that listens on `host`. Off loopback, requests need `app.state.token`."""
    if model.uses_boxes_:
        raise InputError(
            "This model learned from boxes and uploads have none; retrain with --no-boxes, "
            "or pass --no-boxes if the photos will already be cropped."
        )
    app = guarded_app("index.html", host, needs_token=not guard.is_loopback(host))
    examples, classes, index = model.predictor_.examples, model.classes_.tolist(), Index.of_examples(model)
    cores, picture_of = threading.Semaphore(model.runner.threads), lru_cache(maxsize=128)(examples.picture)

    @contextmanager
    def working_on(upload: UploadFile) -> Iterator[Photo]:
        """No more photos are in memory than there are cores to work on them."""
        with cores:
            photo = _photo(upload)
            try:
                yield photo
            except InputError as error:
                raise HTTPException(422, str(error).replace(photo.name, upload.filename or "The photo")) from error

    def example(row: int, region: int | None = None) -> dict[str, Any]:
        url = f"/api/examples/{row}" + ("" if region is None else f"?region={region}")
        return {
            "label": classes[examples.labels[row]],
            "path": table.printable(examples.names[row] or "") or None,
            "url": url,
        }

    @app.get("/api/model")
    def about() -> schemas.About:
        """The model that is being served."""
        return schemas.About(
            model=model.fingerprint_,
            classes=classes,
            estimated_accuracy=model.estimate_["accuracy"],
            has_photos=examples.has_photos,
            max_upload=guard.MAX_UPLOAD,
        )

    @app.post("/api/predict", response_model=list[schemas.Row])
    def predict(photos: list[UploadFile]) -> Any:
        """A row for each upload. One that cannot be used has the status `error`, and the rest go on."""
        rows = []
        for strip in strips(len(photos), 32):
            with cores:
                answers = model.answers([_photo(upload) for upload in photos[strip]])
                for answer, upload in zip(answers, photos[strip], strict=True):
                    more = {"path": upload.filename or "", "vote": None if np.isnan(answer.vote) else answer.vote}
                    rows.append(table.as_row(answer, model.fingerprint_) | more | {"burst": more["path"]})
        return rows

    @app.post("/api/explain", response_model=schemas.Why)
    def explain(photo: UploadFile, versus: Annotated[str | None, Form()] = None) -> Any:
        """Which parts decided for the answer and against `versus`, by default the runner-up."""
        with working_on(photo) as upload:
            why, picture = model.explain(upload, versus), decode(upload, PREVIEW // 2)
        picture.image.thumbnail((PREVIEW, PREVIEW))
        found = why.to_dict()
        for part, shown in zip(why.parts, found["parts"], strict=True):
            shown["examples"] = [example(each.row, part.region) for each in part.examples]
        return found | {"size": picture.box[2:], "picture": data_url(jpeg(picture.image))}

    @app.post("/api/similar", response_model=list[schemas.Similar])
    def similar(
        photo: UploadFile, part: Annotated[str | None, Form()] = None, top: Annotated[int, Form(ge=1, le=100)] = 12
    ) -> Any:
        """The training photos most like this one, as a whole or by the part of this name or number."""
        with working_on(photo) as upload:
            row, region, _ = describe_query(index.space, upload, part)
            return [example(hit.row, region) | {"score": hit.score} for hit in index.nearest(row, region, top)]

    @app.get("/api/examples/{row}", response_class=Response)
    def example_picture(row: int, region: int | None = None) -> Response:
        """A training photo or one of its regions, as a small JPEG with no metadata."""
        known = 0 <= row < len(examples.labels) and 0 <= (region or 0) < examples.boxes.shape[1]
        box = examples.boxes[row, region].astype(float) if known and region is not None else np.array([0, 0, 1, 1.0])
        with cores:
            if not (known and box.any() and (picture := picture_of(row))):
                raise HTTPException(404, "There is no such example photo.")
        return Response(jpeg(cut_out(picture, box, TILE)), media_type="image/jpeg")

    @app.post("/api/csv", response_class=Response)
    def as_csv(rows: list[schemas.Row]) -> Response:
        """Rows from /api/predict as the file that `fieldmark predict` writes."""
        text = table.BOM + "".join(
            map(csv_line, [table.columns(), *(row.model_dump(exclude={"vote"}).values() for row in rows)])
        )
        headers = {"Content-Disposition": 'attachment; filename="answers.csv"'}
        return Response(text.encode(errors="replace"), media_type="text/csv; charset=utf-8", headers=headers)

    return app


def _photo(upload: UploadFile) -> Photo:
    return named_photo(upload.file.read(), upload.filename or "")
