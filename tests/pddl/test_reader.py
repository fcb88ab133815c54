import pytest

from stratagem.errors import PDDLError, UnsupportedError
from stratagem.pddl import parse_domain, parse_problem, read_domain, read_plan, read_problem, validate_plan
from tests.pddl.samples import DOMAIN, PLAN, PROBLEM, edit, post, task
from tests.random_tasks import optimal_cost

PQG = "(:predicates (p) (q) (g))"
UNARY = "(:predicates (p ?x) (q ?x) (g))"
MARK = "(:action mark :parameters (?x - t) :effect (p ?x))"
PAY = (
    "(:action cheap :effect (p)) (:action on :precondition (p) :effect (and (g) (increase (total-cost) .25)))"
)
PAY += "(:action direct :effect (and (g) (increase (total-cost) 2) (increase total-cost 1)))"
METRIC = "(:metric minimize (total-cost))"

# The sections of a domain and of a problem, and the optimal cost or None.
TRAPS = {
    "adding wins over deleting": (
        f"{PQG} (:action a :effect (and (p) (g) (not (p))))",
        "(:goal (and (p) (g)))",
        1,
    ),
    "adding wins across conditional effects": (
        f"{PQG} (:action a :effect (and (when (q) (p)) (when (q) (not (p)))))",
        "(:init (q)) (:goal (p))",
        1,
    ),
    "conditions read the old state": (
        f"{PQG} (:action a :effect (and (p) (when (p) (q)) (when (q) (g))))",
        "(:goal (g))",
        3,
    ),
    "a quantified toggle": (
        f"{UNARY} (:action a :effect (forall (?x)"
        "(and (when (p ?x) (not (p ?x))) (when (not (p ?x)) (p ?x)))))",
        "(:objects a b) (:init (p a)) (:goal (and (p b) (not (p a))))",
        1,
    ),
    "nested conditions all count": (
        f"{PQG} (:action a :effect (when (p) (when (q) (g)))) (:action b :effect (p))",
        "(:init (q)) (:goal (g))",
        2,
    ),
    "a quantifier shadows a parameter": (
        f"{UNARY} (:action a :parameters (?x)"
        " :precondition (and (exists (?x) (q ?x)) (not (q ?x))) :effect (p ?x))",
        "(:objects a b) (:init (q a)) (:goal (p b))",
        1,
    ),
    "an inner forall does not capture an outer condition": (
        f"{UNARY} (:action a :parameters (?x) :effect (when (q ?x) (forall (?x) (p ?x))))",
        "(:objects a b) (:init (q a)) (:goal (and (p a) (p b)))",
        1,
    ),
    "quantifiers over no objects": (
        f"(:types t) {UNARY}",
        "(:objects a) (:goal (and (forall (?x - t) (p ?x)) (not (exists (?x - t) (and)))))",
        0,
    ),
    "imply under forall": (
        f"(:types t) {UNARY} {MARK}",
        "(:objects a b c - t) (:init (q a) (q c)) (:goal (forall (?x) (imply (q ?x) (p ?x))))",
        2,
    ),
    "two parameters may be one object": (
        f"{UNARY} (:action a :parameters (?x ?y) :precondition (and (p ?x) (p ?y)) :effect (g))",
        "(:objects a) (:init (p a)) (:goal (g))",
        1,
    ),
    "inequality": (
        f"{UNARY} (:action a :parameters (?x ?y) :precondition (not (= ?x ?y)) :effect (g))",
        "(:objects a) (:goal (g))",
        None,
    ),
    "constants are objects": (f"(:types t) (:constants k - t) {UNARY} {MARK}", "(:goal (p k))", 1),
    "a constant listed again": (
        f"(:types t) (:constants k - t) {UNARY} {MARK}",
        "(:objects k) (:goal (p k))",
        1,
    ),
    "subtypes": (f"(:types v - u u - t) {UNARY} {MARK}", "(:objects a - v) (:goal (p a))", 1),
    "supertypes do not fit": (f"(:types t - u) {UNARY} {MARK}", "(:objects a - u) (:goal (p a))", None),
    "two supertypes": (f"(:types v - u v - t) {UNARY} {MARK}", "(:objects a - v) (:goal (p a))", 1),
    "repeated types": (f"(:types t object t - object) {UNARY} {MARK}", "(:objects a - t) (:goal (p a))", 1),
    "either": (
        f"(:types t u v) {UNARY} (:action a :parameters (?x - (either t u)) :effect (p ?x))",
        "(:objects a - t b - u c - v) (:goal (or (p c) (and (p a) (p b))))",
        2,
    ),
    "a type is no predicate": ("(:types t) (:predicates (t ?t - t))", "(:objects t - t) (:goal (t t))", None),
    "negation waits for the fixpoint": (
        f"{PQG} (:derived (g) (not (b))) (:derived (b) (a)) (:derived (a) (or (p) (b)))"
        "(:action stop :effect (not (p)))",
        "(:init (p)) (:goal (g))",
        1,
    ),
    "decimal and zero costs": (f"{PQG} {PAY}", f"(:goal (g)) {METRIC}", 0.25),
    "no metric means length": (f"{PQG} {PAY}", "(:goal (g))", 1),
    "an undeclared total cost": (PQG, "(:init (= (total-cost) 0)) (:goal ())", 0),
    "a cost without a value forbids the action": (
        f"{UNARY} (:functions (f ?x))"
        "(:action a :parameters (?x) :effect (and (g) (increase (total-cost) (f ?x))))",
        f"(:objects a b c) (:init (= (f b) 4) (= (f c) 3)) (:goal (g)) {METRIC}",
        3,
    ),
    "a false static goal": (f"{PQG} (:action a :effect (g))", "(:goal (and (g) (q)))", None),
    "irregular initial atoms": (
        f"{PQG} (:action a :precondition () :effect (not (p)))",
        "(:init (and (p) (p) (not (q)) (and (g)))) (:goal (and (g) (and (not (p)) (not (q)))))",
        1,
    ),
    "sections in any order": (
        f"(:action 1st :effect (p?x) :parameters (?x -t)) {UNARY} (:types t) (:requirements :strips)",
        "(:goal (p 2)) (:init) (:objects 2 - t)",
        1,
    ),
    "a repeated name in a declaration": (
        "(:predicates (e ?x ?x))",
        "(:objects a b) (:init (e a b)) (:goal (e a b))",
        0,
    ),
    "keywords of other dialects as names": (
        "(:predicates (at ?x ?y) (increase ?x) (always))",
        "(:objects 5 start) (:init (at 5 start) (increase 5) (always)) (:goal (and (increase 5) (= 5 5)))",
        0,
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_meaning(name):
    domain, problem, cost = TRAPS[name]
    assert optimal_cost(task(domain, problem)) == cost


def error_after(old, new):
    with pytest.raises(PDDLError) as caught:
        if old in DOMAIN:
            parse_problem(PROBLEM, parse_domain(edit(DOMAIN, old, new)))
        else:
            parse_problem(edit(PROBLEM, old, new), parse_domain(DOMAIN))
    return caught.value


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(road ?b ?a)", "(raod ?b ?a)", "<domain>:11: unknown predicate 'raod'; did you mean 'road'?"),
        ("(road ?b ?a)", "(road ?b)", "<domain>:11: 'road' takes 2 arguments, not 1"),
        ("(road ?b ?a)", "(road ?b ?z)", "<domain>:11: unknown variable '?z'"),
        (
            "(road ?b ?a)",
            "(road ?b ?a",
            "<domain>:11: this parenthesis is not closed before ':effect' on line 12",
        ),
        (" 0.5)))", " 0.5))", "<domain>:13: this parenthesis is not closed before ':action' on line 17"),
        (" 0.5)))", " 0.5))))", "<domain>:20: this closing parenthesis has no opening one; the definition"),
        ("(at ?p ?t))))))", "(at ?p ?t)))))", "<domain>:1: this parenthesis is never closed"),
        ("depot - town", "depot - twon", "<domain>:4: unknown type 'twon'; did you mean 'town'?"),
        ("- thing town", "-- thing town", "<domain>:3: expected a type, found '--'"),
        ("thing town)", "thing thing - van town)", "<domain>:3: the types form a cycle"),
        (
            "(not (in ?p ?v))))",
            "(not (empty ?v))))",
            "<domain>:8: the derived predicates cannot be stratified",
        ),
        ("(in ?p ?v) (increase", "(empty ?v) (increase", "<domain>:16: 'empty' is derived"),
        (" 0.5)", " -1)", "<domain>:16: the cost -1 is negative"),
        (" 0.5)", " 1e300)", "<domain>:16: the cost 1e300 is above the limit"),
        (":action tip", ":action load", "<domain>:17: the action 'load' is declared twice"),
        (
            "(at crate hill)",
            "(at crates hill)",
            "<problem>:3: unknown object 'crates'; did you mean 'crate'?",
        ),
        ("(at ?p lake)", "(at ?p sea)", "<problem>:6: unknown object 'sea'"),
        (
            "hill lake - town",
            "hill lake RED - town",
            "<problem>:2: the object 'red' is declared with unrelated",
        ),
        ("(road hill lake)", "(not (road depot hill))", "<problem>:4: '(road depot hill)' is given as both"),
        (
            "(distance hill lake)",
            "(distance depot hill)",
            "<problem>:5: '(distance depot hill)' is given two",
        ),
        ("(:domain post)", "(:domain mail)", "<problem>:1: this problem is for the domain 'mail'"),
        ("(problem round)", "(domain round)", "<problem>:1: expected a problem, but this is a domain"),
    ],
)
def test_errors_name_their_line(old, new, message):
    error = error_after(old, new)
    assert str(error).startswith(message)
    assert type(error) is PDDLError


@pytest.mark.parametrize(
    ("old", "new", "line", "construct"),
    [
        ("(road ?b ?a)", "(< (distance ?a ?b) 3)", 11, "numeric conditions (<)"),
        ("(road ?b ?a)", "(= (distance ?a ?b) 3)", 11, "numeric conditions (=)"),
        ("(road ?b ?a)", "(preference p (road ?b ?a))", 11, "preferences"),
        ("(total-cost) 0.5", "(distance ?t ?t) 0.5", 16, "numeric effects (increase)"),
        (" 0.5)", " (* 2 (distance ?t ?t)))", 16, "numeric expressions (*)"),
        ("(not (at ?p ?t))", "(probabilistic 0.5 (at ?p ?t))", 16, "probabilistic"),
        ("(not (at ?p ?t))", "(oneof (at ?p ?t) (and))", 16, "nondeterministic"),
        (
            "(not (at ?p ?t))",
            "(when (empty ?v) (increase (total-cost) 1))",
            16,
            "conditional or quantified costs",
        ),
        (":action load", ":durative-action load", 13, "durative actions"),
        ("- number", "- town", 7, "functions whose values are objects"),
        ("(road hill lake)", "(at 10 (road hill lake))", 4, "timed initial literals"),
        ("minimize", "maximize", 7, "metrics"),
        ("minimize (total-cost)", "minimize (total-time)", 7, "metrics"),
        ("(:metric minimize (total-cost))", "(:constraints (always (empty red)))", 7, "constraints"),
    ],
)
def test_unsupported_constructs_are_named(old, new, line, construct):
    error = error_after(old, new)
    assert isinstance(error, UnsupportedError)
    assert error.line == line
    assert construct in error.cause


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.upper().encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", " ; x\r").encode(),
        lambda text: text.replace("\n", " ; caf\xe9 :-) \x85 (x\n\n").encode("latin-1") + b"; end",
        lambda text: text.replace(" ", "\t\xa0").encode() + b"\x1a",
    ],
)
def test_files_as_people_save_them(tmp_path, save):
    for name, text in [("domain", DOMAIN), ("problem", PROBLEM), ("plan", PLAN)]:
        (tmp_path / name).write_bytes(save(text))
    problem = read_problem(tmp_path / "problem", read_domain(tmp_path / "domain"))
    assert problem == post()
    assert validate_plan(problem, read_plan(tmp_path / "plan", problem=problem)).cost == 6.25


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"; nothing", "is empty"),
        (b"(define (domain d) (:action a (:action", "not closed before ':action'"),
        (edit(DOMAIN, "depot - town", "depot \u2013 town").encode(), "write a plain hyphen"),
        (DOMAIN.encode("utf-16"), "save the file as UTF-8"),
        (edit(DOMAIN, "post", "p\x1b[2Jost").encode(), r"unexpected character '\\x1b'"),
        (b"(define (domain d) (:oops)) ; \x1b]0;title\x07", "unknown section"),
    ],
)
def test_unreadable_content_gives_printable_errors(tmp_path, content, cause):
    (tmp_path / "domain").write_bytes(content)
    with pytest.raises(PDDLError, match=cause) as caught:
        read_domain(tmp_path / "domain")
    assert (str(caught.value) + caught.value.excerpt).isprintable()


def test_paths_that_are_no_files(tmp_path):
    with pytest.raises(PDDLError, match="is a folder"):
        read_domain(tmp_path)
    with pytest.raises(PDDLError, match=r"gone\\x1b: cannot read"):
        read_domain(tmp_path / "gone\x1b")


def test_a_lenient_domain_declares_what_it_uses():
    text = "(define (domain d) (:action a :parameters (?x)"
    text += " :effect (and (p ?x) (increase (total-cost) (f ?x ?x)))))"
    domain = parse_domain(text, lenient=True)
    assert (len(domain.predicates["p"]), len(domain.functions["f"])) == (1, 2)
    with pytest.warns(UserWarning, match="'p' takes 1 argument, not 0"):
        domain = parse_domain(edit(text, "(p ?x)", "(p ?x) (p)"), lenient=True)
    assert list(domain.predicates) == ["p", "p/0"]


def test_a_cost_function_without_parameters_needs_no_parentheses():
    text = (
        "(define (domain d) (:functions (total-cost) (fee)) (:action a :effect (increase (total-cost) {})))"
    )
    assert parse_domain(text.format("fee")) == parse_domain(text.format("(fee)"))
