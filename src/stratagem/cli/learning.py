"""Runs `learn`, and shows its progress: one live line on a terminal, and otherwise a line now and then."""

import math
from typing import Any

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from stratagem import clock
from stratagem.api.inputs import DomainLike, Problems
from stratagem.api.learning import learn
from stratagem.cli.terminal import ExitCode, announcing_compilation, say, warn
from stratagem.network.model import Model
from stratagem.training.progress import Progress, Stop

_SECONDS_BETWEEN_LINES = 5.0


class _Display:
    def __init__(self, live: Live, time_limit: float | None) -> None:
        self._live, self._next_line = live, 0.0
        self._deadline = clock.now() + (time_limit or math.inf)
        self.last: Progress | None = None

    def show(self, progress: Progress) -> None:
        self.last = progress
        left = max(0.0, self._deadline - clock.now())
        line = " | ".join([
            f"{progress.seconds:.0f} s" + (f", at most {left:.0f} left" if left < math.inf else ""),
            f"{progress.updates:,} updates, loss {progress.loss:.3f}",
            ", ".join(f"{count} {pool}" for pool, count in progress.pools.items()),
            f"validation {progress.validation_solved}/{progress.validation_problems}",
        ])  # fmt: skip
        if self._live.console.is_terminal:
            self._live.update(Text(line), refresh=True)
        elif clock.now() >= self._next_line:
            self._next_line = clock.now() + _SECONDS_BETWEEN_LINES
            say(line)


def run_learn(
    domain: DomainLike, problems: Problems, time_limit: float | None, output: str | None, **options: Any
) -> Model:
    live = Live(console=Console(stderr=True), auto_refresh=False, transient=True)
    display = _Display(live, time_limit)
    with announcing_compilation(), live:
        model = learn(
            domain,
            problems,
            output=output,
            time_limit=time_limit,
            on_progress=display.show,
            on_warning=warn,
            **options,
        )
    last, stop = display.last, model.checkpoint["stopped"]
    assert last
    say(f"Training ended after {last.seconds:.0f} s and {last.updates:,} updates, because {stop}.")
    if (solved := last.best_solved) is not None:
        say(f"The model's policy solves {solved} of {last.validation_problems} validation problems.")
    if output is not None:
        say(
            f"It is saved in {output}."
            + ("" if stop == Stop.CONVERGED else " Add --resume to train it further.")
        )
    if stop == Stop.INTERRUPTED:
        raise typer.Exit(ExitCode.INTERRUPTED)
    return model
