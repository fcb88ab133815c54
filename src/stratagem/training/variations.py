"""New problems from old: the same objects and goal, from a state that lies off a known plan.

Once the policy solves its training problems, their episodes only repeat themselves. Variations show it the
situations that its own slips, and larger problems, will bring.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.budget import Budget
from stratagem.task.space import INITIAL_STATE, StateSpace, list_actions, load, successor
from stratagem.task.task import Task
from stratagem.training.episode import ActionRow


def vary(task: Task, plan: Sequence[ActionRow], rng: np.random.Generator, budget: Budget) -> Task:
    """Follow a part of the plan, then walk at random for up to its length. The result may have no plan."""
    space, state = StateSpace(task, budget, merge_twins=True), INITIAL_STATE
    for row in plan[: int(len(plan) * rng.random() ** 2)]:
        state = successor(space, state, space.action_of(row))
    load(space, state)
    for choice in rng.random(int((len(plan) + 1) ** rng.random() ** 0.5)).tolist():
        list_actions(space)
        if not space.n_applicable:
            break
        state = successor(space, state, int(space.applicable[int(choice * space.n_applicable)]))
        load(space, state)
    return space.task_from(state)
