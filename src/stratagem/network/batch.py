"""The memory of a pass: a `Batch` holds graphs and their activations, a `Scratch` what one thread needs.

A batch joins its graphs into one, with the objects of all graphs before the actions of all graphs and the
atoms grouped by relation. An atom's argument is a *slot*.

Nodes that no layer has told apart yet form a *class*, which has one embedding and one gradient, even across
graphs. Nodes stay together while their aggregates and their graphs' summaries are equal bit for bit. Short
of a coincidence in the parameters, they are then the same function of them, and the first node of the
class, its *leader*, can carry the gradient of all.
"""

import numpy as np

from stratagem.jit import kernel
from stratagem.network.architecture import Layout
from stratagem.network.groups import Grouper
from stratagem.network.matrices import aligned_zeros, rows
from stratagem.network.vectors import LANES
from stratagem.structs import (
    Bools,
    Float32Rows,
    Float32s,
    Int32Rows,
    Int32s,
    Int64Rows,
    Int64s,
    Struct,
    reserve,
)

BLOCK = 48
"""Rows that pass through a perceptron together: whole tiles, which stay in the fastest cache."""
SPAN = 4096
"""The slots of a relation are handled about this many at a time, which bounds the memory for messages."""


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
    spans: Int64Rows
    """int64[n_spans, 3]: a relation, the first slot of some of its atoms, and their number."""
    n_spans: int
    n_parts: int
    """How many threads take the spans in turn."""
    first_actions: Int64s
    """int64[n_graphs + 1]: each graph's first action node."""
    owners: Int32s
    """Each node's graph."""
    weights: Float32s
    features: Float32Rows
    """Padded to whole vectors."""
    feature_bits: Int32Rows

    n_classes: Int64s
    """int64[layers + 1]: how many enter each layer and the readout."""
    classes: Int32Rows
    """[level, node]"""
    leaders: Int32Rows
    """[level, class]"""
    embeddings: Float32Rows
    """[level, class]"""
    atom_hidden: Float32Rows
    """[layer, slot], if recorded: the hidden layers of each span start at its first slot."""
    messages: Float32Rows
    """Likewise."""

    # Rows of these belong to the classes that leave a layer, or in the readout to nodes.
    states: Float32Rows
    """[level, row]: the embedding that enters the layer, then the aggregate of the messages."""
    row_owners: Int32Rows
    """[level, row]: the graph whose summary the row sees."""
    hidden: Float32Rows
    """[level, row]: the hidden layer of the update or readout."""
    scales: Float32Rows
    """[level, row]: the factor that normalised the layer's result."""

    summaries: Float32Rows
    """[level, graph]: the maximum or sum of the embeddings."""
    summary_bits: Int32Rows
    best_actions: Int32Rows
    """int32[n_graphs, n_heads]: the first action node of least cost, or -1."""

    def __init__(self, layout: Layout, record: bool) -> None:
        super().__init__(
            layout=layout,
            record=record,
            first_slots=np.zeros(len(layout.arities) + 1),
            spans=np.zeros((0, 3)),
            n_classes=np.zeros(layout.layers + 1),
        )

    def make_room(self, n_graphs: int, n_nodes: int, n_slots: int) -> None:
        layout = self.layout
        if n_slots > len(self.slots):
            self.slots = np.zeros(2 * n_slots, np.int32)
            n_rows = self.record * layout.layers * len(self.slots)
            self.atom_hidden, self.messages = (aligned_zeros(n_rows, layout.width) for _ in range(2))
        if n_nodes > len(self.owners):
            size, levels = 2 * n_nodes, self.record * layout.layers + 1
            self.owners, self.weights = np.zeros(size, np.int32), np.zeros(size, np.float32)
            self.features = aligned_zeros(size, layout.n_features + -layout.n_features % LANES)
            self.feature_bits = self.features.view(np.int32)
            self.classes, self.leaders, self.row_owners = np.zeros((3, levels, size), np.int32)
            self.embeddings = aligned_zeros(levels * size, layout.width)
            self.states = aligned_zeros(levels * size, 2 * layout.width)
            self.hidden = aligned_zeros(levels * size, layout.hidden)
            self.scales = aligned_zeros(levels * size, 1)
        if n_graphs > len(self.best_actions):
            size, levels = 2 * n_graphs, self.record * layout.layers + 1
            self.first_actions = np.zeros(size + 1, np.int64)
            self.summaries = aligned_zeros(levels * size, layout.width)
            self.summary_bits = self.summaries.view(np.int32)
            self.best_actions = np.zeros((size, layout.n_heads), np.int32)


class Scratch(Struct):
    """A name that starts with `d_` is the gradient of the loss with respect to the rest of the name."""

    layout: Layout
    grouper: Grouper
    parameters: Float32s
    gradient: Float32s
    transposed: Float32s
    """The parameters, with each matrix transposed when the backward pass first needs it."""
    is_transposed: Bools
    """By the vector at which the matrix starts."""
    d_transposed: Float32s
    """A part of the gradient that is yet to be added. Zero between passes."""

    # These describe one span. `messages.py` says what kinds and sources are.
    keys: Int32s
    """[slot]: its node's class."""
    kinds: Int32s
    """[atom]"""
    examples: Int32s
    """[kind]: its first atom."""
    sources: Int32s
    """[kind, position]"""
    first_sources: Int64s
    """[arity + 1]: where each position's sources start."""
    source_classes: Int32s
    projections: Float32Rows
    """[source]: an embedding times the input weights of a position, or its gradient."""
    messages: Float32Rows
    """[kind, position], or their gradient."""

    # Rows of these belong to a block.
    arguments: Float32Rows
    d_arguments: Float32Rows
    hidden: Float32Rows
    """A hidden layer that is not recorded, or its gradient."""

    # Rows of these belong to nodes, or to classes or graphs, of which there are never more.
    last_sources: Int32s
    """[class]: its latest source, which may be left from an earlier span."""
    inboxes: Float32Rows
    """[node]: the aggregate of the messages that this thread has computed."""
    inbox_bits: Int32Rows
    contexts: Int32s
    """[graph]: equal for equal summaries."""
    outputs: Float32Rows
    """Of the update or the readout, or their gradient."""
    shares: Float32Rows
    """A graph's contribution to its nodes' hidden layer, or its gradient."""
    d_summaries: Float32Rows
    d_embeddings: Float32Rows
    d_states: Float32Rows

    def __init__(self, layout: Layout) -> None:
        arity = int(layout.arities.max(initial=1))
        grouper = Grouper(max(arity, layout.width, layout.n_features + LANES))
        super().__init__(layout=layout, grouper=grouper, first_sources=np.zeros(arity + 1))
        span = SPAN + arity
        self.keys, self.kinds, self.examples, self.sources, self.source_classes = np.zeros(
            (5, span), np.int32
        )
        self.projections, self.messages = (
            aligned_zeros(span, layout.hidden),
            aligned_zeros(span, layout.width),
        )
        self.arguments, self.d_arguments = (aligned_zeros(BLOCK, layout.width) for _ in range(2))
        self.hidden = aligned_zeros(BLOCK, layout.hidden)

    def make_room(self, n_nodes: int) -> None:
        if n_nodes > len(self.outputs):
            size, layout = 2 * n_nodes, self.layout
            self.grouper.make_room(max(size, len(self.keys)))
            self.last_sources, self.contexts = np.zeros((2, size), np.int32)
            self.inboxes, self.d_summaries, self.d_embeddings = (
                aligned_zeros(size, layout.width) for _ in range(3)
            )
            self.inbox_bits = self.inboxes.view(np.int32)
            self.shares = aligned_zeros(size, layout.hidden)
            self.d_states = aligned_zeros(size, 2 * layout.width)
            self.outputs = aligned_zeros(size, max(layout.width, layout.n_outputs))

    def start_gradient(self) -> None:
        n_parameters = self.layout.n_parameters
        if not len(self.transposed):
            self.transposed, self.d_transposed = aligned_zeros(2, n_parameters)
        self.gradient = aligned_zeros(1, n_parameters)[0]
        self.is_transposed = np.zeros(n_parameters // LANES, np.bool_)


@kernel(inline=True)
def level(batch: Batch, layer: int) -> int:
    return layer if batch.record else 0


@kernel(inline=True)
def is_worth_grouping(batch: Batch, layer: int) -> bool:
    """Once nearly every node has a class of its own, hashing costs more than it saves."""
    return 32 * batch.n_classes[layer] < 31 * batch.n_nodes


@kernel(inline=True)
def embeddings_at(batch: Batch, layer: int) -> Float32Rows:
    return rows(batch.embeddings, level(batch, layer) * batch.n_nodes, batch.n_classes[layer])


@kernel(inline=True)
def states_at(batch: Batch, layer: int) -> Float32Rows:
    return rows(batch.states, level(batch, layer) * batch.n_nodes, batch.n_nodes)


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

    batch.n_spans = 0
    for relation in range(n_relations):
        length, arity = cursors[relation + 1] - cursors[relation], arities[relation]
        n_atoms, count = length // arity, -(-length // (SPAN * batch.n_parts)) * batch.n_parts
        reserve(batch, "spans", batch.n_spans + count)
        for index in range(count):
            first, end, span = n_atoms * index // count, n_atoms * (index + 1) // count, batch.n_spans + index
            batch.spans[span, 0], batch.spans[span, 1] = relation, cursors[relation] + first * arity
            batch.spans[span, 2] = end - first
        batch.n_spans += count
