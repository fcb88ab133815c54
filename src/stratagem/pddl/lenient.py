"""Reads domains that are loose about their declarations, as those written for streams often are."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping

from stratagem.pddl.conditions import ConditionReader
from stratagem.pddl.messages import wrong_arity
from stratagem.pddl.model import Domain, Variable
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
