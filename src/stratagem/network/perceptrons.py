"""The backward pass of a linear layer, and both passes of the perceptrons that see nodes and summaries."""

from stratagem.jit import kernel
from stratagem.network.architecture import CONTEXT, HIDDEN_BIAS, INPUT, OUTPUT, OUTPUT_BIAS, tensor
from stratagem.network.batch import BLOCK, Batch, Scratch, level, states_at
from stratagem.network.matrices import (
    LINEAR,
    RELU,
    add_outer_products,
    fill,
    multiply,
    multiply_sparse,
    rows,
    window,
)
from stratagem.network.vectors import LANES, add_to, load, splat, store, where
from stratagem.structs import Float32Rows


@kernel
def transpose(scratch: Scratch, weights: int, first: int, n_inputs: int) -> Float32Rows:
    """The transpose of `n_inputs` rows of a tensor. A pass must always ask for the same ranges."""
    n_outputs = scratch.layout.tensors[weights, 2]
    start = scratch.layout.tensors[weights, 0] + first * n_outputs
    transposed = window(scratch.transposed, start, n_outputs, n_inputs)
    if not scratch.is_transposed[start // LANES]:
        scratch.is_transposed[start // LANES] = True
        matrix = window(scratch.parameters, start, n_inputs, n_outputs)
        for row in range(n_outputs):
            for column in range(n_inputs):
                transposed[row, column] = matrix[column, row]
    return transposed


@kernel
def linear_backward(
    scratch: Scratch,
    weights: int,
    first: int,
    n_inputs: int,
    inputs: Float32Rows,
    d_outputs: Float32Rows,
    d_inputs: Float32Rows,
) -> None:
    """Set `d_inputs`, and add to the gradient of `n_inputs` rows of a tensor."""
    d_weights = rows(tensor(scratch.layout, scratch.gradient, weights), first, n_inputs)
    add_outer_products(d_weights, inputs, d_outputs)
    multiply(d_inputs, d_outputs, transpose(scratch, weights, first, n_inputs), scratch.layout.zeros, LINEAR)


@kernel
def bias_backward(scratch: Scratch, bias: int, d_outputs: Float32Rows) -> None:
    d_bias = tensor(scratch.layout, scratch.gradient, bias)
    for column in range(0, d_bias.shape[1], LANES):
        d_sum = splat(0.0)
        for row in range(len(d_outputs)):
            d_sum = d_sum + load(d_outputs, row, column)
        add_to(d_bias, 0, column, d_sum)


@kernel
def apply_to_nodes(
    scratch: Scratch, batch: Batch, perceptron: int, layer: int, first: int, end: int, outputs: Float32Rows
) -> None:
    """Set the rows of `outputs` from `first` to `end`, from the layer's states and summaries."""
    layout, parameters, at = scratch.layout, scratch.parameters, level(batch, layer)
    states, summaries = states_at(batch, layer), rows(batch.summaries, at * batch.n_graphs, batch.n_graphs)
    shares = rows(scratch.shares, 0, batch.n_graphs)
    bias = tensor(layout, parameters, perceptron + HIDDEN_BIAS)
    multiply(shares, summaries, tensor(layout, parameters, perceptron + CONTEXT), bias, LINEAR)
    input_weights = tensor(layout, parameters, perceptron + INPUT)
    output_weights = tensor(layout, parameters, perceptron + OUTPUT)
    output_bias = tensor(layout, parameters, perceptron + OUTPUT_BIAS)
    for top in range(first, end, BLOCK):
        count = min(BLOCK, end - top)
        hidden = rows(batch.hidden, layer * batch.n_nodes + top if batch.record else 0, count)
        if batch.n_graphs > 1:
            for row in range(count):
                graph = batch.row_owners[at, top + row]
                for column in range(0, hidden.shape[1], LANES):
                    store(hidden, row, column, load(shares, graph, column))
        start = hidden if batch.n_graphs > 1 else shares
        multiply(hidden, rows(states, top, count), input_weights, start, RELU)
        multiply(rows(outputs, top, count), hidden, output_weights, output_bias, LINEAR)


@kernel
def apply_to_nodes_backward(
    scratch: Scratch, batch: Batch, perceptron: int, layer: int, first: int, end: int, d_outputs: Float32Rows
) -> None:
    """Set these rows of `scratch.d_states`, and `scratch.d_summaries`."""
    layout, n_graphs, n_hidden = scratch.layout, batch.n_graphs, scratch.layout.hidden
    n_inputs, n_context = layout.tensors[perceptron + INPUT, 1], layout.tensors[perceptron + CONTEXT, 1]
    states, d_shares = states_at(batch, layer), rows(scratch.shares, 0, n_graphs)
    fill(d_shares, 0.0)
    for top in range(first, end, BLOCK):
        count = min(BLOCK, end - top)
        hidden, d_hidden = (
            rows(batch.hidden, layer * batch.n_nodes + top, count),
            rows(scratch.hidden, 0, count),
        )
        d_block = rows(d_outputs, top, count)
        bias_backward(scratch, perceptron + OUTPUT_BIAS, d_block)
        linear_backward(scratch, perceptron + OUTPUT, 0, n_hidden, hidden, d_block, d_hidden)
        for row in range(count):
            graph = batch.row_owners[layer, top + row]
            for column in range(0, n_hidden, LANES):
                d_active = where(load(hidden, row, column) > 0.0, load(d_hidden, row, column), 0.0)
                store(d_hidden, row, column, d_active)
                add_to(d_shares, graph, column, d_active)
        inputs, d_inputs = rows(states, top, count), rows(scratch.d_states, top, count)
        add_outer_products(tensor(layout, scratch.gradient, perceptron + INPUT), inputs, d_hidden)
        multiply_sparse(d_inputs, d_hidden, transpose(scratch, perceptron + INPUT, 0, n_inputs), layout.zeros)
    bias_backward(scratch, perceptron + HIDDEN_BIAS, d_shares)
    if n_context:
        summaries = rows(batch.summaries, layer * n_graphs, n_graphs)
        d_summaries = rows(scratch.d_summaries, 0, n_graphs)
        linear_backward(scratch, perceptron + CONTEXT, 0, n_context, summaries, d_shares, d_summaries)
