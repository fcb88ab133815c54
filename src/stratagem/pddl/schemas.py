"""Reads `:action` sections. Nested `forall` and `when` become a flat list of effects."""

from collections.abc import Collection

from stratagem.errors import PDDLError
from stratagem.pddl.conditions import NO_VARIABLES, ConditionReader, Scope, operands
from stratagem.pddl.declarations import known_keyword, read_number, read_variables
from stratagem.pddl.formulas import conjoin, quantified_names
from stratagem.pddl.messages import quote
from stratagem.pddl.model import TOTAL_COST, TRUE, Atom, Effect, Formula, Schema, Variable
from stratagem.pddl.sexpr import Group, Source

_FIELDS = (":parameters", ":precondition", ":effect")
_UNSUPPORTED_FIELDS = {":vars": "local variables", ":observe": "observations", ":agent": "agents"}


def read_schema(conditions: ConditionReader, section: Group, derived: Collection[str]) -> Schema:
    source = conditions.source
    name = source.word(section, 1, "the name of the action")
    if name[0] in "?:":
        raise source.expected("the name of the action", section, 1)
    fields = _read_fields(source, section)
    declared = read_variables(source, fields.get(":parameters", Group()), 0, conditions.domain.types)
    parameters, scope = NO_VARIABLES.bind(declared)
    precondition = conditions.formula(fields.get(":precondition", Group()), scope)
    effects = _EffectReader(conditions, derived)
    effects.read(fields.get(":effect", Group()), scope, (), TRUE, 1)
    return Schema(name, parameters, precondition, tuple(effects.effects), tuple(effects.costs))


def _read_fields(source: Source, section: Group) -> dict[str, Group]:
    fields = {}
    for index in range(2, len(section), 2):
        key = source.word(
            section, index, "':parameters', ':precondition', ':effect' or a closing parenthesis"
        )
        if key in _UNSUPPORTED_FIELDS:
            raise source.unsupported(f"{_UNSUPPORTED_FIELDS[key]} ({key})", section, index)
        key = known_keyword(source, section, index, "keyword", _FIELDS)
        if key in fields:
            raise source.error(f"{quote(key)} is given twice", section, index)
        fields[key] = source.group(section, index + 1, f"a parenthesis after {quote(key)}")
    return fields


class _EffectReader:
    def __init__(self, conditions: ConditionReader, derived: Collection[str]) -> None:
        self.conditions = conditions
        self.source = conditions.source
        self.derived = derived
        self.effects: list[Effect] = []
        self.costs: list[float | Atom] = []

    def read(
        self, group: Group, scope: Scope, variables: tuple[Variable, ...], condition: Formula, depth: int
    ) -> None:
        """Read the effects that apply for all `variables` under `condition`."""
        conditions, source = self.conditions, self.source
        adds, deletes = [], []
        place = len(self.effects)
        for part in operands(source, group, "an effect in parentheses") if group.head == "and" else [group]:
            try:
                conditions.check_depth(part, depth)
                head = part.head
                if head == "not":
                    deletes.append(self._atom(conditions.arguments(part, "an atom")[0], scope))
                elif head == "forall":
                    declared, body = conditions.arguments(part, "a list of variables", "an effect")
                    more, inner = scope.bind(read_variables(source, declared, 0, conditions.domain.types))
                    self.read(body, inner, variables + more, condition, depth + 1)
                elif head == "when":
                    test, body = conditions.arguments(part, "a condition", "an effect")
                    # Nested conditions end up side by side in one `and`, whatever their depth here.
                    formula = conditions.formula(test, scope, 0 if test.head == "and" else 1)
                    # The variables of a `forall` within will enclose this condition too.
                    inner = Scope(scope.variables, scope.taken | quantified_names(formula))
                    self.read(body, inner, variables, conjoin([condition, formula]), depth + 1)
                elif head == "increase" and part[1:2] in ([[TOTAL_COST]], [TOTAL_COST]):
                    if variables or condition != TRUE:
                        raise source.unsupported("conditional or quantified costs (increase)", part)
                    self.costs.append(self._cost(part, scope))
                elif part:
                    adds.append(self._atom(part, scope))
            except PDDLError as error:
                source.report(error)
        if adds or deletes:
            self.effects.insert(place, Effect(tuple(adds), tuple(deletes), variables, condition))

    def _atom(self, group: Group, scope: Scope) -> Atom:
        if group.head in self.derived:
            raise self.source.error(f"{quote(group.head)} is derived, so no effect may change it", group)
        return self.conditions.atom(group, scope)

    def _cost(self, group: Group, scope: Scope) -> float | Atom:
        if len(group) > 3:
            raise self.source.expected("the parenthesis that closes 'increase'", group, 3)
        if len(group) == 3 and isinstance(amount := group[2], Group):
            if amount.head == TOTAL_COST:
                raise self.source.unsupported("numeric costs that depend on total-cost", amount)
            return self.conditions.function(amount, scope)
        if len(group) == 3 and self.conditions.domain.functions.get(name := str(group[2])) == ():
            return Atom(name)  # a function without parameters needs no parentheses
        return read_number(self.source, group, 2, is_cost=True)
