"""Matrix products for small, cached matrices, and views that cost a kernel nothing.

A product is computed in tiles that stay in registers. The right factor has a multiple of 16 columns, and
the other matrices may be wider than the product needs: their leftmost columns count. Each cell is summed
in the same order wherever its row lies, so equal rows give equal results.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic, lower_builtin, type_callable
from numba.np.arrayobj import populate_array
from numpy.typing import NDArray

from stratagem.jit import kernel
from stratagem.network.vectors import (
    FLOATS,
    LANES,
    emit_intrinsic,
    emit_maximum,
    emit_splat,
    load,
    multiply_add,
    nonzero,
    store,
)
from stratagem.structs import Float32Rows

RELU, LINEAR = 0.0, -np.inf
"""Floors for `multiply`."""

_PANEL = 4 * LANES
"""The columns that keep a processor busy with a single row, and the bits of an integer."""
_INDEX = ir.IntType(64)
_ITEM_BYTES = 4


def aligned_zeros(n_rows: int, n_columns: int, dtype: type = np.float32) -> NDArray[Any]:
    """A matrix that starts on a cache line, so that no vector in it straddles two."""
    memory: NDArray[Any] = np.zeros(n_rows * n_columns + LANES, dtype)
    return window(memory, -memory.ctypes.data // _ITEM_BYTES % LANES, n_rows, n_columns)


def window(memory: NDArray[Any], start: int, n_rows: int, n_columns: int) -> NDArray[Any]:
    """View the cells of `memory` from `start` on as a matrix. In a kernel, `memory` must outlive it."""
    return memory.reshape(-1)[start : start + n_rows * n_columns].reshape(n_rows, n_columns)


def rows(matrix: NDArray[Any], first: int, count: int) -> NDArray[Any]:
    """Like `window`, for whole rows."""
    return matrix[first : first + count]


@kernel
def fill(matrix: Float32Rows, value: float) -> None:
    """For a matrix with a multiple of 16 columns."""
    for cell in range(0, matrix.size, LANES):
        store(window(matrix, cell, 1, LANES), 0, 0, value)


@kernel
def multiply(
    out: Float32Rows, left: Float32Rows, right: Float32Rows, start: Float32Rows, floor: float
) -> None:
    """out = max(floor, start + left @ right), where `start` is a single row or like `out`, or is `out`."""
    start_step = start.shape[1] if len(start) > 1 else 0
    _product(out, left, left.shape[1], 1, right, start, start_step, np.float32(floor))


@kernel
def multiply_sparse(out: Float32Rows, left: Float32Rows, right: Float32Rows, start: Float32Rows) -> None:
    """out = start + left @ right, for a single row `start` and a `left` that is at least half zeros.

    `right` has a multiple of 16 rows.
    """
    depth, n_columns = right.shape
    if n_columns < _PANEL or _has_wide_registers():
        multiply(out, left, right, start, LINEAR)
        return
    for panel in range(0, n_columns, _PANEL):
        first = min(panel, n_columns - _PANEL)
        second, third, fourth = first + LANES, first + 2 * LANES, first + 3 * LANES
        for row in range(len(out)):
            a, b, c, d = (
                load(start, 0, first),
                load(start, 0, second),
                load(start, 0, third),
                load(start, 0, fourth),
            )
            for top in range(0, depth, _PANEL):
                lanes = 0
                for shift in range(0, min(_PANEL, depth - top), LANES):
                    lanes |= nonzero(load(left, row, top + shift)) << shift
                while lanes:
                    inner = top + trailing_zeros(lanes)
                    lanes &= lanes - 1
                    factor = left[row, np.uint64(inner)]
                    a = multiply_add(load(right, inner, first), factor, a)
                    b = multiply_add(load(right, inner, second), factor, b)
                    c = multiply_add(load(right, inner, third), factor, c)
                    d = multiply_add(load(right, inner, fourth), factor, d)
            store(out, row, first, a)
            store(out, row, second, b)
            store(out, row, third, c)
            store(out, row, fourth, d)


@kernel
def add_outer_products(out: Float32Rows, left: Float32Rows, right: Float32Rows) -> None:
    """out += left.T @ right, which is the gradient of a layer's weights."""
    _product(out, left, 1, left.shape[1], right, out, out.shape[1], np.float32(LINEAR))


# What follows teaches Numba the above.


def _emit_view(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    source = context.make_array(signature.args[0])(context, builder, args[0])
    start, *shape = (
        context.cast(builder, *pair, types.intp) for pair in zip(args[1:], signature.args[1:], strict=True)
    )
    if len(shape) == 1:
        shape.append(builder.extract_value(source.shape, 1))
        start = builder.mul(start, shape[1])
    item_size = _INDEX(_ITEM_BYTES)
    strides = [builder.mul(shape[1], item_size), item_size]
    view = context.make_array(signature.return_type)(context, builder)
    data = builder.gep(source.data, [start])
    return populate_array(view, data, shape, strides, item_size, meminfo=None)._getvalue()


type_callable(window)(lambda context: lambda memory, start, n_rows, n_columns: memory.dtype[:, ::1])
type_callable(rows)(lambda context: lambda matrix, first, count: matrix)
lower_builtin(window, types.VarArg(types.Any))(_emit_view)
lower_builtin(rows, types.VarArg(types.Any))(_emit_view)


class _Operand(NamedTuple):
    data: Any
    row_step: Any
    column_step: Any = _INDEX(1)

    def cell(self, builder: Any, row: Any, column: Any) -> Any:
        start = builder.gep(self.data, [builder.mul(row, self.row_step)])
        return builder.gep(start, [builder.mul(column, self.column_step)])

    def vector(self, builder: Any, row: Any, column: Any) -> Any:
        return builder.bitcast(self.cell(builder, row, column), FLOATS.as_pointer())


class _Product(NamedTuple):
    out: _Operand
    left: _Operand
    right: _Operand
    start: _Operand
    n_rows: Any
    depth: Any
    floor: Any


def _tiles(context: Any) -> list[tuple[int, int]]:
    """Rows and columns of the tiles that fill most of the target's registers, widest first."""
    triple, _, features = context.codegen().magic_tuple()
    if "+avx512f" in features:
        return [(4, 64), (6, 32), (8, 16)]
    if "+avx" in features or triple.startswith(("aarch64", "arm64")):
        return [(6, 16)]
    return [(2, 16)]


@intrinsic
def _has_wide_registers(context: Any) -> Any:
    """If so, a sum in four vectors waits on its own latency, and skipping zeros gains nothing."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.get_constant(types.boolean, _tiles(context)[0][1] >= _PANEL)

    return types.boolean(), emit


def _emit_tile(builder: Any, product: _Product, top: Any, side: Any, height: int, width: int) -> None:
    # A tile that hangs over the bottom repeats the last row. It loads all before it stores, so that is safe.
    last = builder.sub(product.n_rows, _INDEX(1))
    lines = [builder.add(top, _INDEX(offset)) for offset in range(height)]
    lines = [builder.select(builder.icmp_signed("<", line, last), line, last) for line in lines]
    columns = [builder.add(side, _INDEX(offset)) for offset in range(0, width, LANES)]
    sums = [[cgutils.alloca_once(builder, FLOATS) for _ in columns] for _ in lines]
    cells = [
        (line, column, cell)
        for line, cells in zip(lines, sums, strict=True)
        for column, cell in zip(columns, cells, strict=True)
    ]
    for line, column, cell in cells:
        builder.store(builder.load(product.start.vector(builder, line, column), align=_ITEM_BYTES), cell)
    with cgutils.for_range(builder, product.depth) as loop:
        addresses = [product.right.vector(builder, loop.index, column) for column in columns]
        vectors = [builder.load(address, align=_ITEM_BYTES) for address in addresses]
        for line, line_sums in zip(lines, sums, strict=True):
            factor = emit_splat(builder, builder.load(product.left.cell(builder, line, loop.index)))
            for vector, cell in zip(vectors, line_sums, strict=True):
                builder.store(emit_intrinsic(builder, "fmuladd", factor, vector, builder.load(cell)), cell)
    for line, column, cell in cells:
        value = emit_maximum(builder, product.floor, builder.load(cell))
        builder.store(value, product.out.vector(builder, line, column), align=_ITEM_BYTES)


def _bands(builder: Any, n_rows: Any, height: int) -> list[tuple[Any, Any, int]]:
    """Ranges of rows with their tiles' height. Tiles of 4 finish what would leave one of 6 mostly idle."""
    if height != 6:
        return [(_INDEX(0), n_rows, height)]
    rest = builder.urem(n_rows, _INDEX(6))
    tail = builder.extract_element(ir.VectorType(_INDEX, 6)([0, 7, 8, 3, 4, 0]), rest)
    middle = builder.select(builder.icmp_signed("<", tail, n_rows), builder.sub(n_rows, tail), _INDEX(0))
    return [(_INDEX(0), middle, 6), (middle, n_rows, 4)]


def _emit_product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out, left, row_step, depth_step, right, start, start_step, floor = (
        context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
        for value, kind in zip(args, signature.args, strict=True)
    )
    n_rows, out_step = cgutils.unpack_tuple(builder, out.shape)
    depth, n_columns = cgutils.unpack_tuple(builder, right.shape)
    product = _Product(
        _Operand(out.data, out_step),
        _Operand(left.data, row_step, depth_step),
        _Operand(right.data, n_columns),
        _Operand(start.data, start_step),
        n_rows,
        depth,
        emit_splat(builder, floor),
    )
    done = _INDEX(0)
    for height, width in _tiles(context):
        end = builder.sub(n_columns, builder.urem(n_columns, _INDEX(width)))
        with cgutils.for_range_slice(builder, done, end, _INDEX(width)) as (side, _):
            for first, last, step in _bands(builder, n_rows, height):
                with cgutils.for_range_slice(builder, first, last, _INDEX(step)) as (top, _):
                    _emit_tile(builder, product, top, side, step, width)
        done = end
    return context.get_dummy_value()


@intrinsic
def _product(
    context: Any,
    out: Any,
    left: Any,
    row_step: Any,
    depth_step: Any,
    right: Any,
    start: Any,
    start_step: Any,
    floor: Any,
) -> Any:
    return types.void(out, left, types.intp, types.intp, right, start, types.intp, floor), _emit_product
