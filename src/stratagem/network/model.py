"""A learned model, and its file: safetensors with one JSON object as metadata. See docs/learning.md."""

import hashlib
import json
import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from stratagem.errors import InputError, ModelError
from stratagem.files import FilePath, write_atomically
from stratagem.network.architecture import Architecture, Layout
from stratagem.network.guide import JUDGING_HEADS, Guide
from stratagem.network.matrices import aligned_zeros
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.pddl.step import Step
from stratagem.search.options import USUAL_WEIGHT
from stratagem.structs import Float32s
from stratagem.task.space import StateSpace, list_actions, load
from stratagem.task.state import State

FORMAT_VERSION = 1
_METADATA_KEY = "stratagem"
_NETWORK = "network"
_GREEDY_WEIGHT = 8.0


@dataclass(frozen=True, eq=False)
class Model:
    """Plain values that nothing changes, so threads share a model, and it can be copied and pickled."""

    vocabulary: Vocabulary
    architecture: Architecture
    parameters: Float32s = field(repr=False)
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    """Those of the training."""
    curve: list[dict[str, Any]] = field(default_factory=list, repr=False)
    """The training's progress at each validation."""
    checkpoint: dict[str, Any] = field(default_factory=dict, repr=False)
    """Where training stood, as JSON."""
    checkpoint_vectors: dict[str, Float32s] = field(default_factory=dict, repr=False)
    """The rest of that: vectors that are laid out like the parameters."""
    statistics: dict[str, Any] = field(default_factory=dict, repr=False)
    """For planning with streams: what practice has measured, as JSON."""

    @property
    def digest(self) -> str:
        """The same for models that give the same values."""
        text = json.dumps([asdict(self.vocabulary), asdict(self.architecture)])
        return hashlib.sha256(text.encode() + self.parameters.tobytes()).hexdigest()[:16]

    @property
    def weight(self) -> float:
        """For weighted A*. Models of the recipe `deep` need far fewer expansions if it is greedy."""
        return _GREEDY_WEIGHT if self.architecture.heads == JUDGING_HEADS else USUAL_WEIGHT

    def guide(self, space: StateSpace, threads: int = 1) -> Guide:
        return Guide(Network(self.architecture, threads), self.parameters, self.vocabulary, space)

    def values(self, state: State) -> dict[Step, float]:
        """For each applicable action, the estimated cost of reaching the goal by it, its own included."""
        return dict(zip(state.actions, self._costs(state), strict=True))

    def value(self, state: State) -> float:
        """The estimated cost of reaching the goal. Infinite only at a dead end."""
        return 0.0 if state.is_goal else min(self._costs(state), default=math.inf)

    def _costs(self, state: State) -> list[float]:
        space = state.space
        self.vocabulary.check(space.task.domain)
        guide = self.guide(space)
        load(space, state.id)
        list_actions(space)
        graph = guide.encoder.encode(space.applicable[: space.n_applicable])
        return guide.costs(graph, guide.judge(graph)).tolist()

    def save(self, path: FilePath) -> None:
        """Whenever the process dies, the file is either as it was or complete."""
        layout, vectors = Layout(self.architecture), {_NETWORK: self.parameters, **self.checkpoint_vectors}
        tensors = {
            f"{group}/{name}": tensor
            for group, vector in vectors.items()
            for name, tensor in layout.named(vector).items()
        }
        metadata = {
            "format_version": FORMAT_VERSION,
            "vocabulary": asdict(self.vocabulary),
            "architecture": asdict(self.architecture),
            "settings": self.settings,
            "curve": self.curve,
            "checkpoint": self.checkpoint,
            "statistics": self.statistics,
            "checksum": _checksum(tensors),
        }
        write_atomically(path, safetensors.numpy.save(tensors, {_METADATA_KEY: json.dumps(metadata)}))


def load_model(path: FilePath) -> Model:
    """Read a model file. No code in it is run."""
    path = os.fspath(path)
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = json.loads((file.metadata() or {})[_METADATA_KEY])
            if (version := metadata["format_version"]) > FORMAT_VERSION:
                raise ModelError(f"{path}: a model of format version {version} needs a newer Stratagem")
            return _model_from(metadata, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except OSError as error:
        raise InputError(f"{path}: cannot read the model: {error}") from None
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ModelError(f"{path}: the file is cut off, damaged or not a Stratagem model ({cause})") from None


def as_model(model: Model | FilePath) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _checksum(tensors: dict[str, Float32s]) -> str:
    return hashlib.sha256(b"".join(tensors[name].tobytes() for name in sorted(tensors))).hexdigest()[:16]


def _model_from(metadata: dict[str, Any], tensors: dict[str, Float32s]) -> Model:
    if metadata["checksum"] != _checksum(tensors):
        raise ValueError("its checksum is wrong")
    vocabulary = Vocabulary.from_json(metadata["vocabulary"])
    architecture = Architecture(**metadata["architecture"])
    if (architecture.arities, architecture.n_features) != (vocabulary.arities, vocabulary.n_features):
        raise ValueError("its network does not fit its signature")
    layout, vectors = Layout(architecture), {}
    for group in sorted({_NETWORK, *(name.partition("/")[0] for name in tensors)}):
        vectors[group] = aligned_zeros(1, layout.n_parameters)[0]
        for name, view in layout.named(vectors[group]).items():
            view[:] = tensors[f"{group}/{name}"].reshape(view.shape)
        if not np.isfinite(vectors[group]).all():
            raise ValueError("it holds numbers that are not finite")
    parameters = vectors.pop(_NETWORK)
    settings, curve, checkpoint = (metadata[key] for key in ("settings", "curve", "checkpoint"))
    statistics = metadata.get("statistics", {})
    return Model(vocabulary, architecture, parameters, settings, curve, checkpoint, vectors, statistics)
