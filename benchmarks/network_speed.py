"""Scoring a state and taking a training step, beside pymimir-rgnn. docs/speed.md has the method.

python benchmarks/network_speed.py IPC2023_FOLDER [--domains NAME...] [--problems easy/p10...]
"""

import argparse
import re
import statistics
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pymimir
import pymimir_rgnn as rgnn
import torch

from stratagem.network.architecture import Architecture
from stratagem.network.encoding import Encoder
from stratagem.network.network import Network
from stratagem.network.optimizer import Adam
from stratagem.network.vocabulary import Vocabulary, signature
from stratagem.pddl import read_domain, read_problem
from stratagem.task.space import INITIAL_STATE, StateSpace, list_actions, load
from stratagem.task.task import compile_task

WIDTH, LAYERS, HIDDEN, BATCH, RATE = 32, 6, 64, 32, 1e-4
DOMAINS = ("blocksworld", "ferry", "miconic", "sokoban", "spanner", "transport")


class Ours:
    def __init__(self, domain_file, unary_features):
        self.domain = read_domain(domain_file)
        self.vocabulary = Vocabulary(self.domain.name, signature(self.domain), unary_features)
        shape = self.vocabulary.arities, self.vocabulary.n_features, WIDTH, LAYERS, HIDDEN
        self.network = Network(Architecture(*shape))
        self.parameters = self.network.initial_parameters(np.random.default_rng(0))
        self.adam = Adam.start(self.parameters)

    def state(self, problem_file):
        space = StateSpace(compile_task(read_problem(problem_file, self.domain)), merge_twins=False)
        load(space, INITIAL_STATE)
        list_actions(space)
        return Encoder(self.vocabulary, space), space.applicable[: space.n_applicable]

    def score(self, states):
        ((encoder, actions),) = states
        return len(self.network.score(self.parameters, encoder.encode(actions))[0])

    def train(self, states):
        q, v = self.network.forward(self.parameters, [encoder.encode(actions) for encoder, actions in states])
        self.adam.step(self.parameters, self.network.backward(2 * (q - 1) / len(q), np.zeros_like(v)), RATE)
        return len(q)


class Peer:
    def __init__(self, domain_file, hidden):
        with tempfile.TemporaryDirectory() as folder:
            # It refuses `- object` in a problem unless the domain asks for types.
            typed = Path(folder, "domain.pddl")
            typed.write_text(re.sub(r":requirements(?!.*:typing)", r"\g<0> :typing", domain_file.read_text()))
            self.domain = pymimir.Domain(typed)
        shape = rgnn.HyperparameterConfig(self.domain, WIDTH, message_hidden_size=hidden, num_layers=LAYERS)
        inputs = rgnn.StateEncoder(), rgnn.GroundActionsEncoder(), rgnn.GoalEncoder()
        torch.manual_seed(0)
        modules = rgnn.ModuleConfig(
            rgnn.HardMaximumAggregation(), rgnn.PredicateMLPMessages(shape, inputs), rgnn.MLPUpdates(shape)
        )
        outputs = [("q", rgnn.ActionScalarDecoder(shape))]
        self.model = rgnn.RelationalGraphNeuralNetwork(shape, modules, inputs, outputs)
        self.adam = torch.optim.Adam(self.model.parameters(), RATE, fused=True)

    def state(self, problem_file):
        problem = pymimir.Problem(self.domain, problem_file)
        state = problem.get_initial_state()
        return state, state.generate_applicable_actions(), problem.get_goal_condition()

    def score(self, states):
        with torch.inference_mode():
            return len(self.model(states).readout("q")[0])

    def train(self, states):
        self.adam.zero_grad()
        q = torch.cat(self.model(states).readout("q"))
        (q - 1).square().mean().backward()
        self.adam.step()
        return len(q)


def milliseconds(work, seconds):
    """The least CPU time of a call, among at least two."""
    times = []
    while len(times) < 2 or sum(times) < seconds:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


def compare(title, sides, job, files, seconds):
    """Print a row. `sides` are ours by default, ours with unary relations, and the peer's variants."""
    works = [partial(getattr(side, job), [side.state(file) for file in files]) for side in sides]
    counts = {work() for work in works}
    if len(counts) > 1:
        raise SystemExit(f"{title}: the numbers of actions differ: {counts}")
    ours, unary, *peers = (milliseconds(work, seconds) for work in works)
    ratios = min(peers) / ours, min(peers) / unary
    times = f"{ours:.2f} | {min(peers):.1f} | {ratios[0]:.1f} | {ratios[1]:.1f}"
    print(f"| {title} | {counts.pop():,} | {times} |", flush=True)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a clone of ipc2023-learning/benchmarks")
    parser.add_argument("--domains", nargs="+", default=DOMAINS)
    parser.add_argument("--problems", nargs="+", default=["easy/p10", "medium/p15", "hard/p10"])
    parser.add_argument("--seconds", type=float, default=0.1, help="for each measurement")
    args = parser.parse_args()
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", "index_reduce")
    print("| Work | Actions | Stratagem, ms | pymimir-rgnn, ms | Ratio | Ratio, unary relations |")
    print("|---|--:|--:|--:|--:|--:|")
    ratios = {"score": [], "train": []}
    for name in args.domains:
        folder = args.folder / name
        sides = [Ours(folder / "domain.pddl", unary_features) for unary_features in (True, False)]
        sides += [Peer(folder / "domain.pddl", hidden) for hidden in (None, HIDDEN)]
        training = sorted((folder / "training" / "easy").glob("*.pddl"))
        jobs = [("score", problem, [folder / "testing" / f"{problem}.pddl"]) for problem in args.problems]
        jobs.append(("train", "batch", [training[i * len(training) // BATCH] for i in range(BATCH)]))
        for job, label, files in jobs:
            ratios[job].append(compare(f"{job} {name} {label}", sides, job, files, args.seconds))
    print()
    for job, pairs in ratios.items():
        for label, column in zip(("default", "unary relations"), zip(*pairs, strict=True), strict=True):
            mean = statistics.geometric_mean(column)
            print(f"{job}, {label}: least ratio {min(column):.1f}, geometric mean {mean:.1f}")


if __name__ == "__main__":
    main()
