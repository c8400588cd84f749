"""The number of threads that matrix products use, which is one setting for the whole process.

Never hold a limit across a `yield`: two generators could then end out of order, and leave the limit in place.
"""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes 4 ms, so it is done again only once more `modules` have been imported."""
    return ThreadpoolController().select(user_api="blas")


def blas_threads() -> int:
    return max((library.num_threads for library in _libraries(len(sys.modules)).lib_controllers), default=1)


def blas_limit(threads: int | None) -> AbstractContextManager:
    return _libraries(len(sys.modules)).limit(limits=threads)
