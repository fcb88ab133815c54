"""The report's plots, as SVG. Users' names stay out of them: a run is known by its colour and number."""

import io
from collections.abc import Sequence
from typing import Any

from stratagem.errors import needing_extra
from stratagem.report.runs import Run

with needing_extra("report"):
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
_POOLS = ("unsolved", "satisficed", "solved")
_SHORTEST_TIME = 1e-3


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def coverage(runs: Sequence[Run]) -> str:
    axes = _axes("Coverage over time", "Seconds", "Problems solved", xscale="log")
    end = max(_SHORTEST_TIME, *(each.seconds for run in runs for each in run.outcomes.values()))
    for index, run in enumerate(runs):
        times = sorted(max(run.outcomes[name].seconds, _SHORTEST_TIME) for name in run.costs) or [end]
        counts = [*range(len(run.costs) + 1), len(run.costs)] if run.costs else [0, 0, 0]
        axes.step([times[0], *times, end], counts, where="post", color=colour_of(index), label=index + 1)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    return _svg(axes)


def times(runs: Sequence[Run], problems: Sequence[str]) -> str:
    axes = _axes("Time, where solved", "Problem, in the order of the table", "Seconds", yscale="log")
    for index, run in enumerate(runs):
        seconds = {name: max(run.outcomes[name].seconds, _SHORTEST_TIME) for name in run.costs}
        _scatter(axes, index, problems, seconds)
    return _svg(axes)


def costs(runs: Sequence[Run], problems: Sequence[str]) -> str:
    axes = _axes("Plan cost", "Problem, in the order of the table", "Cost")
    for index, run in enumerate(runs):
        _scatter(axes, index, problems, run.costs)
    axes.set_ylim(bottom=0)
    return _svg(axes)


def learning(curve: Sequence[dict[str, Any]]) -> list[str]:
    seconds = [point["seconds"] for point in curve]
    panels = {
        ("Validation", "Problems that the policy solves"): {"": [p["validation_solved"] for p in curve]},
        ("Loss", "Moving average"): {"": [point["loss"] for point in curve]},
        ("Pools", "Training problems"): {pool: [p["pools"][pool] for p in curve] for pool in _POOLS},
    }
    pictures = []
    for (title, label), lines in panels.items():
        axes = _axes(title, "Seconds of training", label)
        for index, (name, values) in enumerate(lines.items()):
            axes.plot(seconds, values, ".-", color=colour_of(index), label=name)
        axes.set_ylim(bottom=0)
        pictures.append(_svg(axes, legend=None))
    return pictures


def _scatter(axes: Any, index: int, problems: Sequence[str], values: dict[str, float]) -> None:
    places = [place for place, name in enumerate(problems, 1) if name in values]
    heights = [values[problems[place - 1]] for place in places]
    axes.plot(
        places, heights, "ox+s^vD"[index % 7], color=colour_of(index), ms=4, mfc="none", label=index + 1
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _axes(title: str, x: str, y: str, **scales: str) -> Any:
    axes = Figure((4.6, 3.4), layout="constrained").add_subplot(title=title, xlabel=x, ylabel=y, **scales)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Any, legend: str | None = "Run") -> str:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(title=legend)  # framed, or its markers would pass for data
    axes.figure.savefig(text := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return "<svg" + text.getvalue().partition("<svg")[2]
