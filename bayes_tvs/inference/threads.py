"""Keeping small matrix products on one thread.

NumPy and SciPy each bring a BLAS, whose idle threads spin and hold up the other's: a product that takes
microseconds alone then takes milliseconds.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Within this, or a function that it decorates, BLAS runs on the calling thread."""
    with _controller("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"):
        yield


@cache
def _controller(scipy_loaded: bool) -> ThreadpoolController:
    """Finding the libraries takes milliseconds, so it is done again only once SciPy has loaded its own."""
    return ThreadpoolController()
