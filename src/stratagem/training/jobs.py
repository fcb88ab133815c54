"""The two kinds of episode that the trainer hands to a searcher: on a problem, and on a variation of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stratagem.budget import Budget
from stratagem.errors import OutOfTimeError
from stratagem.network.network import Network
from stratagem.network.vocabulary import Vocabulary
from stratagem.structs import Float32s
from stratagem.task.task import Task
from stratagem.training.episode import ActionRow, Episode, plan_classically, run_episode
from stratagem.training.settings import Settings
from stratagem.training.variations import vary

_VARIATION_EXPANSIONS = 3
"""For each step of the known plan. Many variations have no plan, and must not take long to give up on."""


@dataclass(frozen=True)
class Job:
    """Nothing changes these while the searcher works."""

    task: Task
    vocabulary: Vocabulary
    parameters: Float32s
    settings: Settings
    rng: np.random.Generator

    def solve(self, expansions: int, classical_expansions: int, network: Network, within: Budget) -> Episode:
        episode, budget = Episode(), Budget(self.settings.episode_seconds, within=within)
        try:
            episode = self._search(self.task, expansions, self.settings.episode_expansions, network, budget)
            if classical_expansions and not (episode.plan or episode.is_unsolvable):
                episode = plan_classically(episode, self.task, self.vocabulary, classical_expansions, budget)
        except OutOfTimeError:
            within.check()
        return episode

    def solve_variation(self, plan: Sequence[ActionRow], network: Network, budget: Budget) -> Episode:
        task = vary(self.task, plan, self.rng, budget)
        episode = self._search(task, _VARIATION_EXPANSIONS * len(plan), len(plan), network, budget)
        return replace(episode, is_variation=True)

    def _search(self, task: Task, expansions: int, kept: int, network: Network, budget: Budget) -> Episode:
        """A long search may find a plan, but no more than `kept` of its detours go to the replay buffer."""
        weight = self.settings.search_weight
        episode = run_episode(task, self.vocabulary, network, self.parameters, weight, expansions, budget)
        order = self.rng.permutation(len(episode.detours))[:kept]
        return replace(episode, detours=[episode.detours[index] for index in order])
