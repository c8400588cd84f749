"""The number of threads that matrix products use, which is one setting for the whole process.

Never hold a limit across a `yield`: two generators could then end out of order, and leave the limit in place.
"""

import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes 4 ms, so it is done again only once more `modules` have been imported."""
    return ThreadpoolController()


def blas_threads() -> int:
    return max((pool["num_threads"] for pool in _libraries(len(sys.modules)).select(user_api="blas").info()), default=1)


def thread_limit(threads: int | None, api: str = "blas") -> AbstractContextManager:
    return _libraries(len(sys.modules)).select(user_api=api).limit(limits=threads)


def thread_map(work: Callable[[Any], Any], items: Iterable[Any], most: int | None = None) -> list[Any]:
    """Spend the threads that BLAS may use on separate items instead, which suits many small products."""
    threads = blas_threads()
    if min(threads, most or threads) == 1:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(min(threads, most or threads))
    try:
        with thread_limit(1):
            return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)
