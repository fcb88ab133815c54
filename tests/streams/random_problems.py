"""Random finite stream problems, and their answers by calling every stream to exhaustion.

Samplers draw from a few small integers, so they often return known values and each other's.
"""

import heapq
import itertools
import random
from collections import Counter
from typing import NamedTuple

from stratagem.pddl import Problem, Simulator, parse_domain
from stratagem.pddl.model import And, Atom
from stratagem.streams import PDDLProblem, from_gen_fn, from_test

VALUES = range(5)
STATIC = {"a": 1, "b": 1, "c": 1, "r": 2, "s": 2}
SAFETY = [
    "(forall (?z) (imply (f ?z) (free ?y ?z)))",
    "(not (unsafe ?y))",
    "(not (struck ?y))",
    "(not (collides ?x ?y))",
    "(free ?x ?y)",
    "(not (= ?x ?y))",
    "(not (g ?y))",
    "(linked ?y)",
    "(or (a ?y) (b ?x))",
    "(clear ?y)",
]
DERIVED = """
    (:derived (unsafe ?y) (exists (?z) (and (f ?z) (not (free ?y ?z)))))
    (:derived (struck ?y) (exists (?z) (and (g ?z) (collides ?y ?z))))
    (:derived (linked ?y) (or (f ?y) (exists (?z) (and (r ?z ?y) (linked ?z)))))"""


class Table(NamedTuple):
    inputs: list
    domain: list
    outputs: list
    certified: list
    results: dict


def text(atoms):
    return " ".join(f"({' '.join(atom)})" for atom in atoms)


class RandomProblem:
    def __init__(self, seed, has_leaf=False):
        """A leaf is a sampler that feeds no other stream. Each action gets a parameter for its output."""
        self.rng = rng = random.Random(seed)
        self.parameters = ["?x", "?y", "?t"][: 2 + has_leaf]
        pairs = list(itertools.product(VALUES, repeat=2))
        self.streams = {f"s{number}": self.stream() for number in range(rng.randint(2, 5))}
        things = [("thing", "?i"), ("thing", "?j")]
        free = {pair: [()] * (rng.random() < 0.7) for pair in pairs}
        self.streams["free"] = Table(["?i", "?j"], things, [], [("free", "?i", "?j")], free)
        if has_leaf:
            ways = {
                pair: [rng.choice([None, *zip(VALUES)]) for _ in range(rng.randint(0, 3))] for pair in pairs
            }
            certified = [("way", "?i", "?o", "?j"), ("route", "?o")]
            self.streams["way"] = Table(["?i", "?j"], things, ["?o"], certified, ways)
        self.collisions = {pair for pair in pairs if rng.random() < 0.3}
        self.prices = {value: rng.choice([0, 1, 2.5]) for value in VALUES}
        self.blockers = {value: rng.choice(VALUES) for value in VALUES}
        self.has_rule = rng.random() < 0.3
        self.init = [("thing", 0), ("thing", 1), ("f", 0), ("a", 0), (rng.choice("abc"), 1)]
        self.goal = rng.choice([[("won",)], [("won",), ("g", 1)], [("f", 1)], [("g", 0), ("won",)]])
        actions = " ".join(self.action(number) for number in range(rng.randint(2, 4)))
        self.domain = f"(define (domain random) (:predicates (won) (g ?x) (clear ?x)) {DERIVED} {actions})"
        self.tested = Counter()

    def atom(self, variables, must):
        name = self.rng.choice(list(STATIC))
        terms = [must, *(self.rng.choice(variables) for _ in range(STATIC[name] - 1))]
        return (name, *self.rng.sample(terms, len(terms)))

    def stream(self):
        rng = self.rng
        inputs, outputs = ["?i", "?j"][: rng.choice([0, 1, 1, 2])], ["?o"][: rng.random() < 0.75]
        outputs = outputs if inputs else ["?o"]
        domain = [self.atom(inputs, name) if rng.random() < 0.5 else ("thing", name) for name in inputs]
        certified = [self.atom(inputs + outputs, (outputs or inputs)[0]) for _ in range(rng.randint(1, 2))]
        results = {
            key: [rng.choice([None, *zip(VALUES)]) for _ in range(rng.randint(0, 3))]
            if outputs
            else [()] * (rng.random() < 0.6)
            for key in itertools.product(VALUES, repeat=len(inputs))
        }
        return Table(inputs, domain, outputs, certified + [("thing", name) for name in outputs], results)

    def action(self, number):
        rng = self.rng
        needs = text([self.atom(["?x", "?y"], "?y"), (rng.choice("ffg"), "?x"), ("thing", "?y")])
        effects = [
            "(f ?y) (not (f ?x))",
            "(g ?y)",
            "(f ?y)",
            "(won) (not (g ?x))",
            "(when (c ?x) (g ?x)) (won)",
        ]
        effects = effects[:3] + effects[3:][: 1 + self.is_monotone_in_c()]
        effect = f"{rng.choice(effects)} {'(won)' * (number == 0)}"
        if "?t" in self.parameters:
            needs += rng.choice(["(way ?x ?t ?y)", "(way ?y ?t ?y) (route ?t)", "(way ?x ?t ?y) (a ?t)"])
        return f"""(:action act{number} :parameters ({" ".join(self.parameters)})
            :precondition (and {needs} {" ".join(rng.sample(SAFETY, rng.randint(0, 2)))})
            :effect (and {effect} (increase (total-cost) (price ?y))))"""

    def is_monotone_in_c(self):
        """A condition of an effect must not change as streams are called."""
        return not any(atom[0] == "c" for table in self.streams.values() for atom in table.certified)

    def problem(self):
        entries = [
            f"""(:stream {name} :inputs ({" ".join(table.inputs)}) :domain (and {text(table.domain)})
                :outputs ({" ".join(table.outputs)}) :certified (and {text(table.certified)}))"""
            for name, table in self.streams.items()
        ]
        entries += [
            "(:predicate (collides ?i ?j) (and (thing ?i) (thing ?j))) (:function (price ?i) (thing ?i))",
            "(:stream clear :inputs (?i) :domain (thing ?i) :fluents (g) :certified (clear ?i))",
            "(:rule :inputs (?i ?j) :domain (and (s ?i ?j) (a ?i)) :certified (b ?j))" * self.has_rule,
        ]
        procedures = {name: self.procedure(name) for name in self.streams}
        procedures["collides"] = lambda *pair: self.count("collides", pair) or pair in self.collisions
        procedures["price"] = self.prices.get
        procedures["clear"] = from_test(
            lambda value, fluents: (
                self.count("clear", (value, frozenset(fluents))) or ("g", self.blockers[value]) not in fluents
            )
        )
        streams = f"(define (stream random) {' '.join(entries)})"
        self.tested.clear()
        self.facts = self.exhaust()
        return PDDLProblem(self.domain, {}, streams, procedures, self.init, ("and", *self.goal))

    def count(self, name, key):
        self.tested[name, key] += 1

    def procedure(self, name):
        table = self.streams[name]

        def results(*inputs):
            assert self.facts >= set(self.ground(table.domain, table.inputs, inputs)), "illegal inputs"
            self.count(name, inputs)
            return table.results[inputs]

        return from_gen_fn(results) if table.outputs else from_test(results)

    def ground(self, atoms, variables, values):
        binding = dict(zip(variables, values, strict=True))
        return [(atom[0], *map(binding.get, atom[1:])) for atom in atoms]

    def exhaust(self):
        facts, known = set(self.init), 0
        while known < len(facts):
            known = len(facts)
            for table in self.streams.values():
                for inputs, results in table.results.items():
                    if facts >= set(self.ground(table.domain, table.inputs, inputs)):
                        for outputs in (result for result in results if result is not None):
                            facts |= set(
                                self.ground(table.certified, table.inputs + table.outputs, inputs + outputs)
                            )
            if self.has_rule:
                facts |= {("b", fact[2]) for fact in facts if fact[0] == "s" and ("a", fact[1]) in facts}
        return facts | {("collides", *p) for p in self.collisions if all(("thing", v) in facts for v in p)}

    def simulator(self, facts):
        goal = And(tuple(Atom(fact[0], tuple(map(str, fact[1:]))) for fact in self.goal))
        objects = {str(value): ("object",) for value in VALUES}
        values = {("price", str(value)): price for value, price in self.prices.items()}
        init = tuple(tuple(map(str, fact)) for fact in facts if fact[0] != "clear")
        return Simulator(
            Problem("random", parse_domain(self.domain, lenient=True), objects, init, goal, values, True)
        )

    def enter(self, simulator, state):
        state = {fact for fact in state if fact[0] != "clear"}
        clear = [
            ("clear", str(v)) for v, blocker in self.blockers.items() if ("g", str(blocker)) not in state
        ]
        simulator.reset([*state, *clear])

    def cheapest_cost(self):
        simulator, order = self.simulator(self.facts), itertools.count()
        names = [schema.name for schema in simulator.problem.domain.schemas]
        actions = list(itertools.product(names, *[list(map(str, VALUES))] * len(self.parameters)))
        heap, seen = [(0.0, 0, simulator.state)], set()
        while heap:
            cost, _, state = heapq.heappop(heap)
            self.enter(simulator, state)
            if simulator.at_goal():
                return cost
            if (state := simulator.state) not in seen:
                seen.add(state)
                for action in list(filter(simulator.is_applicable, actions)):
                    simulator.reset(state)
                    heapq.heappush(heap, (cost + simulator.apply(action), next(order), simulator.state))
        return float("inf")

    def replay(self, plan, facts):
        """The cost of a plan that is valid with these facts, and with every true collision."""
        simulator, cost = self.simulator({*facts, *(f for f in self.facts if f[0] == "collides")}), 0
        for name, args in plan:
            self.enter(simulator, simulator.state)
            cost += simulator.apply((name, *map(str, args)))
        assert simulator.at_goal()
        return cost
