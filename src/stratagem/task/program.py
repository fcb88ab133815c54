"""The lifted part of a task: its schemas, axioms and goal, both as conditions and as compiled queries."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from stratagem.structs import Float64s, Int32Rows, Struct
from stratagem.task.conditions import Conjunction, Literal, conjoin, literals
from stratagem.task.join import Code
from stratagem.task.queries import Compiler, Rule

QUERY, END_EFFECT, N_PARAMETERS, IS_CONDITIONAL = range(4)
"""A schema's row. Its QUERY finds actions and spells their cost atoms; its effects' queries follow it."""


class CodedEffect(NamedTuple):
    condition: Conjunction
    """Its variables are those of the effect's `forall`."""
    adds: tuple[Literal, ...]
    deletes: tuple[Literal, ...]


class CodedSchema(NamedTuple):
    name: str
    precondition: Conjunction
    """Its variables are the parameters, in registers 0, 1 and so on."""
    effects: tuple[CodedEffect, ...]
    cost: float
    cost_atoms: tuple[Literal, ...]
    """Atoms of functions, whose values are added to `cost`."""


class Program(Struct):
    code: Code
    schema_rows: Int32Rows
    schema_costs: Float64s
    stratum_rows: Int32Rows
    """[n_strata, 2]: the range of queries that opens each stratum."""
    first_goal: int
    end_goal: int
    """The range of queries that test the goal's conjuncts."""

    def __init__(
        self, schemas: Sequence[CodedSchema], strata: Sequence[tuple[Rule, ...]], goal: Conjunction
    ) -> None:
        super().__init__()
        self.schemas, self.strata, self.goal = tuple(schemas), tuple(strata), goal
        self.sizes: tuple[float, ...] = ()
        """The estimates of each predicate's true atoms that its joins are ordered by."""

    def named_objects(self) -> list[int]:
        """The objects that schemas, axioms or the goal's nested conditions single out."""
        conditions = [part for part in self.goal.parts if isinstance(part, Conjunction) or part.predicate < 0]
        conditions += [rule.body for stratum in self.strata for rule in stratum]
        for schema in self.schemas:
            conditions.append(schema.precondition)
            for effect in schema.effects:
                conditions += effect.condition, *effect.adds, *effect.deletes
        return sorted({~t for part in conditions for atom in literals(part) for t in atom.terms if t < 0})


def compile_program(
    schemas: Sequence[CodedSchema],
    strata: Sequence[tuple[Rule, ...]],
    goal: Conjunction,
    sizes: Sequence[float],
    n_registers: int,
    poll: Callable[[], None],
) -> Program:
    program, compiler = Program(schemas, strata, goal), Compiler(sizes)
    rows = []
    for schema in schemas:
        poll()
        query = compiler.query(schema.precondition, schema.cost_atoms, skip_twins=True)
        for effect in schema.effects:
            compiler.query(*effect)
        is_conditional = any(effect.condition.parts for effect in schema.effects)
        rows.append((query, compiler.n_queries, len(schema.precondition.variables), is_conditional))
    program.sizes = tuple(sizes)
    program.schema_rows = np.array(rows).reshape(-1, 4)
    program.schema_costs = np.array([schema.cost for schema in schemas])

    openings = [compiler.rules(rules, {rule.heads[0].predicate for rule in rules}) for rules in strata]
    program.stratum_rows = np.array([(r.start, r.stop) for r in openings]).reshape(-1, 2)

    program.first_goal = compiler.n_queries
    for part in goal.parts:
        compiler.query(conjoin([part]))
    program.end_goal = compiler.n_queries
    program.code = compiler.finish(n_registers)
    return program
