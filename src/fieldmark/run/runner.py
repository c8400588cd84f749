"""One photo per thread, results in order, with a progress bar."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Runner:
    jobs: int | None = None
    """Threads; None or −1 is one per core."""
    verbose: bool = False

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], title: str) -> Iterator[Result]:
        """Only a few results wait at any time, so memory does not grow with the number of items."""
        jobs = self.jobs if self.jobs and self.jobs > 0 else cores()
        if len(items) == 1:
            with threadpool_limits(1):
                result = work(items[0])
            yield result
            return
        waiting: deque[Future[Result]] = deque()
        pool = ThreadPoolExecutor(jobs)
        try:
            with threadpool_limits(1), self._progress() as progress:
                task = progress.add_task(title, total=len(items))
                for i in range(len(items) + 8 * jobs):
                    if i < len(items):
                        waiting.append(pool.submit(work, items[i]))
                    if i >= 8 * jobs:
                        yield waiting.popleft().result()
                        progress.advance(task)
        finally:
            pool.shutdown(cancel_futures=True)

    @contextmanager
    def step(self, title: str) -> Iterator[None]:
        """A stretch of work that has no count, on no more threads than were asked for."""
        with threadpool_limits(self.jobs if self.jobs and self.jobs > 0 else None), self._progress() as progress:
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
