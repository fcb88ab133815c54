"""Times the reader beside the parser of Fast Downward's translator, and times the plan checker.

    python benchmarks/reading_speed.py read DOMAIN PROBLEM...
    python benchmarks/reading_speed.py validate DOMAIN PROBLEM PLAN
    python benchmarks/reading_speed.py scale

Each run has a fresh process, and each figure is the median of `--repeats` runs. Times are CPU seconds, and
memory is the growth of the peak resident size. Both leave out imports and the loading of compiled code.
The peer is the package `fast-downward.translate`.
"""

import argparse
import multiprocessing
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from stratagem.pddl import parse_domain, parse_problem, read_domain, read_plan, read_problem, validate_plan

LINE_DOMAIN = """(define (domain line) (:types cell) (:predicates (at ?c - cell) (next ?a ?b - cell))
  (:action step :parameters (?a ?b - cell) :precondition (and (at ?a) (next ?a ?b))
    :effect (and (not (at ?a)) (at ?b))))"""


def line_problem(n_cells):
    cells = " ".join(f"c{cell}" for cell in range(n_cells))
    links = "\n".join(f"(next c{a} c{(a + gap) % n_cells})" for a in range(n_cells) for gap in range(1, 11))
    return f"""(define (problem p) (:domain line) (:objects {cells} - cell)
      (:init (at c0) {links}) (:goal (at c{n_cells - 1})))"""


def reader():
    return lambda domain, problem: read_problem(problem, read_domain(domain))


def ready_to_search():
    from stratagem.task.space import StateSpace
    from stratagem.task.task import compile_task

    def prepare(problem):
        return StateSpace(compile_task(problem), merge_twins=True)

    prepare(parse_problem(line_problem(20), parse_domain(LINE_DOMAIN)))
    return lambda domain, problem: prepare(read_problem(problem, read_domain(domain)))


def peer():
    from fast_downward.translate import options, pddl_parser

    options.set_options(["domain", "problem"])
    return pddl_parser.open


def checker():
    def validate(domain, problem, plan):
        parsed = read_problem(problem, read_domain(domain))
        validation = validate_plan(parsed, read_plan(plan, problem=parsed))
        assert validation, validation.message

    return validate


def run_once(load, paths):
    job = load()
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    job(*map(str, paths))
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak) / 1024


def compare(label, loads, paths, repeats):
    print(f"{label}, {Path(paths[-1]).stat().st_size / 1e6:.2f} MB")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        rounds = [[pool.submit(run_once, load, paths).result() for load in loads] for _ in range(repeats)]
    for load, runs in zip(loads, zip(*rounds, strict=True), strict=True):
        seconds, mebibytes = map(statistics.median, zip(*runs, strict=True))
        print(f"  {load.__name__.replace('_', ' '):16} {seconds:7.3f} s {mebibytes:6.0f} MiB")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["read", "validate", "scale"])
    parser.add_argument("paths", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.mode == "read":
        for problem in args.paths[1:]:
            compare(problem, [reader, ready_to_search, peer], [args.paths[0], problem], args.repeats)
    elif args.mode == "validate":
        compare(args.paths[-1], [checker], args.paths, args.repeats)
    else:
        with tempfile.TemporaryDirectory() as folder:
            domain, problem = Path(folder, "domain.pddl"), Path(folder, "problem.pddl")
            domain.write_text(LINE_DOMAIN)
            for n_cells in (1_000, 10_000, 100_000):
                problem.write_text(line_problem(n_cells))
                compare(f"{10 * n_cells:,} atoms", [ready_to_search], [domain, problem], args.repeats)


if __name__ == "__main__":
    main()
