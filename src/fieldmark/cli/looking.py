"""The commands that explore photos: search, discover and serve."""

import io
import os
import socket
from pathlib import Path
from typing import Any

from PIL import Image

from fieldmark.cli import show
from fieldmark.errors import InputError
from fieldmark.photos.photo import Photo
from fieldmark.recognizer import Recognizer
from fieldmark.views import canvas

DISCOVERED = ("gallery.png", "cooccurrence.png", "cooccurrence.csv", "parts.csv")


def search(
    model: Recognizer, query: Path, folder: Path, part: str | None, top: int, json: bool, output: Path | None
) -> None:
    from fieldmark.retrieval.index import describe_query
    from fieldmark.retrieval.spaces import space_of
    from fieldmark.retrieval.store import index

    if output:
        canvas.require_replaceable(output)
        show.writable(output)
    row, region, box = describe_query(space_of(model), query, part)  # first, so that a bad query costs no indexing
    hits = index(folder, model).nearest(row, region, top + 1)
    hits = [hit for hit in hits if not (output and output.exists() and output.samefile(hit.path))][:top]
    if output:
        from fieldmark.views.sheets import contact_sheet

        canvas.save(contact_sheet(Photo(query), hits, None if region is None else box), output)
    if json:
        show.as_json([{"path": hit.path, "score": hit.score} for hit in hits])
    else:
        show.say(*(f"{hit.score:.3f}  {hit.path}" for hit in hits))


def discover(source: Path, target: Path, boxes: bool, options: dict[str, Any]) -> None:
    from fieldmark import discovery
    from fieldmark.output import part_tables, sorting
    from fieldmark.photos.sources import read_unlabelled
    from fieldmark.views import figures, plots, sheets

    photos = sorting.outside(target, read_unlabelled(source, boxes=boxes), [source])
    gallery, matrix, *tables = paths = [target / name for name in DISCOVERED]
    for path in paths:
        show.writable(path)
    for path in (gallery, matrix):
        canvas.require_replaceable(path)
    if taken := [path for path in tables if path.exists() and not gallery.exists()]:
        raise InputError(
            f"{taken[0]} exists and is not from discover, so it will not be replaced; name another folder."
        )
    found = discovery.discover(photos, **options)
    canvas.save(sheets.gallery(found), gallery)
    canvas.save(Image.open(io.BytesIO(figures.rendered(plots.cooccurrence(found), "png"))), matrix)
    part_tables.write_cooccurrence(tables[0], found.names, found.cooccurrence)
    part_tables.write_boxes(tables[1], found.photos, found.names, found.frames, found.boxes, found.fitness)
    show.say(f"Learned {len(found.names)} templates from {len(found.photos)} photos:", *(f"    {p}" for p in paths))


def serve(model: Recognizer, host: str, port: int) -> None:
    import uvicorn

    from fieldmark.blas import blas_limit
    from fieldmark.web.app import create_app
    from fieldmark.web.guard import is_loopback

    app = create_app(model.set_params(verbose=False), host)
    query = f"?token={app.state.token}" if app.state.token else ""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(
            f"Cannot listen on {host} port {port} ({cause}); choose another with --port or --host."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for its head
    if not is_loopback(host):
        show.tell("Anyone who has the whole address below can use the model and see its training photos.")
    show.missing_photos(model.examples_.has_photos)
    name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, f"[{host}]" if ":" in host else host)
    with listener, blas_limit(1):
        model.explain(Photo(Image.radial_gradient("L")))  # loads the compiled kernels before the first visitor
        print(f"Open http://{name}:{listener.getsockname()[1]}/{query} in a browser. Ctrl+C stops it.", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning", proxy_headers=False)).run([listener])
