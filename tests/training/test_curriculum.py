from collections import Counter

import numpy as np
import pytest

from stratagem.errors import InputError
from stratagem.training.curriculum import Curriculum, Pool
from stratagem.training.episode import Episode, Plan
from stratagem.training.problems import hold_out
from stratagem.training.replay import Replay, Transition
from stratagem.training.settings import Settings
from stratagem.training.validation import Plateau, Score


def plan(cost):
    return Plan([[0]], [Transition(None, 0, 1.0, None, cost)])


def test_an_episode_decides_the_pool_and_the_best_plan_stays():
    curriculum = Curriculum(["p"], Settings())
    (entry,) = curriculum.entries
    for episode, pool, expansions in [
        (Episode(), Pool.UNSOLVED, (600, 0)),
        (Episode(), Pool.UNSOLVED, (1200, 5000)),
        (Episode(classical_plan=plan(9)), Pool.UNSOLVED, (2400, 0)),
        (Episode(["detour"], plan(4)), Pool.SATISFICED, (300, 0)),
        (Episode([], plan(5)), Pool.SOLVED, (300, 0)),
    ]:
        curriculum.record(entry, episode)
        assert (entry.pool, curriculum.expansions_for(entry)) == (pool, expansions)
    assert entry.best.cost == 4


def test_pools_are_drawn_by_weight_among_the_admitted():
    curriculum, rng = Curriculum(range(30), Settings(lookahead=3)), np.random.default_rng(0)
    curriculum.record(curriculum.entries[0], Episode([], plan(1)))
    curriculum.record(curriculum.entries[1], Episode(["detour"], plan(1)))
    draws = Counter(curriculum.draw(rng).exercise for _ in range(1800))
    assert draws == pytest.approx({0: 720, 1: 720, 2: 120, 3: 120, 4: 120}, rel=0.25)


def test_a_variation_is_learned_from_but_says_nothing_of_its_problem():
    curriculum = Curriculum(["p"], Settings())
    (entry,) = curriculum.entries
    curriculum.record(entry, Episode([], plan(5)))
    curriculum.record(entry, Episode(is_variation=True))
    curriculum.record(entry, Episode([], plan(2), is_variation=True))
    assert (entry.pool, entry.failures, entry.best.cost) == (Pool.SOLVED, 0, 5)
    assert {t.achieved for t in curriculum.draw_from_plans(40, np.random.default_rng(0))} == {2, 5}


def test_problems_that_resist_do_not_bar_the_way():
    curriculum = Curriculum(range(9), Settings(lookahead=1, episode_doublings=1))
    for admitted in (1, 2):
        curriculum.record(curriculum.entries[0], Episode())
        assert len(curriculum.admitted()) == admitted


def test_validation_takes_problems_of_every_size_unless_there_are_few():
    assert hold_out(range(10), 0.3) == ([0, 1, 2, 4, 5, 7, 8], [3, 6, 9])
    assert hold_out(range(3), 0.3) == ([0, 1, 2], [0, 1, 2])


def test_replay_forgets_the_oldest():
    replay = Replay(3)
    replay.extend(range(5))
    assert set(replay.draw(100, np.random.default_rng(0))) == {2, 3, 4}


def test_a_plateau_needs_neither_a_better_score_nor_a_new_plan():
    plateau = Plateau(patience=2)
    history = [(100, 5), (99.5, 5), (100, 6), (90, 6), (90, 6), (95, 6)]
    assert [plateau.is_reached(Score(0, 0, cost), planned) for cost, planned in history] == [False] * 5 + [
        True
    ]
    assert plateau.is_among_best(Score(0, 0, 90.5))
    assert not plateau.is_among_best(Score(1, 0, 10))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layer": 3}, "did you mean layers"),
        ({"layers": "2.5"}, "a whole number"),
        ({"pools": "maybe"}, "true or false"),
        ({"readout": "sum"}, "dueling or pooled"),
        ({"learning_rate": "nan"}, "at least 0"),
        ({"replay_batch": 0}, "at least 1"),
    ],
)
def test_a_bad_setting_is_explained(changes, message):
    with pytest.raises(InputError, match=message):
        Settings().changed(changes)
