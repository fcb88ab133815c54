"""One round of messages: each atom sends one to each of its arguments, and a node keeps their maximum.

Atoms go through their relation's perceptron in blocks, so memory does not grow with their number. The
backward pass recomputes hidden layers, and under a hard maximum only for atoms that won some cell. Of equal
messages the first wins: symmetric atoms are the same function of the parameters, so any one of them gives
the true gradient. Without features the first round starts from zeros, and one atom speaks for its relation.
"""

import numpy as np

from stratagem.jit import kernel
from stratagem.network.architecture import HIDDEN_BIAS, INPUT, N_PARTS, OUTPUT, OUTPUT_BIAS, tensor
from stratagem.network.batch import BLOCK, Batch, Scratch, first_row, states_at
from stratagem.network.matrices import LINEAR, RELU, multiply, rows, window
from stratagem.network.perceptrons import perceptron_backward
from stratagem.network.vectors import LANES, add_to, exp, load, maximum, splat, store, total, where
from stratagem.structs import Float32Rows

SHARPNESS = 12.0
"""The smooth maximum is log(sum(exp(SHARPNESS * x))) / SHARPNESS."""
_LEAST_EXPONENT = -20.0
"""Smaller shares of a smooth maximum are lost in rounding anyway, and would breed slow denormal numbers."""


@kernel
def _gather(scratch: Scratch, batch: Batch, layer: int, relation: int, count: int) -> None:
    """Compute the arguments and hidden layer of the atoms at `scratch.block_starts`."""
    layout, slots, starts = scratch.layout, batch.slots, scratch.block_starts
    arity, width, states = layout.arities[relation], layout.width, states_at(batch, layer)
    arguments = window(scratch.arguments, 0, count, arity * width)
    for position in range(arity):
        for column in range(0, width, LANES):
            for atom in range(count):
                embedding = load(states, slots[np.uint64(starts[atom] + position)], column)
                store(arguments, atom, position * width + column, embedding)
    weights = tensor(layout, scratch.parameters, relation * N_PARTS + INPUT)
    bias = tensor(layout, scratch.parameters, relation * N_PARTS + HIDDEN_BIAS)
    multiply(window(scratch.atom_hidden, 0, count, bias.shape[1]), arguments, weights, bias, RELU)


@kernel(inline=True)
def _compute_messages(scratch: Scratch, relation: int, count: int) -> None:
    weights = tensor(scratch.layout, scratch.parameters, relation * N_PARTS + OUTPUT)
    bias = tensor(scratch.layout, scratch.parameters, relation * N_PARTS + OUTPUT_BIAS)
    hidden = window(scratch.atom_hidden, 0, count, len(weights))
    multiply(window(scratch.messages, 0, count, bias.shape[1]), hidden, weights, bias, LINEAR)


@kernel(inline=True)
def _project(scratch: Scratch, batch: Batch, layer: int, relation: int) -> None:
    """Apply a binary relation's input weights once per node and position, rather than once per atom."""
    layout, n_nodes = scratch.layout, batch.n_nodes
    weights = tensor(layout, scratch.parameters, relation * N_PARTS + INPUT)
    start = tensor(layout, scratch.parameters, relation * N_PARTS + HIDDEN_BIAS)
    for position in range(2):
        out = window(scratch.projections, position * n_nodes * weights.shape[1], n_nodes, weights.shape[1])
        multiply(
            out, states_at(batch, layer), rows(weights, position * layout.width, layout.width), start, LINEAR
        )
        start = layout.zeros


@kernel(inline=True)
def _add_projections(scratch: Scratch, batch: Batch, relation: int, start: int, count: int) -> None:
    n_hidden, n_nodes = scratch.layout.tensors[relation * N_PARTS + INPUT, 2], batch.n_nodes
    projections = window(scratch.projections, 0, 2 * n_nodes, n_hidden)
    hidden, pairs = window(scratch.atom_hidden, 0, count, n_hidden), window(batch.slots, start, count, 2)
    for column in range(0, n_hidden, LANES):
        for atom in range(count):
            both = load(projections, pairs[atom, 0], column) + load(
                projections, n_nodes + pairs[atom, 1], column
            )
            store(hidden, atom, column, maximum(both, 0.0))


@kernel
def _aggregate(
    scratch: Scratch, batch: Batch, layer: int, arity: int, start: int, count: int, inboxes: Float32Rows
) -> None:
    """Merge the messages of `count` atoms, whose slots begin at `start`, into the right half of `inboxes`."""
    width, nodes = scratch.layout.width, window(batch.slots, start, count, arity)
    winners = rows(batch.winners, first_row(batch, layer, batch.n_nodes), batch.n_nodes)
    smooth, record = scratch.layout.smooth, batch.record
    step = 0 if _is_uniform(batch, layer) else arity
    messages = window(scratch.messages, 0, BLOCK * arity, width)
    for position in range(arity):
        for atom in range(count):
            node = nodes[atom, position]
            for column in range(0, width, LANES):
                message, best = (
                    load(messages, atom * step + position, column),
                    load(inboxes, node, width + column),
                )
                larger = maximum(message, best)
                if smooth:
                    gap = maximum(message - best, best - message) * -SHARPNESS
                    # log(1 + x) is twice the inverse hyperbolic tangent of x / (2 + x), at most 1/3 here.
                    share = exp(maximum(gap, _LEAST_EXPONENT))
                    ratio = share / (share + 2.0)
                    square = ratio * ratio
                    series = ((square * (1 / 11) + 1 / 9) * square + 1 / 7) * square + 1 / 5
                    larger = larger + ((series * square + 1 / 3) * square + 1.0) * ratio * (2 / SHARPNESS)
                elif record:
                    slot = start + atom * arity + position
                    store(winners, node, column, where(message > best, slot, load(winners, node, column)))
                store(inboxes, node, width + column, larger)


@kernel
def send_messages(
    scratch: Scratch, batch: Batch, layer: int, part: int, n_parts: int, inboxes: Float32Rows
) -> None:
    """Merge the messages of one part of each relation's atoms into the right half of `inboxes`."""
    uniform = _is_uniform(batch, layer)
    for relation in range(len(scratch.layout.arities)):
        first, arity = batch.first_slots[relation], scratch.layout.arities[relation]
        if first == batch.first_slots[relation + 1]:
            continue
        n_atoms = (batch.first_slots[relation + 1] - first) // arity
        begin, end = n_atoms * part // n_parts, n_atoms * (part + 1) // n_parts
        projected = arity == 2 and n_atoms > 2 * batch.n_nodes and not uniform
        if projected:
            _project(scratch, batch, layer, relation)
        block = n_atoms if uniform else BLOCK
        for top in range(begin, end, block):
            start, count = first + top * arity, min(block, end - top)
            n_computed = 1 if uniform else count
            if projected:
                _add_projections(scratch, batch, relation, start, count)
            else:
                for atom in range(n_computed):
                    scratch.block_starts[atom] = start + atom * arity
                _gather(scratch, batch, layer, relation, n_computed)
            _compute_messages(scratch, relation, n_computed)
            _aggregate(scratch, batch, layer, arity, start, count, inboxes)


@kernel(inline=True)
def _is_uniform(batch: Batch, layer: int) -> bool:
    return layer == 0 and batch.layout.n_features == 0


@kernel
def _collect(scratch: Scratch, batch: Batch, layer: int, arity: int, first: int, end: int) -> tuple[int, int]:
    """Fill a block with atoms from the slots `first` to `end`, and `scratch.d_messages` with their gradients.

    Returns the next slot and the count. Under a smooth maximum, `scratch.messages` must be theirs.
    """
    width, smooth, uniform = scratch.layout.width, scratch.layout.smooth, _is_uniform(batch, layer)
    states, winners = states_at(batch, layer), rows(batch.winners, layer * batch.n_nodes, batch.n_nodes)
    messages = window(scratch.messages, 0, BLOCK * arity, width)
    d_messages = window(scratch.d_messages, 0, BLOCK * arity, width)
    slots, starts, d_states = batch.slots, scratch.block_starts, scratch.d_states
    start, count = first, 0
    while start < end and count < BLOCK:
        size = splat(0.0)
        for position in range(arity):
            node, row = slots[np.uint64(start + position)], count * arity + position
            for column in range(0, width, LANES):
                d_message = load(d_states, node, width + column)
                if smooth:
                    gap = (load(messages, row, column) - load(states, node, width + column)) * SHARPNESS
                    d_message = where(
                        gap > _LEAST_EXPONENT, d_message * exp(maximum(gap, _LEAST_EXPONENT)), 0.0
                    )
                else:
                    d_message = where(load(winners, node, column) == start + position, d_message, 0.0)
                    size = size + maximum(d_message, d_message * -1.0)
                if uniform and start > first:
                    d_message = d_message + load(d_messages, row, column)
                store(d_messages, row, column, d_message)
        starts[count] = start
        start += arity
        if not uniform:
            count += smooth or total(size) != 0
    return start, 1 if uniform else count


@kernel
def send_messages_backward(scratch: Scratch, batch: Batch, layer: int) -> None:
    """Carry the right half of `scratch.d_states` back to the gradient and to `scratch.d_embeddings`."""
    layout, slots, starts = scratch.layout, batch.slots, scratch.block_starts
    width, d_embeddings = layout.width, scratch.d_embeddings
    for relation in range(len(layout.arities)):
        start, end, arity = (
            batch.first_slots[relation],
            batch.first_slots[relation + 1],
            layout.arities[relation],
        )
        n_hidden = layout.tensors[relation * N_PARTS + INPUT, 2]
        while start < end:
            if layout.smooth:
                count = 1 if _is_uniform(batch, layer) else min(BLOCK, (end - start) // arity)
                for atom in range(count):
                    starts[atom] = start + atom * arity
                _gather(scratch, batch, layer, relation, count)
                _compute_messages(scratch, relation, count)
            start, count = _collect(scratch, batch, layer, arity, start, end)
            if not layout.smooth:
                _gather(scratch, batch, layer, relation, count)
            d_arguments = window(scratch.d_arguments, 0, count, arity * width)
            perceptron_backward(
                scratch,
                relation * N_PARTS,
                window(scratch.arguments, 0, count, arity * width),
                window(scratch.atom_hidden, 0, count, n_hidden),
                window(scratch.d_messages, 0, count, arity * width),
                d_arguments,
            )
            for position in range(arity):
                for atom in range(count):
                    node = slots[np.uint64(starts[atom] + position)]
                    for column in range(0, width, LANES):
                        add_to(d_embeddings, node, column, load(d_arguments, atom, position * width + column))
