"""Trains on a puzzle's training set, and solves its test sets.

    python -m benchmarks.puzzles CLONES FOLDER PUZZLE [--committed] [--planners wastar policy auto none]

CLONES has clones of the repositories that docs/puzzles.md names. Problems, models and results go to FOLDER.
Run it again to go on where it stopped, to train for more `--seconds`, or to print the table.
`none` is `--search auto` without a model.
"""

import argparse
import json
import zipfile
from pathlib import Path
from statistics import fmean

import stratagem
from benchmarks.learning import run
from stratagem.puzzles import import_puzzles

SETS = {
    "sokoban": {
        "train": "boxoban-levels/unfiltered/train/0[0-4]?.txt",
        "test": "boxoban-levels/unfiltered/test/000.txt",
        "hard": "boxoban-levels/hard/000.txt",
    },
    "witness": {
        "train": "levintreesearch_cm/lts-cm/domains/witness/data/puzzles_50000.rktd",
        "test": "h-levin/problems/witness/puzzles_4x4_50k_test/puzzles_1000",
    },
    "tiles": {
        "train": "h-levin/problems/stp/puzzles_5x5_train/puzzles_50000",
        "test": "h-levin/problems/stp/puzzles_5x5_test/puzzles_1000",
    },
    "pushworld": {
        "train": "level0/*/train/*.pwp",
        "all": "level0/all/train/*.pwp",
        "test": "level0/all/test/*.pwp",
        "level1": "pushworld/benchmark/puzzles/level1/*.pwp",
    },
}
MAX_EXPANSIONS, SECONDS = 100_000, 60


def imported(options, name):
    """The folder with a set's PDDL."""
    folder, pattern, root = options.folder / options.puzzle / name, SETS[options.puzzle][name], options.clones
    if not (done := folder / "complete").exists():
        if pattern.startswith("level0"):
            with zipfile.ZipFile(root / "pushworld/benchmark/puzzles/level0.zip") as archive:
                archive.extractall(root := options.folder)
        import_puzzles(options.puzzle, sorted(root.glob(pattern)), folder)
        done.touch()
    return folder


def train(model, options):
    done = stratagem.load_model(model).checkpoint if model.exists() else {}
    if (left := options.seconds - done.get("seconds", 0)) > options.seconds / 20:
        folder, flags = imported(options, options.train), ["--time-limit", left]
        flags += ["--resume"] * bool(done) + options.flags.split()
        run("learn", folder / "domain.pddl", folder / "problems", "-o", model, *flags)


def row(model, name, planner, options):
    folder = imported(options, name)
    problems = sorted((folder / "problems").iterdir())[: options.count]
    results = folder / f"{'committed-' * options.committed}{planner}.jsonl"
    flags = [] if planner == "none" else ["--model", model, "--search", planner]
    flags += ["--time-limit", SECONDS] if name == "level1" else ["--max-expansions", MAX_EXPANSIONS]
    flags += ["--threads", 1, "--workers", options.workers, "-o", results]
    run("evaluate", folder / "domain.pddl", *problems, *flags)
    records = {Path(r["problem"]).name: r for r in map(json.loads, results.read_text().splitlines())}
    solved = [records[problem.name] for problem in problems if records[problem.name]["plan"] is not None]
    means = [fmean([record[key] for record in solved] or [0]) for key in ("expansions", "cost", "seconds")]
    return "| {} | {} | {} of {} | {:,.0f} | {:.1f} | {:.2f} |".format(
        name, planner, len(solved), len(problems), *means
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("puzzle", choices=SETS)
    parser.add_argument("--committed", action="store_true", help="test benchmarks/models, and train nothing")
    parser.add_argument("--seconds", type=float, default=7200, help="of training")
    parser.add_argument("--train", choices=["train", "all"], default="train", help="the set to train on")
    parser.add_argument("--flags", default="", help="more for `stratagem learn`")
    parser.add_argument("--sets", nargs="*", default=["test"])
    parser.add_argument("--planners", nargs="+", default=["wastar", "policy"])
    parser.add_argument("--count", type=int, help="test only the first so many of each set")
    parser.add_argument("--workers", type=int, default=2, help="problems at a time")
    options = parser.parse_args()
    model = (
        Path(__file__).parent / "models" if options.committed else options.folder
    ) / f"{options.puzzle}.safetensors"
    if not options.committed:
        train(model, options)
    rows = [row(model, name, planner, options) for name in options.sets for planner in options.planners]
    print(
        "| Set | Planner | Solved | Mean expansions | Mean length | Mean seconds |",
        "|---" * 6 + "|",
        *rows,
        sep="\n",
    )


if __name__ == "__main__":
    main()
