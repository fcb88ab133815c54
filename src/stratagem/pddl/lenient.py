"""Reads domains that are loose about their declarations, as those written for streams often are."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping

from stratagem.pddl.conditions import ConditionReader, Scope
from stratagem.pddl.messages import quote, wrong_arity
from stratagem.pddl.model import Domain, Exists, Formula, Variable
from stratagem.pddl.sexpr import Group, Source


class LenientReader(ConditionReader):
    """Declares predicates and functions from their use, in the dictionaries of `domain`.

    Each still has one arity. A declaration that no use agrees with gives way to the first use, and a use
    with any other arity N refers to a separate predicate or function, `name/N`.
    """

    def __init__(self, source: Source, domain: Domain, sections: Iterable[Group]) -> None:
        super().__init__(source, domain, domain.constants)
        self._used_arities: dict[str, set[int]] = defaultdict(set)
        stack = list(sections)
        while stack:
            group = stack.pop()
            self._used_arities[group.head].add(len(group) - 1)
            stack += [item for item in group if isinstance(item, Group)]

    def rule_body(self, group: Group, scope: Scope) -> Formula:
        """A variable that nothing declares is taken to be existential, with a warning."""
        used: dict[str, Group] = {}
        declared, stack = set(scope.variables), [group]
        while stack:
            part = stack.pop()
            stack += [item for item in part if isinstance(item, Group)]
            used |= {item: part for item in part if isinstance(item, str) and item[0] == "?"}
            if part.head in ("exists", "forall") and part[1:] and isinstance(part[1], Group):
                declared |= {item for item in part[1] if isinstance(item, str)}
        free, inner = scope.bind(tuple(Variable(name) for name in used if name not in declared))
        for variable in free:
            cause = f"nothing declares {quote(variable.name)}, so it stands for any object"
            warnings.warn(str(self.source.error(cause, used[variable.name])), stacklevel=1)
        body = self.formula(group, inner)
        return Exists(free, body) if free else body

    def symbol(self, group: Group, kind: str, declared: Mapping[str, tuple[Variable, ...]]) -> str:
        assert isinstance(declared, dict)
        name, arity = self.source.word(group, 0, f"a {kind}"), len(group) - 1
        if name[0] == "?":
            raise self.source.expected(f"a {kind}", group, 0)
        if name in declared and (wanted := len(declared[name])) != arity:
            warnings.warn(str(self.source.error(wrong_arity(name, wanted, arity), group)), stacklevel=1)
            if wanted in self._used_arities[name]:
                name = f"{name}/{arity}"
        if name not in declared or len(declared[name]) != arity:
            declared[name] = tuple(Variable(f"?x{position}") for position in range(arity))
        return name
