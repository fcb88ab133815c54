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
from stratagem.training.settings import RECIPES
from stratagem.training.study import Findings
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
    settings = {
        "max_updates": 250,
        "validation_share": 0.01,
        "layers": 2,
        "replay_batch": 16,
        "expansions_per_update": 4,
    }
    model = stratagem.learn(
        stacking_domain(), tmp_path, workers=1, settings=settings, on_warning=warnings.append
    )
    assert model.settings["lessons"]
    assert 15 < len(read) < 750
    assert any(warning.startswith("skipping a problem") for warning in warnings)
    assert model.curve[-1]["validation_solved"] == model.curve[-1]["validation_problems"]
    assert model.curve[-1]["learning_rate"] < RECIPES["deep"].learning_rate / 10


def test_a_backlog_without_plans_is_an_error(monkeypatch):
    monkeypatch.setattr(learning, "MOST_AT_ONCE", 5)
    problem = stratagem.revise_problem(stacking_problem(2, random.Random(0)), goal="(atop b1 b1)")
    with pytest.raises(stratagem.InputError, match="none of the training problems"):
        stratagem.learn(problem.domain, [problem] * 9, workers=1, on_warning=lambda _: None)


def backlog_after(findings, count, sizes=(2,)):
    stacks = [stacking_problem(size, random.Random(0)) for size in sizes]
    exercises = problems.read_exercises(stacking_domain(), stacks, print, int)
    backlog, rng = Backlog(exercises, lambda exercise: exercise, RECIPES["deep"]), np.random.default_rng(0)
    drawn = []
    for _ in range(count):
        drawn.append(assignment := backlog.assign(None, None, rng))
        assignment.take(findings)
    return backlog, drawn


def test_budgets_follow_what_successes_take():
    assert backlog_after(Findings(expansions=10), 60)[0].max_expansions == 200
    assert backlog_after(Findings(expansions=250), 60)[0].max_expansions == 750
    assert backlog_after(Findings(expansions=10**6), 60)[0].max_expansions == 3200


def test_failures_bring_easier_problems_larger_budgets_and_fewer_surveys():
    backlog, drawn = backlog_after(Findings(is_surveyed=False), 60, sizes=(3, 9, 12))
    sizes = [each.exercise.size for each in drawn[30:]]
    assert 20 < sizes.count(min(sizes)) < 30
    assert backlog.max_expansions > 600
    terms = [each.work.args[1] for each in drawn]
    assert terms[0].may_survey and sum(each.may_survey for each in terms[30:]) < 5
    assert terms[0].weight == 2 and terms[-1].weight > 9
    assert all(each.is_cold for each in terms)


def test_the_deep_recipe_resumes_and_repeats_itself(tmp_path, small_stacks):
    def run(name, updates, **more):
        settings = {"max_updates": updates, "layers": 2, "replay_batch": 8}
        options = {"workers": 2, "recipe": "deep", "settings": settings, "on_warning": lambda _: None}
        return stratagem.learn(
            stacking_domain(), small_stacks[:10], output=tmp_path / name, **options, **more
        )

    first = run("a", 10)
    assert run("b", 10).digest == first.digest == stratagem.load_model(tmp_path / "a").digest
    later = run("a", 15, resume=True)
    assert later.checkpoint["adam_steps"] == 15 and later.curve[: len(first.curve)] == first.curve
    moved = abs(later.checkpoint_vectors["online"] - first.checkpoint_vectors["online"]).max()
    assert 0 < moved < 0.01


def test_a_broken_problem_among_the_held_out_is_skipped(stacking_files):
    (stacking_files / "small/z.pddl").write_text("(")
    settings, warnings = {"max_updates": 1, "layers": 1, "validation_share": 0.1}, []
    stratagem.learn("domain.pddl", "small", recipe="deep", settings=settings, on_warning=warnings.append)
    assert "z.pddl" in warnings[0]


def test_noisy_scores_keep_the_latest_weights_unless_they_are_clearly_worse():
    plateau = Plateau(patience=1, is_noisy=True, best=Score(25, 0, 0.0))
    assert plateau.is_among_best(Score(30, 0, 0.0)) and not plateau.is_among_best(Score(35, 0, 0.0))


@pytest.mark.parametrize("way", ["tree search", "epsilon-greedy"])
def test_the_other_ways_to_explore_learn_too(way, small_stacks):
    last = exploration.curve(way, stacking_domain(), small_stacks[:10], 60, max_updates=100)[-1]
    assert last["validation_solved"] == last["validation_problems"]
