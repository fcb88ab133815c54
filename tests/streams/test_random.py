import math
import os

import pytest

from stratagem.streams import layer, solve
from tests.streams.random_problems import RandomProblem

pytestmark = pytest.mark.filterwarnings("ignore::stratagem.streams.StreamWarning")
SEEDS = range(int(os.environ.get("STRATAGEM_STREAM_SEEDS", "60")))


@pytest.mark.parametrize("seed", SEEDS)
def test_all_algorithms_agree_with_calling_every_stream_to_exhaustion(seed, monkeypatch):
    if has_leaf := seed % 3 == 0:
        monkeypatch.setattr(layer, "_SMALL_LAYER", 0)  # so that leaves are laid out on demand
    random_problem = RandomProblem(seed, has_leaf)
    random_problem.problem()
    best = random_problem.cheapest_cost()
    for algorithm in ("incremental", "focused", "binding", "adaptive"):
        improves = seed % 2 and best < math.inf
        limit = 1 if improves and algorithm != "incremental" else 30
        solution = solve(
            random_problem.problem(), algorithm, max_time=limit, success_cost=0 if improves else None
        )
        plan, cost, certificate = solution
        assert solution.status == ("unsolvable" if best == math.inf else "solved"), algorithm
        assert max(random_problem.tested.values(), default=1) == 1
        facts = {fact for fact in certificate.all_facts if fact[0] not in ("=", "clear")}
        assert facts <= random_problem.facts
        if plan is not None:
            assert random_problem.replay(plan, facts) == cost >= best
            assert (
                random_problem.replay(plan, certificate.preimage_facts) == cost
                or "when" in random_problem.domain
            )
        if algorithm == "incremental" and seed % 2:
            assert cost == best
