"""The network's forward and backward passes in PyTorch, so that a GPU can do the learner's work.

It has the interface of `Network`. The parameters, the optimiser and the losses stay with the caller, as NumPy
vectors, so the trainer and the model file are the same on every device.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stratagem.errors import InputError, OutOfMemoryError, needing_extra
from stratagem.network.architecture import Architecture, Layout
from stratagem.network.graph import Graph
from stratagem.network.messages import SHARPNESS
from stratagem.network.nodes import NORM_EPSILON
from stratagem.structs import Float32Rows, Float32s

with needing_extra("gpu"):
    import torch
    from torch import Tensor


@dataclass(frozen=True)
class _Batch:
    """Graphs joined into one, with all objects before all actions."""

    n_graphs: int
    counts: list[int]
    """The atoms of each relation."""
    slots: Tensor
    """int64[n_slots]: the nodes of every atom, grouped by relation."""
    owners: Tensor
    """int64[n_nodes]: each node's graph."""
    weights: Tensor
    """float32[n_objects, 1]"""
    features: Tensor


class DeviceNetwork:
    def __init__(self, architecture: Architecture, device: str) -> None:
        self.architecture, self._layout = architecture, Layout(architecture)
        self._tape: tuple[Tensor, Tensor, Tensor] | None = None
        self._shapes = {
            name: view.shape for name, view in self.named(np.empty(self._layout.n_parameters, "f")).items()
        }
        try:
            self._device = torch.zeros(1, device=device).device
        except (RuntimeError, AssertionError, ImportError) as error:  # by the kind of device that is missing
            raise InputError(f"the device {device!r} cannot be used: {str(error).splitlines()[0]}") from None

    def named(self, parameters: Float32s) -> dict[str, Float32Rows]:
        return self._layout.named(parameters)

    def forward(
        self, parameters: Float32s, graphs: Sequence[Graph], record: bool = True
    ) -> tuple[Float32Rows, Float32Rows]:
        try:
            with torch.set_grad_enabled(record):
                flat = torch.tensor(parameters, device=self._device, requires_grad=record)
                parts = flat.split([rows * columns for rows, columns in self._shapes.values()])
                named = zip(self._shapes.items(), parts, strict=True)
                tensors = {name: part.view(shape) for (name, shape), part in named}
                q, v = _Pass(self.architecture, tensors, self._join(graphs)).run()
        except torch.OutOfMemoryError:
            raise OutOfMemoryError(f"the memory of {self._device} is full") from None
        if record:
            self._tape = flat, q, v
        return q.numpy(force=True), v.numpy(force=True)

    def backward(self, d_q: Float32Rows, d_v: Float32Rows) -> Float32s:
        assert self._tape
        (flat, q, v), self._tape = self._tape, None
        slopes = [torch.tensor(slope, dtype=torch.float32, device=self._device) for slope in (d_q, d_v)]
        return torch.autograd.grad([q, v], flat, slopes)[0].numpy(force=True)

    def _join(self, graphs: Sequence[Graph]) -> _Batch:
        atoms, counts, weights, n_actions, features = zip(*graphs, strict=True)
        sizes = np.array([[len(each) for each in weights], n_actions]).T.ravel()
        owners = np.arange(len(graphs)).repeat(sizes[::2] + sizes[1::2])
        order = np.tile(np.array([0, 1], np.int8), len(graphs)).repeat(sizes).argsort(kind="stable")
        places = np.empty_like(order)
        places[order] = np.arange(len(order))

        lengths = np.array(counts) * self.architecture.arities
        first_nodes = owners.searchsorted(np.arange(len(graphs)))
        slots = places[np.concatenate(atoms) + first_nodes.repeat(lengths.sum(axis=1))]
        # Move each graph's run of each relation to its place, which is quicker than sorting the slots.
        sources = (lengths.cumsum() - lengths.ravel()).reshape(lengths.shape).T.ravel()
        runs = lengths.T.ravel()
        slots = slots[np.arange(len(slots)) + (sources - runs.cumsum() + runs).repeat(runs)]

        arrays = slots, owners[order], np.concatenate(weights)[:, None], np.concatenate(features)[order]
        tensors = (torch.from_numpy(array).to(self._device) for array in arrays)
        return _Batch(len(graphs), np.sum(counts, axis=0).tolist(), *tensors)


@dataclass(frozen=True)
class _Pass:
    architecture: Architecture
    tensors: dict[str, Tensor]
    batch: _Batch

    def run(self) -> tuple[Tensor, Tensor]:
        architecture, features = self.architecture, self.batch.features
        projection = self.tensors.get("features.projection", features.new_zeros(0, architecture.width))
        nodes = features @ projection
        for suffix in map(architecture.suffix, range(architecture.layers)):
            context = self._maxima(nodes) if architecture.global_max else None
            inputs = torch.cat([nodes, self._inboxes(nodes, suffix)], 1)
            nodes = nodes + self._perceptron(f"update{suffix}", inputs, context)
            if architecture.normalize:
                nodes = torch.nn.functional.rms_norm(nodes, [architecture.width], eps=NORM_EPSILON)
        return self._read_out(nodes)

    def _perceptron(
        self, name: str, inputs: Tensor, context: Tensor | None = None, rows: slice = slice(None)
    ) -> Tensor:
        """`context` has a row for each graph, and the inputs are these `rows` of the nodes."""
        tensors = self.tensors
        bias = tensors[f"{name}.hidden_bias"]
        if context is not None:
            bias = bias.addmm(context, tensors[f"{name}.context"]).index_select(0, self.batch.owners[rows])
        hidden = bias.addmm(inputs, tensors[f"{name}.input"]).relu_()
        return tensors[f"{name}.output_bias"].addmm(hidden, tensors[f"{name}.output"])

    def _inboxes(self, nodes: Tensor, suffix: str) -> Tensor:
        slots, counts, width = self.batch.slots, self.batch.counts, self.architecture.width
        if not len(slots):
            return torch.zeros_like(nodes)
        lengths = [count * arity for count, arity in zip(counts, self.architecture.arities, strict=True)]
        messages = torch.cat([
            self._perceptron(f"relation.{relation}{suffix}", rows.view(counts[relation], -1)).view(-1, width)
            for relation, rows in enumerate(nodes.index_select(0, slots).split(lengths))
            if counts[relation]
        ])  # fmt: skip
        if self.architecture.aggregation == "max":
            return _largest(messages, slots, len(nodes))
        peaks = _largest(messages.detach(), slots, len(nodes))
        sums = torch.zeros_like(nodes).index_add(0, slots, (SHARPNESS * (messages - peaks[slots])).exp())
        return peaks + sums.where(sums > 0, 1.0).log() / SHARPNESS

    def _maxima(self, nodes: Tensor) -> Tensor:
        return _largest(nodes, self.batch.owners, self.batch.n_graphs)

    def _read_out(self, nodes: Tensor) -> tuple[Tensor, Tensor]:
        batch, n_heads = self.batch, len(self.architecture.heads)
        objects, actions = slice(len(batch.weights)), slice(len(batch.weights), None)

        def total(rows: Tensor) -> Tensor:
            zeros = rows.new_zeros(batch.n_graphs, rows.shape[1])
            return zeros.index_add(0, batch.owners[objects], batch.weights * rows)

        is_pooled = self.architecture.readout == "pooled"
        context = total(nodes[objects]) if is_pooled else self._maxima(nodes)
        q = self._perceptron("readout.action", nodes[actions], context, actions)[:, :n_heads].contiguous()
        least = -_largest(-q, batch.owners[actions], batch.n_graphs)
        if is_pooled:
            return q, least
        v = total(self._perceptron("readout.value", nodes[objects], context, objects)[:, :n_heads])
        return q + (v - least)[batch.owners[actions]], v


def _largest(rows: Tensor, groups: Tensor, n_groups: int) -> Tensor:
    """The maximum of each group's rows, or zeros if it has none."""
    floor = rows.new_full((n_groups, rows.shape[1]), -torch.inf)
    maxima = floor.scatter_reduce(0, groups[:, None].expand_as(rows), rows, "amax")
    return maxima.where(maxima != -torch.inf, 0.0)
