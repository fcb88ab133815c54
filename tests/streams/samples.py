"""Small problems, and a way to write more in a few lines."""

import itertools
import random

from stratagem.streams import And, Exists, PDDLProblem, from_gen_fn, from_sampler, from_test

ALGORITHMS = ["incremental", "focused", "binding", "adaptive"]


def problem(actions, streams="", procedures=None, init=(), goal=("done",), constants=None):
    names = f"(:constants {' '.join(constants)})" if constants else ""
    domain = f"(define (domain test) {names} {actions})"
    return PDDLProblem(
        domain, constants or {}, f"(define (stream test) {streams})", procedures or {}, init, goal
    )


def finish(precondition, parameters="?x", cost=None):
    """An action that reaches the goal `(done)`."""
    price = "" if cost is None else f"(increase (total-cost) {cost})"
    return f"""(:action finish :parameters ({parameters}) :precondition (and {precondition})
        :effect (and (done) {price}))"""


def counting(start=0, step=1):
    return from_gen_fn(lambda *_: zip(itertools.count(start, step)))


NUMBERS = "(:stream numbers :outputs (?x) :certified (number ?x))"
GOOD = "(:stream good :inputs (?x) :domain (number ?x) :certified (good ?x))"


def good_number(is_good, numbers=None):
    procedures = {"numbers": numbers or counting(), "good": from_test(is_good)}
    return problem(finish("(good ?x)"), NUMBERS + GOOD, procedures)


_CLEAR = "(exists (?c) (and (crate-at ?c) {}))"
_APART = "(:stream apart :inputs (?x ?c) :domain (and (spot ?x) (crate ?c)) :certified (apart ?x ?c))"
IDIOMS = {
    "derived": (
        "(not (crowded ?b))",
        f"(:derived (crowded ?x) {_CLEAR.format('(not (apart ?x ?c))')})",
        _APART,
    ),
    "forall": ("(forall (?c) (imply (crate-at ?c) (apart ?b ?c)))", "", _APART),
    "predicate": (
        "(not (crowded ?b))",
        f"(:derived (crowded ?x) {_CLEAR.format('(near ?x ?c)')})",
        "(:predicate (near ?x ?c) (and (spot ?x) (crate ?c)))",
    ),
    "fluents": (
        "(clear ?b)",
        "",
        "(:stream clear :inputs (?x) :domain (spot ?x) :fluents (crate-at) :certified (clear ?x))",
    ),
}


def parking(idiom, crates=(6.0,), calls=None, seed=0):
    """A cart must stop between 5 and 10, more than 2 from each crate. Crates below 7 can be removed."""
    safety, derived, stream = IDIOMS[idiom]
    rng, calls = random.Random(seed), [] if calls is None else calls
    actions = f"""{derived}
        (:action roll :parameters (?a ?b) :precondition (and (cart-at ?a) (spot ?b) {safety})
          :effect (and (cart-at ?b) (not (cart-at ?a))))
        (:action remove :parameters (?c) :precondition (and (crate-at ?c) (light ?c))
          :effect (not (crate-at ?c)))"""

    def is_apart(spot, *crates):
        calls.append((spot, *crates))
        return all(abs(spot - crate) > 2 for crate in crates)

    procedures = {
        "far": from_sampler(lambda: (rng.uniform(5, 10),)),
        "apart": from_test(is_apart),
        "near": lambda spot, crate: not is_apart(spot, crate),
        "clear": from_test(lambda spot, fluents: is_apart(spot, *sorted(fact[1] for fact in fluents))),
    }
    init = [("spot", 0.0), ("cart-at", 0.0), *((name, c) for c in crates for name in ("crate", "crate-at"))]
    init += [("light", crate) for crate in crates if crate < 7]
    streams = f"(:stream far :outputs (?x) :certified (and (spot ?x) (far ?x))) {stream}"
    return problem(actions, streams, procedures, init, Exists(["?x"], And(("far", "?x"), ("cart-at", "?x"))))
