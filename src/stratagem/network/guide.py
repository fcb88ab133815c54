"""The network as an evaluator for the search loop."""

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
RISK_PRICE, _CHOICE_PRICE = 20.0, 4.0
"""In steps, for each nat of surprise that an edge leads to a plan, and that the policy takes it."""
_TRUSTED_GAP = 10.0
"""Between a state's edges. One that is seldom taken gets few targets, so its cost may be wild."""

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
        estimate(search, self.costs(graph, self.judge(graph)))

    def judge(self, graph: Graph) -> Float32Rows:
        """The network's heads, for each action."""
        return self._network.score(self._parameters, graph)[0]

    def costs(self, graph: Graph, q: Float32Rows) -> Float64s:
        """What it may cost to reach the goal by each action, its own cost included."""
        costs = np.empty(len(q))
        _combine(q, self.encoder.dead_ends(graph), self._cost_scale, costs)
        return costs


@kernel
def _combine(q: Float32Rows, is_dead_end: Bools, cost_scale: float, costs: Float64s) -> None:
    is_judging, total, least = q.shape[1] > 1, -np.inf, np.inf
    for edge in range(len(q)):
        if is_judging and not is_dead_end[edge]:
            total, least = np.logaddexp(total, -q[edge, CHOICE]), min(least, q[edge, COST])
    for edge in range(len(q)):
        cost: float = np.float64(q[edge, COST])
        if is_judging:
            cost = min(cost, least + _TRUSTED_GAP)
            cost += RISK_PRICE * np.logaddexp(0, q[edge, RISK]) + _CHOICE_PRICE * (q[edge, CHOICE] + total)
        cost *= cost_scale
        costs[edge] = np.inf if is_dead_end[edge] else cost if abs(cost) < _LARGEST else _LARGEST


@kernel
def estimate(search: Search, costs: Float64s) -> None:
    search.values[0] = _LARGEST
    for edge in range(search.n_actions):
        search.values[0] = min(search.values[0], costs[edge])
        if search.estimates[edge] < np.inf:
            search.estimates[edge] = costs[edge] - search.space.costs[search.actions[edge]]
