import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import stratagem
from stratagem.network.encoding import Encoder
from stratagem.network.vocabulary import Symbol
from stratagem.pddl import Step
from stratagem.task.space import INITIAL_STATE, StateSpace
from stratagem.task.state import State
from stratagem.task.task import compile_task
from stratagem.training.settings import RECIPES
from stratagem.training.start import fresh_model
from tests.random_tasks import random_task

PORT = stratagem.parse_domain("""
(define (domain port) (:types car bank)
  (:predicates (at ?c - car ?b - bank) (moored ?b - bank) (aboard ?c - car) (empty))
  (:action sail :parameters (?from ?to - bank) :precondition (and (moored ?from) (not (moored ?to)))
    :effect (and (moored ?to) (not (moored ?from))))
  (:action load :parameters (?c - car ?b - bank) :precondition (and (at ?c ?b) (moored ?b) (empty))
    :effect (and (aboard ?c) (not (at ?c ?b)) (not (empty))))
  (:action unload :parameters (?c - car ?b - bank) :precondition (and (aboard ?c) (moored ?b))
    :effect (and (at ?c ?b) (empty) (not (aboard ?c)))))
""")


def port(seed, name=lambda word: word, shuffle=lambda items: None):
    rng = random.Random(seed)
    cars, banks = [f"c{i}" for i in range(9)], [f"b{i}" for i in range(3)]
    objects = [(name(car), "car") for car in cars] + [(name(bank), "bank") for bank in banks]
    init, goal = ([("at", name(car), name(rng.choice(banks))) for car in cars] for _ in range(2))
    init += ("empty",), ("moored", name("b0"))
    goal.append(("not", ("moored", name("b1"))))
    for items in (objects, init, goal):
        shuffle(items)
    return stratagem.make_problem(PORT, dict(objects), init, goal)


def start(problem, merge_twins=False):
    return State(StateSpace(compile_task(problem), merge_twins=merge_twins), INITIAL_STATE)


@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("seed", range(4))
def test_scores_ignore_the_names_and_order_of_objects(recipe, seed):
    model, rng = fresh_model(PORT, RECIPES[recipe].changed({"hints": False}), 1.0, seed), random.Random(seed)
    rename = lambda word: f"x{word[::-1]}"  # noqa: E731
    plain, other = start(port(seed)), start(port(seed, rename, rng.shuffle))
    for _ in range(8):
        values = {Step((a.name, *map(rename, a.args))): v for a, v in model.values(plain).items()}
        assert model.values(other) == pytest.approx(values, abs=1e-4)
        assert len(set(values.values())) > 1
        action = rng.choice(plain.actions)
        plain, other = plain.apply(action), other.apply((action.name, *map(rename, action.args)))


def test_scores_ignore_the_order_of_declarations():
    turned = replace(PORT, schemas=PORT.schemas[::-1], predicates=dict(reversed(PORT.predicates.items())))
    model = fresh_model(PORT, RECIPES["default"], 1.0, 0)
    assert model.values(start(replace(port(0), domain=turned))) == pytest.approx(model.values(start(port(0))))


def test_merging_twins_changes_no_score():
    n_dropped = 0
    for problem in [*map(port, range(5)), *map(random_task, range(60))]:
        model = fresh_model(problem.domain, RECIPES["default"], 1.0, 0)
        whole, merged = model.values(start(problem)), model.values(start(problem, merge_twins=True))
        assert merged == pytest.approx({action: whole[action] for action in merged}, abs=1e-4)
        n_dropped += len(whole) - len(merged)
    assert n_dropped > 0


def test_the_graph_tags_goals_and_ties_actions_to_their_arguments():
    init, goal = "(at c a) (moored a) (empty)", "(at c b) (moored a) (not (empty))"
    state = start(stratagem.make_problem(PORT, "c - car a b - bank", init, goal))
    vocabulary = fresh_model(PORT, RECIPES["paper"], 1.0, 0).vocabulary
    names = ["world", "c", "a", "b", *state.actions]
    graph = Encoder(vocabulary, state.space).encode(state.space.applicable[:2])
    slots, found = iter(graph.atoms), Counter()
    for symbol, count, arity in zip(vocabulary.channels, graph.counts, vocabulary.arities, strict=True):
        found.update((symbol, *(names[next(slots)] for _ in range(arity))) for _ in range(count))
    assert found == Counter(
        [
            (Symbol("fluent", "at", 2), "c", "a"),
            (Symbol("fluent", "moored", 1), "a"),
            (Symbol("fluent", "empty", 0), "world"),
            (Symbol("goal unmet", "at", 2), "c", "b"),
            (Symbol("goal met", "moored", 1), "a"),
            (Symbol("negative goal unmet", "empty", 0), "world"),
            (Symbol("action", "sail", 2), "(sail a b)", "a", "b"),
            (Symbol("action", "load", 2), "(load c a)", "c", "a"),
            (Symbol("type", "car", 1), "c"),
            *((Symbol("type", "bank", 1), bank) for bank in "ab"),
            *((Symbol("type", "object", 1), name) for name in "abc"),
        ]
    )
    assert not np.any(graph.features)
