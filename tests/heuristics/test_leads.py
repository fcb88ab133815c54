import random
from itertools import product

import pytest

import stratagem
from stratagem.heuristics import links
from stratagem.heuristics.leads import Leads, find_leads
from stratagem.task.conditions import EQUAL, Literal
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.state import State
from stratagem.task.table import ABSENT
from stratagem.task.task import compile_task
from tests.network.test_encoding import PORT
from tests.random_tasks import random_task


def goals_of(task):
    return [g for g in task.program.goal.parts if isinstance(g, Literal) and g.predicate != EQUAL]


def leads_of(state):
    space, actions = state.space, state.actions
    leads = Leads(space, goals_of(space.task))
    level = find_leads(leads, space.applicable[: len(actions)])
    return level, {action for action, is_lead in zip(actions, leads.is_lead, strict=False) if is_lead}


def ground(literal, binding):
    return (literal.predicate, *(binding[t] if t >= 0 else ~t for t in literal.terms)), literal.positive


def plain_leads(state):
    """The definition, by trying every binding of every achiever. For tasks without conditional effects."""
    space, task, actions = state.space, state.space.task, state.actions
    true = {tuple(space.facts.atoms.row(atom)) for atom in space.facts.true[: space.facts.n_true]}
    achievers = list(links._achievers(task))
    depths = links._depths(achievers)

    def holds(atom, positive):
        return (atom[1] == atom[2] if atom[0] == EQUAL else atom in true) == positive

    def lacking(wanted):
        for achiever, effect in ((a, e) for a in achievers for e in a.effects):
            filters, ordered = links._arrange(task.predicates, achiever, effect, depths)
            bindings = product(range(len(task.objects)), repeat=len(achiever.condition.variables))
            bindings = [b for b in bindings if ground(effect, b) == wanted]
            bindings, known = (
                [b for b in bindings if all(holds(*ground(f, b)) for f in filters)],
                effect.terms,
            )
            for condition in ordered:
                context = lambda b, known=known: [b[t] for t in known if t >= 0]  # noqa: E731
                met = [b for b in bindings if holds(*ground(condition, b))]
                yield from (ground(condition, b) for b in bindings if context(b) not in map(context, met))
                bindings, known = met, known + condition.terms

    offers = {}
    for action, id in zip(actions, space.applicable, strict=False):
        schema, *objects = space.actions.row(id)
        offers[action] = {ground(e, objects) for a in achievers if a.schema == schema for e in a.effects}
    level, seen = 0, set()
    wanted = {goal for goal in (ground(g, ()) for g in goals_of(task)) if not holds(*goal)}
    while wanted:
        if found := {action for action in actions if offers[action] & wanted}:
            return level, found
        seen |= wanted
        level, wanted = level + 1, {new for literal in wanted for new in lacking(literal)} - seen
    return ABSENT, set()


def test_leads_agree_with_their_definition():
    levels = set()
    for seed in range(150):
        rng, state = (
            random.Random(seed),
            State(StateSpace(compile_task(random_task(seed, True))), INITIAL_STATE),
        )
        for _ in range(3):
            expected = plain_leads(state)
            assert leads_of(state) == expected
            levels.add(expected[0])
            if not state.actions:
                break
            state = state.apply(rng.choice(state.actions))
    assert levels >= {ABSENT, 0, 1, 2}


@pytest.mark.parametrize(
    ("init", "level", "lead"),
    [
        ("(at car a) (moored c) (empty)", 2, "(sail c a)"),
        ("(at car a) (moored a) (empty)", 1, "(load car a)"),
        ("(aboard car) (moored a)", 1, "(sail a b)"),
        ("(aboard car) (moored b)", 0, "(unload car b)"),
    ],
)
def test_the_hardest_condition_is_led_to_first(init, level, lead):
    problem = stratagem.make_problem(PORT, "car - car a b c - bank", init, "(at car b)")
    assert leads_of(stratagem.initial_state(PORT, problem)) == (level, {lead})
