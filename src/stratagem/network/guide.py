"""The network as an evaluator for the search loop."""

import os

import numpy as np

from stratagem.jit import kernel
from stratagem.network.encoding import Encoder
from stratagem.network.graph import Graph
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.search.loop import Search
from stratagem.structs import Bools, Float32Rows, Float32s, Float64s
from stratagem.task.space import StateSpace

JUDGING_HEADS = ("cost", "risk", "choice")
COST, RISK, CHOICE = range(len(JUDGING_HEADS))
"""The cost if there is a plan, the log-odds that there is none, and minus the logits of a policy."""

PRICES = np.array(os.environ.get("PRICES", "20 4").split(), float)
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
        self.estimate(search, self._network.score(self._parameters, graph)[0], self.encoder.dead_ends(graph))

    def estimate(self, search: Search, q: Float32Rows, is_dead_end: Bools) -> None:
        _estimate(search, q, is_dead_end, self._cost_scale, PRICES)


def expected_costs(q):
    return q[:, COST] + PRICES[0] * np.logaddexp(0, q[:, RISK].astype(float))


@kernel
def _estimate(search: Search, q: Float32Rows, is_dead_end: Bools, cost_scale: float, prices) -> None:
    least, total = _LARGEST, -np.inf
    if q.shape[1] > 1:
        for edge in range(len(q)):
            if not is_dead_end[edge]:
                total = np.logaddexp(total, -q[edge, CHOICE])
    for edge in range(len(q)):
        if is_dead_end[edge]:
            search.estimates[edge] = np.inf
            continue
        cost = np.float64(q[edge, COST])
        if q.shape[1] > 1:
            cost += prices[0] * np.logaddexp(0, q[edge, RISK]) + prices[1] * (q[edge, CHOICE] + total)
        cost = _finite(cost_scale * cost)
        least = min(least, cost)
        if search.estimates[edge] < np.inf:
            search.estimates[edge] = cost - search.space.costs[search.actions[edge]]
    search.values[0] = least


@kernel(inline=True)
def _finite(number: float) -> float:
    return number if abs(number) < _LARGEST else _LARGEST
