import re
import traceback

import numpy as np
import pytest

from stratagem.errors import InputError, UnsupportedError
from stratagem.streams import (
    Equal,
    FunctionInfo,
    PlanConstraints,
    StreamInfo,
    WildOutput,
    from_fn,
    from_gen_fn,
    from_test,
    solve,
)
from tests.streams.samples import ALGORITHMS, GOOD, NUMBERS, counting, finish, good_number, problem

BASE = good_number(bool)
PRICED = problem(
    finish("(number ?x)", cost="(price ?x)"), "(:function (price ?x) (number ?x))", init=[("number", 7)]
)


def with_streams(text):
    return BASE._replace(stream_pddl=f"(define (stream test)\n{text})")


@pytest.mark.parametrize(
    ("posed", "message"),
    [
        (
            BASE._replace(stream_map={"number": counting()}),
            "for the stream 'numbers'; did you mean 'number'?",
        ),
        (good_number(bool, 5), "the stream 'numbers' is 5, which cannot be called"),
        (good_number(bool, from_fn(lambda: (1, 2))), "numbers() gave 2 outputs, but declares 1"),
        (good_number(bool, from_fn(lambda: np.zeros(1))), "numbers() gave array([0.0]), not a tuple of 1"),
        (good_number(bool, from_fn(WildOutput)), "a WildOutput, which needs from_list_fn"),
        (
            problem(
                finish("(fine ?x)"),
                """(:stream s :fluents (done) :outputs (?x) :certified (good ?x))
                (:rule :inputs (?x) :domain (good ?x) :certified (fine ?x))""",
                {"s": counting()},
            ),
            "'s' has :fluents, so an action must name 'good'",
        ),
        (good_number(bool, lambda: 1), "wrap the procedure in from_gen_fn"),
        (
            PRICED._replace(stream_map={"price": lambda x: -1}),
            "price(7) is -1.0, but a cost must not be negative",
        ),
        (
            PRICED._replace(stream_map={"price": lambda x: None}),
            "price(7) is None, but a cost must be a number",
        ),
        (BASE._replace(init=[Equal(("price",), -2)]), "init: ('price',) is -2.0"),
        (BASE._replace(init=["number"]), "init: expected a tuple that starts with a name, found 'number'"),
        (BASE._replace(goal=("good", "?x")), "no quantifier binds '?x'"),
        (BASE._replace(goal=("not",)), "'not' takes 1 argument, not 0"),
        (BASE._replace(domain_pddl="(define (domain d) (:constants c))"), "no value for the constant 'c'"),
        (BASE._replace(init=None), "init: expected a list of facts, found None"),
        (BASE._replace(stream_map=[counting()]), "stream_map must be a dict whose keys are names"),
        (BASE[:5], "a problem has the fields"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_place(posed, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        solve(posed)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(:stream s :inputs (x))", "expected a variable"),
        ("(:stream s :outputs (?x ?x))", "'?x' is declared twice"),
        ("(:stream s :inputs (?x) :outputs (?x))", "'?x' is both input and output of 's'"),
        ("(:stream s :domain (number ?x))", "'?x' is not an input of 's'"),
        ("(:stream s :certified (number ?x))", "'?x' is not an input or output of 's'"),
        ("(:stream s :inputs (?x) :domain (not (number ?x)))", "only atoms and 'and' are allowed"),
        ("(:stream s :certified (number five))", "unknown constant 'five'"),
        ("(:stream s :output (?x))", "did you mean ':outputs'?"),
        (NUMBERS + NUMBERS, "'numbers' is declared twice"),
        ("(:wild-stream s)", "any stream may yield a WildOutput"),
        ("(:optimizer o)", "optimizers (:optimizer) are not supported"),
    ],
)
def test_a_bad_declaration_is_reported_with_its_line(text, message):
    with pytest.raises(InputError, match=f"<streams>:2: .*{re.escape(message)}"):
        solve(with_streams(text))


def test_an_iterator_never_passes_for_a_truth_value():
    with pytest.raises(ValueError, match="a test returns a truth value"):
        from_test(lambda x: (yield False))
    posed = problem(finish("(good ?x)"), "(:predicate (good ?x) (number ?x))", {"good": from_test(bool)})
    with pytest.raises(ValueError, match="the predicate 'good' takes a plain function"):
        solve(posed)


def test_a_deadline_that_has_passed_is_a_timeout():
    assert solve(BASE, max_time=-0.01).status == "timeout"


def test_durative_actions_are_refused():
    with pytest.raises(UnsupportedError, match="durative actions"):
        solve(problem("(:durative-action wait)"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "adaptve"}, "did you mean 'adaptive'?"),
        ({"max_tme": 1}, "did you mean 'max_time'?"),
        ({"success_cost": -1}, "success_cost must be a number that is not negative"),
        ({"replan_actions": [1]}, "replan_actions must be a collection of names"),
        ({"constraints": PlanConstraints([[("finish", 1)]], None)}, "a list of (name, arguments)"),
        ({"replan_actions": "finish"}, "replan_actions must be a collection of names"),
        ({"constraints": {"max_cost": 1}}, "constraints must be a PlanConstraints"),
        ({"constraints": PlanConstraints([("finish", [1])])}, "a skeleton is a list of (name, arguments)"),
        ({"stream_info": {"good": StreamInfo(p_success="high")}}, "'good': p_success must be a number"),
        ({"stream_info": {"good": StreamInfo(defer_fn=None)}}, "defer_fn is None, not a function"),
        ({"stream_info": {"good": 1}}, "not a StreamInfo"),
        ({"constraints": PlanConstraints([[("finsh", [1])]])}, "did you mean 'finish'?"),
        ({"constraints": PlanConstraints([[("finish", [])]])}, "'finish' takes 1 argument, not 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        solve(BASE, **options)


@pytest.mark.parametrize(
    ("posed", "message"),
    [
        (BASE._replace(init=[("good", 1, 2)]), "init: 'good' takes 1 argument, not 2"),
        (BASE._replace(init=[("nomber", 1)]), "did you mean 'number'? (it appears nowhere else)"),
        (
            with_streams(NUMBERS + GOOD.replace(":domain (number ?x)", "")),
            "'?x' is in no atom of the :domain",
        ),
        (problem("(:predicates (good ?x ?y))" + finish("(good ?x)"), *("", {}, [("good", 1)])), "takes 2"),
        (problem("(:derived (d) (a ?y))" + finish("(d)", ""), init=[("a", 1)]), "nothing declares '?y'"),
    ],
)
def test_loose_input_gets_a_warning_and_still_works(posed, message):
    with pytest.warns(UserWarning) as caught:
        assert solve(posed, max_time=20).plan
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_exception_keeps_its_traceback_and_gains_a_note(algorithm):
    def faulty_test(number):
        raise KeyError(number)

    with pytest.raises(KeyError) as caught:
        solve(good_number(faulty_test, from_gen_fn(lambda: [(42,)])), algorithm)
    assert caught.value.__notes__ == ["raised by the stream good(42)"]
    assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "faulty_test"


def test_a_hint_that_raises_is_set_aside():
    hints = {"numbers": StreamInfo(lambda: 1 / 0), "other": FunctionInfo()}
    with pytest.warns(UserWarning, match=r"the hint for numbers\(\) raised ZeroDivisionError"):
        assert solve(BASE, stream_info=hints).plan


def test_a_hint_that_gives_no_tuples_is_set_aside():
    hints = {"numbers": StreamInfo(opt_gen_fn=lambda: iter([[5]]))}
    with pytest.warns(UserWarning, match="the hint for numbers"):
        assert solve(BASE, stream_info=hints).plan
