import copy
import pickle

import numba
import numpy as np
import pytest

from stratagem.budget import Budget, spend
from stratagem.errors import OutOfMemoryError, OutOfTimeError
from stratagem.structs import Float64Rows, Int32s, Struct, reserve


class Stack(Struct):
    items: Int32s
    size: int


class Holder(Struct):
    stack: Stack
    rows: Float64Rows
    total: float
    touched: bool


@numba.njit(nogil=True)
def fill(holder, count):
    stack = holder.stack
    for item in range(count):
        reserve(stack, "items", stack.size + 1)
        reserve(holder, "rows", stack.size + 1)
        stack.items[stack.size] = item
        holder.rows[stack.size, 2] = item / 2
        stack.size += 1
        holder.total += item
    holder.touched = not holder.touched


@numba.njit(nogil=True)
def spin(budget):
    while True:
        spend(budget, 1)


def test_kernels_grow_arrays_and_python_sees_their_writes():
    holder = Holder(stack=Stack(), rows=np.zeros((0, 3)), total=0.5)
    fill(holder, 1000)
    assert holder.stack.items[: holder.stack.size].tolist() == list(range(1000))
    assert holder.rows[999].tolist() == [0, 0, 499.5]
    assert (holder.total, holder.touched) == (499500.5, True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_has_memory_of_its_own(clone):
    original = Holder(stack=Stack(), rows=np.zeros((0, 3)))
    fill(original, 3)
    duplicate = clone(original)
    fill(duplicate, 100)
    assert (original.stack.size, duplicate.stack.size) == (3, 103)


@pytest.mark.parametrize(
    ("limits", "error"), [({"seconds": 0.01}, OutOfTimeError), ({"mebibytes": 1}, OutOfMemoryError)]
)
def test_a_limit_stops_an_endless_kernel(limits, error):
    with pytest.raises(error):
        spin(Budget(**limits))
