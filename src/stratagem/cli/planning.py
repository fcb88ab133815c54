"""Runs `plan` and `evaluate`, and prints their results."""

import json
import sys
from collections import Counter
from typing import Any

import typer

from stratagem.api.planning import plan
from stratagem.cli.terminal import ExitCode, announcing_compilation, explain, say
from stratagem.errors import InputError
from stratagem.files import check_distinct, check_writable, write_atomically
from stratagem.pddl import format_cost
from stratagem.search.result import Result, Status


def run_plan(
    domain: str, problem: str, model: str | None, output: str | None, as_json: bool, options: dict[str, Any]
) -> ExitCode:
    if output is not None:
        check_distinct(output, [domain, problem, model])
        check_writable(output)

    def on_plan(result: Result) -> None:
        if output is not None:
            write_atomically(output, result.plan_text().encode())
        say(describe(result.to_json()))

    with announcing_compilation():
        result = plan(domain, problem, model, on_plan=on_plan, **options)
    if result.status != Status.SOLVED:
        say(describe(result.to_json()))
    if as_json:
        sys.stdout.write(json.dumps(result.to_json()) + "\n")
    elif output is None and result.status == Status.SOLVED:
        typer.echo(result.plan_text().encode(), nl=False)
    return ExitCode[result.status.name]


def run_evaluate(
    domain: str, problems: list[str], model: str | None, output: str, options: dict[str, Any]
) -> int:
    from stratagem.api.evaluation import evaluate

    errors = []

    def on_error(error: InputError) -> None:
        errors.append(error)
        explain(error)

    def on_result(record: dict[str, Any]) -> None:
        say(f"{record['problem']}: {describe(record)}")

    with announcing_compilation():
        records = evaluate(
            domain,
            problems,
            output,
            model,
            on_result=on_result,
            on_error=on_error,
            **options,
        )
    counts = Counter(record["status"] for record in records) + Counter(unreadable=len(errors))
    others = "".join(f", {count} {status}" for status, count in counts.items() if status != Status.SOLVED)
    say(f"Solved {counts[Status.SOLVED]} of {counts.total()}{others}. The results are in {output}.")
    return ExitCode.BAD_INPUT if errors else 0


def describe(result: dict[str, Any]) -> str:
    work = f"{result['expansions']:,} expansions, {result['seconds']:.2f} s"
    if result["status"] == Status.SOLVED:
        return f"solved: {len(result['plan']):,} steps, cost {format_cost(result['cost'])} ({work})"
    return f"{result['status'].replace('_', ' ')}: {result['message']} ({work})"
