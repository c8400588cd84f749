"""Per-photo work on a Dask cluster.

The work, which holds the model, is a worker plugin: the scheduler hands it once to every worker, also to those
that join later. Tasks then carry only paths, so the scheduler can give a dead worker's tasks to any other.
"""

import logging
import os
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import nullcontext, suppress
from dataclasses import replace
from itertools import batched
from typing import Any

from threadpoolctl import threadpool_limits

from fieldmark.core.errors import InputError
from fieldmark.photos.photo import Photo

log = logging.getLogger(__name__)
PER_TASK = 8
"""Photos. With fewer, the scheduler's time for each task would show."""
TIMEOUT = 4
"""Seconds to wait for a scheduler, so that a wrong address fails soon."""


def connect(address: str) -> Any:
    """A client of the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask; install it with: pip install 'dask[distributed]'") from error
    try:
        return Client(address.strip() or "no address:", timeout=TIMEOUT, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}; start one with 'dask scheduler', and give the address "
            "that it prints, such as tcp://10.0.0.5:8786."
        ) from error


def _version() -> str:
    from importlib.metadata import version

    return version("fieldmark")


def _plugin(work: Callable) -> Any:
    from distributed import WorkerPlugin

    class Work(WorkerPlugin):
        def __init__(self) -> None:
            self.work, self.version = work, _version()

        def setup(self, worker: Any) -> None:
            threadpool_limits(1)

    return Work()


def _portable(item: Any) -> tuple[Any, bool]:
    """The item as a worker in another folder needs it, and whether it is a file that exists here."""
    if isinstance(item, Photo) and item.path:
        return replace(item, source=str(item.path.absolute())), os.path.exists(item.source)  # noqa: PTH110
    return item, False


def _task(name: str, items: list[tuple[Any, bool]]) -> list:
    from distributed import get_worker

    plugin: Any = get_worker().plugins[name]
    if plugin.version != _version():
        raise InputError(f"A worker has Fieldmark {_version()} and this is {plugin.version}; install the same on all.")
    for item, exists in items:
        if exists and not os.path.exists(item.source):  # noqa: PTH110
            raise InputError(f"A worker cannot see {item.source}; workers need the photos at the same paths.")
    return [plugin.work(item) for item, _ in items]


def cluster_map(work: Callable, items: Sequence[Any], cluster: Any) -> Generator[Any]:
    """`work` on each item, in order. A few tasks for each of the workers' threads are under way at a time."""
    with connect(cluster) if isinstance(cluster, str) else nullcontext(cluster) as client:
        from distributed import KilledWorker

        name, waiting = f"fieldmark-{uuid.uuid4().hex}", deque[Any]()
        try:
            if not (threads := sum(client.nthreads().values())):
                log.warning("The cluster has no workers yet; waiting for one.")
            client.register_plugin(_plugin(work), name=name)
            counted, size = time.monotonic(), min(PER_TASK, len(items) // (8 * max(threads, 1)) + 1)
            for chunk in batched(map(_portable, items), size, strict=False):
                waiting.append(client.submit(_task, name, list(chunk), pure=False))
                if time.monotonic() > counted + 5:
                    counted, threads = time.monotonic(), sum(client.nthreads().values())
                while len(waiting) > 4 * max(threads, 1):
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        except ImportError as error:
            raise InputError(f"A worker lacks a package ({error}); install Fieldmark on every worker.") from error
        except KilledWorker as error:
            raise InputError("Workers keep dying on the same photos; give them more memory and run again.") from error
        except (OSError, CancelledError, RuntimeError) as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError("The scheduler went away; start it and run the same command again.") from error
        finally:
            if client.status == "running":
                with suppress(OSError, ValueError):
                    client.cancel(list(waiting))
                    client.unregister_worker_plugin(name)
