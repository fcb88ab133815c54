import math
from contextlib import suppress

import numpy as np
import pytest

import stratagem
from stratagem.budget import Budget
from stratagem.grounding.pruning import UnreachableError
from stratagem.heuristics.hints import pruned_ground
from stratagem.network.graph import Graph
from stratagem.network.guide import CHOICE, COST, RISK
from stratagem.network.network import Network
from stratagem.puzzles import read_puzzles
from stratagem.task.space import StateSpace
from stratagem.task.state import State
from stratagem.task.task import compile_task
from stratagem.training.backups import back_up
from stratagem.training.jobs import Job
from stratagem.training.labels import Node, label
from stratagem.training.lessons import Lesson, lesson_losses
from stratagem.training.settings import RECIPES
from stratagem.training.start import fresh_model
from stratagem.training.study import Terms, study
from stratagem.training.survey import Survey
from tests.ground_tasks import problem_for
from tests.random_tasks import optimal_cost

NAN, INF = math.nan, math.inf
TINY = RECIPES["deep"].changed({"layers": 1, "width": 16, "hidden": 16})


def model_for(problem):
    return fresh_model(problem.domain, TINY, 1.0, 0)


def sokoban(tmp_path, *rows):
    wall = "#" * (len(rows[0]) + 2)
    (tmp_path / "level").write_text("\n".join([wall, *(f"#{row}#" for row in rows), wall]))
    return next(iter(read_puzzles("sokoban", tmp_path / "level")))


def true_costs(root, step_cost):
    """Of every state, by the lifted successors alone."""
    edges, queue = {}, [root]
    for state in queue:
        if state not in edges:
            edges[state] = [(step_cost(state.cost(a)), state.apply(a)) for a in state.actions]
            queue += [child for _, child in edges[state]]
    costs, last = {state: 0 if state.is_goal else INF for state in edges}, None
    while costs != last:
        last = costs
        costs = {s: min([last[s], *(cost + last[child] for cost, child in edges[s])]) for s in edges}
    return costs


@pytest.mark.parametrize("seed", range(20))
def test_backups_agree_with_value_iteration(seed):
    rng = np.random.default_rng(seed)
    sources, targets = rng.integers(12, size=30, dtype=np.int32), rng.integers(-1, 12, 30, np.int32)
    costs, ends = rng.integers(3, size=30) / 2, np.where(rng.random(30) < 0.15, 9 * rng.random(30), INF)
    expected = costs + ends
    for _ in range(13):
        onward = [expected[sources == target].min(initial=INF) for target in targets]
        expected = np.minimum(expected, costs + onward)
    np.testing.assert_allclose(back_up(sources, targets, costs, ends), expected)


def test_surveys_know_the_true_costs_of_random_tasks():
    n_compared = 0
    for problem in map(problem_for, [*range(60), 132, 183, 258]):  # in the last, useless actions do harm
        space, vocabulary = StateSpace(compile_task(problem)), model_for(problem).vocabulary
        with suppress(UnreachableError):
            survey = Survey(pruned_ground(space), vocabulary, 1e6)
            if survey.is_complete and survey.n_seen < 60:
                expected = true_costs(State(space, 0), vocabulary.step_cost)
                costs = survey.costs_to_go(np.array([state.id for state in expected], np.int32))
                is_known = ~np.isnan(costs)
                assert is_known[0]
                np.testing.assert_allclose(costs[is_known], np.array([*expected.values()])[is_known])
                n_compared += is_known.sum()
    assert n_compared > 200


def test_a_survey_that_is_cut_short_claims_no_dead_end(tmp_path):
    problem = sokoban(tmp_path, "@      ", " $ $ $ ", "       ", "       ", ".  .  .")
    ground = pruned_ground(StateSpace(compile_task(problem)))
    survey = Survey(ground, model_for(problem).vocabulary, 1)
    assert not survey.is_complete
    assert np.isnan(survey.costs_to_go(np.arange(survey.n_seen, dtype=np.int32))).all()


def test_hints_prune_only_dead_ends(tmp_path):
    problem = sokoban(tmp_path, "@   ", " $$ ", "  ..")
    model, root = model_for(problem), stratagem.initial_state(problem.domain, problem)
    costs, n_pruned = true_costs(root, float), 0
    for state in [state for state, cost in costs.items() if 0 < cost < INF][:60]:
        for action, value in model.values(state).items():
            assert value < INF or costs[state.apply(action)] == INF
            n_pruned += value == INF
    assert n_pruned >= 5


def test_search_with_hints_is_complete_on_random_tasks():
    for problem in map(problem_for, range(60)):
        result = stratagem.plan(problem.domain, problem, model_for(problem), search="wastar")
        assert result.status == ("unsolvable" if optimal_cost(problem) is None else "solved")


def node(children, estimates=None):
    q, count = np.float32([[10, -30, 0]] * len(children)), len(children)
    graph, estimates = Graph(None, None, None, count, None), np.array(estimates or [10.0] * count)
    return Node(graph, 7, q, estimates, np.ones(count), np.int32(children))


def test_targets_come_from_plans_then_from_estimates():
    """State 1 leads to the goal 9. State 2 has an edge not taken, and 3 only a loop and a proven dead end."""
    nodes = {0: node([1, 2, 3]), 1: node([9, 8]), 2: node([7]), 3: node([3, 6], [10, INF])}
    known = np.array([NAN, NAN, NAN, 0, NAN, NAN, NAN, NAN])
    first, second, third, fourth = (each.targets for each in label(nodes, known, {0, 1}, is_cold=False))
    np.testing.assert_allclose(first, [[2, 0, 1], [15, 0, 0], [NAN, 1, 0]], atol=1e-6)
    np.testing.assert_allclose(second, [[1, 0, 1], [NAN, NAN, 0]])
    assert np.isnan(third).all()
    np.testing.assert_allclose(fourth, [[NAN, 1, NAN], [NAN, NAN, NAN]])
    assert label(nodes, known, {0, 1}, is_cold=True)[0].targets[1, COST] == 1 + 1 + 7


def test_the_gradient_of_the_loss_matches_differences():
    rng, lessons = np.random.default_rng(0), []
    for count in (1, 2, 4, 4, 5, 0, 3):
        targets = np.float32(rng.random((count, 3)) * [9, 1, 1])
        targets[:, CHOICE] = targets[:, CHOICE].round()
        targets[rng.random(count) < 0.2, COST] = targets[rng.random(count) < 0.2, CHOICE] = NAN
        targets[np.isnan(targets[:, COST]) & (rng.random(count) < 0.5), RISK] = NAN
        lessons.append(Lesson(None, targets))
    q = np.float32(rng.normal(3, 2, (19, 3)))
    losses, gradient = lesson_losses(q, lessons)
    assert (losses >= 0).all()
    for nudge in np.eye(q.size, dtype=np.float32).reshape(-1, *q.shape) / 100:
        rise = lesson_losses(q + nudge, lessons)[0].sum() - lesson_losses(q - nudge, lessons)[0].sum()
        assert gradient[nudge > 0][0] == pytest.approx(50 * rise, abs=3e-3)


def studied(problem, terms):
    model = model_for(problem)
    job = Job(compile_task(problem), model.vocabulary, model.parameters, TINY, np.random.default_rng(0))
    return study(job, terms, Network(model.architecture), Budget())


def test_a_survey_teaches_where_the_model_fails(tmp_path):
    problem = sokoban(tmp_path, "@    ", " $ $ ", ".   .")
    alone, helped = (studied(problem, Terms(2, 2, may_survey, False)) for may_survey in (False, True))
    assert (alone.expansions, alone.is_surveyed, helped.is_surveyed) == (None, None, True)
    assert not any((lesson.targets[:, CHOICE] == 1).any() for lesson in alone.lessons)
    assert sum((lesson.targets[:, CHOICE] == 1).any() for lesson in helped.lessons) > 10


def test_a_survey_finds_that_there_is_no_plan(tmp_path):
    (tmp_path / "board").write_text("0 2 1 3 4 5 6 7 8\n0 2 1 3")
    large, small = read_puzzles("tiles", tmp_path / "board")
    assert studied(small, Terms(2, 1, True, False)).is_unsolvable
    assert not studied(large, Terms(2, 1, False, False)).is_unsolvable


def test_a_problem_without_a_relaxed_plan_is_known_at_once(tmp_path):
    problem = sokoban(tmp_path, "$@     ", "       ", "   .   ")
    assert studied(problem, Terms(2, 1, False, False)).is_unsolvable
    assert stratagem.plan(problem.domain, problem, model_for(problem), search="wastar").expansions == 0


@pytest.mark.parametrize("optimizer", ["soap", "adam"])
def test_resumed_steps_are_small(tmp_path, optimizer):
    levels = [
        sokoban(tmp_path, "@" + " " * width, "$".center(width + 1), ".".rjust(width + 1))
        for width in (3, 4, 5)
    ]
    vectors = []
    for more in ({"max_updates": 20}, {"max_updates": 24, "optimizer": optimizer}):
        options = {"recipe": "deep", "settings": {"layers": 2, "replay_batch": 2} | more, "resume": True}
        model = stratagem.learn(
            levels[0].domain, levels, output=tmp_path / "m", on_warning=lambda _: None, **options
        )
        vectors.append(model.checkpoint_vectors["online"])
    assert 0 < abs(vectors[1] - vectors[0]).max() < 0.05


def test_the_estimate_prices_risk_and_choice_and_doubts_wild_costs(tmp_path):
    problem = sokoban(tmp_path, " @ $ .")
    state = stratagem.initial_state(problem.domain, problem)
    guide, actions = model_for(problem).guide(state.space), state.actions
    graph = guide.encoder.encode(state.space.applicable[: len(actions)])
    costs = guide.costs(graph, np.float32([[5, -30, 0], [200, 0, 0]]))
    np.testing.assert_allclose(costs, [5 + 4 * math.log(2), 15 + 24 * math.log(2)], rtol=1e-5)
