"""Carries what is learned about sampled objects over to placeholders of the same descent.

An initial object is its own *lineage*. That of any other is the sampler that gives it, with the lineages of
its inputs. So all poses of one block on one table have one lineage, whether they are sampled yet or not.
"""

from collections.abc import Callable, Hashable
from itertools import islice

from stratagem.streams.knowledge import Knowledge
from stratagem.streams.layer import Layer, is_placeholder
from stratagem.streams.stream import Call


class Lineages:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._ids: dict[Hashable, int] = {}
        self._real: dict[str, int] = {}
        self._least: dict[tuple[str, tuple[int, ...]], float] = {}
        self._n_values = 0

    def least_values(self, layer: Layer) -> Callable[[str, tuple[int, ...]], float]:
        """Gives the least value that a function has had on objects like these of the layer, or else 0."""
        values = self._knowledge.values
        for (function, *names), value in islice(values.items(), self._n_values, None):
            key = function, tuple(self._of(name, layer, self._real) for name in names)
            self._least[key] = min(value, self._least.get(key, value))
        self._n_values, known = len(values), dict(self._real)

        def least(function: str, objects: tuple[int, ...]) -> float:
            lineages = tuple(self._of(layer.name(own), layer, known) for own in objects)
            return self._least.get((function, lineages), 0.0)

        return least

    def _of(self, name: str, layer: Layer, known: dict[str, int]) -> int:
        """Chains of streams can be long, so nothing recurses."""
        pending = [name]
        while name not in known:
            own = pending[-1]
            maker: Call | None = layer.maker(own) if is_placeholder(own) else self._knowledge.makers.get(own)
            if maker and (unknown := [other for other in maker.inputs if other not in known]):
                pending += unknown
                continue
            key = (maker.stream, maker.outputs.index(own), *map(known.get, maker.inputs)) if maker else own
            known[pending.pop()] = self._ids.setdefault(key, len(self._ids))
        return known[name]
