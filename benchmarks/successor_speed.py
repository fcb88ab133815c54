"""Lifted successor generation with duplicate detection, beside pytyr. docs/speed.md has the method.

python benchmarks/successor_speed.py IPC2023_FOLDER [--domains NAME...] [--problems easy/p30...]
"""

import argparse
import contextlib
import statistics
import time
from pathlib import Path
from typing import NamedTuple

from pypddl.formalism import ParserOptions
from pytyr.formalism.planning import Parser
from pytyr.planning import SearchBudget, lifted
from pyyggdrasil.execution import ExecutionContext

from stratagem.pddl import read_domain, read_problem
from stratagem.search.loop import Search
from stratagem.search.strategy import ASTAR
from stratagem.task.space import StateSpace
from stratagem.task.task import compile_task

MOST_STATES = 4000
"""To expand in one run."""


class Run(NamedTuple):
    successors: int
    states: int
    seconds: float

    @property
    def rate(self):
        return self.successors / self.seconds


class EnoughError(Exception):
    pass


def run_ours(task, n_successors):
    """Blind A* that returns to Python at every state. Gives the search and the states that it expanded."""
    expanded, successors = [], 0

    def count(search):
        nonlocal successors
        expanded.append(search.state)
        successors += search.n_actions
        if successors >= n_successors or len(expanded) == MOST_STATES:
            raise EnoughError

    search = Search(StateSpace(task, merge_twins=False), ASTAR, [count])
    start = time.process_time()
    with contextlib.suppress(EnoughError):
        search.run()
    return Run(successors, search.space.states.count, time.process_time() - start), search, expanded


class Peer:
    """A fresh pytyr task, with nothing cached."""

    def __init__(self, domain, problem):
        options, context = ParserOptions(), ExecutionContext(1)
        self.task = lifted.Task(Parser(str(domain), options).parse_task(str(problem), options))
        self.axioms = lifted.AxiomEvaluatorFactory().create(self.task, context)
        self.store = lifted.StateRepositoryFactory().create(self.task)
        self.generator = lifted.SuccessorGeneratorFactory().create(self.task, context)
        self.root = self.generator.get_initial_node(self.store, self.axioms)

    def translate(self, search, expanded):
        """Its indices for the states that our search expanded, found by the names of actions."""
        space, children = search.space, {}
        for state in expanded[1:]:
            name = space.task.name_action(space.actions.row(search.arrivals[state]))
            children.setdefault(search.parents[state], {})[name] = state
        indices = {expanded[0]: self.root.get_state().get_index()}
        for state in expanded:
            node, wanted = self.generator.get_node(self.store, indices[state]), children.get(state)
            edges = self.generator.get_packed_labeled_successor_nodes(node, self.store, self.axioms)
            for edge in edges if wanted else ():
                parts = edge.label.get_relation(), *edge.label.get_objects()
                if (name := tuple(part.get_name() for part in parts)) in wanted:
                    indices[wanted[name]] = edge.node.get_state().get_index()
        return [indices[state] for state in expanded]

    def expand(self, indices):
        """A bare Python loop, with no queue and no goal test."""
        get_node, expand = self.generator.get_node, self.generator.get_packed_successor_nodes
        store, axioms, start = self.store, self.axioms, time.process_time()
        successors = sum(len(expand(get_node(store, index), store, axioms)) for index in indices)
        return Run(successors, store.num_states(), time.process_time() - start)

    def search(self, n_states):
        """Its own breadth-first search, wholly in C++."""
        options = lifted.brfs.Options()
        options.search_budget = SearchBudget(max_num_states=n_states)
        start = time.process_time()
        result = lifted.brfs.find_solution(self.task, self.store, self.axioms, self.generator, options)
        seconds = time.process_time() - start
        return Run(result.statistics.get_num_generated_candidates(), self.store.num_states(), seconds)


def compare(domain, problem, n_successors, repeats):
    """The best of `repeats` runs for us, for the peer's Python loop, and for its search."""
    task = compile_task(read_problem(problem, read_domain(domain)))
    indices = Peer(domain, problem).translate(*run_ours(task, n_successors)[1:])
    rounds = []
    for _ in range(repeats):
        ours, loop = run_ours(task, n_successors)[0], Peer(domain, problem).expand(indices)
        if (ours.successors, ours.states) != (loop.successors, loop.states):
            raise SystemExit(f"{problem}: the counts differ: {ours} and {loop}")
        rounds.append((ours, loop, Peer(domain, problem).search(ours.states)))
    return [max(runs, key=lambda run: run.rate) for runs in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a clone of ipc2023-learning/benchmarks")
    parser.add_argument("--domains", nargs="+", help="default: all")
    parser.add_argument("--problems", nargs="+", default=["easy/p30", "hard/p01"])
    parser.add_argument("--successors", type=int, default=50_000)
    parser.add_argument("--repeats", type=int, default=2)
    args = parser.parse_args()
    print("| Problem | Successors | States | Stratagem | pytyr, Python loop | pytyr, C++ search | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    ratios = []
    for name in args.domains or sorted(path.parent.name for path in args.folder.glob("*/domain.pddl")):
        for problem in args.problems:
            files = args.folder / name / "domain.pddl", args.folder / name / "testing" / f"{problem}.pddl"
            ours, *peers = compare(*files, args.successors, args.repeats)
            ratios.append(ours.rate / max(run.rate for run in peers))
            rates = " | ".join(f"{run.rate / 1000:,.0f}" for run in (ours, *peers))
            counts = f"{ours.successors:,} | {ours.states:,}"
            print(f"| {name} {problem} | {counts} | {rates} | {ratios[-1]:.1f} |", flush=True)
    least, mean = min(ratios), statistics.geometric_mean(ratios)
    print(f"\nThousands of successors per CPU second. Least ratio {least:.1f}, geometric mean {mean:.1f}.")


if __name__ == "__main__":
    main()
