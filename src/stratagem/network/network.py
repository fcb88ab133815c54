"""The relational graph neural network: it scores a graph's actions, and gives gradients for training.

Results depend on nothing but the arguments and the number of threads, and `score` not even on that.
A whole pass over a batch is one kernel, which leaves the interpreter to other threads.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stratagem.jit import kernel
from stratagem.network.architecture import Architecture, Layout
from stratagem.network.batch import Batch, Scratch, join_graphs
from stratagem.network.graph import Graph
from stratagem.network.messages import finish_gradient, send_messages, send_messages_backward
from stratagem.network.nodes import embed, embed_backward, update, update_backward
from stratagem.network.readout import read_out, read_out_backward
from stratagem.structs import Float32Rows, Float32s, Int32s, Int64Rows

_NODES_IN_CACHE = 2048
"""Graphs are joined into batches of about this many nodes."""
_SLOTS_WORTH_A_THREAD = 8000
"""With fewer, waking a thread in every layer of `score` costs more than it saves."""
_NODES_WORTH_A_THREAD = 200


class _Chunk(NamedTuple):
    """Consecutive graphs of a call to `forward`, and their actions."""

    batch: Batch
    graphs: slice
    actions: slice


class Network:
    """Owns working memory but no parameters. One thread at a time may call it."""

    def __init__(self, architecture: Architecture, threads: int = 1) -> None:
        self.architecture = architecture
        self._layout = Layout(architecture)
        self.n_parameters = self._layout.n_parameters
        self._scratches = [Scratch(self._layout) for _ in range(threads)]
        self._unrecorded = [Batch(self._layout, record=False) for _ in range(threads)]
        self._recorded: list[Batch] = []
        self._tape: tuple[Float32s, list[_Chunk]] | None = None
        self._pool = ThreadPoolExecutor(max(1, threads - 1), "network")
        self._sizes = np.zeros((1, 2), np.int64)

    def __reduce__(self) -> tuple[type[Network], tuple[Architecture, int]]:
        """A copy starts with fresh working memory."""
        return Network, (self.architecture, len(self._scratches))

    def initial_parameters(self, rng: np.random.Generator) -> Float32s:
        return self._layout.initial_parameters(rng)

    def named(self, parameters: Float32s) -> dict[str, Float32Rows]:
        """Contiguous views that cover `parameters`, or any vector like it. Alike on all processors."""
        return self._layout.named(parameters)

    def score(self, parameters: Float32s, graph: Graph) -> tuple[Float32Rows, Float32s]:
        """The costs to go of one graph: q[n_actions, n_heads] and v[n_heads]."""
        self._check(graph)
        atoms, counts, weights, n_actions, features = graph
        scratch, batch, sizes = self._scratches[0], self._unrecorded[0], self._sizes
        n_nodes, n_heads = len(weights) + n_actions, len(self.architecture.heads)
        self._prepare(scratch, parameters, n_nodes)
        batch.make_room(1, n_nodes, len(atoms))
        sizes[0, 0], sizes[0, 1] = len(weights), n_actions
        q, v = np.empty((n_actions, n_heads), np.float32), np.empty((1, n_heads), np.float32)
        # Only a hard maximum gives the same result in whatever order it is taken.
        n_parts = min(len(self._scratches), len(atoms) // _SLOTS_WORTH_A_THREAD)
        if n_parts > 1 and not self._layout.smooth:
            batch.n_parts = n_parts
            join_graphs(batch, sizes, atoms, counts, weights, features)
            self._score_in_parts(parameters, batch, n_parts, q, v)
        else:
            _forward(scratch, batch, sizes, atoms, counts, weights, features, q, v)
        return q, v[0]

    def forward(
        self, parameters: Float32s, graphs: Sequence[Graph], record: bool = True
    ) -> tuple[Float32Rows, Float32Rows]:
        """The costs to go of many graphs: q[total_actions, n_heads] and v[n_graphs, n_heads].

        `record` keeps what `backward` needs, including `parameters` itself, until the next recorded pass.
        """
        for graph in graphs:
            self._check(graph)
        if record:
            self._tape = None
        sizes = np.array([(len(graph.weights), graph.n_actions) for graph in graphs], np.int64).reshape(-1, 2)
        chunks = self._split(sizes, record)
        n_heads = len(self.architecture.heads)
        q, v = (
            np.empty((sizes[:, 1].sum(), n_heads), np.float32),
            np.empty((len(graphs), n_heads), np.float32),
        )

        def run(thread: int) -> None:
            scratch = self._scratches[thread]
            for batch, members, actions in chunks[thread :: len(self._scratches)]:
                fields = list(zip(*graphs[members], strict=True))
                atoms, counts, weights, features = (np.concatenate(fields[field]) for field in (0, 1, 2, 4))
                n_nodes = len(weights) + actions.stop - actions.start
                self._prepare(scratch, parameters, n_nodes)
                batch.make_room(members.stop - members.start, n_nodes, len(atoms))
                _forward(
                    scratch, batch, sizes[members], atoms, counts, weights, features, q[actions], v[members]
                )

        self._in_parallel(run, min(len(chunks), len(self._scratches)))
        if record:
            self._tape = parameters, chunks
        return q, v

    def backward(self, d_q: Float32Rows, d_v: Float32Rows) -> Float32s:
        """The gradient of a loss, given its gradients by the results of the last recorded `forward`."""
        if not self._tape or not self._tape[1]:
            raise ValueError("backward needs a recorded forward pass over at least one graph")
        parameters, chunks = self._tape
        n_heads = len(self.architecture.heads)
        d_q = np.ascontiguousarray(d_q, np.float32).reshape(chunks[-1].actions.stop, n_heads)
        d_v = np.ascontiguousarray(d_v, np.float32).reshape(chunks[-1].graphs.stop, n_heads)

        def run(thread: int) -> None:
            scratch = self._scratches[thread]
            scratch.start_gradient()
            for batch, members, actions in chunks[thread :: len(self._scratches)]:
                self._prepare(scratch, parameters, batch.n_nodes)
                _backward(scratch, batch, d_q[actions], d_v[members])

        first, *others = self._scratches[: len(chunks)]
        self._in_parallel(run, 1 + len(others))
        return sum((scratch.gradient for scratch in others), first.gradient)

    def _check(self, graph: Graph) -> None:
        """Catch a graph that was made for another network. The kernels trust the rest of it."""
        shape = len(graph.counts), graph.features.shape[1]
        if shape != (expected := (len(self.architecture.arities), self.architecture.n_features)):
            raise ValueError(f"expected a graph with {expected} relations and features, not {shape}")

    def _prepare(self, scratch: Scratch, parameters: Float32s, n_nodes: int) -> None:
        if scratch.parameters is not parameters:
            if parameters.shape != (self.n_parameters,):
                raise ValueError(f"expected {self.n_parameters} parameters, not the shape {parameters.shape}")
            scratch.parameters = parameters
        scratch.make_room(n_nodes)

    def _split(self, sizes: Int64Rows, record: bool) -> list[_Chunk]:
        """Cut graphs into chunks of about equal size, as many for each thread."""
        if not len(sizes):
            return []
        ends, n_threads = sizes.sum(axis=1).cumsum(), len(self._scratches)
        n_nodes = int(ends[-1])
        n_busy = max(1, min(n_threads, n_nodes // _NODES_WORTH_A_THREAD))
        n_chunks = n_busy * -(-n_nodes // (n_busy * _NODES_IN_CACHE))
        cuts = np.searchsorted(ends, np.arange(n_chunks + 1) * n_nodes // n_chunks, side="right").tolist()
        first_actions = [0, *sizes[:, 1].cumsum().tolist()]
        chunks = []
        for index, (first, end) in enumerate(pairwise(sorted(set(cuts)))):
            if record and index == len(self._recorded):
                self._recorded.append(Batch(self._layout, record=True))
            batch = self._recorded[index] if record else self._unrecorded[index % n_threads]
            chunks.append(_Chunk(batch, slice(first, end), slice(first_actions[first], first_actions[end])))
        return chunks

    def _score_in_parts(
        self, parameters: Float32s, batch: Batch, n_parts: int, q: Float32Rows, v: Float32Rows
    ) -> None:
        """Threads share out the atoms, and each gathers messages in its own inboxes."""
        scratches = self._scratches[:n_parts]
        for scratch in scratches:
            self._prepare(scratch, parameters, batch.n_nodes)
        inboxes, *others = (scratch.inboxes[: batch.n_nodes] for scratch in scratches)

        def send(layer: int, part: int) -> None:
            send_messages(scratches[part], batch, layer, part)

        embed(scratches[0], batch)
        for layer in range(self.architecture.layers):
            self._in_parallel(partial(send, layer), n_parts)
            for other in others:
                np.maximum(inboxes, other, out=inboxes)
            update(scratches[0], batch, layer)
        read_out(scratches[0], batch, q, v)

    def _in_parallel(self, run: Callable[[int], None], n_threads: int) -> None:
        futures = [self._pool.submit(run, thread) for thread in range(1, n_threads)]
        try:
            run(0)
        finally:
            # Even after Ctrl-C, no thread may go on using memory that the next call replaces.
            wait(futures)
        for future in futures:
            future.result()


@kernel
def _forward(
    scratch: Scratch,
    batch: Batch,
    sizes: Int64Rows,
    atoms: Int32s,
    counts: Int32s,
    weights: Float32s,
    features: Float32Rows,
    q: Float32Rows,
    v: Float32Rows,
) -> None:
    batch.n_parts = 1
    join_graphs(batch, sizes, atoms, counts, weights, features)
    embed(scratch, batch)
    for layer in range(scratch.layout.layers):
        send_messages(scratch, batch, layer, 0)
        update(scratch, batch, layer)
    read_out(scratch, batch, q, v)


@kernel
def _backward(scratch: Scratch, batch: Batch, d_q: Float32Rows, d_v: Float32Rows) -> None:
    read_out_backward(scratch, batch, d_q, d_v)
    for layer in range(scratch.layout.layers - 1, -1, -1):
        update_backward(scratch, batch, layer)
        send_messages_backward(scratch, batch, layer)
    embed_backward(scratch, batch)
    finish_gradient(scratch)
