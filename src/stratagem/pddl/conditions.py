"""Reads atoms and formulas, and checks their names and arities against the declarations."""

from collections.abc import Iterator, Mapping
from sys import intern
from typing import NamedTuple

from stratagem.errors import PDDLError
from stratagem.pddl.declarations import NUMBER, read_variables
from stratagem.pddl.messages import quote, unknown, wrong_arity, wrong_type
from stratagem.pddl.model import (
    EQUALS,
    ROOT_TYPE,
    TRUE,
    And,
    Atom,
    Domain,
    Exists,
    Forall,
    Formula,
    Not,
    Or,
    Variable,
)
from stratagem.pddl.sexpr import Group, Source

MAX_NESTING = 100
"""How deep formulas and effects may nest. An `and` within an `and`, or an `or` within an `or`, is free."""

CONNECTIVES = ("and", "or", "not", "imply", "exists", "forall", "when")
_UNSUPPORTED = {
    **dict.fromkeys(["<", "<=", ">", ">="], "numeric conditions"),
    **dict.fromkeys(["+", "-", "*", "/"], "numeric expressions"),
    **dict.fromkeys(["assign", "increase", "decrease", "scale-up", "scale-down"], "numeric effects"),
    **dict.fromkeys(["always", "sometime", "within", "at-most-once"], "trajectory constraints"),
    **dict.fromkeys(["sometime-after", "sometime-before", "always-within"], "trajectory constraints"),
    **dict.fromkeys(["oneof", "unknown"], "nondeterministic outcomes"),
    "probabilistic": "probabilistic outcomes",
    "preference": "preferences",
}


class Scope(NamedTuple):
    variables: Mapping[str, Variable]
    """Each variable under the name that the file gives it."""
    taken: frozenset[str]
    """The names that a new variable must avoid."""

    def bind(self, variables: tuple[Variable, ...]) -> tuple[tuple[Variable, ...], Scope]:
        """The variables, renamed where they would shadow another, and the scope inside them."""
        taken = {*self.taken, *(variable.name for variable in variables)}
        renamed = {}
        for variable in variables:
            name, copy = variable.name, 1
            while variable.name in self.taken and name in taken:
                copy += 1
                name = f"{variable.name}-{copy}"
            taken.add(name)
            renamed[variable.name] = Variable(name, variable.types)
        return tuple(renamed.values()), Scope({**self.variables, **renamed}, frozenset(taken))


NO_VARIABLES = Scope({}, frozenset())


def operands(source: Source, group: Group, what: str) -> Iterator[Group]:
    """The operands of an `and` or `or`, with those of the same connective spliced in."""
    stack = [(group, iter(range(1, len(group))))]
    while stack:
        parent, indices = stack[-1]
        for index in indices:
            source.tick()
            if isinstance(item := parent[index], str):
                source.report(source.expected(what, parent, index))
            elif item.head == group.head:
                stack.append((item, iter(range(1, len(item)))))
                break
            else:
                yield item
        else:
            stack.pop()


class ConditionReader:
    """With `check_types`, an argument that can never have the declared type is an error.

    The meaning of such an atom is clear, so by default it passes unless errors are being collected.
    """

    def __init__(
        self,
        source: Source,
        domain: Domain,
        objects: Mapping[str, tuple[str, ...]],
        check_types: bool = False,
    ) -> None:
        self.check_types = check_types or source.errors is not None
        self._may_have_lost_types = bool(source.errors)
        self.source = source
        self.domain = domain
        self.objects = objects

    def formula(self, group: Group, scope: Scope, depth: int = 1) -> Formula:
        try:
            return self._formula(group, scope, depth)
        except PDDLError as error:
            self.source.report(error)
            return TRUE

    def rule_body(self, group: Group, scope: Scope) -> Formula:
        return self.formula(group, scope)

    def _formula(self, group: Group, scope: Scope, depth: int) -> Formula:
        self.check_depth(group, depth)
        head = group.head
        if head in self.domain.predicates:
            return self.atom(group, scope)
        if head in ("and", "or"):
            parts = []
            for part in operands(self.source, group, "a condition in parentheses"):
                parts.append(self.formula(part, scope, depth + 1))
            return And(tuple(parts)) if head == "and" else Or(tuple(parts))
        if head == "not":
            (negated,) = self.arguments(group, "a condition")
            return Not(self.formula(negated, scope, depth + 1))
        if head == "imply":
            premise, conclusion = self.arguments(group, "a premise", "a conclusion")
            unless = Not(self.formula(premise, scope, depth + 2))
            then = self.formula(conclusion, scope, depth + 1)
            return Or((unless, *then.parts) if isinstance(then, Or) else (unless, then))
        if head in ("exists", "forall"):
            declared, body = self.arguments(group, "a list of variables", "a condition")
            variables, inner = scope.bind(read_variables(self.source, declared, 0, self.domain.types))
            return (Exists if head == "exists" else Forall)(variables, self.formula(body, inner, depth + 1))
        if head == EQUALS:
            return self._equality(group, scope)
        return self.atom(group, scope) if group else TRUE

    def check_depth(self, group: Group, depth: int) -> None:
        if depth > MAX_NESTING:
            raise self.source.error(f"this nests deeper than the limit of {MAX_NESTING} levels", group)

    def arguments(self, group: Group, *wanted: str) -> list[Group]:
        """The groups that follow a keyword, one for each description in `wanted`."""
        found = [self.source.group(group, at, f"{what} in parentheses") for at, what in enumerate(wanted, 1)]
        if len(group) > len(wanted) + 1:
            raise self.source.expected(
                f"the parenthesis that closes {quote(group.head)}", group, len(found) + 1
            )
        return found

    def atom(self, group: Group, scope: Scope) -> Atom:
        return self._application(group, scope, "predicate", self.domain.predicates)

    def function(self, group: Group, scope: Scope) -> Atom:
        return self._application(group, scope, "function", self.domain.functions)

    def symbol(self, group: Group, kind: str, declared: Mapping[str, tuple[Variable, ...]]) -> str:
        """The predicate or function that `group` applies."""
        name = self.source.word(group, 0, f"a {kind}")
        if name not in declared:
            raise self.source.error(unknown(kind, name, declared), group)
        if len(declared[name]) != len(group) - 1:
            self.source.report(
                self.source.error(wrong_arity(name, len(declared[name]), len(group) - 1), group)
            )
        return name

    def _application(
        self, group: Group, scope: Scope, kind: str, declared: Mapping[str, tuple[Variable, ...]]
    ) -> Atom:
        head = group.head
        if head not in declared:
            if head in _UNSUPPORTED and (not head.isalpha() or any(isinstance(x, Group) for x in group)):
                raise self.source.unsupported(f"{_UNSUPPORTED[head]} ({head})", group)
            if head in CONNECTIVES or head == EQUALS:
                raise self.source.error(f"{quote(head)} is not allowed here", group)
            if head.startswith(":"):
                raise self.source.error(f"a closing parenthesis is missing before {quote(head)}", group)
        atom = Atom(intern(self.symbol(group, kind, declared)), self._terms(group, scope))
        if self.check_types and len(parameters := declared[atom.predicate]) == len(atom.args):
            for position, parameter in enumerate(parameters):
                self._check_type(group, position, parameter.types, scope)
        return atom

    def _check_type(self, group: Group, position: int, wanted: tuple[str, ...], scope: Scope) -> None:
        term, domain = str(group[position + 1]), self.domain
        if term in scope.variables:
            types = scope.variables[term].types
            if any(not domain.subtypes[a].isdisjoint(domain.subtypes[b]) for a in types for b in wanted):
                return
        else:
            types = self.objects.get(term, wanted)
            if domain.fits(types, wanted) or (types == (ROOT_TYPE,) and self._may_have_lost_types):
                return
        cause = wrong_type(group.head, position, wanted, term, types)
        self.source.report(self.source.error(cause, group, position + 1))

    def _equality(self, group: Group, scope: Scope) -> Atom:
        if any(isinstance(x, Group) or (x not in self.objects and NUMBER.fullmatch(x)) for x in group):
            raise self.source.unsupported("numeric conditions (=)", group)
        if len(group) != 3:
            raise self.source.error(wrong_arity(EQUALS, 2, len(group) - 1), group)
        return Atom(EQUALS, self._terms(group, scope))

    def _terms(self, group: Group, scope: Scope) -> tuple[str, ...]:
        terms = []
        for index, term in enumerate(group[1:], 1):
            if not isinstance(term, str):
                raise self.source.expected("an object or a variable", group, index)
            if term in scope.variables:
                term = scope.variables[term].name
            elif term not in self.objects:
                kind, known = ("variable", scope.variables) if term[0] == "?" else ("object", self.objects)
                self.source.report(self.source.error(unknown(kind, term, known), group, index))
            terms.append(intern(term))
        return tuple(terms)
