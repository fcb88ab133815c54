"""Leaves: samplers whose outputs go straight into one action."""

import pytest

from stratagem.streams import PartialInputs, StreamInfo, from_fn, from_test, solve
from tests.streams.samples import counting, problem

GO = """(:action go :parameters (?a ?t ?b) :precondition (and (at ?a) (next ?a ?b) (way ?a ?t ?b) {})
    :effect (and (at ?b) (not (at ?a))))"""
WAY = """(:stream way :inputs (?a ?b) :domain (and (place ?a) (place ?b))
    :outputs (?t) :certified (way ?a ?t ?b))"""


def corridor(length):
    return [
        ("at", 0),
        *(("place", n) for n in range(length + 1)),
        *(("next", n, n + 1) for n in range(length)),
    ]


def test_a_large_layer_has_only_the_instances_that_a_reachable_action_can_use():
    assumed = set()
    hints = {"way": StreamInfo(PartialInputs(test=lambda *pair: assumed.add(pair) or True))}
    posed = problem(
        GO.format(""), WAY, {"way": from_fn(lambda a, b: (f"{a}-{b}",))}, corridor(200), ("at", 200)
    )
    assert [step.args[1] for step in solve(posed, stream_info=hints).plan] == [
        f"{n}-{n + 1}" for n in range(200)
    ]
    assert len(assumed) < 200 * 200 / 10


@pytest.mark.parametrize("algorithm", ["focused", "binding", "adaptive"])
def test_a_leaf_is_not_called_blindly_while_optimistic_plans_exist(algorithm):
    """Samplers are often written for sensible inputs only, though their declarations allow more."""
    streams = f"""{WAY} (:stream key :outputs (?k) :certified (key ?k))
        (:stream fits :inputs (?k) :domain (key ?k) :certified (fits ?k))"""
    procedures = {
        "way": from_fn(lambda a, b: (1 / (b - a) + 0.5,)),
        "key": counting(10),
        "fits": from_test(lambda key: key == 40),
    }
    posed = problem(GO.format("(exists (?k) (fits ?k))"), streams, procedures, corridor(2), ("at", 2))
    assert len(solve(posed, algorithm, max_time=60).plan) == 2
