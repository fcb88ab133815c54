"""Vectors of 16 floats as values in kernels, which LLVM maps onto the registers of any processor.

Kernels combine them with `+ - * / > ==` and the functions below, where a number stands for 16 copies of
itself. The Python bodies say what each function means. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

LANES = 16
Vector = NDArray[Any]


def load(matrix: NDArray[Any], row: int, column: int) -> Vector:
    return matrix[row, column : column + LANES].copy()


def store(matrix: NDArray[Any], row: int, column: int, vector: Vector | float) -> None:
    matrix[row, column : column + LANES] = vector


def add_to(matrix: NDArray[Any], row: int, column: int, vector: Vector) -> None:
    matrix[row, column : column + LANES] += vector


def splat(number: float) -> Vector:
    return np.full(LANES, number, np.float32)


def where(mask: Vector, chosen: Vector | float, otherwise: Vector | float) -> Vector:
    return np.where(mask, chosen, otherwise)


def maximum(first: Vector, second: Vector | float) -> Vector:
    return np.maximum(first, second)


def total(vector: Vector) -> float:
    return vector.sum()


def multiply_add(first: Vector, second: Vector | float, addend: Vector) -> Vector:
    return first * second + addend


def nonzero(vector: Vector) -> int:
    """Bit `i` is set unless lane `i` is zero."""
    return int((vector != 0) @ (1 << np.arange(LANES)))


def exp(vector: Vector) -> Vector:
    """For exponents between -80 and 80."""
    return np.exp(vector)


# What follows teaches Numba the above.

FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_ITEM_BYTES = 4


class _VectorType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"vector of {item}")


_Floats, _Mask = _VectorType(types.float32), _VectorType(types.boolean)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        item = manager.lookup(vector_type.item).get_value_type()
        super().__init__(manager, vector_type, ir.VectorType(item, LANES))


def emit_splat(builder: Any, number: Any) -> Any:
    undefined = ir.VectorType(number.type, LANES)(ir.Undefined)
    first = builder.insert_element(undefined, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, undefined, _INTS(None))


def emit_maximum(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def emit_intrinsic(builder: Any, name: str, *args: Any) -> Any:
    """Call `llvm.<name>`, whose result has the type of its first argument."""
    signature = ir.FunctionType(args[0].type, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, args)


def _define(function: Any, typer: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """`emit` gets the builder and the arguments: numbers as vectors, and a matrix cell as its address."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs, operands = list(zip(args, signature.args, strict=True)), []
        if isinstance(signature.args[0], types.Array):
            matrix = context.make_array(signature.args[0])(context, builder, args[0])
            row, column = (context.cast(builder, *pair, types.intp) for pair in pairs[1:3])
            index = builder.add(builder.mul(row, builder.extract_value(matrix.shape, 1)), column)
            address = builder.bitcast(builder.gep(matrix.data, [index]), FLOATS.as_pointer())
            pairs, operands = pairs[3:], [address]
        for value, kind in pairs:
            is_vector = isinstance(kind, _VectorType)
            operands.append(
                value if is_vector else emit_splat(builder, context.cast(builder, value, kind, types.float32))
            )
        result = emit(builder, *operands)
        return context.get_dummy_value() if signature.return_type == types.void else result

    type_callable(function)(lambda context: typer)
    if function.__module__ == __name__:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        lower_builtin(function, _VectorType, _VectorType)(lower)
        lower_builtin(function, _VectorType, types.Number)(lower)


def _operator(function: Any, result: _VectorType, emit: Callable[..., Any]) -> None:
    _define(function, lambda first, second: result if isinstance(first, _VectorType) else None, emit)


def _emit_load(builder: Any, address: Any) -> Any:
    return builder.load(address, align=_ITEM_BYTES)


def _emit_store(builder: Any, address: Any, vector: Any) -> None:
    # Without the fence LLVM turns a running maximum into masked stores, which are very slow on AMD's cores.
    builder.store(emit_intrinsic(builder, "arithmetic.fence", vector), address, align=_ITEM_BYTES)


def _emit_add_to(builder: Any, address: Any, vector: Any) -> None:
    _emit_store(builder, address, builder.fadd(_emit_load(builder, address), vector))


def _emit_total(builder: Any, vector: Any) -> Any:
    for shift in (8, 4, 2, 1):
        lanes = _INTS([(lane + shift) % LANES for lane in range(LANES)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, lanes))
    return builder.extract_element(vector, ir.IntType(32)(0))


def _emit_multiply_add(builder: Any, first: Any, second: Any, addend: Any) -> Any:
    return emit_intrinsic(builder, "fmuladd", first, second, addend)


def _emit_nonzero(builder: Any, vector: Any) -> Any:
    mask = builder.fcmp_unordered("!=", vector, FLOATS(None))
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), ir.IntType(64))


def _emit_exp(builder: Any, vector: Any) -> Any:
    """Write the exponent as n log 2 + r with a whole n. Then 2^n is a bit pattern and e^r a short series."""
    whole = emit_intrinsic(builder, "rint", builder.fmul(vector, FLOATS([1 / np.log(2).item()] * LANES)))
    rest = emit_intrinsic(builder, "fmuladd", whole, FLOATS([-np.log(2).item()] * LANES), vector)
    series = FLOATS([1 / 720] * LANES)
    for factorial in (120, 24, 6, 2, 1, 1):
        series = emit_intrinsic(builder, "fmuladd", series, rest, FLOATS([1 / factorial] * LANES))
    biased = builder.add(builder.fptosi(whole, _INTS), _INTS([127] * LANES))
    return builder.fmul(series, builder.bitcast(builder.shl(biased, _INTS([23] * LANES)), FLOATS))


_define(load, lambda matrix, row, column: _Floats, _emit_load)
_define(store, lambda matrix, row, column, vector: types.void, _emit_store)
_define(add_to, lambda matrix, row, column, vector: types.void, _emit_add_to)
_define(splat, lambda number: _Floats, lambda builder, vector: vector)
_define(where, lambda mask, chosen, otherwise: _Floats, ir.IRBuilder.select)
_define(maximum, lambda first, second: _Floats, emit_maximum)
_define(total, lambda vector: types.float32, _emit_total)
_define(multiply_add, lambda first, second, addend: _Floats, _emit_multiply_add)
_define(nonzero, lambda vector: types.int64, _emit_nonzero)
_define(exp, lambda vector: _Floats, _emit_exp)
_operator(operator.add, _Floats, ir.IRBuilder.fadd)
_operator(operator.sub, _Floats, ir.IRBuilder.fsub)
_operator(operator.mul, _Floats, ir.IRBuilder.fmul)
_operator(operator.truediv, _Floats, ir.IRBuilder.fdiv)
_operator(operator.gt, _Mask, lambda builder, first, second: builder.fcmp_ordered(">", first, second))
_operator(operator.eq, _Mask, lambda builder, first, second: builder.fcmp_ordered("==", first, second))
