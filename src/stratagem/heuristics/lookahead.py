"""Carries out as much of a relaxed plan as really works, to reach a distant state at once (Vidal, 2004)."""

import numpy as np

from stratagem.budget import spend
from stratagem.grounding.ground import apply, cheapest_achiever, holds, is_enabled, settle
from stratagem.grounding.lists import members
from stratagem.heuristics.relaxation import Relaxation
from stratagem.jit import kernel
from stratagem.structs import Int32s, Struct
from stratagem.task.table import ABSENT


class Lookahead(Struct):
    relaxation: Relaxation
    pending: Int32s
    """[n_pending]: the relaxed plan's actions that are neither taken nor replaced, cheapest first."""
    n_pending: int
    claims: Int32s
    """[n_literals], scratch: how many enabled pending actions need each literal."""
    enabled: Int32s
    """Scratch: positions in `pending`."""
    taken: Int32s
    """By their ids in the space."""

    def __init__(self, relaxation: Relaxation) -> None:
        ground = relaxation.ground
        super().__init__(
            relaxation=relaxation,
            pending=np.empty(ground.n_actions, np.int32),
            claims=np.zeros(ground.n_literals, np.int32),
            enabled=np.empty(ground.n_actions, np.int32),
            taken=np.empty(ground.n_actions, np.int32),
        )


@kernel
def look_ahead(lookahead: Lookahead) -> int:
    """Apply actions to the loaded state, whose relaxed plan is known. Returns how many are in `taken`."""
    relaxation, pending = lookahead.relaxation, lookahead.pending
    ground, count = relaxation.ground, 0
    for i in range(relaxation.n_plan - 1, -1, -1):
        action, place = relaxation.plan[i], count
        if action < ground.n_actions:
            while place and relaxation.sums[pending[place - 1]] > relaxation.sums[action]:
                pending[place] = pending[place - 1]
                place -= 1
            pending[place] = action
            count += 1
    for n_taken in range(count):
        lookahead.n_pending = count - n_taken
        spend(ground.space.budget, 4 * lookahead.n_pending)
        place, chosen = _choose(lookahead)
        if place == ABSENT:
            place, chosen = _repair(lookahead)
        if place == ABSENT:
            return n_taken
        for i in range(place + 1, lookahead.n_pending):
            pending[i - 1] = pending[i]
        lookahead.taken[n_taken] = ground.action_ids[chosen]
        apply(ground, chosen)
        if ground.has_rules:
            settle(ground)
        if is_enabled(ground, ground.goal):
            return n_taken + 1
    return count


@kernel
def _choose(lookahead: Lookahead) -> tuple[int, int]:
    """The first enabled action that disables no other, or else the first: its position and itself."""
    ground, pending, claims = lookahead.relaxation.ground, lookahead.pending, lookahead.claims
    count = 0
    for place in range(lookahead.n_pending):
        if is_enabled(ground, pending[place]):
            lookahead.enabled[count] = place
            count += 1
            for literal in members(ground.conditions, pending[place]):
                claims[literal] += 1
    if count == 0:
        return ABSENT, ABSENT
    best = lookahead.enabled[0]
    for place in lookahead.enabled[:count]:
        harm = 0
        for change in members(ground.changes, pending[place]):
            harm += claims[change ^ 1]
            for literal in members(ground.conditions, pending[place]):
                harm -= literal == change ^ 1
        if harm == 0:
            best = place
            break
    for place in lookahead.enabled[:count]:
        for literal in members(ground.conditions, pending[place]):
            claims[literal] = 0
    return best, pending[best]


@kernel
def _repair(lookahead: Lookahead) -> tuple[int, int]:
    """The position of a pending action, and an enabled one that achieves what it was meant for."""
    relaxation = lookahead.relaxation
    ground = relaxation.ground
    for place in range(lookahead.n_pending):
        action = lookahead.pending[place]
        for literal in members(ground.effects, action):
            is_purpose = relaxation.is_needed[literal] and relaxation.supporters[literal] == action
            if is_purpose and not holds(ground, literal):
                best = cheapest_achiever(ground, literal)
                if best != ABSENT:
                    return place, best
    return ABSENT, ABSENT
