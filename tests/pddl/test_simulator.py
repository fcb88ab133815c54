"""The plan checker beside PDDL's definitions, written out as plainly as possible."""

import itertools
import random

import pytest

from stratagem.pddl import Simulator, format_domain, format_problem, parse_domain, parse_problem
from stratagem.pddl.model import EQUALS, And, Atom, Exists, Not, Or
from tests.pddl.samples import task
from tests.random_tasks import all_actions, random_task, successors


def bindings(problem, variables, outer):
    for objects in itertools.product(*(problem.objects_of(v.types) for v in variables)):
        yield outer | {v.name: name for v, name in zip(variables, objects, strict=True)}


def ground(atom, binding):
    return (atom.predicate, *(binding.get(term, term) for term in atom.args))


def holds(problem, atoms, formula, binding):
    if isinstance(formula, Atom):
        atom = ground(formula, binding)
        return atom[1] == atom[2] if atom[0] == EQUALS else atom in atoms
    if isinstance(formula, Not):
        return not holds(problem, atoms, formula.part, binding)
    if isinstance(formula, And | Or):
        values = (holds(problem, atoms, part, binding) for part in formula.parts)
    else:
        values = (
            holds(problem, atoms, formula.part, b) for b in bindings(problem, formula.variables, binding)
        )
    return any(values) if isinstance(formula, Or | Exists) else all(values)


def closure(problem, state):
    atoms = set(state)
    for stratum in problem.domain.strata:
        size = None
        while size != len(atoms):
            size = len(atoms)
            for axiom in stratum:
                for binding in bindings(problem, axiom.parameters, {}):
                    if holds(problem, atoms, axiom.body, binding):
                        atoms.add((axiom.predicate, *binding.values()))
    return atoms


def plain_successors(problem, state):
    atoms = closure(problem, state)
    for schema in problem.domain.schemas:
        for binding in bindings(problem, schema.parameters, {}):
            costs = [
                problem.values.get(ground(c, binding)) if isinstance(c, Atom) else c for c in schema.costs
            ]
            if None in costs or not holds(problem, atoms, schema.precondition, binding):
                continue
            fired = [
                (effect, inner)
                for effect in schema.effects
                for inner in bindings(problem, effect.variables, binding)
                if holds(problem, atoms, effect.condition, inner)
            ]
            deletes = {ground(atom, inner) for effect, inner in fired for atom in effect.deletes}
            adds = {ground(atom, inner) for effect, inner in fired for atom in effect.adds}
            cost = pytest.approx(sum(costs)) if problem.has_metric else 1
            yield (schema.name, *binding.values()), state - deletes | adds, cost


def compare_on_a_walk(seed):
    problem, rng = random_task(seed), random.Random(seed)
    simulator, actions = Simulator(problem), all_actions(problem)
    for _ in range(6):
        state = simulator.state
        expected, atoms = list(plain_successors(problem, state)), closure(problem, state)
        assert successors(problem, state) == expected
        assert simulator.at_goal() == holds(problem, atoms, problem.goal, {})
        assert simulator.true_atoms() == atoms
        assert [action for action in actions if not simulator.why_not(action)] == [a for a, _, _ in expected]
        if not simulator.at_goal():
            assert not holds(problem, atoms, simulator.false_part(problem.goal), {})
        if expected:
            simulator.apply(rng.choice(expected)[0])


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_tasks_follow_the_definitions(first):
    for seed in range(first, first + 50):
        compare_on_a_walk(seed)


def test_written_tasks_read_back_with_the_same_meaning():
    for seed in range(40):
        problem = random_task(seed)
        reread = parse_problem(format_problem(problem), parse_domain(format_domain(problem.domain)))
        assert successors(reread, reread.init) == successors(problem, problem.init)
        assert Simulator(reread).true_atoms() == Simulator(problem).true_atoms()
        assert Simulator(reread).at_goal() == Simulator(problem).at_goal()


@pytest.mark.parametrize(
    "rules",
    [
        "(:derived (a) (or (seed) (c))) (:derived (b) (a)) (:derived (c) (b))",
        "(:derived (r ?x ?y) (or (seed) (c))) (:derived (c) (exists (?x) (r ?x ?x)))",
        "(:derived (s ?x) (or (seed) (c))) (:derived (c) (forall (?x) (s ?x)))",
    ],
)
def test_mutual_recursion_reaches_its_fixpoint_and_does_not_support_itself(rules):
    problem = task(
        f"(:predicates (seed)) {rules} (:action pull :effect (not (seed)))",
        "(:objects o) (:init (seed)) (:goal (c))",
    )
    simulator = Simulator(problem)
    assert simulator.at_goal()
    simulator.apply(("pull",))
    assert not simulator.at_goal()
