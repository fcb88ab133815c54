"""Action elimination (Nakhost and Müller, 2010): drop a step and all that then fails, if the rest works.

To stay near linear, a trial on a long plan covers only a window of steps, and must end in the same state as
the plan does there.
"""

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import Ground, apply, enter, is_enabled, settle
from stratagem.jit import kernel
from stratagem.structs import Int32s
from stratagem.task.space import INITIAL_STATE
from stratagem.task.table import ABSENT

_MAX_WORK = 10_000_000
"""Steps tried in all, at some tens of nanoseconds each."""
_MIN_WINDOW = 24


def eliminate_actions(ground: Ground, plan: list[int]) -> list[int]:
    """Both plans are of the space's ids. Actions that the ground task lacks are of no use, and go first."""
    steps = ground.operators[plan]
    steps = steps[steps != ABSENT]
    step_cost = 1 + (ground.goal - ground.n_actions) // (8 if ground.has_rules else 8 * ground.n_actions + 1)
    window = max(_MIN_WINDOW, _MAX_WORK // (step_cost * len(steps) + 1))
    enter(ground, INITIAL_STATE)
    _eliminate(ground, steps, window, ground.bits.copy(), ground.bits.copy(), np.empty_like(steps))
    return ground.action_ids[steps[steps != ABSENT]].tolist()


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
def _eliminate(
    ground: Ground, steps: Int32s, window: int, before: Int32s, after: Int32s, dropped: Int32s
) -> None:
    """Set needless steps to ABSENT. `before` and `after` hold the states at the window's two ends."""
    bits, end = ground.bits, 0
    for first in range(len(steps)):
        if steps[first] == ABSENT:
            continue
        spend(ground.space.budget, len(bits) + min(window, len(steps)))
        _copy(after, bits)
        while end < min(first + window, len(steps)):
            _step(ground, steps[end])
            end += 1
        _copy(bits, after)

        _copy(before, bits)
        dropped[0], n_dropped = first, 1
        for later in range(first + 1, end):
            if steps[later] != ABSENT:
                if is_enabled(ground, steps[later]):
                    _step(ground, steps[later])
                else:
                    dropped[n_dropped] = later
                    n_dropped += 1
        differences = 0
        for word in range(len(bits)):
            differences |= bits[word] ^ after[word]
        if is_enabled(ground, ground.goal) if end == len(steps) else differences == 0:
            for place in dropped[:n_dropped]:
                steps[place] = ABSENT
        else:
            _copy(before, bits)
            _step(ground, steps[first])
            _copy(bits, before)
    ground.loaded = ABSENT
