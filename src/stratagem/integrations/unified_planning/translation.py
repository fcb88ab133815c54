"""A unified-planning problem as ours, and our plans as its own.

Names that PDDL allows are kept, so a model that was learned from PDDL files fits.
"""

import re
from collections.abc import Iterable
from itertools import count, product
from typing import Any

from unified_planning.model import InstantaneousAction, OperatorKind
from unified_planning.model.fluent import get_all_fluent_exp
from unified_planning.model.walkers import Simplifier
from unified_planning.plans import ActionInstance, SequentialPlan

from stratagem.errors import UnsupportedError
from stratagem.pddl import Step
from stratagem.pddl.formulas import conjoin
from stratagem.pddl.model import (
    EQUALS,
    ROOT_TYPE,
    TRUE,
    Atom,
    Domain,
    Effect,
    Exists,
    Forall,
    Formula,
    GroundAtom,
    Not,
    Or,
    Problem,
    Schema,
    Variable,
)

Scope = dict[Any, str]
"""Our name for each of the library's parameters and variables."""


class _Names:
    """One namespace, in which each of the library's items has its own lower-case name."""

    def __init__(self, items: Iterable[Any], reserved: Iterable[str] = ()) -> None:
        self.item: dict[str, Any] = dict.fromkeys(reserved)
        self.of = {item: self.add(item.name, item) for item in items}

    def add(self, wanted: str, item: Any = None) -> str:
        name = re.sub(r"[^a-z0-9_-]", "_", wanted.lower()) or "_"
        name = f"{name}~{len(self.item)}" if name in self.item else name
        self.item[name] = item
        return name


class Translation:
    def __init__(self, theirs: Any) -> None:
        self._theirs, self._counter = theirs, count()
        self._types = _Names(theirs.user_types, [ROOT_TYPE])
        roots = [kind for kind in theirs.user_types if kind.father is None]
        if len(roots) == 1 and roots[0].name == ROOT_TYPE:
            self._types.of[roots[0]] = ROOT_TYPE
        self._objects, self._actions = _Names(theirs.all_objects), _Names(theirs.actions)
        self._fluents = _Names(theirs.fluents)
        self._named: dict[str, None] = {}
        """The objects that formulas name."""
        self._functions: dict[str, tuple[Variable, ...]] = {}
        self._values: dict[GroundAtom, float] = {}

        if len(theirs.quality_metrics) > 1:
            raise UnsupportedError("more than one metric is not supported")
        self._metric = next((m for m in theirs.quality_metrics if m.is_minimize_action_costs()), None)
        schemas = tuple(map(self._schema, theirs.actions))
        objects = {name: (self._type(item.type),) for item, name in self._objects.of.items()}
        constants = {name: objects[name] for name in self._named}
        types = {
            name: () if name == ROOT_TYPE else (self._types.of.get(kind.father, ROOT_TYPE),)
            for kind, name in {None: ROOT_TYPE, **self._types.of}.items()
        }
        booleans = [fluent for fluent in theirs.fluents if fluent.type.is_bool_type()]
        predicates = {self._fluents.of[fluent]: self._bind(fluent.signature, {}) for fluent in booleans}
        domain = Domain("domain", types, constants, predicates, schemas, self._functions)
        init = tuple(atom for atom, value in self._initial(booleans).items() if value)
        goal = conjoin(self._formula(part, {}) for part in theirs.goals)
        has_metric = self._metric is not None
        self.problem = Problem("problem", domain, constants | objects, init, goal, self._values, has_metric)

    def plan(self, steps: Iterable[Step]) -> SequentialPlan:
        actions = [
            ActionInstance(self._actions.item[step.name], [self._objects.item[name] for name in step.args])
            for step in steps
        ]
        return SequentialPlan(actions, self._theirs.environment)

    def _initial(self, fluents: list[Any]) -> dict[GroundAtom, Any]:
        """The library would list every false atom too."""
        theirs, wanted = self._theirs, set(fluents)
        values: dict[Any, Any] = {}
        for fluent in fluents:
            if (default := theirs.fluents_defaults.get(fluent)) is not None and not default.is_false():
                values |= dict.fromkeys(get_all_fluent_exp(theirs, fluent), default)
        values |= theirs.explicit_initial_values
        return {
            (self._fluents.of[atom.fluent()], *(self._objects.of[arg.object()] for arg in atom.args)): (
                value.constant_value()
            )
            for atom, value in values.items()
            if atom.fluent() in wanted
        }

    def _type(self, kind: Any) -> str:
        if not kind.is_user_type():
            raise UnsupportedError(f"parameters of type {kind} are not supported")
        return self._types.of[kind]

    def _bind(self, variables: Iterable[Any], scope: Scope) -> tuple[Variable, ...]:
        """Add to `scope`. No name is bound twice, which our formulas must not do."""
        bound = {variable: f"?x{next(self._counter)}" for variable in variables}
        scope |= bound
        return tuple(Variable(name, (self._type(variable.type),)) for variable, name in bound.items())

    def _term(self, node: Any, scope: Scope) -> str:
        if node.is_object_exp():
            self._named[name := self._objects.of[node.object()]] = None
            return name
        if not (node.is_parameter_exp() or node.is_variable_exp()):
            raise UnsupportedError(f"the term {node} is not supported")
        return scope[node.parameter() if node.is_parameter_exp() else node.variable()]

    def _atom(self, node: Any, scope: Scope) -> Atom:
        name = EQUALS if node.is_equals() else self._fluents.of[node.fluent()]
        return Atom(name, tuple(self._term(arg, scope) for arg in node.args))

    def _formula(self, node: Any, scope: Scope) -> Formula:
        if node.is_bool_constant():
            return TRUE if node.is_true() else Or()
        if node.is_equals() or (node.is_fluent_exp() and node.type.is_bool_type()):
            return self._atom(node, scope)
        if node.is_exists() or node.is_forall():
            variables = self._bind(node.variables(), scope := dict(scope))
            return (Exists if node.is_exists() else Forall)(variables, self._formula(node.arg(0), scope))
        parts = (self._formula(arg, scope) for arg in node.args)
        match node.node_type:
            case OperatorKind.AND:
                return conjoin(parts)
            case OperatorKind.OR:
                return Or(tuple(parts))
            case OperatorKind.NOT:
                return Not(next(parts))
            case OperatorKind.IMPLIES:
                return Or((Not(next(parts)), next(parts)))
            case OperatorKind.IFF:
                return Or((conjoin(parts), conjoin(Not(self._formula(arg, scope)) for arg in node.args)))
        raise UnsupportedError(f"the condition {node} is not supported")

    def _schema(self, action: Any) -> Schema:
        if not isinstance(action, InstantaneousAction) or action.simulated_effect:
            raise UnsupportedError(
                f"the action {action.name} is durative or simulated, which is not supported"
            )
        scope: Scope = {}
        parameters = self._bind(action.parameters, scope)
        precondition = conjoin(self._formula(part, scope) for part in action.preconditions)
        effects = tuple(ours for effect in action.effects for ours in self._effects(effect, dict(scope)))
        cost = self._metric.get_action_cost(action) if self._metric else None
        costs = () if cost is None else (self._cost(cost, action, scope),)
        return Schema(self._actions.of[action], parameters, precondition, effects, costs)

    def _effects(self, effect: Any, scope: Scope) -> Iterable[Effect]:
        if not effect.fluent.type.is_bool_type():
            raise UnsupportedError(f"the effect {effect} is not supported")
        variables, atoms = self._bind(effect.forall, scope), (self._atom(effect.fluent, scope),)
        if not effect.value.is_true():  # where both apply, adding wins
            yield Effect((), atoms, variables, self._formula(effect.condition, scope))
        if not effect.value.is_false():
            condition = conjoin(self._formula(node, scope) for node in (effect.condition, effect.value))
            yield Effect(atoms, (), variables, condition)

    def _cost(self, node: Any, action: Any, scope: Scope) -> float | Atom:
        """A number or a static function. Arithmetic becomes a function of the parameters that it names."""
        theirs = self._theirs
        environment = theirs.environment
        if (
            not {atom.fluent() for atom in environment.free_vars_extractor.get(node)}
            <= theirs.get_static_fluents()
        ):
            raise UnsupportedError(f"the cost {node} changes, which is not supported")
        if node.is_constant():
            return _amount(node.constant_value(), node)
        if node.is_fluent_exp():
            atom, signature = self._atom(node, scope), node.fluent().signature
            values = self._initial([node.fluent()])
        else:
            signature = [parameter for parameter in action.parameters if _names(node, parameter)]
            atom = Atom(self._fluents.add(f"{action.name}-cost"), tuple(scope[each] for each in signature))
            values, simplifier = {}, Simplifier(environment, theirs)
            for objects in product(*(theirs.objects(parameter.type) for parameter in signature)):
                value = simplifier.simplify(node.substitute(dict(zip(signature, objects, strict=True))))
                if value.is_constant():
                    values[atom.predicate, *(self._objects.of[obj] for obj in objects)] = (
                        value.constant_value()
                    )
        self._functions[atom.predicate] = self._bind(signature, {})
        self._values |= {term: _amount(value, node) for term, value in values.items()}
        return atom


def _names(node: Any, parameter: Any) -> bool:
    return (
        node.parameter() == parameter
        if node.is_parameter_exp()
        else any(_names(a, parameter) for a in node.args)
    )


def _amount(value: Any, cost: Any) -> float:
    if value < 0:
        raise UnsupportedError(f"the cost {cost} can be negative, which is not supported")
    return float(value)
