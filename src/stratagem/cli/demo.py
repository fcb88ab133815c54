"""The demo: learn from small block-stacking problems, and solve a large one."""

import random
from pathlib import Path

from stratagem.api.blocks import stacking_domain, stacking_problem
from stratagem.api.planning import plan
from stratagem.api.validation import validate
from stratagem.cli.learning import run_learn
from stratagem.cli.planning import describe
from stratagem.cli.terminal import ExitCode, announcing_compilation, say
from stratagem.errors import InputError
from stratagem.files import write_atomically, writing
from stratagem.pddl import Problem, format_domain, format_problem

_SIZES = [size for size in range(2, 26) for _ in range(4)]
_LEARNING_SECONDS = 45.0
_PLANNING_SECONDS = 30.0


def run_demo(keep: str | None, n_blocks: int, seed: int) -> ExitCode:
    rng, domain = random.Random(seed), stacking_domain()
    small = [stacking_problem(size, rng) for size in _SIZES]
    large = stacking_problem(n_blocks, rng)
    if keep is not None:
        _write_problems(Path(keep), small, large)

    say(f"1. Learning from {len(small)} problems of {_SIZES[0]} to {_SIZES[-1]} blocks, without plans.")
    output = keep and str(Path(keep, "model.safetensors"))
    model = run_learn(domain, small, _LEARNING_SECONDS, output, seed=seed)

    say(f"2. Planning for {n_blocks} blocks.")
    with announcing_compilation():
        result = plan(domain, large, model, time_limit=_PLANNING_SECONDS)
    say(describe(result.to_json()))
    if result.plan is None:
        return ExitCode[result.status.name]
    say(f"3. Checking: {validate(domain, large, result.plan).message}.")
    if keep is not None:
        write_atomically(Path(keep, "large.plan"), result.plan_text().encode())

    say("")
    say("Next, try the same on files. 'stratagem demo --keep FOLDER' saves these ones; in that folder:")
    say("  stratagem learn domain.pddl small -o model.safetensors")
    say("  stratagem plan domain.pddl large.pddl --model model.safetensors -o large.plan")
    say("  stratagem validate domain.pddl large.pddl large.plan")
    return ExitCode.SOLVED


def _write_problems(folder: Path, small: list[Problem], large: Problem) -> None:
    with writing(folder):
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder}: the folder is not empty, and the demo overwrites nothing")
        (folder / "small").mkdir(parents=True)
    texts = {f"small/p{number:02}.pddl": format_problem(problem) for number, problem in enumerate(small, 1)}
    texts |= {"domain.pddl": format_domain(large.domain), "large.pddl": format_problem(large)}
    for name, text in texts.items():
        write_atomically(folder / name, text.encode())
