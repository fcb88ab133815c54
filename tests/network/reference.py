"""The network in plain NumPy and double precision, and random graphs for it."""

import numpy as np

from stratagem.network.graph import Graph
from stratagem.network.messages import SHARPNESS
from stratagem.network.nodes import NORM_EPSILON


def make_graph(architecture, tables, weights, n_actions, features=None):
    """`tables` has one list of atoms for each relation."""
    if features is None:
        features = np.zeros((len(weights) + n_actions, architecture.n_features))
    return Graph(
        np.array([node for table in tables for atom in table for node in atom], np.int32),
        np.array([len(table) for table in tables], np.int32),
        np.array(weights, np.float32),
        n_actions,
        np.array(features, np.float32),
    )


def random_graph(rng, architecture, n_objects, n_actions, most_atoms):
    n_nodes = n_objects + n_actions
    tables = [
        rng.integers(n_nodes, size=(rng.integers(most_atoms + 1), arity)) for arity in architecture.arities
    ]
    features = rng.normal(size=(n_nodes, architecture.n_features))
    return make_graph(architecture, tables, rng.integers(1, 4, n_objects), n_actions, features)


def tables_of(architecture, graph):
    parts = np.split(graph.atoms, np.cumsum(graph.counts * architecture.arities)[:-1])
    return [part.reshape(-1, arity) for part, arity in zip(parts, architecture.arities, strict=True)]


def score(network, parameters, graph):
    architecture, tensors = network.architecture, network.named(parameters.astype(np.float64))
    n_objects, width, n_heads = len(graph.weights), architecture.width, len(architecture.heads)

    def perceptron(name, inputs, context=None):
        hidden = inputs @ tensors[f"{name}.input"] + tensors[f"{name}.hidden_bias"]
        if context is not None:
            hidden = hidden + context @ tensors[f"{name}.context"]
        return np.maximum(hidden, 0) @ tensors[f"{name}.output"] + tensors[f"{name}.output_bias"]

    nodes = graph.features @ tensors.get("features.projection", np.zeros((0, width)))
    for layer in range(architecture.layers):
        suffix = "" if architecture.shared else f".layer{layer}"
        inboxes = np.full(nodes.shape, -np.inf)
        for relation, table in enumerate(tables_of(architecture, graph)):
            arguments = nodes[table].reshape(len(table), table.shape[1] * width)
            messages = perceptron(f"relation.{relation}{suffix}", arguments).reshape(-1, width)
            merge = np.maximum if architecture.aggregation == "max" else np.logaddexp
            merge.at(inboxes, table.ravel(), SHARPNESS * messages)
        inboxes = np.where(np.isinf(inboxes), 0, inboxes / SHARPNESS)
        context = nodes.max(axis=0) if architecture.global_max else None
        nodes = nodes + perceptron(f"update{suffix}", np.hstack([nodes, inboxes]), context)
        if architecture.normalize:
            nodes = nodes / np.sqrt((nodes**2).mean(axis=1, keepdims=True) + NORM_EPSILON)

    objects, actions = nodes[:n_objects], nodes[n_objects:]
    if architecture.readout == "pooled":
        q = perceptron("readout.action", actions, graph.weights @ objects)[:, :n_heads]
        return q, q.min(axis=0) if len(q) else np.zeros(n_heads)
    v = graph.weights @ perceptron("readout.value", objects, nodes.max(axis=0))[:, :n_heads]
    advantages = perceptron("readout.action", actions, nodes.max(axis=0))[:, :n_heads]
    return v + advantages - advantages.min(axis=0, initial=np.inf), v


def forward(network, parameters, graphs):
    q, v = zip(*(score(network, parameters, graph) for graph in graphs), strict=True)
    return np.concatenate(q), np.stack(v)
