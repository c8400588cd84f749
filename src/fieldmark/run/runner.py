"""One photo per thread, here or on a cluster; results in order, with a progress bar."""

import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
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

    def map[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Generator[Result]:
        """Only a few results wait at any time, so memory does not grow with the number of items.

        Matrix products keep to one thread while it waits. A caller that works between results should hold that
        limit too, since the next photos are under way meanwhile.
        """
        if len(items) == 1 and self.cluster is None:
            with thread_limit(1):
                result = work(items[0])
            yield result
            return
        results = (
            self._on_threads(work, items) if self.cluster is None else cluster.cluster_map(work, items, self.cluster)
        )
        with closing(results), self._progress() as progress:
            task = progress.add_task(title, total=len(items))
            for _ in items:
                with thread_limit(1):
                    result = next(results)
                yield result
                progress.advance(task)

    def _on_threads[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item]) -> Generator[Result]:
        pool = ThreadPoolExecutor(self.threads)
        try:
            yield from pool.map(work, items, buffersize=AHEAD * self.threads)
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
