"""Small random tasks that use every feature of the model, and brute-force answers for them."""

import heapq
import itertools
import random
from dataclasses import replace

from stratagem.pddl import Simulator, format_domain, parse_domain
from stratagem.pddl.model import (
    EQUALS,
    TRUE,
    And,
    Atom,
    Axiom,
    Domain,
    Effect,
    Exists,
    Forall,
    Not,
    Or,
    Problem,
    Schema,
    Variable,
)

MAX_FLUENT_ATOMS = 12
"""So no task has more than 4,096 states."""


def random_task(seed, strips=False):
    """With `strips`, there are only types, constants, equality and conjunctions of literals."""
    generator = _Generator(random.Random(seed), strips)
    for _ in range(8):
        problem = generator.problem(f"task-{seed}")
        layers = _layers(problem)
        if len(layers) > 3:
            break
    return replace(problem, goal=generator.goal(problem, layers))


def all_actions(problem):
    return [
        (schema.name, *objects)
        for schema in problem.domain.schemas
        for objects in itertools.product(*(problem.objects_of(p.types) for p in schema.parameters))
    ]


def successors(problem, state):
    """Each applicable action, with the next state and its cost."""
    return _successors(Simulator(problem), all_actions(problem), state)


def optimal_cost(problem):
    """The cost of a cheapest plan, or None if there is no plan."""
    simulator, actions = Simulator(problem), all_actions(problem)
    ties = itertools.count()
    frontier, closed = [(0.0, next(ties), simulator.state)], set()
    while frontier:
        cost, _, state = heapq.heappop(frontier)
        if state not in closed:
            closed.add(state)
            simulator.reset(state)
            if simulator.at_goal():
                return cost
            for _, successor, step in _successors(simulator, actions, state):
                heapq.heappush(frontier, (cost + step, next(ties), successor))
    return None


def _successors(simulator, actions, state):
    simulator.reset(state)
    found = []
    for action in list(filter(simulator.is_applicable, actions)):
        simulator.reset(state)
        cost = simulator.apply(action)
        found.append((action, simulator.state, cost))
    return found


def _layers(problem, limit=40):
    """The first states by their distance from the initial one."""
    simulator, actions = Simulator(problem), all_actions(problem)
    layers, seen = [[simulator.state]], {simulator.state}
    while len(seen) < limit:
        reached = [s for state in layers[-1][:6] for _, s, _ in _successors(simulator, actions, state)]
        if not (fresh := [state for state in dict.fromkeys(reached) if state not in seen]):
            break
        layers.append(fresh)
        seen.update(fresh)
    return layers


class _Generator:
    def __init__(self, rng, strips):
        self.rng, self.strips = rng, strips
        self.numbers = itertools.count()

    def chance(self, probability):
        return self.rng.random() < probability

    def feature(self, probability):
        return not self.strips and self.chance(probability)

    def problem(self, name):
        rng = self.rng
        self.types = {
            "object": (),
            "t0": ("object",),
            "t1": ("object",),
            "t2": (rng.choice(["object", "t0"]),),
        }
        if self.feature(0.4):
            self.types["t2"] = ("t0", "t1")
        self.constants = {"c0": (rng.choice(list(self.types)),)} if self.chance(0.4) else {}
        objects = dict(self.constants)
        while len(objects) < 3 or (len(objects) < 4 and self.chance(0.3)):
            objects[f"o{len(objects)}"] = (rng.choice(list(self.types)),)
        *_, original, twin = objects
        if has_twins := self.chance(0.4):
            objects[twin] = objects[original]

        self.fluents, room = {}, MAX_FLUENT_ATOMS
        while room and len(self.fluents) < 5:
            arity = rng.choice([n for n in (0, 1, 1, 1, 2) if len(objects) ** n <= room])
            self.fluents[f"f{len(self.fluents)}"] = arity
            room -= len(objects) ** arity
        statics = {f"s{number}": rng.choice([0, 1, 2, 2, 3]) for number in range(rng.randint(0, 2))}
        self.arities = self.fluents | statics
        self.functions = {"price": rng.randint(0, 2)} if self.feature(0.4) else {}
        axioms = self.axioms() if self.feature(0.5) else ()
        has_costs = bool(self.functions) or self.feature(0.3)
        schemas = tuple(self.schema(f"a{number}", has_costs) for number in range(rng.randint(3, 5)))
        domain = Domain(
            "random",
            self.types,
            self.constants,
            _signatures(self.arities),
            schemas,
            _signatures(self.functions),
            (axioms,),
        )
        domain = parse_domain(format_domain(domain))  # the reader works out the strata

        init = [atom for atom in _ground(self.fluents, objects) if self.chance(0.35)]
        init += [atom for atom in _ground(statics, objects) if self.chance(0.6)]
        values = {term: self.cost() for term in _ground(self.functions, objects) if self.chance(0.85)}
        self.swap = {original: twin, twin: original} if has_twins else {}
        init += [self.mirror(atom) for atom in init]
        if self.chance(0.7):
            values = {t: v for term, v in values.items() for t in (term, self.mirror(term))}
        return Problem(
            name, domain, objects, tuple(dict.fromkeys(init)), TRUE, values, has_costs and self.chance(0.85)
        )

    def mirror(self, atom):
        return tuple(self.swap.get(name, name) for name in atom)

    def cost(self):
        return self.rng.choice([0.0, 1.0, 1.0, 2.0, 3.0, 7.0, 0.5, 1.25, 0.1])

    def variables(self, count):
        def types():
            if self.feature(0.15):
                return tuple(self.rng.sample(["t0", "t1", "t2"], 2))
            return ("object",) if self.chance(0.6) else (self.rng.choice(list(self.types)),)

        return tuple(Variable(f"?v{next(self.numbers)}", types()) for _ in range(count))

    def atom(self, arities, terms):
        """None if every predicate needs an argument and there are no terms."""
        if names := [name for name, arity in arities.items() if terms or not arity]:
            name = self.rng.choice(names)
            return Atom(name, tuple(self.rng.choice(terms) for _ in range(arities[name])))
        return None

    def terms(self, variables):
        return [variable.name for variable in variables] * 2 + list(self.constants)

    def formula(self, terms, depth, recursive=None, positive=True):
        """The predicates in `recursive` occur only positively."""
        if depth == 0 or not self.feature(0.6):
            if recursive and self.chance(0.5) and (atom := self.atom(recursive, terms)):
                return atom if positive else Not(atom)
            atom = self.atom({EQUALS: 2} if self.chance(0.12) else self.arities, terms) or TRUE
            return (
                Not(atom) if atom != TRUE and self.chance(0.7 if atom.predicate == EQUALS else 0.3) else atom
            )
        kind = self.rng.choice([And, Or, Or, Not, Exists, Exists, Forall, Forall])
        if kind is Not:
            return Not(self.formula(terms, depth - 1, recursive, not positive))
        if kind in (And, Or):
            count = self.rng.choice([0, 1, *[2] * 12, 3, 3])
            return kind(tuple(self.formula(terms, depth - 1, recursive, positive) for _ in range(count)))
        variables = self.variables(self.rng.choice([1, 1, 1, 2]))
        inner = terms + self.terms(variables)
        body = self.formula(inner, depth - 1, recursive, positive)
        if self.chance(0.6):
            guard = self.atom(self.arities, inner)
            body = And((guard, body)) if kind is Exists else Or((Not(guard), body))
        return kind(variables, body)

    def axioms(self):
        axioms = []
        for _ in range(self.rng.randint(1, 3)):
            heads = {
                f"d{next(self.numbers)}": self.rng.randint(0, 2) for _ in range(self.rng.choice([1, 1, 2]))
            }
            for name, arity in heads.items():
                for recursive in [None, heads][: self.rng.randint(1, 2)]:
                    parameters = self.variables(arity)
                    axioms.append(Axiom(name, parameters, self.body(self.terms(parameters), recursive)))
            self.arities |= heads
        return tuple(axioms)

    def body(self, terms, recursive):
        if recursive and self.chance(0.5):
            link = self.variables(1)
            inner = terms + self.terms(link)
            return Exists(link, And((self.atom(recursive, inner), self.atom(self.arities, inner))))
        return self.formula(terms, 2, recursive)

    def changes(self, terms, fewest, most):
        atoms = (self.atom(self.fluents, terms) for _ in range(self.rng.randint(fewest, most)))
        return tuple(atom for atom in atoms if atom)

    def schema(self, name, has_costs):
        parameters = self.variables(self.rng.choice([0, 1, 1, 2, 2, 3]))
        terms = self.terms(parameters)
        needs = self.changes(terms, 0, 1)
        conditions = [self.formula(terms, 2) for _ in range(self.rng.randint(0, 2))]
        deletes = (needs if self.chance(0.7) else ()) + self.changes(terms, 0, 1)
        effects = [Effect(self.changes(terms, 1, 2), deletes)]
        while self.feature(0.3):
            variables = self.variables(self.rng.choice([0, 1, 1, 2]))
            inner = terms + self.terms(variables)
            condition = self.formula(inner, 2) if self.chance(0.8) else TRUE
            effects.append(Effect(self.changes(inner, 0, 1), self.changes(inner, 0, 1), variables, condition))
        costs = [self.cost()] if has_costs and self.chance(0.7) else []
        if self.chance(0.5) and (term := self.atom(self.functions, terms)):
            costs.append(term)
        precondition = And((*needs, *(condition for condition in conditions if condition != TRUE)))
        return Schema(name, parameters, precondition, tuple(effects), tuple(costs))

    def goal(self, problem, layers):
        """Mostly something true of a distant state and false of nearer ones; else anything."""
        rng, simulator = self.rng, Simulator(problem)
        basic = _ground(self.fluents, problem.objects)
        derived = _ground(
            {name: self.arities[name] for name in sorted(problem.domain.derived)}, problem.objects
        )
        atoms = [Atom(atom[0], atom[1:]) for atom in basic + rng.sample(derived, min(4, len(derived)))]
        formulas = [self.formula(list(problem.objects), 3) for _ in range(0 if self.strips else 4)]
        candidates = [formula for formula in formulas if not isinstance(formula, And)]
        candidates += rng.sample(atoms, len(atoms))
        if self.chance(0.3):
            return And(tuple(f if self.chance(0.7) else Not(f) for f in rng.sample(candidates, 4)))
        simulator.reset(rng.choice(layers[-1]))
        candidates = [f if simulator.holds(f) else Not(f) for f in candidates]
        parts = []
        for state in (state for layer in layers[:-1] for state in layer):
            simulator.reset(state)
            if simulator.holds(And(tuple(parts))):
                parts += itertools.islice((f for f in candidates if not simulator.holds(f)), 1)
        return parts[0] if len(parts) == 1 else And(tuple(parts))


def _signatures(arities):
    return {name: tuple(Variable(f"?x{at}") for at in range(arity)) for name, arity in arities.items()}


def _ground(arities, objects):
    return [
        (name, *args) for name, arity in arities.items() for args in itertools.product(objects, repeat=arity)
    ]
