"""The network as an evaluator for the search loop."""

import numpy as np

from stratagem.jit import kernel
from stratagem.network.encoding import Encoder
from stratagem.network.graph import Graph
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.search.loop import Search
from stratagem.structs import Float32Rows, Float32s
from stratagem.task.space import StateSpace

_LARGEST = 1e30
"""Only a proof may mark a dead end, so whatever a network gives is held to finite numbers."""


class Guide:
    """Estimates every edge of the state being expanded, and gives the state's value in column 0."""

    def __init__(
        self, network: Network, parameters: Float32s, vocabulary: Vocabulary, space: StateSpace
    ) -> None:
        self._network, self._parameters, self._cost_scale = network, parameters, vocabulary.cost_scale
        self.encoder = Encoder(vocabulary, space)

    def __call__(self, search: Search) -> None:
        self.score(search, self.encoder.encode(search.actions[: search.n_actions]))

    def score(self, search: Search, graph: Graph) -> None:
        q, v = self._network.score(self._parameters, graph)
        _estimate(search, q, v, self._cost_scale)


@kernel
def _estimate(search: Search, q: Float32Rows, v: Float32s, cost_scale: float) -> None:
    search.values[0] = _finite(cost_scale * v[0])
    for edge in range(search.n_actions):
        if search.estimates[edge] < np.inf:
            cost = search.space.costs[search.actions[edge]]
            search.estimates[edge] = _finite(cost_scale * q[edge, 0]) - cost


@kernel(inline=True)
def _finite(number: float) -> float:
    return number if abs(number) < _LARGEST else _LARGEST
