"""One round of messages: each atom sends one to each of its arguments, and a node keeps their maximum.

A relation is handled in *spans* of atoms. Atoms whose arguments have the same classes are of one *kind*, and
share their messages. A class in one position is a *source*, and is multiplied by that position's input
weights once, however many kinds have it there.

Of equal messages the first takes the gradient: symmetric atoms are the same function of the parameters, so
any one of them gives the true gradient.
"""

import numpy as np
from numba import boolean
from numba.cpython.unsafe.numbers import trailing_zeros

from stratagem.jit import kernel
from stratagem.network.architecture import HIDDEN_BIAS, INPUT, N_PARTS, OUTPUT, OUTPUT_BIAS, tensor
from stratagem.network.batch import BLOCK, Batch, Scratch, embeddings_at, is_worth_grouping, level, states_at
from stratagem.network.groups import group, leave_apart
from stratagem.network.matrices import LINEAR, RELU, fill, multiply, multiply_sparse, rows, window
from stratagem.network.nodes import EMPTY
from stratagem.network.perceptrons import bias_backward, linear_backward, transpose
from stratagem.network.vectors import LANES, add_to, exp, load, maximum, nonzero, store, where
from stratagem.structs import Float32Rows, Int32Rows

SHARPNESS = 12.0
"""The smooth maximum is log(sum(exp(SHARPNESS * x))) / SHARPNESS."""
_LEAST_EXPONENT = -20.0
"""Smaller shares of a smooth maximum are lost in rounding anyway, and would breed slow denormal numbers."""


@kernel
def send_messages(scratch: Scratch, batch: Batch, layer: int, part: int) -> None:
    """Fill `scratch.inboxes` from one of the batch's parts."""
    layout, parameters, width = scratch.layout, scratch.parameters, scratch.layout.width
    fill(rows(scratch.inboxes, 0, batch.n_nodes), EMPTY)
    for span in range(part, batch.n_spans, batch.n_parts):
        perceptron, nodes, cell = _open_span(batch, layer, span)
        arity, n_hidden = int(nodes.shape[1]), layout.tensors[perceptron + INPUT, 2]
        n_kinds = _find_kinds(scratch, batch, layer, nodes)

        projections = window(scratch.projections, 0, scratch.first_sources[arity], n_hidden)
        bias = tensor(layout, parameters, perceptron + HIDDEN_BIAS)
        for position in range(arity):
            weights = rows(tensor(layout, parameters, perceptron + INPUT), position * width, width)
            end = scratch.first_sources[position + 1]
            for top in range(scratch.first_sources[position], end, BLOCK):
                arguments = _gather(scratch, batch, layer, top, min(BLOCK, end - top))
                multiply(rows(projections, top, len(arguments)), arguments, weights, bias, LINEAR)
            bias = layout.zeros

        weights = tensor(layout, parameters, perceptron + OUTPUT)
        bias = tensor(layout, parameters, perceptron + OUTPUT_BIAS)
        messages = window(scratch.messages, 0, n_kinds, arity * width)
        if batch.record:
            messages = window(batch.messages, cell, n_kinds, arity * width)
        for top in range(0, n_kinds, BLOCK):
            count = min(BLOCK, n_kinds - top)
            hidden = window(scratch.hidden, 0, count, n_hidden)
            if batch.record:
                hidden = window(batch.atom_hidden, cell + top * n_hidden, count, n_hidden)
            _add_projections(hidden, projections, window(scratch.sources, top * arity, count, arity))
            multiply_sparse(rows(messages, top, count), hidden, weights, bias)
        _aggregate(scratch, nodes, messages)


@kernel
def send_messages_backward(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Carry the right half of `scratch.d_states` back to the gradient and to `scratch.d_embeddings`."""
    layout, width, d_embeddings = scratch.layout, scratch.layout.width, scratch.d_embeddings
    for span in range(batch.n_spans):
        perceptron, nodes, cell = _open_span(batch, layer, span)
        arity, n_hidden = int(nodes.shape[1]), layout.tensors[perceptron + INPUT, 2]
        n_kinds = _find_kinds(scratch, batch, layer, nodes)
        messages = window(batch.messages, cell, n_kinds, arity * width)
        d_messages = window(scratch.messages, 0, n_kinds, arity * width)
        _aggregate_backward(scratch, batch, layer, nodes, messages, d_messages)

        d_projections = window(scratch.projections, 0, scratch.first_sources[arity], n_hidden)
        fill(d_projections, 0.0)
        for top in range(0, n_kinds, BLOCK):
            count = min(BLOCK, n_kinds - top)
            hidden = window(batch.atom_hidden, cell + top * n_hidden, count, n_hidden)
            d_hidden, d_block = window(scratch.hidden, 0, count, n_hidden), rows(d_messages, top, count)
            bias_backward(scratch, perceptron + OUTPUT_BIAS, d_block)
            if layout.smooth:
                linear_backward(scratch, perceptron + OUTPUT, 0, n_hidden, hidden, d_block, d_hidden)
            else:
                _sparse_backward(scratch, perceptron + OUTPUT, hidden, d_block, d_hidden)
            sources = window(scratch.sources, top * arity, count, arity)
            _add_projections_backward(hidden, d_hidden, sources, d_projections)

        bias_backward(scratch, perceptron + HIDDEN_BIAS, rows(d_projections, 0, scratch.first_sources[1]))
        for position in range(arity):
            first, end = position * width, scratch.first_sources[position + 1]
            for top in range(scratch.first_sources[position], end, BLOCK):
                count = min(BLOCK, end - top)
                arguments = _gather(scratch, batch, layer, top, count)
                d_arguments, d_block = rows(scratch.d_arguments, 0, count), rows(d_projections, top, count)
                linear_backward(scratch, perceptron + INPUT, first, width, arguments, d_block, d_arguments)
                for row in range(count):
                    owner = scratch.source_classes[np.uint64(top + row)]
                    for column in range(0, width, LANES):
                        add_to(d_embeddings, owner, column, load(d_arguments, row, column))


@kernel
def finish_gradient(scratch: Scratch) -> None:
    """Move `scratch.d_transposed` into the gradient."""
    for weights in range(OUTPUT, scratch.layout.action_readout, N_PARTS):
        start = scratch.layout.tensors[weights, 0]
        if scratch.is_transposed[start // LANES]:
            d_weights = tensor(scratch.layout, scratch.gradient, weights)
            d_transposed = window(scratch.d_transposed, start, d_weights.shape[1], len(d_weights))
            for row in range(len(d_weights)):
                for column in range(len(d_transposed)):
                    d_weights[row, column] += d_transposed[column, row]
            fill(d_transposed, 0.0)


@kernel(inline=True)
def _open_span(batch: Batch, layer: int, span: int) -> tuple[int, Int32Rows, int]:
    """Its perceptron, the nodes of its atoms, and the cell at which its record begins."""
    relation, start, n_atoms = batch.spans[span, 0], batch.spans[span, 1], batch.spans[span, 2]
    nodes = window(batch.slots, start, n_atoms, batch.layout.arities[relation])
    perceptron = relation * N_PARTS + layer * batch.layout.stride
    return perceptron, nodes, (layer * batch.first_slots[-1] + start) * batch.layout.width


@kernel
def _find_kinds(scratch: Scratch, batch: Batch, layer: int, nodes: Int32Rows) -> int:
    """Describe the span with these nodes in `scratch`, and count its kinds."""
    (n_atoms, arity), classes = nodes.shape, batch.classes[level(batch, layer)]
    keys, sources = window(scratch.keys, 0, n_atoms, arity), window(scratch.sources, 0, n_atoms, arity)
    for position in range(arity):
        for atom in range(n_atoms):
            keys[atom, position] = classes[np.uint32(nodes[atom, position])]
    examples, last_sources, source_classes = scratch.examples, scratch.last_sources, scratch.source_classes
    if is_worth_grouping(batch, layer):
        n_kinds = group(scratch.grouper, keys, boolean(False), scratch.kinds, examples)
    else:
        n_kinds = leave_apart(n_atoms, scratch.kinds, examples)
    n_sources = 0
    for position in range(arity):
        first = n_sources
        for kind in range(n_kinds):
            key = np.uint32(keys[np.uint32(examples[kind]), position])
            source = last_sources[key]
            if not (first <= source < n_sources and source_classes[source] == key):
                source = last_sources[key] = n_sources
                source_classes[source] = key
                n_sources += 1
            sources[kind, position] = source
        scratch.first_sources[position + 1] = n_sources
    return n_kinds


@kernel
def _gather(scratch: Scratch, batch: Batch, layer: int, first: int, count: int) -> Float32Rows:
    """The embeddings of a block of sources."""
    embeddings, classes = embeddings_at(batch, layer), scratch.source_classes
    arguments = rows(scratch.arguments, 0, count)
    for column in range(0, arguments.shape[1], LANES):
        for row in range(count):
            store(arguments, row, column, load(embeddings, classes[np.uint64(first + row)], column))
    return arguments


@kernel
def _add_projections(hidden: Float32Rows, projections: Float32Rows, sources: Int32Rows) -> None:
    """Set the hidden layer of kinds. A first pass takes two positions, as most relations have no more."""
    last = sources.shape[1] - 1
    for position in range(min(1, last), last + 1):
        floor, so_far = RELU if position == last else LINEAR, projections if position < 2 else hidden
        for row in range(len(hidden)):
            source, other = sources[row, position], sources[row, 0] if position < 2 else row
            for column in range(0, hidden.shape[1], LANES):
                value = load(projections, source, column)
                if position:
                    value = value + load(so_far, other, column)
                store(hidden, row, column, maximum(value, floor))


@kernel
def _add_projections_backward(
    hidden: Float32Rows, d_hidden: Float32Rows, sources: Int32Rows, d_projections: Float32Rows
) -> None:
    for position in range(sources.shape[1]):
        for row in range(len(hidden)):
            source = sources[row, position]
            for column in range(0, hidden.shape[1], LANES):
                d_active = where(load(hidden, row, column) > 0.0, load(d_hidden, row, column), 0.0)
                add_to(d_projections, source, column, d_active)


@kernel
def _aggregate(scratch: Scratch, nodes: Int32Rows, messages: Float32Rows) -> None:
    inboxes, kinds, width, smooth = (
        scratch.inboxes,
        scratch.kinds,
        scratch.layout.width,
        scratch.layout.smooth,
    )
    for position in range(nodes.shape[1]):
        for atom in range(len(nodes)):
            node, kind = nodes[atom, position], kinds[atom]
            for column in range(0, width, LANES):
                message, best = load(messages, kind, position * width + column), load(inboxes, node, column)
                larger = maximum(message, best)
                if smooth:
                    gap = maximum(message - best, best - message) * -SHARPNESS
                    # log(1 + x) is twice the inverse hyperbolic tangent of x / (2 + x), at most 1/3 here.
                    share = exp(maximum(gap, _LEAST_EXPONENT))
                    ratio = share / (share + 2.0)
                    square = ratio * ratio
                    series = ((square * (1 / 11) + 1 / 9) * square + 1 / 7) * square + 1 / 5
                    larger = larger + ((series * square + 1 / 3) * square + 1.0) * ratio * (2 / SHARPNESS)
                store(inboxes, node, column, larger)


@kernel
def _aggregate_backward(
    scratch: Scratch,
    batch: Batch,
    layer: int,
    nodes: Int32Rows,
    messages: Float32Rows,
    d_messages: Float32Rows,
) -> None:
    """Set `d_messages`. Under a hard maximum, what a message takes is removed from `scratch.d_states`."""
    width, smooth, kinds, d_states = (
        scratch.layout.width,
        scratch.layout.smooth,
        scratch.kinds,
        scratch.d_states,
    )
    states, classes, leaders = states_at(batch, layer), batch.classes[layer + 1], batch.leaders[layer + 1]
    fill(d_messages, 0.0)
    for position in range(nodes.shape[1]):
        for atom in range(len(nodes)):
            node, kind = nodes[atom, position], kinds[atom]
            row = classes[np.uint32(node)]
            if leaders[row] != node:
                continue
            for column in range(0, width, LANES):
                message = load(messages, kind, position * width + column)
                aggregate, d_aggregate = (
                    load(states, row, width + column),
                    load(d_states, row, width + column),
                )
                if smooth:
                    gap = (message - aggregate) * SHARPNESS
                    d_message = where(
                        gap > _LEAST_EXPONENT, d_aggregate * exp(maximum(gap, _LEAST_EXPONENT)), 0.0
                    )
                else:
                    d_message = where(message == aggregate, d_aggregate, 0.0)
                    store(d_states, row, width + column, d_aggregate - d_message)
                add_to(d_messages, kind, position * width + column, d_message)


@kernel
def _sparse_backward(
    scratch: Scratch, weights: int, inputs: Float32Rows, d_outputs: Float32Rows, d_inputs: Float32Rows
) -> None:
    """Like `linear_backward`, for outputs that mostly lost the maximum and have no gradient."""
    n_inputs, n_outputs = inputs.shape[1], d_outputs.shape[1]
    transposed = transpose(scratch, weights, 0, n_inputs)
    d_transposed = window(scratch.d_transposed, scratch.layout.tensors[weights, 0], n_outputs, n_inputs)
    fill(d_inputs, 0.0)
    for side in range(0, n_outputs, LANES):
        for row in range(len(inputs)):
            lanes = nonzero(load(d_outputs, row, side))
            while lanes:
                output = side + trailing_zeros(lanes)
                lanes &= lanes - 1
                d_output = d_outputs[row, np.uint64(output)]
                for column in range(0, n_inputs, LANES):
                    add_to(d_inputs, row, column, load(transposed, output, column) * d_output)
                    add_to(d_transposed, output, column, load(inputs, row, column) * d_output)
