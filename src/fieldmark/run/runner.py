"""One photo per thread, here or on a cluster; results in order, with a progress bar."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from fieldmark.core.threads import thread_limit
from fieldmark.run import cluster

AHEAD = 8
"""Results that may wait for each thread, so that one slow photo does not leave the others idle."""
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def cores() -> int:
    return os.process_cpu_count() or 1


@dataclass(frozen=True)
class Runner:
    jobs: int | None = None
    """Threads; None or −1 is one per core."""
    verbose: bool = False
    cluster: Any = None
    """A Dask client, or its scheduler's address."""
    device: str = "cpu"
    """Where a backbone runs."""

    @property
    def threads(self) -> int:
        return self.jobs if self.jobs and self.jobs > 0 else cores()

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item], title: str, helpers: Executor | None = None
    ) -> Generator[Result]:
        """Only a few results wait at any time, so memory does not grow with the number of items.

        Matrix products keep to one thread while it waits. A caller that works between results should hold that
        limit too, since the next photos are under way meanwhile. `helpers` are threads that the work waits for.
        """
        if len(items) == 1 and self.cluster is None:
            with thread_limit(1):
                result = work(items[0])
            yield result
            return
        if self.cluster is None:
            results = self._on_threads(work, items, helpers)
        else:
            results = cluster.cluster_map(work, items, self.cluster)
        with closing(results), self._progress() as progress:
            task = progress.add_task(title, total=len(items))
            for _ in items:
                with thread_limit(1):
                    result = next(results)
                yield result
                progress.advance(task)

    def map_spreading[Result](self, work: Callable[..., Result], items: Sequence[Any], title: str) -> Generator[Result]:
        """As `map`, for `work(item, spread=...)` that hands its pieces to `spread`, so that one item can fill every
        thread. A cluster's worker keeps an item's pieces to one thread."""
        if self.cluster is not None or self.threads == 1:
            yield from self.map(partial(work, spread=map), items, title)
            return
        with self.pool() as helpers:
            yield from self.map(partial(work, spread=helpers.map), items, title, helpers)

    def _on_threads[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item], helpers: Executor | None
    ) -> Generator[Result]:
        with self.pool() as pool:
            try:
                yield from pool.map(work, items, buffersize=AHEAD * self.threads)
            finally:
                if helpers:  # or an interrupted run would first finish the items that it has begun
                    helpers.shutdown(cancel_futures=True)

    @contextmanager
    def pool(self) -> Iterator[Executor]:
        """Threads on this machine. Work that has not begun is dropped at the end."""
        pool = ThreadPoolExecutor(self.threads)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """A stretch of work that has no count, on no more threads than were asked for."""
        with thread_limit(self.jobs if self.jobs and self.jobs > 0 else None), self._progress() as progress:
            progress.add_task(title, total=None)
            yield

    def _progress(self) -> Progress:
        return Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            disable=not (self.verbose and console.is_terminal),
        )
