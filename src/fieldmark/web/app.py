"""The routes. Each calls what the command of the same name calls."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, Form, HTTPException, Query, Response, UploadFile

from fieldmark.core.errors import InputError, PhotoError
from fieldmark.formats.folders.walking import named_photo
from fieldmark.formats.tables.rows import BOM, csv_line
from fieldmark.photos.decode import decode
from fieldmark.photos.names import printable
from fieldmark.photos.photo import Photo, typed_box
from fieldmark.recognizer import Recognizer
from fieldmark.record.rows import as_row, columns
from fieldmark.tasks.search.index import Index, describe_query
from fieldmark.views.boxes import LONGEST, class_colour
from fieldmark.views.canvas import cut_out, data_url, jpeg
from fieldmark.web import guard, schemas
from fieldmark.web.explanations import for_page
from fieldmark.web.server import guarded_app

PREVIEW, TILE = 900, 200
"""Pixels on the longer side."""
BoxField = Annotated[str | None, Form(description="X,Y,WIDTH,HEIGHT of the object, in the upright photo's pixels")]


def create_app(model: Recognizer, host: str = "127.0.0.1") -> FastAPI:
    """The ASGI app for a server that listens on `host`. Off loopback, requests need `app.state.token`."""
    app = guarded_app("index.html", host, needs_token=not guard.is_loopback(host))
    examples, classes, index = model.predictor_.examples, model.classes_.tolist(), Index.of_examples(model)
    # Batches take turns among themselves, so that a person who asks for an explanation does not wait behind them.
    cores, batches = threading.Semaphore(model.runner.threads), threading.Lock()
    picture_of = lru_cache(maxsize=128)(examples.picture)

    def same_model(expected: Annotated[str | None, Query(alias="model", description="A fingerprint")] = None) -> None:
        if expected not in (None, model.fingerprint_):
            raise HTTPException(409, "The server now runs another model.")

    of_model = APIRouter(dependencies=[Depends(same_model)])

    @contextmanager
    def working_on(upload: UploadFile, box: str | None = None) -> Iterator[Photo]:
        """No more photos are in memory than there are cores to work on them."""
        with cores:
            photo = _photo(upload, box)
            try:
                yield photo
            except InputError as error:
                raise HTTPException(422, str(error).replace(photo.name, upload.filename or "The photo")) from error

    def example(row: int, region: int | None = None) -> dict[str, Any]:
        url = f"/api/examples/{row}?model={model.fingerprint_}" + ("" if region is None else f"&region={region}")
        return {
            "label": model.predictor_.example_classes[examples.labels[row]],
            "path": printable(examples.names[row] or "") or None,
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
            needs_boxes=model.uses_boxes_ and not model.finds_,
            finds=model.finds_,
            colours=[class_colour(number) for number in range(len(classes))],
            threads=model.runner.threads,
        )

    @of_model.post("/api/predict", response_model=list[schemas.Row])
    def predict(photos: list[UploadFile], box: BoxField = None) -> Any:
        """A row for each upload, or each object found. An upload that cannot be used has the status `error`."""
        rows = []
        fills_cores = model.finds_ or len(photos) >= model.runner.threads
        with batches if fills_cores else cores:
            for place, answers in enumerate(model.answers_by_photo([_photo(each, box) for each in photos])):
                name = photos[place].filename or ""
                for answer in answers:
                    vote = None if np.isnan(answer.vote) else answer.vote
                    more = {"path": name, "burst": name, "upload": place, "vote": vote}
                    rows.append(as_row(answer, model.fingerprint_) | more)
        return rows

    @app.post("/api/preview", response_model=schemas.Preview)
    def preview(photo: UploadFile, side: Annotated[int, Form(ge=16, le=LONGEST)] = PREVIEW) -> Any:
        """The upright photo in a form that any browser can show, with at most `side` pixels along a side."""
        with working_on(photo) as upload:
            return _preview(upload, side)

    @of_model.post("/api/explain", response_model=schemas.Why)
    def explain(photo: UploadFile, versus: Annotated[str | None, Form()] = None, box: BoxField = None) -> Any:
        """Which parts decided for the answer and against `versus`, by default the runner-up."""
        with working_on(photo, box) as upload:
            why = model.explain(upload, versus)
            return for_page(why, lambda each, part: example(each.row, part.region)) | _preview(upload)

    @of_model.post("/api/similar", response_model=list[schemas.Similar])
    def similar(
        photo: UploadFile,
        part: Annotated[str | None, Form()] = None,
        top: Annotated[int, Form(ge=1, le=100)] = 12,
        box: BoxField = None,
    ) -> Any:
        """The training photos most like this one, as a whole or by the part of this name or number."""
        with working_on(photo, box) as upload:
            row, region, _ = describe_query(index.space, upload, part)
            return [example(hit.row, region) | {"score": hit.score} for hit in index.nearest(row, region, top)]

    @of_model.get("/api/examples/{row}", response_class=Response)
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
        names = columns(finds=model.finds_)
        text = BOM + csv_line(names) + "".join(csv_line([getattr(row, name) for name in names]) for row in rows)
        headers = {"Content-Disposition": 'attachment; filename="answers.csv"'}
        return Response(text.encode(errors="replace"), media_type="text/csv; charset=utf-8", headers=headers)

    app.include_router(of_model)
    return app


def _photo(upload: UploadFile, box: str | None) -> Photo:
    photo = named_photo(upload.file.read(), upload.filename or "")
    try:
        return photo if box is None else replace(photo, box=typed_box(box))
    except InputError as error:
        raise HTTPException(422, str(error)) from error


def _preview(photo: Photo, side: int = PREVIEW) -> dict[str, Any]:
    try:
        picture = decode(photo, side // 2)
    except PhotoError as error:
        raise PhotoError(f"{photo.name} cannot be used: {error}.") from error
    picture.image.thumbnail((side, side))
    return {"size": picture.box[2:], "picture": data_url(jpeg(picture.image))}
