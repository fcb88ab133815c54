"""Lays out the report. All text from users' files passes through `escape`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from html import escape
from statistics import geometric_mean

from stratagem.errors import InputError
from stratagem.files import FilePath, check_distinct, check_writable, natural_order, write_atomically
from stratagem.pddl import format_cost
from stratagem.pddl.messages import printable
from stratagem.report import plots
from stratagem.report.runs import Outcome, Run, read_runs

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Stratagem report</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; max-width: 1400px; margin: 2em auto; padding: 0 1em }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .8em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; overflow-wrap: anywhere; min-width: 8em }
svg { max-width: 100%; height: auto }
div { overflow-x: auto }
</style>
<h1>Stratagem report</h1>"""


def write_report(results: Sequence[FilePath], output: FilePath, model: FilePath | None = None) -> None:
    if not results:
        raise InputError("no files of results were given")
    check_distinct(output, [*results, model])
    check_writable(output)
    runs = read_runs(results)
    problems = sorted({name for run in runs for name in run.outcomes}, key=natural_order)
    parts = [
        _HEAD,
        *_summary(runs),
        plots.coverage(runs),
        plots.times(runs, problems),
        plots.costs(runs, problems),
    ]
    if model is not None:
        parts += _learning(model)
    header = [
        "Problem",
        *(f"{number}: {what}" for number in range(1, len(runs) + 1) for what in ("cost", "s")),
    ]
    rows = ([escape(name), *(c for run in runs for c in _cells(run.outcomes.get(name)))] for name in problems)
    parts += ["<h2>Problems</h2>", _table(header, rows), "</html>"]
    write_atomically(output, "\n".join(parts).encode())


def _summary(runs: Sequence[Run]) -> list[str]:
    shared = set.intersection(*(set(run.costs) for run in runs))
    rows = []
    for index, run in enumerate(runs):
        failures = Counter(each.status for each in run.outcomes.values() if each.cost is None)
        solved = [run.outcomes[name] for name in shared]
        rows.append([
            f'<b style="color: {plots.colour_of(index)}">{index + 1}</b> {escape(run.name)}',
            f"{len(run.costs):,} of {len(run.outcomes):,}",
            escape(", ".join(f"{count:,} {status}" for status, count in failures.items())),
            f"{sum(each.cost or 0 for each in solved):,.10g}",
            f"{geometric_mean(max(each.seconds, 1e-3) for each in solved):.3g}" if solved else "",
            f"{geometric_mean(max(each.expansions, 1) for each in solved):,.0f}" if solved else "",
        ])  # fmt: skip
    return [
        _table(["Run", "Solved", "Not solved", "Total cost", "Seconds", "Expansions"], rows),
        f"<p>The last three columns cover the {len(shared):,} problems that every run solved. "
        "Seconds and expansions are geometric means.</p>",
    ]


def _learning(path: FilePath) -> list[str]:
    from stratagem.network.model import load_model  # slow to import

    model = load_model(path)
    title = f"<h2>Learning {escape(printable(model.vocabulary.domain))}</h2>"
    if model.vocabulary.is_for_streams:
        return [title, "<p>The model is for streams, and has no such curves.</p>"]
    return [title, *(plots.learning(model.curve) if model.curve else ["<p>No validation was recorded.</p>"])]


def _cells(outcome: Outcome | None) -> list[str]:
    if outcome is None:
        return ["", ""]
    result = escape(outcome.status) if outcome.cost is None else format_cost(outcome.cost)
    return [result, f"{outcome.seconds:.2f}"]


def _table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """The cells are HTML."""
    lines = ["<tr><th>" + "<th>".join(header), *("<tr><td>" + "<td>".join(row) for row in rows)]
    return "<div><table>\n" + "\n".join(lines) + "\n</table></div>"
