import numba
import numpy as np

from stratagem.network.vectors import (
    add_to,
    exp,
    load,
    maximum,
    multiply_add,
    nonzero,
    splat,
    store,
    total,
    where,
)


def use_every_operation(numbers, out):
    first, second = load(numbers, 0, 3), load(numbers, 1, 0)
    store(out, 0, 0, (first + second) * first / second - 2.0)
    store(out, 1, 0, where(first > second, maximum(first, 0.5), splat(3.0)))
    store(out, 2, 0, where(first == maximum(first, second), second, nonzero(maximum(first, 0.0))))
    store(out, 3, 0, multiply_add(first, total(first), second))
    add_to(out, 4, 0, exp(second * 20.0))


def test_compiled_operations_match_their_python_bodies():
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((2, 19), np.float32)
    compiled, plain = np.zeros((2, 5, 16), np.float32)
    numba.njit(use_every_operation)(numbers, compiled)
    use_every_operation(numbers, plain)
    np.testing.assert_allclose(compiled, plain, rtol=1e-5)
