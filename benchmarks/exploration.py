"""GSP's central comparison: three ways to explore, with the same network, trainer and limits.

    python -m benchmarks.exploration FOLDER NAME=DOMAIN.pddl,PROBLEMS... [--seconds 600] [--plot FILE]

Planning without a model and variations are off, so that each way has to find its own plans. Each run has one
worker and is timed by the CPU clock. Curves go to FOLDER, and a run skips those that are there.
"""

import argparse
import json
import math
import time
from pathlib import Path
from unittest import mock

import numpy as np

import stratagem
from stratagem.network.encoding import Encoder
from stratagem.task.space import INITIAL_STATE, StateSpace, is_goal, list_actions, load, successor
from stratagem.training.episode import Episode, make_plan, run_episode
from stratagem.training.replay import Transition
from stratagem.training.settings import Settings

EPSILON = 0.1
SIMULATIONS, EXPLORATION = 16, 1.25
SETTINGS = {"classical_expansions": 0, "variation_share": 0, "patience": 10**6, "validation_period": 100}


class Explorer:
    """One episode. Each state is scored once, and each edge taken counts as an expansion."""

    def __init__(self, task, vocabulary, network, parameters, weight, max_expansions, budget):
        self.space = StateSpace(task, budget, merge_twins=True)
        self.encoder, self.vocabulary = Encoder(vocabulary, self.space), vocabulary
        self.score = lambda graph: network.score(parameters, graph)[0][:, 0].copy()
        self.rng = np.random.default_rng(abs(hash(float(parameters.sum()))))
        self.left, self.nodes, self.edges = max_expansions, {}, {}

    def node(self, state):
        """A state's graph, actions and their Q; or None at a goal."""
        if state not in self.nodes:
            load(self.space, state)
            self.nodes[state] = None
            if not is_goal(self.space):
                list_actions(self.space)
                actions = self.space.applicable[: self.space.n_applicable].copy()
                graph = self.encoder.encode(actions)
                self.nodes[state] = graph, actions.tolist(), self.score(graph)
        return self.nodes[state]

    def take(self, state, index):
        graph, actions, _ = self.node(state)
        child = successor(self.space, state, actions[index])
        after, cost = self.node(child), self.vocabulary.step_cost(self.space.costs[actions[index]])
        self.edges[state, index] = Transition(graph, index, cost, after and after[0])
        return child

    def run(self):
        """Act until a goal, a dead end or the limit. The plan is the walk without its loops."""
        state, path = INITIAL_STATE, {}
        while (node := self.node(state)) and node[1] and self.left > 0:
            path[state] = index = self.choose(state)
            state = self.take(state, index)
            while state in path:
                path.popitem()
        if node:
            return Episode(list(self.edges.values()))
        rows = [self.space.actions.row(self.nodes[state][1][index]) for state, index in path.items()]
        plan = make_plan(rows, [self.edges.pop(edge) for edge in path.items()])
        return Episode(list(self.edges.values()), plan)


class EpsilonGreedy(Explorer):
    """Real-time Q-learning: each step also backs up the Q of its edge, so that the walk leaves loops."""

    def choose(self, state):
        self.left -= 1
        q = self.node(state)[2]
        index = int(self.rng.integers(len(q)) if self.rng.random() < EPSILON else q.argmin())
        after = self.node(self.take(state, index))
        q[index] = self.edges[state, index].cost + (after[2].min(initial=math.inf) if after else 0)
        return index


class TreeSearch(Explorer):
    """As in AlphaZero: PUCT with the prior softmax(-Q) and the value min Q, then the most visited action."""

    def __init__(self, *args):
        super().__init__(*args)
        self.visits, self.totals, self.walked = {}, {}, set()

    def choose(self, state):
        for _ in range(SIMULATIONS):
            self.simulate(state, self.walked - {state})
        self.walked.add(state)
        self.left -= 1
        return int(self.visits[state].argmax())

    def simulate(self, state, above):
        """The cost to the goal that one descent estimates. Going in a circle counts as a dead end."""
        if not (node := self.node(state)):
            return 0.0
        q = node[2]
        if not len(q) or state in above:
            return Settings.dead_end_cost
        if state not in self.visits:
            self.visits[state], self.totals[state] = np.zeros((2, len(q)))
            return float(q.min())
        visits, totals = self.visits[state], self.totals[state]
        means, prior = (totals + q) / (visits + 1), np.exp(q.min() - q)
        bonus = EXPLORATION * prior / prior.sum() * math.sqrt(1 + visits.sum()) / (1 + visits)
        index = int((bonus - (means - means.min()) / max(np.ptp(means), 1)).argmax())
        self.left -= (state, index) not in self.edges
        child = self.take(state, index)
        cost = self.edges[state, index].cost + self.simulate(child, above | {state})
        visits[index] += 1
        totals[index] += cost
        return cost


WAYS = {
    "best-first": run_episode,
    "tree search": lambda *args: TreeSearch(*args).run(),
    "epsilon-greedy": lambda *args: EpsilonGreedy(*args).run(),
}


def curve(way, domain, problems, seconds, **settings):
    with (
        mock.patch("stratagem.training.jobs.run_episode", WAYS[way]),
        mock.patch("stratagem.clock.time", mock.Mock(monotonic=time.process_time)),
    ):
        options = {"time_limit": seconds, "workers": 1, "on_warning": lambda _: None}
        return stratagem.learn(domain, problems, settings=SETTINGS | settings, **options).curve


def plot(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.6 * len(curves), 3), layout="constrained")
    for axes, (name, ways) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        for way, points in ways.items():
            shares = [100 * point["validation_solved"] / point["validation_problems"] for point in points]
            axes.plot([point["seconds"] for point in points], shares, label=way)
        axes.set(title=name, xlabel="CPU seconds", xscale="log")
        axes.set(ylabel="Held-out problems solved, %", ylim=(-3, 103))
    figure.axes[0].legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("domains", nargs="+", metavar="NAME=DOMAIN.pddl,PROBLEMS")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    curves = {}
    for name, paths in (given.split("=") for given in options.domains):
        for way in WAYS:
            if not (saved := options.folder / f"{name}-{way}.json").exists():
                saved.write_text(json.dumps(curve(way, *paths.split(","), options.seconds)))
            curves.setdefault(name, {})[way] = points = json.loads(saved.read_text())
            late = [p["validation_solved"] for p in points if p["seconds"] > options.seconds / 2]
            unsolved = points[-1]["pools"]["unsolved"]
            print(f"{name}, {way}: {np.mean(late):.1f} held-out solved, {unsolved} training unsolved")
    if options.plot:
        plot(curves, options.plot)


if __name__ == "__main__":
    main()
