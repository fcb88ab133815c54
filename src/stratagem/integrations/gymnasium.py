"""A PDDL problem as a Gymnasium environment, on the compiled successors.

Its actions and atoms are those that may be reachable if deletes are ignored. They get the first ids of a
state space, so an action's id is its number in the action space, and a state's bits are the observation.
"""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from stratagem.api.inputs import DomainLike, ProblemLike, as_problem
from stratagem.budget import Budget
from stratagem.errors import InputError, needing_extra
from stratagem.grounding.instances import Allowance, Instances, TooLargeError
from stratagem.grounding.pruning import adopt
from stratagem.jit import kernel
from stratagem.pddl import Step
from stratagem.task.space import INITIAL_STATE, StateSpace, is_goal, list_actions, load, successor
from stratagem.task.state import State
from stratagem.task.table import ABSENT
from stratagem.task.task import compile_task

with needing_extra("gymnasium"):
    import gymnasium
    from gymnasium.spaces import Discrete, MultiBinary

Bits = NDArray[np.int8]

_MAX_SIZE = 5e7
"""Of the ground task, in actions, atoms, conditions and effects."""
_STATES_TO_KEEP = 100_000
"""With more in the store, the next episode starts with an empty one."""


class PDDLEnv(gymnasium.Env):
    """The reward is 1 for reaching the goal, and else 0. An episode ends there, or where no action applies.

    An action that does not apply changes nothing.
    """

    metadata: ClassVar = {"render_modes": ["ansi"], "render_fps": 4}
    _state: int
    _mask: Bits

    def __init__(self, domain: DomainLike, problem: ProblemLike, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._task = task = compile_task(as_problem(domain, problem))
        try:
            self._instances = Instances(task, Budget(), Allowance(math.inf, _MAX_SIZE))
        except TooLargeError:
            raise InputError("the problem has too many actions to number them all") from None
        space = self._space = self._fresh_space()
        atoms = range(space.n_static, space.facts.atoms.count)
        self.atoms = [task.name_atom(space.facts.atoms.row(atom)) for atom in atoms]
        """What each bit of an observation stands for."""
        self.actions = [Step(task.name_action(space.actions.row(a))) for a in range(space.actions.count)]
        """What each action's number stands for."""
        self.observation_space = MultiBinary(max(1, len(self.atoms)))
        self.action_space = Discrete(max(1, len(self.actions)))
        self._shapes = max(1, len(self.atoms)), max(1, len(self.actions))
        self._go(ABSENT)

    def _fresh_space(self) -> StateSpace:
        space, blueprint, table = (
            StateSpace(self._task),
            self._instances.blueprint,
            self._instances.facts.atoms,
        )
        predicates = table.words[table.starts[: table.count]]
        is_action = (predicates >= blueprint.first_schema) & (predicates < blueprint.goal)
        for wanted, first_schema in (
            (blueprint.is_fluent[predicates], ABSENT),
            (is_action, blueprint.first_schema),
        ):
            rows = wanted.nonzero()[0].astype(np.int32)
            adopt(space, table, rows, first_schema, np.empty_like(rows))
        return space

    @property
    def state(self) -> State:
        return State(self._space, self._state)

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions apply now. Maskable learners ask by this name."""
        return self._mask.astype(np.bool_)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Bits, dict[str, Any]]:
        super().reset(seed=seed)
        if self._space.states.count > _STATES_TO_KEEP:
            self._space = self._fresh_space()
        observation, _, _, _, info = self._go(ABSENT)
        return observation, info

    def step(self, action: int) -> tuple[Bits, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(self._mask):
            raise InputError(f"the action must be from 0 to {len(self._mask) - 1}, not {action}")
        return self._go(int(action))

    def render(self) -> str | None:
        return " ".join(sorted(map(Step, self.state.atoms))) if self.render_mode else None

    def _go(self, action: int) -> tuple[Bits, float, bool, bool, dict[str, Any]]:
        """ABSENT goes to the initial state."""
        if action == ABSENT:
            self._state = INITIAL_STATE
        elif not self._mask[action]:
            action = ABSENT
        observation, self._mask = np.zeros(self._shapes[0], np.int8), np.zeros(self._shapes[1], np.int8)
        self._state, cost, is_solved, is_stuck = _step(
            self._space, self._state, action, observation, self._mask
        )
        info = {"action_mask": self._mask.copy(), "cost": cost, "is_success": is_solved}
        return observation, float(is_solved), is_solved or is_stuck, False, info


@kernel
def _step(
    space: StateSpace, state: int, action: int, observation: Bits, mask: Bits
) -> tuple[int, float, bool, bool]:
    after, cost = state, 0.0
    if action != ABSENT:
        after, cost = successor(space, state, action), space.costs[action]
    load(space, after)
    list_actions(space)
    for atom in space.facts.true[space.n_static : space.n_basic]:
        observation[atom - space.n_static] = 1
    for applicable in space.applicable[: space.n_applicable]:
        mask[applicable] = 1
    return after, cost, is_goal(space), space.n_applicable == 0
