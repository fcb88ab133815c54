"""Feeds damaged domains, problems and plans to the reader, the plan checker and the task compiler.

    python -m benchmarks.fuzz_reader [FOLDER...] [--seconds S] [--seed N]

The inputs are mutations of random tasks, and of each `domain.pddl` and `problem.pddl` that lie side by side
under a FOLDER. Any exception but `PDDLError` is a failure, as is a case that takes over five CPU seconds.
"""

import argparse
import itertools
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

from stratagem.errors import PDDLError
from stratagem.pddl import (
    check_files,
    format_domain,
    format_plan,
    format_problem,
    parse_domain,
    read_domain,
    read_plan,
    read_problem,
    validate_plan,
)
from stratagem.task.task import compile_task
from tests.pddl.samples import DOMAIN, PLAN, PROBLEM
from tests.random_tasks import random_task, successors

SECONDS_FOR_A_CASE = 5
TOKEN = re.compile(rb"[()]|[^\s()]+|\s+")
SPLICES = [
    *b"( ) () (()) - -- ? ?x : ; = + < 0 -1 .5 1e999 nan and or not imply when forall exists either".split(),
    *b":metric :predicates :precondition oneof".split(),
    *b"object number total-cost (total-cost) increase at define domain problem minimize".split(),
    *b":action :derived :types :constants :functions :parameters :effect :init :goal :objects".split(),
    *(
        b"(and)",
        b"(not)",
        b"(either)",
        b"(= ?x)",
        b"- (either object)",
        b"(forall () ())",
        b"(:init (a) (b))",
    ),
    *(b"\0", b"\x1b[2J", b"\xff", b"\r", b"\n", b"\xef\xbb\xbf", "\u0130".encode(), "\u2028".encode()),
]


def samples(count, folders=()):
    """Each is the bytes of a domain, a problem and a plan."""
    found = [[text.encode() for text in (DOMAIN, PROBLEM, PLAN)]] * (1 + count // 5)
    for seed in range(count):
        problem = random_task(seed)
        plan = [action for action, _, _ in successors(problem, problem.init)[:3]]
        found.append(
            [
                text.encode()
                for text in (format_domain(problem.domain), format_problem(problem), format_plan(plan))
            ]
        )
    for path in sorted(path for folder in folders for path in Path(folder).rglob("problem.pddl")):
        found.append([path.with_name("domain.pddl").read_bytes(), path.read_bytes(), b""])
    return found


def some_item(tokens, rng):
    """The slice of a word, or of a whole group, so that most mutations keep the parentheses balanced."""
    start = rng.choice([at for at, token in enumerate(tokens) if token.strip(b") \n")] or [0])
    depth = 0
    for end in range(start, len(tokens)):
        depth += (tokens[end] == b"(") - (tokens[end] == b")")
        if depth <= 0:
            return slice(start, end + 1)
    return slice(start, None)


def mutate(text, rng):
    if rng.random() < 0.05:
        at = rng.randint(0, len(text))
        return text[:at] + rng.choice([b"", rng.randbytes(2) + text[at:], text[at + 1 :]])
    tokens = TOKEN.findall(text)
    place = some_item(tokens, rng)
    item, other, splice = (
        b"".join(tokens[place]),
        b"".join(tokens[some_item(tokens, rng)]),
        rng.choice(SPLICES),
    )
    depth = rng.choice([1, 1, 1, 2, 50, 98, 1000])
    frame = rng.choice([b"(", b"(and ", b"(not ", b"(or ", b"(exists (?x) ", b"(forall (?y) ", b"(when () "])
    choices = [b"", other, other, splice, item + b" " + item, item + b" " + other, splice + b" " + item]
    tokens[place] = [rng.choice([*choices, frame * depth + item + b")" * depth])]
    return b"".join(tokens)


def run_case(seed, corpus, folder):
    """Returns "read" or "refused", and raises if anything is amiss."""
    rng = random.Random(seed)
    texts, victim = list(rng.choice(corpus)), rng.choice([0, 0, 0, 1, 1, 2])
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        texts[victim] = mutate(texts[victim], rng)
    domain_path, problem_path, plan_path = paths = [
        Path(folder, name) for name in ("domain", "problem", "plan")
    ]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text)
    errors, problem = check_files(domain_path, [problem_path]), None
    assert all((str(error) + error.excerpt).isprintable() for error in errors)
    try:
        problem = read_problem(problem_path, read_domain(domain_path))
        compile_task(problem)
        assert validate_plan(problem, read_plan(plan_path)).message.isprintable()
        read_plan(plan_path, problem=problem)
    except PDDLError as error:
        assert error.line and str(error).isprintable()
        assert problem or str(error) in map(str, errors), "the check missed the error that stops the reader"
        return "refused"
    assert parse_domain(format_domain(problem.domain)).predicates == problem.domain.predicates
    return "read"


def time_out(*_):
    raise RuntimeError("this case hangs")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="*")
    parser.add_argument("--seconds", type=float, default=600, help="CPU time")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    args = parser.parse_args()
    corpus, outcomes, slowest = samples(60, args.folders), Counter(), 0.0
    signal.signal(signal.SIGPROF, time_out)
    end = time.process_time() + args.seconds
    with tempfile.TemporaryDirectory() as folder:
        for seed in itertools.count(args.seed):
            if (start := time.process_time()) > end:
                break
            signal.setitimer(signal.ITIMER_PROF, SECONDS_FOR_A_CASE)
            try:
                outcomes[run_case(seed, corpus, folder)] += 1
            except Exception:
                outcomes["failed"] += 1
                print(f"seed {seed}: {traceback.format_exc(limit=-3, chain=False)}")
            slowest = max(slowest, time.process_time() - start)
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{outcomes.total():,} cases, {dict(outcomes)}; the slowest took {slowest:.2f} s")
    sys.exit(bool(outcomes["failed"]))


if __name__ == "__main__":
    main()
