"""Action elimination (Nakhost and Müller, 2010): drop a step and all that then fails, if the rest works.

Later passes replace a step that fails by another action with one of its effects, which straightens detours.
To stay near linear, a trial on a long plan covers only a window of steps, and must end in the same state as
the plan does there.
"""

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, apply, cheapest_achiever, enter, holds, is_enabled, settle
from stratagem.grounding.instances import Allowance, TooLargeError
from stratagem.grounding.lists import members
from stratagem.grounding.pruning import ground_space
from stratagem.jit import kernel
from stratagem.structs import Int32s, Struct
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.table import ABSENT

_MAX_WORK = 2_000_000
"""Steps tried in a pass, at some tens of nanoseconds each."""
_ALLOWANCE = Allowance(steps=3e8, size=2e7)
_MIN_WINDOW = 12
_REPAIRS = (0, 1, 4, 0)
"""For each pass over the plan, how many failing steps of a trial may be replaced."""


class _Trials(Struct):
    ground: Ground
    steps: Int32s
    """The plan, with ABSENT for what was dropped."""
    window: int
    before: Int32s
    after: Int32s
    """The states at the two ends of the window."""
    trial: Int32s
    """What the last trial put in the place of each step of its window."""


def shorten(space: StateSpace, plan: list[int], ground: Ground | None = None) -> list[int]:
    """Without a ground task, only the plan's own actions can replace others."""
    try:
        return eliminate_actions(ground or ground_space(space, _ALLOWANCE, plan), plan) if plan[1:] else plan
    except TooLargeError:
        return plan


def eliminate_actions(ground: Ground, plan: list[int]) -> list[int]:
    """Both plans are of the space's ids. Actions that the ground task lacks are of no use, and go first."""
    steps = ground.operators[[action for action in plan if action < len(ground.operators)]]
    steps = steps[steps != ABSENT]
    n_effects, n_premises = ground.first_effect[-1] - ground.n_actions, int(ground.n_premises.sum())
    step_cost = 1 + n_premises // 5 + int(n_effects) // (8 * ground.n_actions + 1)
    window = _MAX_WORK // (step_cost * len(steps) + 1)
    n_passes = max(1, len(_REPAIRS) * window // _MIN_WINDOW)
    window = max(window, _MIN_WINDOW // 3 if ground.has_rules else _MIN_WINDOW)
    for n_repairs in _REPAIRS[:n_passes]:
        enter(ground, INITIAL_STATE)
        before, after = ground.bits.copy(), ground.bits.copy()
        trials = _Trials(
            ground=ground, steps=steps, window=window, before=before, after=after, trial=steps.copy()
        )
        _eliminate(trials, n_repairs)
        steps = steps[steps != ABSENT]
    return ground.action_ids[steps].tolist()


@kernel(inline=True)
def _copy(source: Int32s, target: Int32s) -> None:
    for word in range(len(source)):
        target[word] = source[word]


@kernel
def _step(ground: Ground, action: int) -> None:
    apply(ground, action)
    if ground.has_rules:
        settle(ground)


@kernel
def _eliminate(trials: _Trials, n_repairs: int) -> None:
    ground, steps, bits, end = trials.ground, trials.steps, trials.ground.bits, 0
    for first in range(len(steps)):
        if steps[first] == ABSENT:
            continue
        spend(ground.space.budget, len(bits) + min(trials.window, len(steps)))
        _copy(trials.after, bits)
        while end < min(first + trials.window, len(steps)):
            _step(ground, steps[end])
            end += 1
        _copy(bits, trials.after)
        _copy(trials.before, bits)
        if _try_without(trials, first, end, n_repairs):
            _copy(trials.trial[first:end], steps[first:end])
        else:
            _copy(trials.before, bits)
            _step(ground, steps[first])
            _copy(bits, trials.before)
    ground.loaded = ABSENT


@kernel
def _try_without(trials: _Trials, first: int, end: int, n_repairs: int) -> bool:
    """Whether the window does its job without its first step, at no higher cost."""
    ground, steps, trial = trials.ground, trials.steps, trials.trial
    trial[first], saving, repairs_left = ABSENT, ground.costs[steps[first]], n_repairs
    for later in range(first + 1, end):
        action = steps[later]
        if action != ABSENT and not is_enabled(ground, action):
            saving += ground.costs[action]
            lost, action = members(ground.effects, action), ABSENT
            for literal in lost:
                if action == ABSENT and repairs_left and not holds(ground, literal):
                    action = cheapest_achiever(ground, literal)
            repairs_left = max(repairs_left - 1, 0)
            saving -= 0.0 if action == ABSENT else ground.costs[action]
        trial[later] = action
        if action != ABSENT:
            _step(ground, action)
    differences = 0
    for word in range(len(ground.bits)):
        differences |= ground.bits[word] ^ trials.after[word]
    return saving >= 0 and (is_enabled(ground, ground.goal) if end == len(steps) else differences == 0)
