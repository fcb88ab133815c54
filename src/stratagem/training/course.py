"""What a trainer asks of a way to teach: work for the searchers, and updates from what they found."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from stratagem.budget import Budget
from stratagem.network.graph import Graph
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.structs import Float32s
from stratagem.training.checkpoint import Checkpoint
from stratagem.training.learner import Learner
from stratagem.training.problems import Exercise

NO_PLAN, NOTHING_TO_DO = "it has no plan", "its goal holds from the start"


class Receipt(NamedTuple):
    updates: float = 0.0
    """That an episode's results are worth."""
    skip_reason: str = ""
    """Why its problem will not be drawn again, if that is news."""


class Assignment(NamedTuple):
    exercise: Exercise
    work: Callable[[Network, Budget], Any]
    """For a searcher, which may be on another machine."""
    take: Callable[[Any], Receipt]
    """For the trainer's thread, with the work's result."""


class Course(Protocol):
    is_endless: bool
    """Problems are fresh each time, so learning goes on for as long as it may."""

    @property
    def pools(self) -> dict[str, int]: ...
    @property
    def n_planned(self) -> int:
        """The problems that have a plan kept."""

    @property
    def unsolved(self) -> list[str]:
        """The names of the problems that were tried in vain."""

    def restore(self, checkpoint: Checkpoint, vocabulary: Vocabulary, budget: Budget) -> None: ...
    def note(self, checkpoint: Checkpoint) -> None: ...
    def assign(
        self, vocabulary: Vocabulary, parameters: Float32s, rng: np.random.Generator
    ) -> Assignment: ...
    def teach(self, learner: Learner, rng: np.random.Generator) -> tuple[float, Sequence[Graph]]:
        """One update. Returns its loss and its batch."""
