"""Fills in the costs of a search's actions. Functions are called only for actions that it can reach."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from stratagem.pddl.model import Atom
from stratagem.pddl.queries import picker
from stratagem.streams.hints import FunctionInfo
from stratagem.streams.layer import Layer, Optimist
from stratagem.streams.lineage import Lineages
from stratagem.streams.rows import rows_of
from stratagem.streams.stream import Stream
from stratagem.streams.vocabulary import checked_cost
from stratagem.task.space import StateSpace
from stratagem.task.task import Atoms

_LARGEST_GUESS = 1e15

Objects = tuple[int, ...]


class _Term(NamedTuple):
    name: str
    function: Stream | None
    pick: Callable[[Sequence[int]], Objects]
    """Takes the term's objects from an action's row, followed by `constants`."""
    constants: list[int]
    known: dict[Objects, float]


class Prices:
    def __init__(self, optimist: Optimist) -> None:
        self._knowledge, self._view = optimist.knowledge, optimist.view
        problem = self._knowledge.problem
        self._terms: list[list[_Term]] = []
        for schema in problem.domain.schemas:
            names = [schema.name, *(parameter.name for parameter in schema.parameters)]
            self._terms.append([])
            for cost in (cost for cost in schema.costs if isinstance(cost, Atom)):
                constants = [term for term in cost.args if term[0] != "?"]
                pick = picker([[*names, *constants].index(term) for term in cost.args])
                ids = [self._view.ids[name] for name in constants]
                function = problem.functions.get(cost.predicate)
                self._terms[-1].append(_Term(cost.predicate, function, pick, ids, {}))  # type: ignore[arg-type]
        self.are_needed = any(self._terms)
        self._lineages = Lineages(self._knowledge)

    def pricer(self, layer: Layer, space: StateSpace, is_realist: bool) -> Callable[[], None]:
        """A function that prices the actions which the space has met since its last call.

        A realist expects no less of an unknown cost than the like has ever had, and so may overestimate.
        """
        n_priced = 0
        least = self._lineages.least_values(layer) if is_realist else None

        @cache
        def guess(function: Stream | None, objects: Objects) -> float:
            bound = self._guess(function, objects, layer)
            return (
                max(bound, min(least(function.name, objects), _LARGEST_GUESS))
                if least and function
                else bound
            )

        def price() -> None:
            nonlocal n_priced
            actions = space.actions
            if n_priced < (end := actions.count):
                rows = rows_of(Atoms(actions.words, actions.starts[n_priced : end + 1]), space.budget)
                space.costs[n_priced:end] += [self._price(row, layer, guess) for row in rows]
                n_priced = end

        return price

    def _price(self, row: list[int], layer: Layer, guess: Callable[[Stream | None, Objects], float]) -> float:
        total = 0.0
        for term in self._terms[row[0]]:
            objects = term.pick(row + term.constants)
            value = term.known.get(objects)
            if value is None and max(objects, default=-1) < layer.n_real:
                value = self._real(term, objects)
            total += guess(term.function, objects) if value is None else value
        return total

    def _real(self, term: _Term, objects: Objects) -> float | None:
        """None if the function is not to be called yet."""
        knowledge, function = self._knowledge, term.function
        fact = (term.name, *map(self._view.names.__getitem__, objects))
        if function and fact not in knowledge.values:
            is_legal = all(map(knowledge.origins.__contains__, function.domain_facts(fact[1:])))
            if not (function.info.eager and is_legal):
                return None
        term.known[objects] = knowledge.value(fact)
        return term.known[objects]

    def _guess(self, function: Stream | None, objects: Objects, layer: Layer) -> float:
        if not (function and isinstance(function.info, FunctionInfo) and function.info.opt_fn):
            return 0.0 if function else math.inf
        guess = self._knowledge.consult(function, function.info.opt_fn, list(map(layer.value, objects)), 0)
        return min(checked_cost(guess, lambda: f"the opt_fn of {function.name}"), _LARGEST_GUESS)
