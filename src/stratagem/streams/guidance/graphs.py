"""Turns an outline into a graph, with one action node for each initial object: does it matter?

Vectors of one length are of one *kind*. Each is tied to its nearest neighbours through a node that has their
difference, since distances mean the same in a larger scene and coordinates do not.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from stratagem.network.graph import Graph
from stratagem.network.vocabulary import ACTION, Symbol, Vocabulary
from stratagem.streams.guidance.outline import Outline
from stratagem.structs import Float32Rows, Int64Rows

Scales = Mapping[str, Mapping[str, Any]]
"""For each length: the `low` and `high` of each coordinate, and the usual `gap` to a neighbour."""
_QUESTION = Symbol(ACTION, "matters", 1)
_NEIGHBOURS = 6
_ROWS_AT_ONCE = 256


def measure(outlines: Sequence[Outline]) -> Scales:
    found = defaultdict(list)
    for outline in outlines:
        for length, vectors in outline.vectors.items():
            found[length].append(vectors.rows)
    scales = {}
    for length, groups in found.items():
        pairs = ((rows, _neighbours(rows, 1)) for rows in groups)
        gaps = np.concatenate([np.linalg.norm(rows[ends[0]] - rows[ends[1]], axis=1) for rows, ends in pairs])
        low, high = (extreme(np.concatenate(groups), axis=0).tolist() for extreme in (np.min, np.max))
        scales[str(length)] = {"low": low, "high": high, "gap": float(np.median(gaps)) if len(gaps) else 0.0}
    return scales


def vocabulary_for(
    domain: str, declared: Collection[Symbol], outlines: Sequence[Outline], scales: Scales
) -> Vocabulary:
    """It has only what practice has met, which keeps the model small."""
    symbols = {_QUESTION, *declared, *(symbol for outline in outlines for symbol in outline.atoms)}
    for kind, scale in scales.items():
        symbols |= {*_own_columns(int(kind))}
        symbols |= {_near(int(kind)), *_pair_columns(int(kind))} if scale["gap"] else set()
    return Vocabulary(domain, tuple(sorted(symbols)))


def encode(
    outline: Outline, vocabulary: Vocabulary, scales: Scales, poll: Callable[[], None] = lambda: None
) -> Graph:
    """Facts and kinds that the vocabulary lacks are left out."""
    channels, atoms = vocabulary.channels, {symbol: np.array(own) for symbol, own in outline.atoms.items()}
    n_objects, n_questions = max(1, outline.n_nodes), len(outline.names)
    blocks: list[tuple[Any, Sequence[Symbol], Any]] = []
    for length, (own, rows) in outline.vectors.items():
        if scale := scales.get(str(length)):
            nodes, low, high = np.array(own), np.array(scale["low"]), np.array(scale["high"])
            spread = (2 * rows.clip(low, high) - low - high) / np.where(high > low, high - low, 1)
            blocks.append((nodes, _own_columns(length), np.column_stack([np.ones(len(rows)), spread])))
            if scale["gap"]:
                first, second = _neighbours(rows, _NEIGHBOURS, poll)
                links, n_objects = np.arange(n_objects, n_objects + len(first)), n_objects + len(first)
                atoms[_near(length)] = np.column_stack([links, nodes[first], nodes[second]])
                offsets = (rows[second] - rows[first]) / scale["gap"]
                measures = np.column_stack([offsets, np.abs(offsets), np.linalg.norm(offsets, axis=1)])
                blocks.append((links, _pair_columns(length), 2 * np.arcsinh(measures)))
    atoms[_QUESTION] = np.column_stack([n_objects + np.arange(n_questions), np.arange(n_questions)])

    features = np.zeros((n_objects + n_questions, vocabulary.n_features), np.float32)
    relations = [np.zeros((0, arity), np.int32) for arity in vocabulary.arities]
    for symbol in atoms.keys() & channels.keys():
        if channels[symbol] >= 0:
            relations[channels[symbol]] = atoms[symbol]
        else:
            blocks.append((atoms[symbol][:, 0] if symbol.arity else np.arange(n_questions), [symbol], 1))
    for nodes, symbols, numbers in blocks:
        features[np.ix_(nodes, [~channels[symbol] for symbol in symbols])] = numbers
    return Graph(
        np.concatenate([rows.ravel() for rows in relations]).astype(np.int32),
        np.array([len(rows) for rows in relations], np.int32),
        np.zeros(n_objects, np.float32),  # a sum over objects would grow with the problem
        n_questions,
        features,
    )


def _own_columns(length: int) -> list[Symbol]:
    return [Symbol("vector", f"{length}.{at}", 1) for at in range(1 + length)]


def _pair_columns(length: int) -> list[Symbol]:
    return [Symbol("offset", f"{length}.{at}", 1) for at in range(2 * length + 1)]


def _near(length: int) -> Symbol:
    return Symbol("near", str(length), 3)


def _neighbours(rows: Float32Rows, most: int, poll: Callable[[], None] = lambda: None) -> Int64Rows:
    """int64[2, n_pairs]: each row, with each of the others that are nearest."""
    count, found = min(most, len(rows) - 1), []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        poll()
        distances = np.linalg.norm(rows[start : start + _ROWS_AT_ONCE, None] - rows, axis=2)
        np.fill_diagonal(distances[:, start:], np.inf)
        found.append(np.argpartition(distances, count, axis=1)[:, :count].ravel())
    return np.stack([np.arange(len(rows)).repeat(count), np.concatenate(found)])
