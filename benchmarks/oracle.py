"""Compares optimal costs and solvability with Fast Downward's blind A* on random tasks.

    python -m benchmarks.oracle [--first 0] [--count 5000]

Where the two disagree, or Fast Downward refuses a task, brute force over the plan checker decides. The exit
code is 1 if Stratagem is ever wrong. It needs `up-fast-downward` and a system that can fork.
"""

import argparse
import gc
import importlib
import os
import re
import runpy
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import stratagem
from stratagem.pddl import format_domain, format_problem
from stratagem.pddl.model import And, Atom, Exists, Forall, Not, Or, Variable
from tests.random_tasks import optimal_cost, random_task

SCALE = 100
"""Makes every cost of the random tasks an integer."""
REFUSED = "refused"
_SECONDS_TO_TRANSLATE = 2
"""Of CPU time. A few tasks would take minutes, and count as refused."""
_UNSOLVABLE = (11, 12)
"""Blind A* is complete, but with conditional effects or axioms Fast Downward does not claim so."""


def simplify(problem):
    """The same task without `either`, and with one integer cost term in each schema."""
    domain, predicates, init = problem.domain, dict(problem.domain.predicates), list(problem.init)

    def guard(variables):
        """Plain variables, and the static atoms that stand for their unions of types."""
        atoms = []
        for variable in (variable for variable in variables if len(variable.types) > 1):
            name = "-or-".join(variable.types)
            predicates[name] = (Variable("?x"),)
            init.extend((name, obj) for obj in problem.objects_of(variable.types))
            atoms.append(Atom(name, (variable.name,)))
        return tuple(v if len(v.types) == 1 else Variable(v.name) for v in variables), atoms

    def guarded(variables, part):
        variables, atoms = guard(variables)
        return variables, And((*atoms, formula(part))) if atoms else formula(part)

    def formula(part):
        match part:
            case Not(inner):
                return Not(formula(inner))
            case And(parts) | Or(parts):
                return type(part)(tuple(map(formula, parts)))
            case Exists(variables, inner):
                return Exists(*guarded(variables, inner))
            case Forall(variables, inner):
                variables, atoms = guard(variables)
                return Forall(variables, Or((*map(Not, atoms), formula(inner))) if atoms else formula(inner))
        return part

    schemas, functions, values = [], {}, {}
    for schema in domain.schemas:
        effects = []
        for effect in schema.effects:
            variables, condition = guarded(effect.variables, effect.condition)
            effects.append(replace(effect, variables=variables, condition=condition))
        cost = fixed = round(SCALE * sum(term for term in schema.costs if not isinstance(term, Atom)))
        for term in (term for term in schema.costs if isinstance(term, Atom)):
            cost = Atom(f"cost-{schema.name}", term.args)
            functions[cost.predicate] = domain.functions[term.predicate]
            for (_, *objects), value in problem.values.items():
                values[cost.predicate, *objects] = fixed + round(SCALE * value)
        parameters, precondition = guarded(schema.parameters, schema.precondition)
        costs = (cost,) if schema.costs else ()
        schemas.append(type(schema)(schema.name, parameters, precondition, tuple(effects), costs))
    strata = [
        [type(a)(a.predicate, *guarded(a.parameters, a.body)) for a in rules] for rules in domain.strata
    ]
    goal = formula(problem.goal)
    domain = replace(domain, predicates=predicates, schemas=schemas, functions=functions, strata=strata)
    return replace(problem, domain=domain, init=tuple(dict.fromkeys(init)), goal=goal, values=values)


def downward_cost(problem):
    """The optimal cost, None if there is no plan, or REFUSED."""
    simple = simplify(problem)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "domain.pddl").write_text(format_domain(simple.domain))
        Path(folder, "problem.pddl").write_text(format_problem(simple))
        if not _translate(folder):
            return REFUSED
        program = Path(find_spec("up_fast_downward").origin).parent / "downward/builds/release/bin/downward"
        task = Path(folder, "output.sas").read_bytes()
        command = [program, "--search", "astar(blind())"]
        search = subprocess.run(command, input=task, cwd=folder, capture_output=True, check=False)
    if search.returncode:
        return None if search.returncode in _UNSOLVABLE else REFUSED
    return int(re.search(rb"Plan cost: (\d+)", search.stdout)[1]) / (SCALE if problem.has_metric else 1)


def _translate(folder):
    """Starting Python anew would take most of the time, so the translator runs in a fork."""
    importlib.import_module("fast_downward.translate.main")
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    code = 1
    try:
        gc.disable()  # a collection would copy every page of the parent
        signal.setitimer(signal.ITIMER_PROF, _SECONDS_TO_TRANSLATE)
        os.chdir(folder)
        sys.argv, sys.stdout = ["translate", "domain.pddl", "problem.pddl"], Path("log").open("w")  # noqa: SIM115
        sys.stderr = sys.stdout
        runpy.run_module("fast_downward.translate", run_name="__main__")
        code = 0
    finally:
        os._exit(code)


def judge(seed):
    problem = random_task(seed)
    ours, theirs = stratagem.plan(problem.domain, problem, search="optimal").cost, downward_cost(problem)
    is_solved = stratagem.plan(problem.domain, problem).plan is not None
    if is_solved != (ours is not None):
        return "Stratagem is wrong"
    if _same(ours, theirs):
        return "both prove it unsolvable" if ours is None else "the costs agree"
    if not _same(ours, optimal_cost(problem)):
        return "Stratagem is wrong"
    return f"Fast Downward {'refuses' if theirs == REFUSED else 'differs'}, and brute force agrees with us"


def _same(a, b):
    return a == b or (isinstance(a, int | float) and isinstance(b, int | float) and abs(a - b) < 1e-9)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=5000)
    args = parser.parse_args()
    verdicts = Counter()
    for seed in range(args.first, args.first + args.count):
        verdict = judge(seed)
        verdicts[verdict] += 1
        if "Stratagem" in verdict or "Fast Downward" in verdict:
            print(f"seed {seed}: {verdict}", flush=True)
    for verdict, count in verdicts.most_common():
        print(f"{count:6}  {verdict}")
    sys.exit(verdicts["Stratagem is wrong"] > 0)


if __name__ == "__main__":
    main()
