"""Runs `robots`, and prints its result."""

import json
import math

import typer

from stratagem.cli.terminal import ExitCode, announcing_compilation, say
from stratagem.errors import InputError
from stratagem.files import check_distinct, check_writable
from stratagem.pddl import format_cost
from stratagem.pddl.messages import unknown
from stratagem.robots import blocked, kitchen, packed, render, rovers
from stratagem.robots.pictures import check_picture
from stratagem.robots.task import Task
from stratagem.streams import warm_up
from stratagem.streams.settings import Algorithm

_SCENES = {"packed": packed, "blocked": blocked, "rovers": rovers}
_TIME_LIMIT, _TIME_TO_IMPROVE = 60.0, 5.0


def run_robots(
    scene: str,
    size: int | None,
    dish: str | None,
    seed: int,
    algorithm: str,
    time_limit: float | None,
    picture: str | None,
    output: str | None,
    as_json: bool,
) -> ExitCode:
    if algorithm not in list(Algorithm):
        raise InputError(unknown("algorithm", algorithm, list(Algorithm)))
    if time_limit is not None and math.isnan(time_limit):
        raise InputError("--time-limit must be a number")
    if picture is not None:
        check_picture(picture)
    if output is not None:
        check_distinct(output, [picture])
        check_writable(output)
    task, improves = _build(scene, size, dish, seed), scene == "blocked"
    if time_limit is None:
        time_limit = _TIME_TO_IMPROVE if improves else _TIME_LIMIT
    with announcing_compilation():
        warm_up()
        outcome = task.solve(algorithm, time_limit, success_cost=0 if improves else math.inf)
    solution, trajectory, lines = outcome.solution, outcome.trajectory, None
    if solution.plan is None or trajectory is None:
        say(f"{solution.status.replace('_', ' ')} after {solution.seconds:.2f} s")
        for line in outcome.why.splitlines():
            say(line)
    else:
        lines = [f"({' '.join(map(str, (action[0], *action[1])))})" for action in solution.plan]
        say(f"solved: {len(lines)} steps, cost {solution.cost:.2f} ({solution.seconds:.2f} s), replayed")
        if output is not None:
            trajectory.save(output)
        if picture is not None:
            render(task.world, trajectory, picture)
    if as_json:
        record: dict[str, object] = {
            "status": solution.status,
            "plan": lines,
            "cost": None if lines is None else solution.cost,
        }
        record |= {"expansions": solution.expansions, "evaluations": solution.evaluations}
        record |= {"seconds": solution.seconds, "message": outcome.why}
        record |= {"improvements": [{"cost": own.cost, "seconds": own.time} for own in solution.improvements]}
        typer.echo(json.dumps(record))
    elif lines is not None:
        typer.echo("\n".join([*lines, f"; cost = {format_cost(solution.cost)} (general cost)"]))
    return ExitCode[solution.status.name]


def _build(scene: str, size: int | None, dish: str | None, seed: int) -> Task:
    if scene == "kitchen":
        if size is not None:
            raise InputError("the kitchen has no --size; choose a --task")
        return kitchen(dish or "serve", seed)
    if scene not in _SCENES:
        raise InputError(unknown("scene", scene, [*_SCENES, "kitchen"]))
    if dish is not None:
        raise InputError("only the kitchen has a --task")
    return _SCENES[scene](seed=seed) if size is None else _SCENES[scene](size, seed)
