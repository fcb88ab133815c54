"""Compiles conditions into steps for the join, and chooses the order in which atoms bind variables.

A condition is checked as soon as its variables are bound. A nested condition stops at its first witness, so
code and work grow with the size of a formula, never with that of its disjunctive normal form.
"""

from collections.abc import Collection, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from stratagem.task.conditions import (
    EQUAL,
    Condition,
    Conjunction,
    Literal,
    conjoin,
    free_variables,
    literals,
    negate,
)
from stratagem.task.join import (
    BIND,
    BIND_FIRST_TWIN,
    DONE,
    FOUND,
    ON_FALSE,
    ON_TRUE,
    READ,
    REPEAT,
    SAME,
    SCAN,
    SEED,
    TEST,
    Code,
)
from stratagem.task.table import ABSENT


class Rule(NamedTuple):
    """Each solution of `body` makes `heads` true. Its variables must include those of the heads."""

    heads: tuple[Literal, ...]
    body: Conjunction


class Compiler:
    """Collects queries. `sizes[p]` estimates how many atoms of predicate `p` are true at once."""

    def __init__(self, sizes: Sequence[float]) -> None:
        self._sizes = sizes
        self._steps: list[list[int]] = []
        self._terms: list[int] = []
        self._queries: list[tuple[int, ...]] = []
        self._triggers: list[list[int]] = [[] for _ in sizes]
        self._last_twin_term = ABSENT

    @property
    def n_queries(self) -> int:
        return len(self._queries)

    def query(
        self,
        condition: Conjunction,
        adds: Sequence[Literal] = (),
        deletes: Sequence[Literal] = (),
        *,
        seed: Literal | None = None,
        skip_twins: bool = False,
    ) -> int:
        """Add a query for every binding of the condition's variables. Its other registers are inputs."""
        self._last_twin_term = ABSENT
        entry, resume = self._conjunction(condition, FOUND, DONE, seed, skip_twins)
        first = len(self._steps)
        for atom in (*adds, *deletes):
            self._step(TEST, atom)
        self._queries.append((entry, resume, first, first + len(adds), len(self._steps)))
        return self.n_queries - 1

    def rules(self, rules: Sequence[Rule], growing: Collection[int]) -> range:
        """Add rules that fire again on each new atom of the `growing` predicates, which none may negate.

        Returns the queries that `derive` runs first.
        """
        split = [Rule(heads, case) for heads, body in rules for case in cases(body)]
        first = self.n_queries
        for heads, body in split:
            self.query(body, heads)
        opening = range(first, self.n_queries)
        for heads, body in split:
            for seed in dict.fromkeys(literals(body)):
                if seed.predicate in growing:
                    self._triggers[seed.predicate].append(self.query(body, heads, seed=seed))
        return opening

    def finish(self, n_registers: int) -> Code:
        return Code(
            steps=np.array(self._steps).reshape(-1, 6),
            terms=np.array(self._terms).reshape(-1, 3),
            queries=np.array(self._queries).reshape(-1, 5),
            triggers=list(chain.from_iterable(self._triggers)),
            first_trigger=list(accumulate(map(len, self._triggers), initial=0)),
            n_registers=n_registers,
        )

    def _conjunction(
        self,
        condition: Conjunction,
        on_true: int,
        on_false: int,
        seed: Literal | None = None,
        skip_twins: bool = False,
    ) -> tuple[int, int]:
        """Returns the labels that find the first solution and the next, ignoring the condition's sign."""
        unbound = set(condition.variables)
        waiting = [(part, free_variables(part) if unbound else unbound) for part in condition.parts]
        order: list[tuple[int | Condition, int]] = []  # scans by step, and checks; each with its way back
        if seed:
            # A seed from a nested condition may bind that condition's registers too, which it binds anew.
            step = self._step(SEED, seed, free_variables(seed))
            order.append((step, on_false))
            unbound -= free_variables(seed)
            waiting = [entry for entry in waiting if entry[0] != seed]
        while True:
            order += [(part, on_false) for part, needs in waiting if not needs & unbound]
            waiting = [(part, needs) for part, needs in waiting if needs & unbound]
            if not waiting:
                break
            atom = self._cheapest([part for part, _ in waiting], unbound)
            waiting = [entry for entry in waiting if entry[0] != atom]
            step = self._step(SCAN, atom, unbound, BIND_FIRST_TWIN if skip_twins else BIND)
            order.append((step, on_false))
            unbound -= free_variables(atom)
            on_false = 2 * step + 1
        for item, back in reversed(order):
            link = self._link if isinstance(item, int) else self._check
            on_true = link(item, on_true, back)  # type: ignore[arg-type]
        return on_true, on_false

    def _cheapest(self, parts: Sequence[Condition], unbound: set[int]) -> Literal:
        """The atom with the fewest expected matches. Each variable has at least the atom of its type."""

        def matches(atom: Literal) -> float:
            size, share = self._sizes[atom.predicate], sum(t in unbound for t in atom.terms) / len(atom.terms)
            return size**share if share < 1 else size**2  # a cross product also multiplies all later work

        atoms = (p for p in parts if isinstance(p, Literal) and p.positive and p.predicate != EQUAL)
        return min(atoms, key=matches)

    def _check(self, condition: Condition, on_true: int, on_false: int) -> int:
        if not condition.positive:
            on_true, on_false = on_false, on_true
        if isinstance(condition, Conjunction):
            return self._conjunction(condition, on_true, on_false)[0]
        step = self._step(SAME if condition.predicate == EQUAL else TEST, condition)
        return self._link(step, on_true, on_false)

    def _link(self, step: int, on_true: int, on_false: int) -> int:
        self._steps[step][ON_TRUE], self._steps[step][ON_FALSE] = on_true, on_false
        return 2 * step

    def _step(self, kind: int, atom: Literal, unbound: Collection[int] = (), binding: int = BIND) -> int:
        first = len(self._terms) // 3
        for position, term in enumerate(atom.terms):
            mode = READ if term not in unbound else REPEAT if term in atom.terms[:position] else binding
            self._terms += mode, term, self._last_twin_term
            if mode == BIND_FIRST_TWIN:
                self._last_twin_term = first + position
        self._steps.append([kind, atom.predicate, first, len(atom.terms), DONE, DONE])
        return len(self._steps) - 1


def cases(body: Conjunction) -> list[Conjunction]:
    """Open a body's nested condition for as long as it has just one, so that its atoms can bind variables.

    A disjunction splits the body, and an existential joins it. Opening several would multiply them out.
    """
    nested = [part for part in body.parts if isinstance(part, Conjunction)]
    if len(nested) != 1 or (nested[0].variables and not nested[0].positive):
        return [body]
    inner, rest = nested[0], [part for part in body.parts if part is not nested[0]]
    if inner.positive:
        return cases(Conjunction((*rest, *inner.parts), body.variables + inner.variables))
    return [case for part in inner.parts for case in cases(conjoin([*rest, negate(part)], body.variables))]
