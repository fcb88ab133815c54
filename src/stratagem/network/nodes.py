"""What happens to nodes: their first embeddings, the summary of each graph, and the residual update."""

import numpy as np
from numba import boolean, int64

from stratagem.jit import kernel
from stratagem.network.architecture import tensor
from stratagem.network.batch import Batch, Scratch, first_row, states_at
from stratagem.network.matrices import LINEAR, add_outer_products, multiply, rows, window
from stratagem.network.perceptrons import apply_to_nodes, apply_to_nodes_backward
from stratagem.network.vectors import LANES, add_to, load, maximum, splat, store, total, where

EMPTY = -np.inf
"""An aggregate before its first message. One that gets none counts as zero."""
NORM_EPSILON = 1e-6


@kernel
def embed(scratch: Scratch, batch: Batch) -> None:
    layout, states = scratch.layout, rows(batch.states, 0, batch.n_nodes)
    projection = tensor(layout, scratch.parameters, layout.projection)
    multiply(states, batch.features, projection, layout.zeros, LINEAR)
    for column in range(layout.width, 2 * layout.width, LANES):
        for node in range(len(states)):
            store(states, node, column, EMPTY)


@kernel
def embed_backward(scratch: Scratch, batch: Batch) -> None:
    d_projection = tensor(scratch.layout, scratch.gradient, scratch.layout.projection)
    add_outer_products(d_projection, batch.features, rows(scratch.d_embeddings, 0, batch.n_nodes))


@kernel
def summarize(batch: Batch, layer: int, by_sum: bool) -> None:
    """Give each graph the weighted sum of its objects' embeddings, or the maximum over all its nodes."""
    states, owners, weights, record = states_at(batch, layer), batch.owners, batch.weights, batch.record
    top = first_row(batch, layer, batch.n_graphs)
    summaries, winners = (
        rows(batch.summaries, top, batch.n_graphs),
        rows(batch.summary_winners, top, batch.n_graphs),
    )
    for column in range(0, batch.layout.width, LANES):
        for graph in range(batch.n_graphs):
            store(summaries, graph, column, 0.0 if by_sum else EMPTY)
    for node in range(batch.n_objects if by_sum else batch.n_nodes):
        graph = owners[node]
        for column in range(0, batch.layout.width, LANES):
            embedding, summary = load(states, node, column), load(summaries, graph, column)
            if by_sum:
                store(summaries, graph, column, summary + embedding * weights[node])
                continue
            store(summaries, graph, column, maximum(embedding, summary))
            if record:
                store(winners, graph, column, where(embedding > summary, node, load(winners, graph, column)))


@kernel
def summarize_backward(scratch: Scratch, batch: Batch, layer: int, by_sum: bool) -> None:
    """Carry `scratch.d_summaries` back to `scratch.d_embeddings`."""
    winners = rows(batch.summary_winners, layer * batch.n_graphs, batch.n_graphs)
    owners, weights, d_summaries, d_embeddings = (
        batch.owners,
        batch.weights,
        scratch.d_summaries,
        scratch.d_embeddings,
    )
    for column in range(0, batch.layout.width, LANES):
        for node in range(batch.n_objects if by_sum else batch.n_nodes):
            d_summary = load(d_summaries, owners[node], column)
            if by_sum:
                add_to(d_embeddings, node, column, d_summary * weights[node])
            else:
                add_to(
                    d_embeddings,
                    node,
                    column,
                    where(load(winners, owners[node], column) == node, d_summary, 0.0),
                )


@kernel
def update(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Turn the layer's embeddings and aggregates into the next layer's embeddings, with empty aggregates."""
    layout, n_nodes, width = scratch.layout, batch.n_nodes, scratch.layout.width
    states, results = states_at(batch, layer), states_at(batch, layer + 1)
    scales = rows(batch.scales, first_row(batch, layer, n_nodes), n_nodes)
    for column in range(width, 2 * width, LANES):
        for node in range(n_nodes):
            aggregate = load(states, node, column)
            store(states, node, column, where(aggregate == EMPTY, 0.0, aggregate))
    if layout.global_max:
        summarize(batch, layer, boolean(False))
    changes = window(scratch.outputs, 0, n_nodes, width)
    apply_to_nodes(scratch, batch, layout.update, layer, int64(0), n_nodes, changes)
    for node in range(n_nodes):
        squares = splat(0.0)
        for column in range(0, width, LANES):
            embedding = load(states, node, column) + load(changes, node, column)
            squares = squares + embedding * embedding
            store(results, node, column, embedding)
            store(results, node, width + column, EMPTY)
        scales[node, 0] = total(squares)
    if layout.normalize:
        for node in range(n_nodes):
            scales[node, 0] = np.float32(1) / np.sqrt(
                scales[node, 0] / np.float32(width) + np.float32(NORM_EPSILON)
            )
        for column in range(0, width, LANES):
            for node in range(n_nodes):
                store(results, node, column, load(results, node, column) * scales[node, 0])


@kernel
def update_backward(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Move `scratch.d_embeddings` back through the update, and set the right half of `scratch.d_states`."""
    layout, n_nodes, width = scratch.layout, batch.n_nodes, scratch.layout.width
    d_embeddings, d_states = scratch.d_embeddings, scratch.d_states
    if layout.normalize:
        results, scales = states_at(batch, layer + 1), rows(batch.scales, layer * n_nodes, n_nodes)
        for node in range(n_nodes):
            products = splat(0.0)
            for column in range(0, width, LANES):
                products = products + load(results, node, column) * load(d_embeddings, node, column)
            along = total(products) / np.float32(width)
            for column in range(0, width, LANES):
                across = load(d_embeddings, node, column) - load(results, node, column) * along
                store(d_embeddings, node, column, across * scales[node, 0])
    apply_to_nodes_backward(scratch, batch, layout.update, layer, int64(0), n_nodes, d_embeddings)
    for column in range(0, width, LANES):
        for node in range(n_nodes):
            add_to(d_embeddings, node, column, load(d_states, node, column))
    if layout.global_max:
        summarize_backward(scratch, batch, layer, boolean(False))
