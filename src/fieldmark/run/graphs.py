"""Compiled graphs, kept beside their weights. Making one takes six times as long as opening it."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from fieldmark.core.scratch import weights_folder
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import IMAGE, Session
from fieldmark.run.store import Shelf, stamp

SHELF = Shelf("graphs", 1e9, max_age=90 * 86_400, folders=1, root=weights_folder)
"""Room for about twenty models."""


@cache
def _made_by() -> list[str]:
    """A graph is this installation's code, optimised by this runtime."""
    import onnxruntime

    return [onnxruntime.__version__, *map(stamp, sorted(Path(__file__).parents[1].rglob("*.py")))]


def is_stored(key: str) -> bool:
    return SHELF.holds([key, _made_by()])


def open_graph(key: str, function: Callable[..., Outputs], device: str, *, keep: bool) -> Session:
    """A session for a function of a picture. With `keep`, one for the CPU is stored."""
    if device == "cpu" and (path := SHELF.file([key, _made_by()])):
        with suppress(Exception):  # a damaged one is made again; the runtime's errors share no base class
            return Session(path)
    from fieldmark.graph.file import to_onnx

    graph = to_onnx(function, IMAGE)
    if keep and device == "cpu":
        with suppress(Exception), tempfile.TemporaryDirectory() as folder:  # for a full disk
            session = Session(graph, optimised=Path(folder, "graph.onnx"))
            SHELF.put_bytes([key, _made_by()], Path(folder, "graph.onnx").read_bytes())
            return session
    return Session(graph, device)
