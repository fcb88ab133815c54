"""`Task.solve` replays each plan, so these tests check only what the replay leaves out."""

import itertools
import math

import pytest

from stratagem.robots import blocked, kitchen, packed, rovers


def names(outcome, action):
    return [
        tuple(a for a in args if isinstance(a, str)) for name, args in outcome.solution.plan if name == action
    ]


def test_seven_blocks_are_packed():
    task = packed(7, seed=1)
    places = [args[3].position for name, args in task.solve().solution.plan if name == "place"][-7:]
    assert all(abs(place[:2]).max() <= (0.27 - 0.07) / 2 + 1e-3 for place in places)
    assert all(math.dist(*pair) >= 0.07 for pair in itertools.combinations(places, 2))


@pytest.mark.parametrize("algorithm", ["incremental", "focused", "binding"])
def test_every_algorithm_drives_the_robots(algorithm):
    assert names(packed(1).solve(algorithm), "place") == [("left", "block1", "plate")]
    assert len(names(rovers(1).solve(algorithm), "report")) >= 3


def test_a_cheap_plan_moves_the_obstruction():
    """The far block is 9 m from the plate, so no plan that fetches it costs less than 40."""
    outcome = blocked().solve(success_cost=32)
    assert outcome.solution.cost <= 32
    assert [name for _, name, _ in names(outcome, "pick")][-1] == "near"
    assert ("left", "red", "near_table") in names(outcome, "pick")


def test_rovers_report_every_objective():
    reported = {subject for _, subject, _ in names(rovers(4, seed=2).solve(), "report")}
    assert {f"objective{at}" for at in range(1, 5)} < reported


def test_cooking_needs_both_arms():
    arms = [arm for arm, name, _ in names(kitchen("cook").solve(), "pick") if name == "cabbage"]
    assert arms[0] == "right"
    assert "left" in arms


def test_serving_pours_and_stacking_builds_a_tower():
    assert [step[1:] for step in names(kitchen("serve").solve(), "pour")] == [("green_cup", "bowl")]
    assert names(kitchen("stack").solve(), "stack")[-1][1:] == ("blue_cup", "yellow_block")


@pytest.mark.parametrize("scene", [packed, blocked, rovers])
def test_size_and_seed_lay_out_a_scene(scene):
    def layout(size, seed):
        return [body.pose.position.tolist() for body in scene(size, seed).world.bodies.values()]

    assert layout(3, 1) == layout(3, 1) != layout(3, 2)
    assert len(layout(6, 1)) > len(layout(3, 1))
