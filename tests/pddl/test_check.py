import pickle

import pytest

from stratagem.errors import UnsupportedError
from stratagem.pddl import check_files, parse_domain, parse_problem
from tests.pddl.samples import DOMAIN, PROBLEM, edit


@pytest.fixture
def check(tmp_path):
    def run(*texts):
        paths = [tmp_path / f"{number}.pddl" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text)
        return check_files(paths[0], paths[1:])

    return run


def places(errors):
    return [(error.source[-6], error.line) for error in errors]


def test_clean_files_have_no_errors(check):
    assert check(DOMAIN, PROBLEM, PROBLEM) == []


def test_each_mistake_is_reported_once_and_in_order(check):
    domain, problem = DOMAIN, PROBLEM
    for old, new in [
        (":predicates", ":predicate"),
        ("(road ?a ?b - town)", "(road a ?b - town)"),
        ("(road ?a ?b) (road ?b ?a)", "(Raod ?a ?b) (> (distance ?a ?b) 1)"),
        (":precondition (and (at ?v ?t) (at", ":precondtion (and (at ?v) (at"),
    ]:
        domain = edit(domain, old, new)
    for old, new in [("- parcel", "- parsel"), ("(at crate hill)", "(at crate hil)"), ("?p lake", "?q lake")]:
        problem = edit(problem, old, new)
    errors = check(domain, PROBLEM, problem)
    assert places(errors) == [*(("0", line) for line in (5, 6, 11, 11, 15, 15)), ("2", 2), ("2", 3), ("2", 6)]
    assert errors[2].cause == "unknown predicate 'raod'; did you mean 'road'?"
    assert errors[2].excerpt.startswith(":precondition (and (at ?v ?a) (or (Raod ?a ?b)")
    assert [type(error) for error in errors].index(UnsupportedError) == 3
    assert [vars(error) for error in pickle.loads(pickle.dumps(errors))] == [vars(error) for error in errors]


def test_arguments_of_the_wrong_type_are_reported_but_do_not_stop_reading(check):
    domain = edit(DOMAIN, "(in ?p ?v) (increase", "(in ?p ?t) (increase")
    problem = edit(PROBLEM, "(road hill lake)", "(road hill red)")
    assert [error.cause for error in check(domain, problem)] == [
        "argument 2 of 'in' must have type van, but '?t' has type town",
        "argument 2 of 'road' must have type town, but 'red' has type van",
    ]
    assert ("road", "hill", "red") in parse_problem(problem, parse_domain(domain)).init


def test_problems_get_a_syntax_check_without_a_domain(check):
    assert places(check(DOMAIN + ")", PROBLEM, PROBLEM + ")")) == [("0", 21), ("2", 8)]


def test_a_flood_of_errors_is_cut_short(check):
    errors = check(DOMAIN, edit(PROBLEM, "(road hill lake)", "(road hill sea)\n" * 500))
    assert len(errors) == 101
    assert errors[-1].cause == "checking stopped after 100 errors"
