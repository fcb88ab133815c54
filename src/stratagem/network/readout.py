"""From the last embeddings to costs to go: `q` for each action and `v` for each graph, a column per head.

Dueling: `v` is a weighted sum of one number per object, so it can grow with the problem, and
q = v + a - min a, where `a` is one number per action. Both see the maximum over the graph's nodes.
Pooled: `q` comes from the action and the weighted sum of the objects, and v = min q, or 0 without actions.
"""

from numba import int64

from stratagem.jit import kernel
from stratagem.network.batch import Batch, Scratch, embeddings_at, level, states_at
from stratagem.network.matrices import fill, rows, window
from stratagem.network.nodes import summarize, summarize_backward
from stratagem.network.perceptrons import apply_to_nodes, apply_to_nodes_backward
from stratagem.network.vectors import LANES, add_to, load, store
from stratagem.structs import Float32Rows


@kernel
def read_out(scratch: Scratch, batch: Batch, q: Float32Rows, v: Float32Rows) -> None:
    layout, n_objects = scratch.layout, batch.n_objects
    outputs = window(scratch.outputs, 0, batch.n_nodes, layout.n_outputs)
    states, embeddings = states_at(batch, layout.layers), embeddings_at(batch, layout.layers)
    top = level(batch, layout.layers)
    for node in range(batch.n_nodes):
        batch.row_owners[top, node] = batch.owners[node]
        for column in range(0, layout.width, LANES):
            store(states, node, column, load(embeddings, batch.classes[top, node], column))
    summarize(batch, layout.layers, not layout.dueling)
    apply_to_nodes(scratch, batch, layout.action_readout, layout.layers, n_objects, batch.n_nodes, outputs)
    if layout.dueling:
        apply_to_nodes(scratch, batch, layout.value_readout, layout.layers, int64(0), n_objects, outputs)
    for head in range(layout.n_heads):
        node = 0
        for graph in range(batch.n_graphs):
            first, end = batch.first_actions[graph], batch.first_actions[graph + 1]
            best = first if first < end else -1
            for action in range(first, end):
                if outputs[action, head] < outputs[best, head]:
                    best = action
            batch.best_actions[graph, head] = best
            value = least = float(outputs[best, head]) if first < end else 0.0
            if layout.dueling:
                value = 0.0
                while node < n_objects and batch.owners[node] == graph:
                    value += batch.weights[node] * outputs[node, head]
                    node += 1
            v[graph, head] = value
            for action in range(first, end):
                q[action - n_objects, head] = value + (outputs[action, head] - least)


@kernel
def read_out_backward(scratch: Scratch, batch: Batch, d_q: Float32Rows, d_v: Float32Rows) -> None:
    """Set `scratch.d_embeddings`, and add to the gradient."""
    layout, n_objects, n_nodes = scratch.layout, batch.n_objects, batch.n_nodes
    d_outputs = window(scratch.outputs, 0, n_nodes, layout.n_outputs)
    fill(d_outputs, 0.0)
    for head in range(layout.n_heads):
        node = 0
        for graph in range(batch.n_graphs):
            d_sum = 0.0
            for action in range(batch.first_actions[graph], batch.first_actions[graph + 1]):
                d_outputs[action, head] = d_q[action - n_objects, head]
                d_sum += d_q[action - n_objects, head]
            best = batch.best_actions[graph, head]
            if best >= 0:
                d_outputs[best, head] += -d_sum if layout.dueling else d_v[graph, head]
            while node < n_objects and batch.owners[node] == graph:
                d_outputs[node, head] = batch.weights[node] * (d_sum + d_v[graph, head])
                node += 1
    d_embeddings, d_states = scratch.d_embeddings, scratch.d_states
    fill(rows(d_embeddings, 0, batch.n_classes[layout.layers]), 0.0)
    parts = (layout.action_readout, n_objects, n_nodes), (layout.value_readout, int64(0), n_objects)
    for part in range(2 if layout.dueling else 1):
        perceptron, first, end = parts[part]
        apply_to_nodes_backward(scratch, batch, perceptron, layout.layers, first, end, d_outputs)
        for column in range(0, layout.width, LANES):
            for node in range(first, end):
                add_to(d_embeddings, batch.classes[layout.layers, node], column, load(d_states, node, column))
        summarize_backward(scratch, batch, layout.layers, not layout.dueling)
