"""Compiles every kernel, by putting each feature to work on tiny problems."""

import math
import random

from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.api.learning import learn
from stratagem.api.planning import initial_state, plan
from stratagem.budget import Budget
from stratagem.grounding.instances import Allowance
from stratagem.grounding.mutexes import prune_by_mutexes
from stratagem.grounding.pruning import ground_space
from stratagem.search.options import Algorithm
from stratagem.search.serial import SerialSearch
from stratagem.streams import warm_up as warm_up_streams
from stratagem.training.episode import retrace

_BLOCKS_FOR_THREADS = 1500
"""Enough for the network to share one state among threads, which takes kernels of its own."""


def warm_up() -> None:
    """Compile everything now and keep it on disk, so that no later call or process does."""
    rng, domain = random.Random(0), stacking_domain()
    small = stacking_problem(4, rng)
    model = learn(domain, [small], workers=1, settings={"max_updates": 2}, on_warning=lambda _: None)
    for search in Algorithm:
        plan(domain, small, model, search=search)
        if search != Algorithm.POLICY:
            plan(domain, small, search=search, anytime=True)
    large = stacking_problem(_BLOCKS_FOR_THREADS, rng)
    plan(domain, large, model, search=Algorithm.POLICY, threads=2, max_expansions=1)
    state = initial_state(domain, small)
    prune_by_mutexes(ground_space(state.space, Allowance(math.inf, math.inf)), math.inf)
    SerialSearch(state.space).run(3)
    model.value(state.apply(state.actions[0]))
    retrace(state.space.task, model.vocabulary, next(iter(model.checkpoint["plans"].values())), Budget())
    deep = {"max_updates": 2, "episode_expansions": 1}  # so the search fails, and a survey is made
    learn(domain, [small], workers=1, recipe="deep", settings=deep, on_warning=lambda _: None)
    warm_up_streams()
