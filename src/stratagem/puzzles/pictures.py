"""A picture of an imported puzzle, or an animation of its plan."""

import io
import os
from collections.abc import Iterable
from pathlib import Path

from stratagem.errors import InputError
from stratagem.files import FilePath, check_writable, write_atomically
from stratagem.pddl import Action, Problem, trace_plan
from stratagem.pddl.model import And, Atom
from stratagem.puzzles.catalogue import PUZZLES, puzzle_domain

_FORMATS = {".gif": "GIF", ".png": "PNG", ".webp": "WEBP"}
_MOST_FRAMES = 400
"""A longer plan skips steps."""
_STEP_MILLISECONDS, _PAUSE_MILLISECONDS = 160, 1200


def show(problem: Problem, output: FilePath, plan: Iterable[Action | str] = ()) -> None:
    """Write a GIF, PNG or WebP file, as the name of `output` says. A plan need not reach the goal."""
    name = next((name for name in PUZZLES if puzzle_domain(name) == problem.domain), None)
    if name is None:
        raise InputError(f"only what 'import' has written can be drawn, and not {problem.domain.name!r}")
    if not (kind := _FORMATS.get(Path(output).suffix.lower())):
        raise InputError(f"{os.fspath(output)}: the picture's name must end in {', '.join(_FORMATS)}")
    check_writable(output)

    plan = list(plan)
    stride = 1 + len(plan) // _MOST_FRAMES
    parts = problem.goal.parts if isinstance(problem.goal, And) else (problem.goal,)
    goal = frozenset((part.predicate, *part.args) for part in parts if isinstance(part, Atom))
    frames = [PUZZLES[name].draw(problem, frozenset(problem.init), goal, []).image()]
    taken = []
    for step in trace_plan(problem, plan):
        taken.append(step.action.action)
        if (len(plan) - len(taken)) % stride == 0:
            frames.append(PUZZLES[name].draw(problem, frozenset(step.state), goal, taken).image())

    durations = [_STEP_MILLISECONDS] * len(frames)
    durations[0] = durations[-1] = _PAUSE_MILLISECONDS
    options = (
        {"save_all": True, "append_images": frames[1:], "duration": durations, "loop": 0} if plan else {}
    )
    frames[0].save(content := io.BytesIO(), kind, lossless=True, **options)
    write_atomically(output, content.getvalue())
