"""Drops the operators and literals that cannot matter, and numbers the rest for a state space.

What goes is unreachable if deletes are ignored, or true in every reachable state, or of no use to the goal.
Every plan has a subsequence that is a plan of what stays.
"""

from collections.abc import Sequence

import numpy as np

from stratagem.grounding.ground import Ground
from stratagem.grounding.instances import Allowance, Instances
from stratagem.grounding.lists import Horn, Integers, Pairs
from stratagem.grounding.reasons import explain
from stratagem.jit import kernel
from stratagem.structs import Bools, Int32s, reserve
from stratagem.task.facts import intern_atom
from stratagem.task.space import StateSpace, intern_action
from stratagem.task.table import ABSENT, Table

_ACTION, _EFFECT, _RULE, _GOAL = range(4)


class UnreachableError(Exception):
    """The goal cannot be reached even if deletes are ignored. The message says why."""

    def __str__(self) -> str:
        """The reason takes work, and many callers need none."""
        return explain(*self.args)


def ground_space(space: StateSpace, allowance: Allowance, actions: Sequence[int] | None = None) -> Ground:
    """Ground the space's task, or only these actions. Raises `TooLargeError` or `UnreachableError`.

    Ground successors leave alone the atoms that are of no use to the goal.
    """
    rows = None if actions is None else [space.actions.row(action) for action in set(actions)]
    pruner = _Pruner(Instances(space.task, space.budget, allowance, rows), space)
    for step in (pruner.drop_unreachable, pruner.drop_constants, pruner.drop_useless):
        step()
        space.budget.check()
    return pruner.build()


class _Pruner:
    def __init__(self, instances: Instances, space: StateSpace) -> None:
        self.instances, self.space = instances, space
        blueprint, atoms = instances.blueprint, instances.facts.atoms
        predicates = atoms.words[atoms.starts[: atoms.count]]
        self.is_fluent = blueprint.is_fluent[predicates]
        self.strata = blueprint.recursive_strata[predicates]

        self.sources = sources = instances.sources[: instances.n_operators]
        owners = predicates[sources]
        self.kinds = np.where((owners >= blueprint.first_schema) & (owners < blueprint.goal), _ACTION, _RULE)
        self.kinds[1:][(sources[1:] == sources[:-1]) & (self.kinds[1:] == _ACTION)] = _EFFECT
        self.goal = int((owners == blueprint.goal).argmax())
        self.kinds[self.goal] = _GOAL
        self.conditions, self.effects = instances.conditions.pairs(), instances.effects.pairs()
        self.is_kept = np.ones(len(sources), np.bool_)

        self.initial = np.zeros(2 * atoms.count, np.bool_)
        """The literals that hold at first, or by default."""
        self.initial[1::2] = self.is_fluent | (self.strata >= 0)
        self.initial[: 2 * instances.n_given] ^= self.is_fluent[: instances.n_given].repeat(2)

    def _keep(self, operators: Bools) -> None:
        if not operators.all():
            self.is_kept &= operators
            self.conditions = self.conditions.where(operators[self.conditions.keys])
            self.effects = self.effects.where(operators[self.effects.keys])

    def _consequences(self, given: Bools, effects: Pairs) -> tuple[Bools, Bools]:
        missing = np.bincount(self.conditions.keys, minlength=len(self.kinds))
        given = given.copy()
        given[effects.items[missing[effects.keys] == 0]] = True
        return Horn(self.conditions, effects, missing, len(given)).close(given)

    def drop_unreachable(self) -> None:
        self.reached, fired = self._consequences(self.initial, self.effects)
        if not fired[self.goal]:
            raise UnreachableError(self.space.task, self.instances, self.reached, self.space.budget)
        self._keep(fired)

    def drop_constants(self) -> None:
        constant = self.initial & ~self.reached.reshape(-1, 2)[:, ::-1].ravel()
        if (is_rule := self.kinds == _RULE).any():
            constant = self._consequences(constant, self.effects.where(is_rule[self.effects.keys]))[0]
        if constant.any():
            self.conditions = self.conditions.where(~constant[self.conditions.items])

    def drop_useless(self) -> None:
        # Conditional effects and defaults can make it useful to falsify a condition, so signs are ignored.
        is_monotone = not (self.kinds == _EFFECT).any() and not (self.strata >= 0).any()
        mask = -1 if is_monotone else -2
        conditions, effects = (Pairs(keys, items & mask) for keys, items in (self.conditions, self.effects))
        given = np.zeros(len(self.initial), np.bool_)
        given[conditions.items[conditions.keys == self.goal]] = True
        needed, useful = Horn(effects, conditions, np.ones_like(self.kinds), len(given)).close(given)
        self.is_needed = needed[::2] | needed[1::2]
        useful[self.goal] = True
        self._keep(useful)

    def build(self) -> Ground:
        space, blueprint, table = self.space, self.instances.blueprint, self.instances.facts.atoms
        kept = self.is_kept.nonzero()[0]
        kept = kept[self.kinds[kept].argsort(kind="stable")]
        n_actions, first_rule, goal = self.kinds[kept].searchsorted([_EFFECT, _RULE, _GOAL]).tolist()
        operators = np.zeros(len(self.kinds), np.int32)
        operators[kept] = np.arange(len(kept))
        action_atoms = self.sources[kept[:n_actions]]
        action_ids = np.empty(n_actions, np.int32)
        adopt(space, table, action_atoms, blueprint.first_schema, action_ids)

        is_stored = self.is_fluent & self.is_needed
        stored = is_stored.nonzero()[0].astype(np.int32)
        ids = np.empty(len(stored), np.int32)
        adopt(space, table, stored, ABSENT, ids)
        n_words = (space.facts.atoms.count - space.n_static + 31) // 32
        reserve(space.states, "key", n_words)
        derived = (self.is_needed & ~self.is_fluent).nonzero()[0]
        atoms = np.full(len(is_stored), ABSENT, np.int32)
        atoms[stored] = ids - space.n_static
        atoms[derived] = 32 * (n_words + 1) + np.arange(len(derived))
        n_literals, truth = 64 * (n_words + 2 + len(derived) // 32), 64 * n_words + 1
        literals = 2 * atoms.repeat(2)
        literals[1::2] += 1
        space.budget.check()

        conditions = Pairs(operators[self.conditions.keys], literals[self.conditions.items])
        bare = (np.bincount(conditions.keys, minlength=len(kept)) == 0).nonzero()[0].astype(np.int32)
        conditions = Pairs(
            np.append(conditions.keys, bare), np.append(conditions.items, np.full_like(bare, truth))
        )
        effects = Pairs(operators[self.effects.keys], literals[self.effects.items])
        effects = effects.where(effects.items >= 0)
        is_used = np.zeros(n_literals, np.bool_)
        is_used[conditions.items] = True
        useful = effects.where(is_used[effects.items])
        has_effects = np.zeros(len(kept), np.bool_)
        has_effects[useful.keys] = has_effects[goal] = True

        rules = [p.where((p.keys >= first_rule) & (p.keys < goal)) for p in (conditions, effects)]
        premises, consequences = (Pairs(keys - first_rule, items) for keys, items in rules)
        n_premises = np.bincount(premises.keys, minlength=goal - first_rule)
        negated = derived[(self.strata[derived] >= 0) & is_used[literals[2 * derived + 1]]]
        strata = self.strata[negated]
        used = is_used[: 64 * (n_words + 1)].reshape(-1, 32, 2).transpose(0, 2, 1)
        reverse = np.full(space.actions.count, ABSENT, np.int32)
        reverse[action_ids] = np.arange(n_actions)
        costs = np.zeros(len(kept))
        costs[:n_actions] = space.costs[action_ids]
        effect_sources = self.sources[kept[n_actions:first_rule]]
        space.budget.check()

        ground = Ground(
            space=space,
            n_literals=n_literals,
            n_actions=n_actions,
            goal=goal,
            conditions=conditions.group(len(kept)),
            changes=effects.where(effects.items < 64 * n_words).group(first_rule),
            effects=useful.group(len(kept)),
            users=conditions.where(has_effects[conditions.keys]).flip().group(n_literals),
            achievers=useful.flip().group(n_literals),
            first_effect=n_actions
            + np.append(effect_sources.searchsorted(action_atoms), len(effect_sources)),
            costs=costs,
            action_ids=action_ids,
            operators=reverse,
            has_rules=goal > first_rule or len(negated) > 0,
            rules=Horn(premises, consequences, n_premises, n_literals),
            n_premises=n_premises,
            defaults=Pairs(strata, literals[2 * negated + 1]).group(strata.max(initial=-1) + 1),
            n_words=n_words,
            used=np.packbits(used.ravel(), bitorder="little").view("<i4"),
            bits=np.zeros(n_literals // 64, np.int32),
            loaded=ABSENT,
            firing=np.zeros(1 + first_rule - n_actions, np.int32),
        )
        watched = _rarest_conditions(ground, literals[self.initial & (literals >= 0)])
        ground.watchers = Pairs(watched, np.arange(n_actions)).group(n_literals)
        return ground


def _rarest_conditions(ground: Ground, initial: Integers) -> Integers:
    """For each action, a condition that few others share and that is false at first, if there is one."""
    starts = ground.conditions.starts[: ground.n_actions + 1]
    scores = ground.users.lengths.astype(np.int64)
    scores[initial] += 1 << 24
    ranks = scores << 32 | np.arange(len(scores))
    return np.minimum.reduceat(ranks[ground.conditions.items], starts)[:-1] & 0xFFFFFFFF


@kernel
def adopt(space: StateSpace, table: Table, atoms: Int32s, first_schema: int, ids: Int32s) -> None:
    """Fill `ids` with the space's ids for atoms of the table: as actions, unless `first_schema` is ABSENT."""
    for i in range(len(atoms)):
        row = table.words[table.starts[atoms[i]] : table.starts[atoms[i] + 1]]
        if first_schema == ABSENT:
            for word in range(len(row)):
                space.facts.atoms.key[word] = row[word]
            ids[i] = intern_atom(space.facts, len(row))
        else:
            for word in range(1, len(row)):
                space.join.registers[word - 1] = row[word]
            ids[i] = intern_action(space, row[0] - first_schema)
