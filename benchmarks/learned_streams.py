"""Planning with streams, with a learned model and without, on problems larger than those of practice.

    python benchmarks/learned_streams.py [--seed N] [--quick] [--json]

Each family is practised with 6 to 20 things, and tested with 48, 96 and 192. Both sides get the same problems
and the default options. A time-out counts as the limit, and the guided time includes reading the model and
running the network. All times and limits are by the CPU clock, and leave out compilation.

`--baseline rule` is the control: the unguided side narrows as a model does, by a fixed rule with no practice.
"""

import argparse
import gc
import importlib
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace
from unittest.mock import patch

from stratagem import clock
from stratagem.streams import learn, optimistic, solve, solver, warm_up
from stratagem.streams.guidance.outline import outline_of
from stratagem.streams.scope import Advice, Scope
from stratagem.streams.settings import Algorithm

HERE = Path(__file__).parent
PRACTICE_SECONDS = {"clutter": 120, "towers": 60, "cupboard": 30}
PRACTICE_SIZES = range(6, 21)
TEST_SIZES = (48, 96, 192)
COUNTS, QUICK_COUNTS = (6, 3, 2), (4, 2, 1)
"""How many problems of each size."""
FIRST_TEST_SEED = 1 << 31
"""Practice has only lower seeds."""
MOST_OF_A_RARE_KIND, RULE_TEST_SECONDS = 4, 0.05


def rule_advice(problem):
    """Objects are of a kind if their facts are alike, two steps out. Only rare kinds start awake."""
    outline = outline_of(problem, None)
    kinds = [0] * outline.n_nodes
    for _ in range(2):
        roles, numbers = [set() for _ in kinds], {}
        for symbol, rows in outline.atoms.items():
            for row in rows:
                for place, node in enumerate(row):
                    roles[node].add((symbol, place, *(kinds[other] for other in row)))
        kinds = [numbers.setdefault(frozenset(own), len(numbers)) for own in roles]
    counts = Counter(kinds)
    peers = {name: counts[kind] for name, kind in zip(outline.names, kinds, strict=False)}
    sleepers = [name for name in sorted(peers, key=peers.get) if peers[name] > MOST_OF_A_RARE_KIND]
    tests = [stream.name for stream in problem.streams if not stream.outputs and not stream.fluents]
    return Advice(sleepers, tests, RULE_TEST_SECONDS)


class RuleScope(Scope):
    def widen(self):
        """Sleepers that were in a failed test wake before all others."""
        verdicts = self._knowledge.verdicts
        blamed = {name for (_, inputs), passed in verdicts.items() if not passed for name in inputs}
        if blamed.isdisjoint(self._sleepers):
            super().widen()
        else:
            self._sleepers, self._n_searches = [name for name in self._sleepers if name not in blamed], 0


@contextmanager
def following_the_rule():
    """The rule is no part of the planner, so it is patched in."""

    def ruled(run, algorithm, _):
        return optimistic.Optimistic(run, algorithm, rule_advice(run.problem))

    with patch.object(solver, "Optimistic", ruled), patch.object(optimistic, "Scope", RuleScope):
        yield


def pose(family, size, seed):
    """A problem, its features, and for a robot the task that replays its plan."""
    module = importlib.import_module(family)
    if hasattr(module, "task"):
        task = module.task(size, seed)
        return task.problem, module.features(task.world), task
    return module.problem(size, seed), module.features, None


def train(family, path):
    def exercise(seed):
        problem, features, _ = pose(family, PRACTICE_SIZES[seed % len(PRACTICE_SIZES)], seed)
        return problem, {"features": features}

    start = clock.now()
    learn(exercise, time_limit=PRACTICE_SECONDS[family], seed=0).save(path)
    return clock.now() - start


def measure(family, size, seed, limit, **options):
    if options.get("algorithm") == "rule":
        with following_the_rule():
            return measure(family, size, seed, limit)
    problem, features, task = pose(family, size, seed)
    gc.collect()
    start = clock.now()
    solution = solve(problem, max_time=limit, features=features, **options)
    seconds = clock.now() - start
    if solution.plan is None or seconds > limit:
        return {"solved": False, "seconds": limit, "cost": None, "status": str(solution.status)}
    if task:
        task.replay(task.trajectory(solution.plan))
    return {"solved": True, "seconds": seconds, "cost": solution.cost, "status": str(solution.status)}


def compare(family, model, arguments):
    for warming in (None, model):
        measure(family, PRACTICE_SIZES[-1], 0, 60, model=warming)
    for size, count in zip(TEST_SIZES, QUICK_COUNTS if arguments.quick else COUNTS, strict=True):
        for number in range(count):
            seed = FIRST_TEST_SEED + 10_000 * arguments.seed + 10 * size + number
            unguided = measure(family, size, seed, arguments.limit, algorithm=arguments.baseline)
            guided = measure(family, size, seed, arguments.limit, model=model)
            times = f"{unguided['seconds']:.2f} s unguided, {guided['seconds']:.2f} s guided"
            print(f"{family} {size} #{number}: {times}", file=sys.stderr, flush=True)
            yield {"family": family, "size": size, "seed": seed, "unguided": unguided, "guided": guided}


def mean_seconds(runs, side):
    return geometric_mean(run[side]["seconds"] for run in runs)


def speedup(runs):
    return mean_seconds(runs, "unguided") / mean_seconds(runs, "guided")


def row(family, size, runs):
    cells = [family, size]
    for side in ("unguided", "guided"):
        cells += [
            f"{sum(run[side]['solved'] for run in runs)} of {len(runs)}",
            f"{mean_seconds(runs, side):.2f}",
        ]
    return "| " + " | ".join(map(str, [*cells, f"{speedup(runs):.1f}"])) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=0, help="picks the test problems")
    parser.add_argument("--quick", action="store_true", help="use the committed models, and fewer problems")
    parser.add_argument("--json", action="store_true", help="print one object in place of the table")
    parser.add_argument("--families", nargs="+", choices=PRACTICE_SECONDS, default=list(PRACTICE_SECONDS))
    parser.add_argument("--limit", type=float, default=60.0, help="seconds for each solve")
    parser.add_argument(
        "--baseline", default="adaptive", choices=[*map(str, Algorithm), "rule"], help="the unguided side"
    )
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="keep the models that are learned")
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error("--seed must not be negative")
    sys.path.insert(0, str(HERE.parent / "examples"))
    clock.time = SimpleNamespace(monotonic=time.process_time)
    warm_up()

    runs, training = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = HERE / "models" if arguments.quick else arguments.save or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for family in arguments.families:
            model = folder / f"streams-{family}.safetensors"
            if not arguments.quick:
                training[family] = train(family, model)
            runs[family] = list(compare(family, model, arguments))

    if arguments.json:
        speedups = {family: speedup(own) for family, own in runs.items()}
        listed = [run for own in runs.values() for run in own]
        print(
            json.dumps(
                {"speedups": speedups, "training_seconds": training, "limit": arguments.limit, "runs": listed}
            )
        )
        return
    print("| Family | Size | Unguided: solved | s | Guided: solved | s | Speed-up |\n|---|" + "--:|" * 6)
    for family, own in runs.items():
        for size in TEST_SIZES:
            print(row(family, size, [run for run in own if run["size"] == size]))
        print(row(family, "all", own))


if __name__ == "__main__":
    main()
