"""The settings of a network, and where each of its tensors lies in the flat vector of parameters.

Nearly all parameters belong to perceptrons with one hidden layer: one for each relation, one that updates
nodes, and those of the readout. Each computes

    relu(x @ input + c @ context + hidden_bias) @ output + output_bias

where `c` is a summary of the whole graph. A tensor that the settings leave unused has no rows. The
readout's outputs are padded to whole vectors, and the spare columns stay zero.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from stratagem.jit import kernel
from stratagem.network.matrices import aligned_zeros, window
from stratagem.network.vectors import LANES
from stratagem.structs import Float32Rows, Float32s, Int64Rows, Int64s, Struct

_PARTS = ("input", "context", "hidden_bias", "output", "output_bias")
INPUT, CONTEXT, HIDDEN_BIAS, OUTPUT, OUTPUT_BIAS = range(len(_PARTS))
N_PARTS = len(_PARTS)


@dataclass(frozen=True)
class Architecture:
    """`smooth_max` without `normalize` and `global_max`, read out by `pooled`, is GSP as published."""

    arities: tuple[int, ...]
    """The arity of each relation, at least 1."""
    n_features: int = 0
    width: int = 32
    """The length of a node's embedding, a multiple of 16."""
    layers: int = 6
    """Rounds of message passing."""
    hidden: int = 64
    """The width of hidden layers, a multiple of 16. A relation's is no wider than its input."""
    aggregation: Literal["max", "smooth_max"] = "max"
    normalize: bool = True
    """Scale each embedding to a root mean square of 1 after its residual update."""
    global_max: bool = True
    """Show the update the maximum over all embeddings of the graph."""
    readout: Literal["dueling", "pooled"] = "dueling"
    heads: tuple[str, ...] = ("cost",)
    """Each head gives one number per action and one per graph."""
    shared: bool = True
    """All layers have the same weights."""

    def __post_init__(self) -> None:
        # JSON gives lists, which would neither hash nor compare equal.
        object.__setattr__(self, "arities", tuple(int(arity) for arity in self.arities))
        object.__setattr__(self, "heads", tuple(self.heads))
        rules = {
            "arities": (all(arity >= 1 for arity in self.arities), "at least 1"),
            "n_features": (self.n_features >= 0, "at least 0"),
            "width": (self.width > 0 and self.width % LANES == 0, f"a positive multiple of {LANES}"),
            "layers": (self.layers >= 1, "at least 1"),
            "hidden": (self.hidden > 0 and self.hidden % LANES == 0, f"a positive multiple of {LANES}"),
            "aggregation": (self.aggregation in ("max", "smooth_max"), "max or smooth_max"),
            "readout": (self.readout in ("dueling", "pooled"), "dueling or pooled"),
            "heads": (len(self.heads) >= 1, "at least one name"),
        }
        for name, (holds, rule) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {rule}, not {getattr(self, name)!r}")

    def suffix(self, layer: int) -> str:
        """What ends the names of a layer's perceptrons."""
        return "" if self.shared else f".layer{layer}"


class Layout(Struct):
    """An architecture as kernels read it. A perceptron is known by the number of its first tensor."""

    arities: Int64s
    width: int
    layers: int
    hidden: int
    n_features: int
    n_heads: int
    n_outputs: int
    """`n_heads`, padded."""
    smooth: bool
    normalize: bool
    global_max: bool
    dueling: bool
    tensors: Int64Rows
    """int64[n_tensors, 3]: start, rows and columns. The relations' perceptrons come first, in order."""
    update: int
    stride: int
    """What each layer adds to the numbers of these perceptrons: 0 if the layers share them."""
    action_readout: int
    value_readout: int
    projection: int
    """The tensor that turns features into first embeddings."""
    zeros: Float32Rows
    """One row, as long as the longest."""

    def __init__(self, architecture: Architecture) -> None:
        width, hidden, n_heads = architecture.width, architecture.hidden, len(architecture.heads)
        super().__init__(
            arities=architecture.arities,
            width=width,
            layers=architecture.layers,
            hidden=hidden,
            n_features=architecture.n_features,
            n_heads=n_heads,
            n_outputs=n_heads + -n_heads % LANES,
            smooth=architecture.aggregation == "smooth_max",
            normalize=architecture.normalize,
            global_max=architecture.global_max,
            dueling=architecture.readout == "dueling",
        )
        self._shapes: dict[str, tuple[int, int]] = {}
        self.update = N_PARTS * len(architecture.arities)
        self.stride = 0 if architecture.shared else self.update + N_PARTS
        for suffix in dict.fromkeys(map(architecture.suffix, range(self.layers))):
            for relation, size in enumerate(arity * width for arity in architecture.arities):
                self._add(f"relation.{relation}{suffix}", size, 0, min(size, hidden), size)
            self._add(f"update{suffix}", 2 * width, width * self.global_max, hidden, width)
        self.action_readout = self._add("readout.action", width, width, hidden, self.n_outputs)
        if self.dueling:
            self.value_readout = self._add("readout.value", width, width, hidden, self.n_outputs)
        self.projection = len(self._shapes)
        self._shapes["features.projection"] = (self.n_features, width)
        shapes = np.array(list(self._shapes.values()))
        sizes = shapes.prod(axis=1)
        self.tensors = np.column_stack([sizes.cumsum() - sizes, shapes])
        self.n_parameters = int(sizes.sum())
        self.zeros = aligned_zeros(1, int(shapes.max()))

    def _add(self, name: str, n_inputs: int, n_context: int, n_hidden: int, n_outputs: int) -> int:
        first = len(self._shapes)
        shapes = (
            (n_inputs, n_hidden),
            (n_context, n_hidden),
            (1, n_hidden),
            (n_hidden, n_outputs),
            (1, n_outputs),
        )
        self._shapes |= {f"{name}.{part}": shape for part, shape in zip(_PARTS, shapes, strict=True)}
        return first

    def named(self, parameters: Float32s) -> dict[str, Float32Rows]:
        places = zip(self._shapes, self.tensors.tolist(), strict=True)
        return {name: window(parameters, *place) for name, place in places if place[1]}

    def initial_parameters(self, rng: np.random.Generator) -> Float32s:
        parameters = aligned_zeros(1, self.n_parameters)[0]
        for name, values in self.named(parameters).items():
            used = values[:, : self.n_heads] if name.startswith("readout") and ".output" in name else values
            used[:] = rng.normal(0, self._deviation(name, len(values)), used.shape)
        return parameters

    def _deviation(self, name: str, n_inputs: int) -> float:
        """Layers keep the scale of their inputs, except where it would pile up in a sum."""
        owner, *_, part = name.split(".")
        if part.endswith("bias"):
            # From zero embeddings, only their biases tell relations apart.
            gain = 0.3 if owner == "relation" else 0.05
        else:
            gain = (2 if owner == "relation" and part == "input" else 1) ** 0.5 / n_inputs**0.5
        if part.startswith("output") and owner == "readout":
            return 0.1 * gain
        if self.stride and owner == "features":
            return 2.5 * gain
        if self.stride and part.startswith("output") and owner == "update":
            return 0.2 * gain  # so the features come through layers that have yet to agree
        if part.startswith("output") and owner == "update" and not self.normalize:
            return gain / self.layers**0.5
        return gain


@kernel(inline=True)
def tensor(layout: Layout, vector: Float32s, index: int) -> Float32Rows:
    """One tensor of a vector that is laid out like the parameters."""
    return window(vector, layout.tensors[index, 0], layout.tensors[index, 1], layout.tensors[index, 2])
