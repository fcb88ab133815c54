"""Plans rest only on what was certified, in the state in which they use it."""

import pytest

from stratagem.streams import And, Not, WildOutput, from_fn, from_gen_fn, from_test, solve
from tests.streams.samples import ALGORITHMS, GOOD, NUMBERS, counting, finish, problem

pytestmark = [
    pytest.mark.parametrize("algorithm", ALGORITHMS),
    pytest.mark.filterwarnings("ignore::stratagem.streams.StreamWarning"),
]


def doorway(needs, goal, effect="", streams="", parameters="?t"):
    """A path from 0 to 1 or back exists only while the door is not shut."""
    actions = f"""
        (:action move :parameters (?a ?b {parameters}) :precondition (and (at ?a) {needs})
          :effect (and (at ?b) (been ?b) (not (at ?a)) {effect}))
        (:action open :precondition (shut) :effect (not (shut)))
        (:action close :precondition (not (shut)) :effect (and (shut) (closed)))"""
    streams += """(:stream path :inputs (?a ?b) :domain (and (room ?a) (room ?b)) :fluents (shut)
        :outputs (?t) :certified (and (path ?t) (motion ?a ?t ?b) (linked ?a ?b)))"""
    procedures = {
        "path": from_fn(lambda a, b, fluents: None if fluents or a == b else ([a, b],)),
        "length": lambda *_: 7,
        "scrapes": lambda path: False,
    }
    return problem(actions, streams, procedures, [("room", 0), ("room", 1), ("at", 0), ("shut",)], goal)


@pytest.mark.parametrize(
    ("needs", "term", "domain"),
    [
        ("(motion ?a ?t ?b) (path ?t)", None, None),
        ("(motion ?a ?t ?b)", "(length ?t)", "(path ?t)"),
        ("(motion ?a ?t ?b)", "(length ?a ?t ?b)", "(motion ?a ?t ?b)"),
    ],
)
def test_a_path_gets_its_fluents_whatever_else_mentions_it(algorithm, needs, term, domain):
    priced = (f"(increase (total-cost) {term})", f"(:function {term} {domain})") if term else ()
    plan, cost, _ = solve(doorway(needs, And(("at", 1), ("shut",)), *priced), algorithm, max_time=10)
    assert [action.name for action in plan] == ["open", "move", "close"]
    assert cost == (7 if term else 0)


def test_a_predicate_of_a_path_may_have_to_keep_an_effect_from_happening(algorithm):
    effect, predicate = "(when (scrapes ?t) (dented))", "(:predicate (scrapes ?t) (path ?t))"
    posed = doorway("(motion ?a ?t ?b)", And(("at", 1), Not(("dented",))), effect, predicate)
    assert [action.name for action in solve(posed, algorithm, max_time=10).plan] == ["open", "move"]


def test_a_fact_about_the_inputs_alone_holds_in_its_state_only(algorithm):
    goal = And(("been", 0), ("at", 1), ("shut",))
    posed = doorway("(linked ?a ?b)", goal, "(shut)", parameters="")
    plan = solve(posed, algorithm, max_time=10).plan
    assert [action.name for action in plan] == ["open", "move"] * 3


@pytest.mark.parametrize(
    "streams",
    [
        GOOD + "(:predicate (bad ?x) (good ?x))",
        "(:predicate (small ?x) (number ?x)) (:rule :inputs (?x) :domain (small ?x) :certified (bad ?x))",
    ],
)
def test_a_negated_fact_is_not_false_for_want_of_a_test_in_its_domain(algorithm, streams):
    procedures = {"numbers": counting(), "good": from_test(lambda x: True)}
    procedures |= dict.fromkeys(("bad", "small"), lambda x: x < 3)
    posed = problem(finish("(number ?x) (not (bad ?x))"), NUMBERS + streams, procedures)
    assert solve(posed, algorithm, max_time=10).plan[0].args[0] >= 3


@pytest.mark.parametrize("is_reached", [True, False])
def test_derivations_may_be_long(algorithm, is_reached):
    reached = "(:derived (reached ?x) (or (source ?x) (exists (?y) (and (edge ?y ?x) (reached ?y)))))"
    init = [("source", 0 if is_reached else -1), *(("edge", at, at + 1) for at in range(300))]
    goal = And(("done",), ("reached", 300) if is_reached else Not(("reached", 300)))
    posed = problem(reached + finish("(number ?x)"), NUMBERS, {"numbers": counting()}, init, goal)
    plan, _, certificate = solve(posed, algorithm, max_time=10)
    assert len(plan) == 1
    assert sum(fact[0] == "edge" for fact in certificate.preimage_facts) == 300 * is_reached


def test_a_recursive_predicate_that_is_met_twice_keeps_its_tests(algorithm):
    derived = """
        (:derived (hit ?x) (or (bad ?x) (exists (?y) (and (edge ?y ?x) (hit ?y)))))
        (:derived (fine ?x) (or (and (not (hit ?x)) (never ?x)) (and (not (hit ?x)) (number ?x))))"""
    procedures = {"numbers": from_gen_fn(lambda: zip(range(5))), "bad": lambda x: x < 3}
    posed = problem(derived + finish("(fine ?x)"), NUMBERS + "(:predicate (bad ?x) (number ?x))", procedures)
    assert solve(posed, algorithm, max_time=10).plan[0].args[0] >= 3


def test_a_wild_fact_may_come_late(algorithm):
    def numbers():
        return (WildOutput([], [("secret", at)] * (at == 1100)) for at in range(2000))

    posed = problem(finish("(secret ?x)"), NUMBERS, {"numbers": numbers})
    assert solve(posed, algorithm, max_time=20).plan == [("finish", (1100,))]
