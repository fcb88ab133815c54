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
from stratagem.network.batch import BLOCK, SPAN, Batch, Scratch, embeddings_at, level, states_at
from stratagem.network.groups import group
from stratagem.network.matrices import LINEAR, RELU, fill, multiply, rows, window
from stratagem.network.nodes import EMPTY
from stratagem.network.perceptrons import bias_backward, linear_backward, transpose
from stratagem.network.vectors import LANES, add_to, bits, exp, load, maximum, store, where
from stratagem.structs import Float32Rows, Int32Rows

SHARPNESS = 12.0
"""The smooth maximum is log(sum(exp(SHARPNESS * x))) / SHARPNESS."""
_LEAST_EXPONENT = -20.0
"""Smaller shares of a smooth maximum are lost in rounding anyway, and would breed slow denormal numbers."""
_EVERY_LANE = (1 << LANES) - 1


@kernel
def send_messages(scratch: Scratch, batch: Batch, layer: int, part: int, n_parts: int) -> None:
    """Fill `scratch.inboxes` from one part of each relation's atoms."""
    fill(rows(scratch.inboxes, 0, batch.n_nodes), EMPTY)
    for relation in range(len(scratch.layout.arities)):
        first, arity = batch.first_slots[relation], scratch.layout.arities[relation]
        if first == batch.first_slots[relation + 1]:
            continue
        n_atoms, step = (batch.first_slots[relation + 1] - first) // arity, SPAN // arity + 1
        end = n_atoms * (part + 1) // n_parts
        for top in range(n_atoms * part // n_parts, end, step):
            _send_span(scratch, batch, layer, relation, first + top * arity, min(step, end - top))


@kernel
def send_messages_backward(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Carry the right half of `scratch.d_states` back to the gradient and to `scratch.d_embeddings`."""
    for relation in range(len(scratch.layout.arities)):
        first, arity = batch.first_slots[relation], scratch.layout.arities[relation]
        n_atoms, step = (batch.first_slots[relation + 1] - first) // arity, SPAN // arity + 1
        for top in range(0, n_atoms, step):
            _send_span_backward(
                scratch, batch, layer, relation, first + top * arity, min(step, n_atoms - top)
            )


@kernel
def finish_gradient(scratch: Scratch) -> None:
    """Move `scratch.d_transposed` into the gradient."""
    for relation in range(len(scratch.layout.arities)):
        start = scratch.layout.tensors[relation * N_PARTS + OUTPUT, 0]
        if scratch.is_transposed[start // LANES]:
            d_weights = tensor(scratch.layout, scratch.gradient, relation * N_PARTS + OUTPUT)
            d_transposed = window(scratch.d_transposed, start, d_weights.shape[1], len(d_weights))
            for row in range(len(d_weights)):
                for column in range(len(d_transposed)):
                    d_weights[row, column] += d_transposed[column, row]
            fill(d_transposed, 0.0)


@kernel
def _find_kinds(scratch: Scratch, batch: Batch, layer: int, nodes: Int32Rows) -> int:
    """Describe the span with these nodes in `scratch`, and count its kinds."""
    (n_atoms, arity), classes = nodes.shape, batch.classes[level(batch, layer)]
    keys, sources = window(scratch.keys, 0, n_atoms, arity), window(scratch.sources, 0, n_atoms, arity)
    for position in range(arity):
        for atom in range(n_atoms):
            keys[atom, position] = classes[np.uint32(nodes[atom, position])]
    examples, last_sources, source_classes = scratch.examples, scratch.last_sources, scratch.source_classes
    n_kinds, n_sources = group(scratch.grouper, keys, boolean(False), scratch.kinds, examples), 0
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


@kernel(inline=True)
def _recorded_at(batch: Batch, layer: int, start: int) -> int:
    """The cell at which the record of the span from the slot `start` begins."""
    return (layer * batch.first_slots[-1] + start) * batch.layout.width


@kernel(inline=True)
def _send_span(scratch: Scratch, batch: Batch, layer: int, relation: int, start: int, n_atoms: int) -> None:
    layout, parameters, perceptron = scratch.layout, scratch.parameters, relation * N_PARTS
    arity, width, n_hidden = layout.arities[relation], layout.width, layout.tensors[perceptron + INPUT, 2]
    nodes = window(batch.slots, start, n_atoms, arity)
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
    bias, cell = tensor(layout, parameters, perceptron + OUTPUT_BIAS), _recorded_at(batch, layer, start)
    messages = window(scratch.messages, 0, n_kinds, arity * width)
    if batch.record:
        messages = window(batch.messages, cell, n_kinds, arity * width)
    for top in range(0, n_kinds, BLOCK):
        count = min(BLOCK, n_kinds - top)
        hidden = window(scratch.hidden, 0, count, n_hidden)
        if batch.record:
            hidden = window(batch.atom_hidden, cell + top * n_hidden, count, n_hidden)
        _add_projections(hidden, projections, window(scratch.sources, top * arity, count, arity))
        multiply(rows(messages, top, count), hidden, weights, bias, LINEAR)
    _aggregate(scratch, nodes, messages)


@kernel
def _add_projections(hidden: Float32Rows, projections: Float32Rows, sources: Int32Rows) -> None:
    last = sources.shape[1] - 1
    for position in range(min(1, last), last + 1):
        floor = RELU if position == last else LINEAR
        for row in range(len(hidden)):
            first, source = sources[row, 0], sources[row, position]
            for column in range(0, hidden.shape[1], LANES):
                value = load(projections, source, column)
                if position:
                    value = value + (
                        load(projections, first, column) if position == 1 else load(hidden, row, column)
                    )
                store(hidden, row, column, maximum(value, floor))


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


@kernel(inline=True)
def _send_span_backward(
    scratch: Scratch, batch: Batch, layer: int, relation: int, start: int, n_atoms: int
) -> None:
    layout, perceptron, cell = scratch.layout, relation * N_PARTS, _recorded_at(batch, layer, start)
    arity, width, n_hidden = layout.arities[relation], layout.width, layout.tensors[perceptron + INPUT, 2]
    nodes = window(batch.slots, start, n_atoms, arity)
    n_kinds = _find_kinds(scratch, batch, layer, nodes)
    d_messages = window(scratch.messages, 0, n_kinds, arity * width)
    _aggregate_backward(
        scratch, batch, layer, nodes, window(batch.messages, cell, n_kinds, arity * width), d_messages
    )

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
        for position in range(arity):
            for row in range(count):
                source = sources[row, position]
                for column in range(0, n_hidden, LANES):
                    d_active = where(load(hidden, row, column) > 0.0, load(d_hidden, row, column), 0.0)
                    add_to(d_projections, source, column, d_active)

    bias_backward(scratch, perceptron + HIDDEN_BIAS, rows(d_projections, 0, scratch.first_sources[1]))
    d_embeddings, classes = scratch.d_embeddings, scratch.source_classes
    for position in range(arity):
        end = scratch.first_sources[position + 1]
        for top in range(scratch.first_sources[position], end, BLOCK):
            count = min(BLOCK, end - top)
            arguments, d_arguments = (
                _gather(scratch, batch, layer, top, count),
                rows(scratch.d_arguments, 0, count),
            )
            d_block = rows(d_projections, top, count)
            linear_backward(
                scratch, perceptron + INPUT, position * width, width, arguments, d_block, d_arguments
            )
            for column in range(0, width, LANES):
                for row in range(count):
                    add_to(
                        d_embeddings, classes[np.uint64(top + row)], column, load(d_arguments, row, column)
                    )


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
            lanes = bits(load(d_outputs, row, side) == 0.0) ^ _EVERY_LANE
            while lanes:
                output = side + trailing_zeros(lanes)
                lanes &= lanes - 1
                d_output = d_outputs[row, np.uint64(output)]
                for column in range(0, n_inputs, LANES):
                    add_to(d_inputs, row, column, load(transposed, output, column) * d_output)
                    add_to(d_transposed, output, column, load(inputs, row, column) * d_output)
