import os
from collections import Counter
from importlib.util import find_spec

import pytest

from benchmarks.oracle import judge


@pytest.mark.skipif(not (find_spec("up_fast_downward") and hasattr(os, "fork")), reason="needs Fast Downward")
def test_optimal_costs_agree_with_fast_downward():
    verdicts = Counter(map(judge, range(60)))
    assert verdicts["Stratagem is wrong"] == 0
    assert verdicts["the costs agree"] > 35 and verdicts["both prove it unsolvable"] > 5
