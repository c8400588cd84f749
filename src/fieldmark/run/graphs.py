"""Compiled graphs, kept beside their weights. Making one takes six times as long as opening it."""

import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from fieldmark.core.scratch import weights_folder
from fieldmark.graph.forms import Outputs
from fieldmark.graph.session import IMAGE, Session
from fieldmark.photos.identity import stamp
from fieldmark.run.store import Shelf

SHELF = Shelf("graphs", 1e9, max_age=90 * 86_400, folders=1, root=weights_folder)
"""Room for about twenty models."""
BLOCK = 1 << 20
"""Bytes that are checked at a time: few enough to stay in the processor's cache."""


@cache
def _made_by() -> list[str]:
    """A graph is this installation's code, optimised by this runtime."""
    import onnxruntime

    return [onnxruntime.__version__, *map(stamp, sorted(Path(__file__).parents[1].rglob("*.py")))]


def is_stored(key: str) -> bool:
    return SHELF.holds([key, _made_by()])


def _checksum(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, BLOCK), b""):
            crc = zlib.crc32(block, crc)
    return crc


def _open_stored(entry: list) -> Session | None:
    """None if it is missing or damaged. The runtime would open one with damaged weights, and answer wrongly."""
    path, note = SHELF.file(entry), SHELF.get([entry, "checksum"])
    with suppress(Exception):  # the runtime's errors share no base class
        if path and note and note["checksum"] == _checksum(path):
            return Session(path)
    return None


def open_graph(key: str, function: Callable[..., Outputs], device: str, *, keep: bool = True) -> Session:
    """A session for a function of a picture. With `keep`, one for the CPU is stored."""
    entry = [key, _made_by()]
    if device == "cpu" and (stored := _open_stored(entry)):
        return stored
    from fieldmark.graph.file import to_onnx

    graph = to_onnx(function, IMAGE)
    if keep and device == "cpu":
        with suppress(Exception), tempfile.TemporaryDirectory() as folder:  # for a full disk
            optimised = Path(folder, "graph.onnx")
            session = Session(graph, optimised=optimised)
            # The checksum is an entry of its own, so that the graph stays a file that the runtime can open.
            SHELF.put([entry, "checksum"], {"checksum": _checksum(optimised)})
            SHELF.put_bytes(entry, optimised.read_bytes())
            return session
    return Session(graph, device)
