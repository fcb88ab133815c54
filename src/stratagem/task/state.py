"""States as Python objects, for stepping through a problem and for heuristics written in Python."""

from dataclasses import dataclass
from functools import cached_property

from stratagem.errors import InputError
from stratagem.pddl.model import Action, GroundAtom
from stratagem.pddl.step import Step
from stratagem.task.space import StateSpace, count_unmet_goals, list_actions, load, successor
from stratagem.task.task import Kind


@dataclass(frozen=True)
class State:
    """A state of one space. States of the same space are equal if they have the same atoms."""

    space: StateSpace
    id: int

    @cached_property
    def atoms(self) -> frozenset[GroundAtom]:
        """The true atoms that actions can change, derived ones included."""
        load(self.space, self.id)
        facts = self.space.facts
        ids = facts.true[self.space.n_static : facts.n_true].tolist()
        return frozenset(self.space.task.name_atom(facts.atoms.row(atom)) for atom in ids)

    @property
    def static_atoms(self) -> frozenset[GroundAtom]:
        task = self.space.task
        rows = map(self.space.facts.atoms.row, range(self.space.n_static))
        return frozenset(task.name_atom(row) for row in rows if task.predicates[row[0]].kind == Kind.STATIC)

    @property
    def unmet_goals(self) -> int:
        """How many of the goal's conjuncts are false."""
        load(self.space, self.id)
        return count_unmet_goals(self.space, -1)

    @property
    def is_goal(self) -> bool:
        return self.unmet_goals == 0

    @property
    def actions(self) -> list[Step]:
        """The applicable actions."""
        return list(self._action_ids)

    def cost(self, action: Action | str) -> float:
        return float(self.space.costs[self._action_id(action)])

    def apply(self, action: Action | str) -> State:
        return State(self.space, successor(self.space, self.id, self._action_id(action)))

    @cached_property
    def _action_ids(self) -> dict[Step, int]:
        space = self.space
        load(space, self.id)
        list_actions(space)
        ids = space.applicable[: space.n_applicable].tolist()
        return {Step(space.task.name_action(space.actions.row(action))): action for action in ids}

    def _action_id(self, action: Action | str) -> int:
        step = Step(action)
        if step not in self._action_ids:
            raise InputError(f"{step} is not applicable in this state")
        return self._action_ids[step]

    def __repr__(self) -> str:
        return f"State({' '.join(sorted(map(Step, self.atoms)))})"
