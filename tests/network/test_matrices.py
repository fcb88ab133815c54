import itertools

import numpy as np
import pytest

from stratagem.network.matrices import (
    LINEAR,
    RELU,
    add_outer_products,
    aligned_zeros,
    multiply,
    multiply_sparse,
)

SHAPES = list(itertools.product((*range(13), 32), (0, 3, 32), (16, 48, 112)))


@pytest.mark.parametrize("floor", [LINEAR, RELU])
def test_products_match_numpy_and_stay_in_their_cells(floor):
    rng = np.random.default_rng(0)
    for n_rows, depth, n_columns in SHAPES:
        left = rng.standard_normal((n_rows, depth + 5), np.float32)
        right, bias = (rng.standard_normal((length, n_columns), np.float32) for length in (depth, 1))
        out = np.full((n_rows + 1, n_columns + 16), 7, np.float32)
        expected = out.copy()
        expected[:n_rows, :n_columns] = np.maximum(floor, bias + left[:, :depth] @ right)
        multiply(out[:n_rows], left, right, bias, floor)
        np.testing.assert_allclose(out, expected, atol=1e-4)


def test_sparse_products_match_numpy_and_stay_in_their_cells():
    rng = np.random.default_rng(0)
    for n_rows, depth, n_columns in itertools.product((0, 7), (16, 64, 144), (32, 64, 112)):
        left = rng.standard_normal((n_rows, depth), np.float32) * (rng.random((n_rows, depth)) < 0.4)
        right, bias = (rng.standard_normal((length, n_columns), np.float32) for length in (depth, 1))
        out = np.full((n_rows + 1, n_columns + 16), 7, np.float32)
        expected = out.copy()
        expected[:n_rows, :n_columns] = bias + left @ right
        multiply_sparse(out[:n_rows], left, right, bias)
        np.testing.assert_allclose(out, expected, atol=1e-4)


def test_outer_products_are_added_once():
    rng = np.random.default_rng(0)
    for n_rows, depth, n_columns in SHAPES:
        shapes = (n_rows, n_columns), (depth, n_rows), (depth, n_columns)
        out, left, right = (rng.standard_normal(shape, np.float32) for shape in shapes)
        expected = out + left.T @ right
        add_outer_products(out, left, right)
        np.testing.assert_allclose(out, expected, atol=1e-4)


def test_matrices_start_on_a_cache_line():
    assert {aligned_zeros(n_rows, 3).ctypes.data % 64 for n_rows in range(1, 20)} == {0}
