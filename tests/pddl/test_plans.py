import pytest

from stratagem.errors import InputError, PDDLError
from stratagem.pddl import Step, format_plan, parse_plan, revise_problem, trace_plan, validate_plan
from stratagem.pddl.model import Atom
from tests.pddl.samples import PLAN, edit, post

STEPS = PLAN.splitlines()


def test_a_plan_may_be_tuples_or_lines():
    for plan in (parse_plan(PLAN), STEPS, list(map(Step, STEPS)), PLAN.upper().splitlines()):
        assert validate_plan(post(), plan).message == "the plan is valid: 5 steps, cost 6.25"
    assert format_plan(STEPS, 0.1 + 0.2, True) == PLAN + "; cost = 0.3 (general cost)\n"
    assert format_plan([]) == "; cost = 0 (unit cost)\n"


def test_step_numbers_and_durations_are_skipped():
    timed = "".join(f"{number}.000: {step} [1.0]\n" for number, step in enumerate(STEPS))
    assert parse_plan(timed + "; cost = 1") == parse_plan(PLAN)


@pytest.mark.parametrize(
    ("plan", "step", "cost", "message"),
    [
        (
            STEPS[:1] + STEPS[2:],
            2,
            0.5,
            "(load crate red hill) cannot be applied: the precondition (at red hill) is false",
        ),
        (["(tip red depot)"], 1, 0, "the precondition (not (empty red)) is false"),
        (
            ["(drive red depot lake)"],
            1,
            0,
            "the precondition (or (road depot lake) (road lake depot)) is false",
        ),
        ([STEPS[1], "(drive red hill depot)"], 2, 2, "its cost (distance hill depot) has no value"),
        (["(fly\x1b red)"], 1, 0, r"unknown action 'fly\x1b'"),
        (STEPS[:2] + STEPS[3:], None, 5.75, "without reaching the goal: (at crate lake) is false"),
    ],
)
def test_a_bad_plan_names_its_step_and_the_false_condition(plan, step, cost, message):
    validation = validate_plan(post(), plan)
    assert (bool(validation), validation.step, validation.cost) == (False, step, cost)
    assert validation.message.endswith(message)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("(drve red hill lake)", "unknown action 'drve'; did you mean 'drive'?"),
        ("(drive red hill lak)", "unknown object 'lak'; did you mean 'lake'?"),
        ("(drive red hill)", "'drive' takes 3 arguments, not 2"),
        ("(drive crate hill lake)", "argument 1 of 'drive' must have type van, but 'crate' has type parcel"),
        ("drive red hill lake", "expected an action such as '(move a b)', found 'drive'"),
        ("(drive red hill lake", "this parenthesis is never closed"),
    ],
)
def test_a_malformed_step_names_its_line(line, cause):
    with pytest.raises(PDDLError) as caught:
        parse_plan("; comment\n" + edit(PLAN, STEPS[3], line), problem=post())
    assert (caught.value.line, caught.value.cause, caught.value.excerpt) == (5, cause, line)


def test_the_state_and_cost_after_each_step():
    trace = list(trace_plan(post(), STEPS))
    assert [(step.action, step.cost) for step in trace] == list(
        zip(STEPS, [0.5, 2.5, 3, 6.25, 6.25], strict=True)
    )
    assert trace[1].state - trace[0].state == {("at", "red", "hill")}
    with pytest.raises(InputError, match="step 2: "):
        list(trace_plan(post(), STEPS[:1] * 2))


def test_the_rest_of_a_plan_from_an_observed_state():
    problem = post()
    expected = list(trace_plan(problem, STEPS))[1].state
    assert validate_plan(problem, STEPS[2:], expected).cost == 3.75
    observed = expected - {("at", "crate", "hill")} | {("at", "crate", "lake")}
    assert validate_plan(problem, STEPS[2:], observed).condition == Atom("at", ("crate", "hill"))
    assert validate_plan(revise_problem(problem, init=observed), STEPS[3:])
    with pytest.raises(PDDLError, match="unknown object 'blue'"):
        validate_plan(problem, [], [("at", "blue", "hill")])
