"""The memory of a pass: a `Batch` holds graphs and their activations, a `Scratch` what one thread needs.

A batch joins its graphs into one, with the objects of all graphs before the actions of all graphs and the
atoms grouped by relation, so that every perceptron works on consecutive rows. An atom's argument is a *slot*.
"""

import numpy as np

from stratagem.jit import kernel
from stratagem.network.architecture import Layout
from stratagem.network.matrices import aligned_zeros, rows
from stratagem.structs import Bools, Float32Rows, Float32s, Int32Rows, Int32s, Int64Rows, Int64s, Struct

BLOCK = 48
"""Atoms that pass through a perceptron together: whole tiles, which stay in the fastest cache."""


class Batch(Struct):
    """Activations have one *level* per layer, and one for the readout, if `record` keeps them for the
    backward pass. Otherwise all layers share one level."""

    layout: Layout
    record: bool
    n_graphs: int
    n_objects: int
    n_nodes: int
    slots: Int32s
    """The node in each slot."""
    first_slots: Int64s
    """int64[n_relations + 1]: where each relation's slots start."""
    first_actions: Int64s
    """int64[n_graphs + 1]: each graph's first action node."""
    owners: Int32s
    """Each node's graph."""
    weights: Float32s
    features: Float32Rows
    states: Float32Rows
    """[level, node]: the embedding that enters the layer, then the aggregate of the node's messages."""
    winners: Int32Rows
    """[level, node]: for each cell of the aggregate, the first slot that sent the maximum."""
    hidden: Float32Rows
    """[level, node]: the hidden layer of the update or readout."""
    scales: Float32Rows
    """[level, node]: the factor that normalised the layer's result."""
    summaries: Float32Rows
    """[level, graph]: the maximum or sum of the embeddings."""
    summary_winners: Int32Rows
    """[level, graph]: for each cell of that maximum, the first node that has it."""
    best_actions: Int32Rows
    """int32[n_graphs, n_heads]: the first action node of least cost, or -1."""

    def __init__(self, layout: Layout, record: bool) -> None:
        super().__init__(layout=layout, record=record, first_slots=np.zeros(len(layout.arities) + 1))

    def make_room(self, n_graphs: int, n_nodes: int, n_slots: int) -> None:
        layout = self.layout
        if n_slots > len(self.slots):
            self.slots = np.zeros(2 * n_slots, np.int32)
        if n_nodes > len(self.owners):
            size, levels = 2 * n_nodes, self.record * layout.layers + 1
            self.owners, self.weights = np.zeros(size, np.int32), np.zeros(size, np.float32)
            self.features = aligned_zeros(size, layout.n_features)
            self.states = aligned_zeros(levels * size, 2 * layout.width)
            self.winners = aligned_zeros(levels * size, layout.width, np.int32)
            self.hidden = aligned_zeros(levels * size, layout.hidden)
            self.scales = aligned_zeros(levels * size, 1)
        if n_graphs > len(self.best_actions):
            size, levels = 2 * n_graphs, self.record * layout.layers + 1
            self.first_actions = np.zeros(size + 1, np.int64)
            self.summaries = aligned_zeros(levels * size, layout.width)
            self.summary_winners = aligned_zeros(levels * size, layout.width, np.int32)
            self.best_actions = np.zeros((size, layout.n_heads), np.int32)


class Scratch(Struct):
    """A name that starts with `d_` is the gradient of the loss with respect to the rest of the name."""

    layout: Layout
    parameters: Float32s
    gradient: Float32s
    transposed: Float32s
    """The parameters, with each matrix transposed when the backward pass first needs it."""
    is_transposed: Bools

    # Rows of these belong to the atoms of a block.
    block_starts: Int64s
    arguments: Float32Rows
    atom_hidden: Float32Rows
    messages: Float32Rows
    d_arguments: Float32Rows
    d_messages: Float32Rows
    d_hidden: Float32Rows

    # Rows of these belong to nodes, or to graphs, of which there are never more.
    outputs: Float32Rows
    """Of the update or the readout, or their gradient."""
    projections: Float32Rows
    """Embeddings times a relation's input weights, for each argument position."""
    shares: Float32Rows
    """A graph's contribution to its nodes' hidden layer, or its gradient."""
    d_summaries: Float32Rows
    d_embeddings: Float32Rows
    d_states: Float32Rows

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout=layout, block_starts=np.zeros(BLOCK))
        widest = int(layout.arities.max(initial=1)) * layout.width
        self.arguments, self.messages, self.d_arguments, self.d_messages = (
            aligned_zeros(BLOCK, widest) for _ in range(4)
        )
        self.atom_hidden, self.d_hidden = (aligned_zeros(BLOCK, layout.hidden) for _ in range(2))

    def make_room(self, n_nodes: int) -> None:
        if n_nodes > len(self.outputs):
            size, layout = 2 * n_nodes, self.layout
            self.outputs = aligned_zeros(size, max(layout.width, layout.n_outputs))
            self.shares = aligned_zeros(size, layout.hidden)
            self.projections = aligned_zeros(2 * size, layout.hidden)
            self.d_summaries, self.d_embeddings = (aligned_zeros(size, layout.width) for _ in range(2))
            self.d_states = aligned_zeros(size, 2 * layout.width)

    def start_gradient(self) -> None:
        n_parameters = self.layout.n_parameters
        if not len(self.transposed):
            self.transposed = aligned_zeros(1, n_parameters)[0]
        self.gradient = aligned_zeros(1, n_parameters)[0]
        self.is_transposed = np.zeros(len(self.layout.tensors), np.bool_)


@kernel(inline=True)
def first_row(batch: Batch, layer: int, n_rows: int) -> int:
    """Where a layer's level starts in an array with `n_rows` rows a level."""
    return layer * n_rows if batch.record else 0


@kernel(inline=True)
def states_at(batch: Batch, layer: int) -> Float32Rows:
    return rows(batch.states, first_row(batch, layer, batch.n_nodes), batch.n_nodes)


@kernel
def join_graphs(
    batch: Batch, sizes: Int64Rows, atoms: Int32s, counts: Int32s, weights: Float32s, features: Float32Rows
) -> None:
    """Fill the batch from the concatenated fields of graphs. `sizes` has their objects and actions."""
    arities, cursors = batch.layout.arities, batch.first_slots
    n_relations = len(arities)
    batch.n_graphs, batch.n_objects = len(sizes), len(weights)
    # A relation's cursor is the next one's start once its slots are filled.
    cursors[0] = n_slots = 0
    for relation in range(n_relations):
        cursors[relation + 1] = n_slots
        for graph in range(len(sizes)):
            n_slots += counts[graph * n_relations + relation] * arities[relation]
    first_object, first_action, source, feature_row = 0, len(weights), 0, 0
    for graph in range(len(sizes)):
        n_objects, n_actions = sizes[graph, 0], sizes[graph, 1]
        action_shift = first_action - n_objects
        batch.first_actions[graph] = first_action
        for node in range(n_objects + n_actions):
            row = node + (first_object if node < n_objects else action_shift)
            batch.owners[row] = graph
            if node < n_objects:
                batch.weights[row] = weights[row]
            for column in range(features.shape[1]):
                batch.features[row, column] = features[feature_row + node, column]
        for relation in range(n_relations):
            length = counts[graph * n_relations + relation] * arities[relation]
            given, joined = atoms[source:], batch.slots[cursors[relation + 1] :]
            for slot in range(length):
                joined[slot] = given[slot] + (first_object if given[slot] < n_objects else action_shift)
            source += length
            cursors[relation + 1] += length
        first_object += n_objects
        first_action += n_actions
        feature_row += n_objects + n_actions
    batch.first_actions[len(sizes)] = batch.n_nodes = first_action
