"""Targets, the loss and its gradient: one update of the network from a batch of transitions.

GSP maximises a return of -1 a step. Here, as everywhere, that is a cost to minimise, so its lower bound on
the return is an upper bound on the cost.
"""

import math
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from stratagem.jit import kernel
from stratagem.network.graph import Graph
from stratagem.network.matrices import aligned_zeros
from stratagem.network.optimizer import Adam
from stratagem.network.soap import Soap
from stratagem.structs import Float32Rows, Float32s, Float64s, Int64s
from stratagem.training.lessons import Lesson, huber, lesson_losses
from stratagem.training.replay import Transition
from stratagem.training.settings import Settings


class Differentiable(Protocol):
    """The compiled `Network`, or a `DeviceNetwork`."""

    def named(self, parameters: Float32s) -> dict[str, Float32Rows]: ...
    def forward(
        self, parameters: Float32s, graphs: Sequence[Graph], record: bool = True
    ) -> tuple[Float32Rows, Float32Rows]: ...
    def backward(self, d_q: Float32Rows, d_v: Float32Rows) -> Float32s: ...


class Learner:
    def __init__(self, network: Differentiable, parameters: Float32s, settings: Settings) -> None:
        self._network, self._settings = network, settings
        self.parameters, self.target_parameters = snapshot(parameters), snapshot(parameters)
        self.adam = (Soap if settings.optimizer == "soap" else Adam).start(
            self.parameters, settings.max_gradient_norm, settings.weight_decay, settings.average_decay
        )
        if isinstance(self.adam, Soap):
            self.adam.cut(network.named)
        self.rate = settings.learning_rate
        self.dead_end_cost = settings.dead_end_cost
        self.updates = 0
        self._scored_by = self.target_parameters
        self._scored: dict[int, tuple[float, Graph]] = {}
        """By the graph's id, which no other can get while the graph is kept here."""
        self._rate_scales = np.ones_like(self.parameters)
        for name, scales in network.named(self._rate_scales).items():
            if name.startswith("readout"):
                scales[:] = settings.readout_rate

    def targets(self, transitions: Sequence[Transition]) -> Float64s:
        """Each edge's cost, plus nothing at a goal, the penalty at a dead end, and else the target network's
        best Q of the successor. An edge on a plan gets no more than the plan achieved."""
        successors = [transition.successor for transition in transitions]
        is_open = np.array([graph is not None and graph.n_actions > 0 for graph in successors])
        remaining = np.array([0.0 if graph is None else self.dead_end_cost for graph in successors])
        graphs = [graph for graph in successors if graph is not None and graph.n_actions > 0]
        remaining[is_open] = self._target_values(graphs).clip(0, self.dead_end_cost)
        targets = remaining + [transition.cost for transition in transitions]
        if self._settings.plan_bounds:
            return np.minimum(targets, [transition.achieved for transition in transitions])
        return targets

    def _target_values(self, graphs: Sequence[Graph]) -> Float32s:
        """Each graph is scored once for each target network."""
        if self._scored_by is not self.target_parameters:
            self._scored_by, self._scored = self.target_parameters, {}
        if new := list({id(graph): graph for graph in graphs if id(graph) not in self._scored}.values()):
            values = self._network.forward(self.target_parameters, new, record=False)[1][:, 0].tolist()
            self._scored |= {id(graph): (value, graph) for graph, value in zip(new, values, strict=True)}
        return np.array([self._scored[id(graph)][0] for graph in graphs], np.float32)

    def update(self, replayed: Sequence[Transition], planned: Sequence[Transition]) -> float:
        """One step: regress on all transitions, and rank the `planned`. Returns the loss."""
        settings, transitions = self._settings, [*replayed, *planned]
        targets = self.targets(transitions)
        q, v = self._network.forward(self.parameters, [transition.graph for transition in transitions])
        ends = np.cumsum([transition.graph.n_actions for transition in transitions])
        taken = np.array([transition.action for transition in transitions])
        d_q = np.zeros_like(q)
        loss = loss_and_gradient(
            q, ends, taken, targets, len(replayed), float(settings.huber), float(settings.ranking_weight), d_q
        )
        self._descend(d_q, v)
        if self.updates % settings.target_period == 0:
            self.target_parameters = snapshot(self.parameters)
        return loss

    def study(self, lessons: Sequence[Lesson]) -> float:
        """One step towards the lessons' targets. Returns the loss."""
        q, v = self._network.forward(self.parameters, [lesson.graph for lesson in lessons])
        losses, d_q = lesson_losses(q, lessons)
        self._descend(d_q / np.float32(len(lessons)), v)
        return float(losses.mean())

    def classify(self, graphs: Sequence[Graph], answers: Float32Rows) -> float:
        """One step in which `q` is the log-odds of a yes, for each action node and head. Returns the loss."""
        q, v = self._network.forward(self.parameters, graphs)
        chances = (1 + np.tanh(q / 2)) / 2
        self._descend((chances - answers) / q.size, v)
        return cross_entropy(q, answers)

    def _descend(self, d_q: Float32Rows, v: Float32Rows) -> None:
        gradient = self._network.backward(d_q, np.zeros_like(v))
        self.adam.step(self.parameters, gradient, self.rate, self._rate_scales)
        self.updates += 1


def cross_entropy(log_odds: Float32Rows, answers: Float32Rows) -> float:
    return float(np.mean(np.logaddexp(0, log_odds) - answers * log_odds))


def snapshot(parameters: Float32s) -> Float32s:
    """A copy that is aligned for the network's vector instructions."""
    copy = aligned_zeros(1, len(parameters))[0]
    copy[:] = parameters
    return copy


@kernel
def loss_and_gradient(
    q: Float32Rows,
    ends: Int64s,
    taken: Int64s,
    targets: Float64s,
    first_ranked: int,
    steepest: float,
    ranking_weight: float,
    d_q: Float32Rows,
) -> float:
    """Graph `i` has the rows of `q` up to `ends[i]`. Adds the gradient to `d_q`."""
    loss, n_graphs = 0.0, len(ends)
    for graph in range(n_graphs):
        first, end = ends[graph - 1] if graph else 0, ends[graph]
        chosen = first + taken[graph]
        own_loss, slope = huber(q[chosen, 0] - targets[graph], steepest)
        loss += own_loss / n_graphs
        d_q[chosen, 0] += slope / n_graphs
        if graph >= first_ranked:
            weight, least, total = ranking_weight / (n_graphs - first_ranked), math.inf, 0.0
            for action in range(first, end):
                least = min(least, q[action, 0])
            for action in range(first, end):
                total += math.exp(least - q[action, 0])
            loss += weight * (q[chosen, 0] - least + math.log(total))
            for action in range(first, end):
                d_q[action, 0] += weight * ((action == chosen) - math.exp(least - q[action, 0]) / total)
    return loss
