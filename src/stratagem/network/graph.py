"""The network's input: nodes for objects and actions, tied together by atoms."""

from typing import NamedTuple

from stratagem.structs import Float32Rows, Float32s, Int32s


class Graph(NamedTuple):
    """Object nodes are numbered from zero, and action nodes follow. There is at least one object.

    An atom may name a node twice, and a node may be in no atom.
    """

    atoms: Int32s
    """The nodes of every atom, one after the other, grouped by relation in the order of the relations."""
    counts: Int32s
    """int32[n_relations]: how many atoms each relation has."""
    weights: Float32s
    """float32[n_objects]: how many interchangeable objects a node stands for in sums over objects."""
    n_actions: int
    features: Float32Rows
    """float32[n_objects + n_actions, n_features]: projected into the first embedding. May have no columns."""
