import numpy as np
import pytest

from stratagem.network.groups import Grouper, group


@pytest.mark.parametrize("tagged", [False, True])
@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (9, 0), (500, 3), (200, 37)])
def test_rows_are_numbered_as_a_dictionary_would(shape, tagged):
    rng, grouper = np.random.default_rng(0), Grouper(shape[1])
    keys = (rng.random(shape) < 1 / (1 + shape[1])).astype(np.int32) * np.int32(-(2**31))
    grouper.make_room(len(keys) + 1)
    grouper.tags[:] = rng.integers(3, size=len(keys) + 1) << 32
    groups, leaders = np.zeros((2, len(keys)), np.int32)
    count = group(grouper, keys, tagged, groups, leaders)
    numbers = {}
    expected = [
        numbers.setdefault((grouper.tags[i] * tagged, *row), len(numbers)) for i, row in enumerate(keys)
    ]
    assert groups.tolist() == expected
    assert leaders[:count].tolist() == [expected.index(number) for number in range(len(numbers))]
