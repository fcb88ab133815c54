import random

import numpy as np
import pytest

import stratagem
from benchmarks import exploration
from stratagem.api import learning
from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.pddl import format_problem
from stratagem.training import problems
from stratagem.training.backlog import Backlog
from stratagem.training.episode import Episode, make_plan
from stratagem.training.replay import Transition
from stratagem.training.settings import Settings
from stratagem.training.validation import Plateau, Score


def test_many_problems_are_read_on_demand_and_bad_ones_are_skipped(tmp_path, monkeypatch):
    rng, read, warnings = random.Random(0), [], []
    for number in range(1500):
        (tmp_path / f"p{number}.pddl").write_text(
            format_problem(stacking_problem(3, rng)) if number % 9 else "("
        )
    reader = problems.read_problem
    monkeypatch.setattr(
        problems, "read_problem", lambda *args, **more: read.append(args) or reader(*args, **more)
    )
    settings = {"max_updates": 200, "validation_share": 0.01}
    model = stratagem.learn(
        stacking_domain(), tmp_path, workers=1, settings=settings, on_warning=warnings.append
    )
    assert 15 < len(read) < 750
    assert any(warning.startswith("skipping a problem") for warning in warnings)
    assert model.curve[-1]["validation_solved"] == model.curve[-1]["validation_problems"]
    assert model.curve[-1]["learning_rate"] < Settings.learning_rate / 10


def test_a_backlog_without_plans_is_an_error(monkeypatch):
    monkeypatch.setattr(learning, "MOST_AT_ONCE", 5)
    problem = stratagem.revise_problem(stacking_problem(2, random.Random(0)), goal="(atop b1 b1)")
    with pytest.raises(stratagem.InputError, match="none of the training problems"):
        stratagem.learn(problem.domain, [problem] * 9, workers=1, on_warning=lambda _: None)


def test_budgets_follow_what_successes_take_and_plans_are_forgotten():
    [exercise] = problems.read_exercises(
        stacking_domain(), [stacking_problem(2, random.Random(0))], print, int
    )
    backlog = Backlog(["a"], lambda _: exercise, Settings(replay_size=500))
    entry = backlog.draw(np.random.default_rng(0))
    assert backlog.expansions_for(entry)[0] == 300
    for number in range(100):
        plan = make_plan([[0]], [Transition(None, number, 1.0, None)])
        backlog.record(entry, Episode(plan=plan, expansions=250))
    assert backlog.expansions_for(entry)[0] == 1000
    assert min(step.action for step in backlog.draw_from_plans(99, np.random.default_rng(0))) == 89


def test_noisy_scores_keep_the_latest_weights_unless_they_are_clearly_worse():
    plateau = Plateau(patience=1, is_noisy=True, best=Score(25, 0, 0.0))
    assert plateau.is_among_best(Score(30, 0, 0.0)) and not plateau.is_among_best(Score(35, 0, 0.0))


@pytest.mark.parametrize("way", ["tree search", "epsilon-greedy"])
def test_the_other_ways_to_explore_learn_too(way, small_stacks):
    last = exploration.curve(way, stacking_domain(), small_stacks[:10], 60, max_updates=100)[-1]
    assert last["validation_solved"] == last["validation_problems"]
