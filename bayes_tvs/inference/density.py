"""Samplers for hand-written densities, which need neither PyMC nor a graph to compile.

Each stores one variable, ``position``, with the dimension ``parameter``. Pass ``derive`` to
`Sampler.sample` to turn it into named quantities.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
import pandas as pd
from numba import types
from numpy.typing import NDArray
from nutpie.compile_pymc import CompiledPyMCModel
from nutpie.compiled_pyfunc import from_pyfunc

from bayes_tvs.inference.sampler import Sampler

Vector = NDArray[np.float64]
Start = Callable[[np.random.Generator], Vector]

_DOUBLES = types.CPointer(types.float64)
# (size, position, gradient out, log density out, data) -> 0, or above 0 where the density is undefined.
DENSITY_SIGNATURE = types.int64(types.uint64, _DOUBLES, _DOUBLES, _DOUBLES, _DOUBLES)

# For the kernels. What allocates nothing needs no reference counting, which would only cost time.
_UNCOUNTED: dict[str, Any] = {"cache": True, "error_model": "numpy", "_nrt": False}
compiled: Any = numba.njit(cache=True, error_model="numpy")
uncounted: Any = numba.njit(**_UNCOUNTED)
inlined: Any = numba.njit(**_UNCOUNTED, forceinline=True)


def from_function(density: Callable[[Vector], tuple[float, Vector]], size: int, start: Start) -> Sampler:
    """A sampler for a Python function that returns the log density and its gradient."""
    return Sampler(
        from_pyfunc(
            size,
            lambda: density,
            lambda *seeds: lambda position: {"position": position.copy()},
            [np.dtype("float64")],
            [(size,)],
            ["position"],
            coords={"parameter": pd.RangeIndex(size)},
            dims={"position": ("parameter",)},
            make_initial_point_fn=_seeded(start),
        ),
        cores=1,  # threads would only fight over Python's lock
    )


def from_cfunc(density: Any, data: Vector, size: int, start: Start) -> Sampler:
    """A sampler for a `numba.cfunc` with `DENSITY_SIGNATURE`, which is handed a pointer to ``data``.

    It never returns to Python, which pays where a gradient takes only microseconds.
    """
    return Sampler(
        CompiledPyMCModel(
            dims={"position": ("parameter",)},
            compiled_logp_func=density,
            compiled_expand_func=_store_position(),
            initial_point_func=_seeded(start),
            shared_data={},
            shared_var_keys={},
            user_data=np.ascontiguousarray(data, dtype=np.float64),
            n_expanded=size,
            shape_info=(["position"], [slice(0, size)], [(size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=size,
            _shapes={"position": (size,)},
            _coords={"parameter": pd.RangeIndex(size)},
        )
    )


def _seeded(start: Start) -> Callable[[int], Vector]:
    return lambda seed: np.ascontiguousarray(start(np.random.default_rng(seed)), dtype=np.float64)


def _copy(size: Any, stored: Any, position: Any, out: Any, data: Any) -> int:
    for index in range(size):
        out[index] = position[index]
    return 0


@cache
def _store_position() -> Any:
    signature = types.int64(types.uint64, types.uint64, _DOUBLES, _DOUBLES, types.voidptr)
    return numba.cfunc(signature, cache=True)(_copy)
