"""Sixteen doubles at a time, for numba kernels.

numba's own vectoriser is seven times slower on loops as short as ours. LLVM maps this type to whatever
vector registers the machine has.

numba's cache does not notice edits to a callee in another file: after editing this file or `recursion`, delete
the ``.nbi`` files in ``__pycache__``.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import models, overload, register_model
from numpy.typing import ArrayLike

from bayes_tvs.irt.curves import Floats

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_CACHE_LINE = 64

kernel: Any = njit(cache=True, nogil=True, error_model="numpy")
intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def aligned(values: ArrayLike) -> Floats:
    """A C-ordered copy that starts on a cache line, where vector loads and stores are fastest."""
    values = np.asarray(values)
    space = np.empty(values.size + _CACHE_LINE // 8)
    start = -space.ctypes.data % _CACHE_LINE // 8
    copy = space[start : start + values.size].reshape(values.shape)
    copy[...] = values
    return copy


def whole_lanes(n: float) -> int:
    """The least multiple of the vector length that is at least ``n``."""
    return LANES * int(np.ceil(n / LANES))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), _VECTOR.as_pointer())


def _holds_doubles(array: Any) -> bool:
    return array.dtype == types.float64 and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The values from this offset into a C-ordered array of doubles. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=8)

    return (_lanes(array, types.intp), generate) if _holds_doubles(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, values: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=8)

    return (types.void(array, types.intp, _lanes), generate) if _holds_doubles(array) else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), generate


@intrinsic
def multiply_add(_: Any, x: Any, y: Any, z: Any) -> Any:
    """``x * y + z``, in one instruction where the machine has it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, f"llvm.fmuladd.v{LANES}f64"), args)

    return _lanes(_lanes, _lanes, _lanes), generate


def _define(operation: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, x: Any, y: Any) -> Any:
        return _lanes(x, y), lambda context, builder, signature, args: getattr(builder, instruction)(*args)

    @overload(operation)
    def choose(x, y):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202 (numba compares the signatures)
        return (lambda x, y: apply(x, y)) if x == y == _lanes else None


_define(operator.add, "fadd")
_define(operator.mul, "fmul")
