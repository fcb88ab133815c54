"""The backward pass of every perceptron, and both passes of those that see a node and its graph's summary."""

from stratagem.jit import kernel
from stratagem.network.architecture import CONTEXT, HIDDEN_BIAS, INPUT, OUTPUT, OUTPUT_BIAS, tensor
from stratagem.network.batch import BLOCK, Batch, Scratch, first_row, states_at
from stratagem.network.matrices import LINEAR, RELU, add_outer_products, multiply, rows, window
from stratagem.network.vectors import LANES, add_to, load, splat, store, where
from stratagem.structs import Float32Rows


@kernel
def _linear_backward(
    scratch: Scratch, weights: int, inputs: Float32Rows, d_outputs: Float32Rows, d_inputs: Float32Rows
) -> None:
    layout = scratch.layout
    matrix = tensor(layout, scratch.parameters, weights)
    n_inputs, n_outputs = matrix.shape
    transposed = window(scratch.transposed, layout.tensors[weights, 0], n_outputs, n_inputs)
    if not scratch.is_transposed[weights]:
        scratch.is_transposed[weights] = True
        for row in range(n_outputs):
            for column in range(n_inputs):
                transposed[row, column] = matrix[column, row]
    add_outer_products(tensor(layout, scratch.gradient, weights), inputs, d_outputs)
    multiply(d_inputs, d_outputs, transposed, layout.zeros, LINEAR)


@kernel
def perceptron_backward(
    scratch: Scratch,
    perceptron: int,
    inputs: Float32Rows,
    hidden: Float32Rows,
    d_outputs: Float32Rows,
    d_inputs: Float32Rows,
) -> None:
    """For one block of rows, add to the gradient, and set `d_inputs` and `scratch.d_hidden`."""
    d_hidden = window(scratch.d_hidden, 0, len(hidden), hidden.shape[1])
    d_bias = tensor(scratch.layout, scratch.gradient, perceptron + OUTPUT_BIAS)
    for column in range(0, d_bias.shape[1], LANES):
        d_sum = splat(0.0)
        for row in range(len(hidden)):
            d_sum = d_sum + load(d_outputs, row, column)
        add_to(d_bias, 0, column, d_sum)
    _linear_backward(scratch, perceptron + OUTPUT, hidden, d_outputs, d_hidden)
    d_bias = tensor(scratch.layout, scratch.gradient, perceptron + HIDDEN_BIAS)
    for column in range(0, d_bias.shape[1], LANES):
        d_sum = splat(0.0)
        for row in range(len(hidden)):
            d_active = where(load(hidden, row, column) > 0.0, load(d_hidden, row, column), 0.0)
            store(d_hidden, row, column, d_active)
            d_sum = d_sum + d_active
        add_to(d_bias, 0, column, d_sum)
    _linear_backward(scratch, perceptron + INPUT, inputs, d_hidden, d_inputs)


@kernel
def apply_to_nodes(
    scratch: Scratch, batch: Batch, perceptron: int, layer: int, first: int, end: int, outputs: Float32Rows
) -> None:
    """Set the rows of `outputs` from `first` to `end`, from the layer's states and summaries."""
    layout, parameters, owners = scratch.layout, scratch.parameters, batch.owners
    states = states_at(batch, layer)
    summaries = rows(batch.summaries, first_row(batch, layer, batch.n_graphs), batch.n_graphs)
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
            for column in range(0, layout.hidden, LANES):
                for row in range(count):
                    store(hidden, row, column, load(shares, owners[top + row], column))
        start = hidden if batch.n_graphs > 1 else shares
        multiply(hidden, rows(states, top, count), input_weights, start, RELU)
        multiply(rows(outputs, top, count), hidden, output_weights, output_bias, LINEAR)


@kernel
def apply_to_nodes_backward(
    scratch: Scratch, batch: Batch, perceptron: int, layer: int, first: int, end: int, d_outputs: Float32Rows
) -> None:
    """Set these nodes' rows of `scratch.d_states`, and `scratch.d_summaries`."""
    layout, owners, n_graphs = scratch.layout, batch.owners, batch.n_graphs
    states, d_shares = states_at(batch, layer), rows(scratch.shares, 0, n_graphs)
    for column in range(0, layout.hidden, LANES):
        for graph in range(n_graphs):
            store(d_shares, graph, column, 0.0)
    for top in range(first, end, BLOCK):
        count = min(BLOCK, end - top)
        hidden = rows(batch.hidden, layer * batch.n_nodes + top, count)
        inputs, d_inputs = rows(states, top, count), rows(scratch.d_states, top, count)
        perceptron_backward(scratch, perceptron, inputs, hidden, rows(d_outputs, top, count), d_inputs)
        d_hidden = scratch.d_hidden
        for row in range(count):
            for column in range(0, layout.hidden, LANES):
                add_to(d_shares, owners[top + row], column, load(d_hidden, row, column))
    if layout.tensors[perceptron + CONTEXT, 1]:
        summaries = rows(batch.summaries, layer * n_graphs, n_graphs)
        d_summaries = rows(scratch.d_summaries, 0, n_graphs)
        _linear_backward(scratch, perceptron + CONTEXT, summaries, d_shares, d_summaries)
