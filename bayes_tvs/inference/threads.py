"""Keeping small matrix products on one thread.

NumPy and SciPy each bring a BLAS, whose idle threads spin and hold up the other's: a product that takes
microseconds alone then takes milliseconds.
"""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401 (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController


def one_blas_thread() -> AbstractContextManager[Any]:
    """Within this, BLAS runs on the calling thread."""
    return _controller().limit(limits=1, user_api="blas")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
