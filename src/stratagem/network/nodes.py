"""What happens to nodes: their first embeddings, the summary of each graph, and the residual update."""

import numpy as np
from numba import boolean

from stratagem.jit import kernel
from stratagem.network.architecture import tensor
from stratagem.network.batch import Batch, Scratch, embeddings_at, is_worth_grouping, level, states_at
from stratagem.network.groups import group, leave_apart
from stratagem.network.matrices import LINEAR, add_outer_products, fill, multiply, rows, window
from stratagem.network.perceptrons import apply_to_nodes, apply_to_nodes_backward
from stratagem.network.vectors import LANES, add_to, load, maximum, splat, store, total, where

EMPTY = -np.inf
"""An aggregate before its first message. One that gets none counts as zero."""
NORM_EPSILON = 1e-6


@kernel
def embed(scratch: Scratch, batch: Batch) -> None:
    """Nodes with equal features start in one class."""
    layout, keys, leaders = scratch.layout, rows(batch.feature_bits, 0, batch.n_nodes), batch.leaders[0]
    batch.n_classes[0] = count = group(scratch.grouper, keys, boolean(False), batch.classes[0], leaders)
    features = rows(batch.features, 0, count)
    # From here on the features have a row for each class. No leader comes before its class's number.
    for row in range(count):
        for column in range(0, features.shape[1], LANES):
            store(features, row, column, load(batch.features, leaders[row], column))
    projection = tensor(layout, scratch.parameters, layout.projection)
    multiply(rows(batch.embeddings, 0, count), features, projection, layout.zeros, LINEAR)


@kernel
def embed_backward(scratch: Scratch, batch: Batch) -> None:
    d_projection = tensor(scratch.layout, scratch.gradient, scratch.layout.projection)
    add_outer_products(d_projection, batch.features, rows(scratch.d_embeddings, 0, batch.n_classes[0]))


@kernel
def summarize(batch: Batch, layer: int, by_sum: bool) -> None:
    """Give each graph the weighted sum of its objects' embeddings, or the maximum over all its nodes."""
    embeddings, classes, at = embeddings_at(batch, layer), batch.classes, level(batch, layer)
    summaries, owners = rows(batch.summaries, at * batch.n_graphs, batch.n_graphs), batch.owners
    fill(summaries, 0.0 if by_sum else EMPTY)
    for node in range(batch.n_objects if by_sum else batch.n_nodes):
        graph, row = owners[node], classes[at, node]
        for column in range(0, summaries.shape[1], LANES):
            embedding, summary = load(embeddings, row, column), load(summaries, graph, column)
            summary = summary + embedding * batch.weights[node] if by_sum else maximum(embedding, summary)
            store(summaries, graph, column, summary)


@kernel
def summarize_backward(scratch: Scratch, batch: Batch, layer: int, by_sum: bool) -> None:
    """Carry `scratch.d_summaries` back to `scratch.d_embeddings`. Of equal maxima the first takes it."""
    embeddings, classes, owners = embeddings_at(batch, layer), batch.classes, batch.owners
    summaries = rows(batch.summaries, layer * batch.n_graphs, batch.n_graphs)
    d_summaries, d_embeddings = scratch.d_summaries, scratch.d_embeddings
    for node in range(batch.n_objects if by_sum else batch.n_nodes):
        graph, row = owners[node], classes[layer, node]
        for column in range(0, summaries.shape[1], LANES):
            d_summary = load(d_summaries, graph, column)
            if by_sum:
                d_embedding = d_summary * batch.weights[node]
            else:
                has_won = load(embeddings, row, column) == load(summaries, graph, column)
                d_embedding = where(has_won, d_summary, 0.0)
                store(d_summaries, graph, column, d_summary - d_embedding)
            add_to(d_embeddings, row, column, d_embedding)


@kernel(inline=True)
def _split_classes(scratch: Scratch, batch: Batch, layer: int) -> int:
    """Part the nodes whose inboxes or summaries differ, and give each new class its state. Counts them."""
    width, grouper, at = scratch.layout.width, scratch.grouper, level(batch, layer)
    classes, leaders = batch.classes[level(batch, layer + 1)], batch.leaders[level(batch, layer + 1)]
    tags, owners, contexts, inboxes = grouper.tags, batch.owners, scratch.contexts, scratch.inboxes
    n_columns = width if scratch.layout.global_max else 0
    summaries = window(batch.summary_bits, at * batch.n_graphs * width, batch.n_graphs, n_columns)
    group(grouper, summaries, boolean(False), contexts, leaders)
    for node in range(batch.n_nodes):
        tags[node] = np.int64(batch.classes[at, node]) << 32 | contexts[owners[node]]
    if is_worth_grouping(batch, layer):
        count = group(grouper, rows(scratch.inbox_bits, 0, batch.n_nodes), boolean(True), classes, leaders)
    else:
        count = leave_apart(batch.n_nodes, classes, leaders)
    embeddings, states = embeddings_at(batch, layer), states_at(batch, layer)
    for row in range(count):
        node = leaders[row]
        batch.row_owners[at, row] = owners[node]
        for column in range(0, width, LANES):
            aggregate = load(inboxes, node, column)
            store(states, row, column, load(embeddings, tags[node] >> 32, column))
            store(states, row, width + column, where(aggregate == EMPTY, 0.0, aggregate))
    return count


@kernel
def update(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Turn the layer's embeddings and `scratch.inboxes` into the next layer's classes and embeddings."""
    layout, width = scratch.layout, scratch.layout.width
    if layout.global_max:
        summarize(batch, layer, boolean(False))
    batch.n_classes[layer + 1] = count = _split_classes(scratch, batch, layer)
    states, results = states_at(batch, layer), embeddings_at(batch, layer + 1)
    scales = rows(batch.scales, level(batch, layer) * batch.n_nodes, count)
    apply_to_nodes(scratch, batch, layout.update + layer * layout.stride, layer, 0, count, results)
    for row in range(count):
        squares = splat(0.0)
        for column in range(0, width, LANES):
            embedding = load(states, row, column) + load(results, row, column)
            squares = squares + embedding * embedding
            store(results, row, column, embedding)
        scales[row, 0] = total(squares)
    if layout.normalize:
        for row in range(count):
            scale = np.float32(1) / np.sqrt(scales[row, 0] / np.float32(width) + np.float32(NORM_EPSILON))
            scales[row, 0] = scale
            for column in range(0, width, LANES):
                store(results, row, column, load(results, row, column) * scale)


@kernel
def update_backward(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Move `scratch.d_embeddings` back through the update, and set the right half of `scratch.d_states`."""
    layout, count, width = scratch.layout, batch.n_classes[layer + 1], scratch.layout.width
    d_embeddings, d_states = scratch.d_embeddings, scratch.d_states
    if layout.normalize:
        results, scales = embeddings_at(batch, layer + 1), rows(batch.scales, layer * batch.n_nodes, count)
        for row in range(count):
            products = splat(0.0)
            for column in range(0, width, LANES):
                products = products + load(results, row, column) * load(d_embeddings, row, column)
            along = total(products) / np.float32(width)
            for column in range(0, width, LANES):
                across = load(d_embeddings, row, column) - load(results, row, column) * along
                store(d_embeddings, row, column, across * scales[row, 0])
    perceptron = layout.update + layer * layout.stride
    apply_to_nodes_backward(scratch, batch, perceptron, layer, 0, count, d_embeddings)
    for row in range(count):
        # Classes are numbered by their leaders, so the parent's row is this one or one that is done.
        parent = batch.classes[layer, batch.leaders[layer + 1, row]]
        for column in range(0, width, LANES):
            d_embedding = load(d_embeddings, row, column) + load(d_states, row, column)
            store(d_embeddings, row, column, 0.0)
            add_to(d_embeddings, parent, column, d_embedding)
    if layout.global_max:
        summarize_backward(scratch, batch, layer, boolean(False))
