"""What a model file keeps so that training can go on: the optimiser, the counts and the best plans.

The replay buffer is left out, since a few episodes fill it again.
"""

from dataclasses import dataclass, field

from stratagem.network.model import Model
from stratagem.network.soap import Soap
from stratagem.structs import Float32s
from stratagem.training.episode import ActionRow
from stratagem.training.learner import Learner, snapshot


@dataclass
class Checkpoint:
    """The part that is stored as JSON."""

    seconds: float = 0.0
    updates: int = 0
    episodes: int = 0
    halvings: int = 0
    """Of the learning rate."""
    adam_steps: int = 0
    is_trained: bool = False
    """Whether the model's own weights were chosen by a validation. Until then they follow the learner's."""
    pools: dict[str, str] = field(default_factory=dict)
    """By the digest of each problem."""
    plans: dict[str, list[ActionRow]] = field(default_factory=dict)
    stopped: str = ""
    """Why training ended. Empty if it was killed, or is still running."""


def learner_vectors(learner: Learner) -> dict[str, Float32s]:
    return {name: vector.copy() for name, vector in _vectors(learner).items()}


def restore_learner(learner: Learner, model: Model) -> None:
    """Moments that lack their variance, as SOAP's do, would make Adam's first steps huge."""
    for name, vector in _vectors(learner).items():
        vector[:] = model.checkpoint_vectors.get(name, vector)
    learner.target_parameters = snapshot(learner.parameters)
    checkpoint = Checkpoint(**model.checkpoint)
    learner.updates, learner.adam.steps = checkpoint.updates, checkpoint.adam_steps
    if not learner.adam.variance.any() and not isinstance(learner.adam, Soap):
        learner.adam.mean[:], learner.adam.steps = 0, 0
    learner.rate /= 2**checkpoint.halvings


def _vectors(learner: Learner) -> dict[str, Float32s]:
    adam = learner.adam
    return {
        "online": learner.parameters,
        "mean": adam.mean,
        "variance": adam.variance,
        "average": adam.average,
    }
