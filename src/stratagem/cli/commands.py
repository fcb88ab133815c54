"""The commands and their options. Nothing heavy is imported here, so that `--help` is instant."""

from dataclasses import fields
from typing import Annotated, Any

import typer
from typer import Argument, Option

import stratagem
from stratagem.cli.terminal import ExitCode, announcing_compilation, explain, say
from stratagem.errors import InputError, UnsupportedError
from stratagem.search.options import Algorithm, Options
from stratagem.training.settings import DEFAULT_TIME_LIMIT

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

DomainFile = Annotated[str, Argument(metavar="DOMAIN", help="A PDDL domain.")]
ProblemFile = Annotated[str, Argument(metavar="PROBLEM", help="A PDDL problem.")]
ProblemFiles = Annotated[
    list[str], Argument(metavar="PROBLEMS...", help="PDDL problems, or folders of them.")
]
ModelFile = Annotated[str | None, Option("--model", metavar="MODEL", help="A model from 'learn'.")]
SearchName = Annotated[Algorithm, Option(help="'auto' tries the model's policy, if any, and then searches.")]
Weight = Annotated[
    float | None, Option(metavar="W", help="Of the estimate in 'wastar': 2, or 8 for a deep model.")
]
Anytime = Annotated[bool, Option("--anytime", help="Keep looking for cheaper plans.")]
TimeLimit = Annotated[float | None, Option(metavar="S", help="In seconds, reading included.")]
MemoryLimit = Annotated[float | None, Option(metavar="MIB", help="By default, stop before memory runs out.")]
MaxExpansions = Annotated[int | None, Option(metavar="N", help="Give up after this many.")]
Threads = Annotated[int | None, Option(metavar="N", help="By default, all cores.")]
ClusterAddress = Annotated[str | None, Option(metavar="ADDRESS", help="Search on this Ray cluster.")]
Seed = Annotated[int, Option(metavar="N", help="Fixes every random choice.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"stratagem {stratagem.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """A PDDL planner that gets better with experience. Start with 'stratagem demo'."""


@app.command()
def demo(
    keep: Annotated[str | None, Option(metavar="FOLDER", help="Save the PDDL, model and plan here.")] = None,
    blocks: Annotated[int, Option(metavar="N", min=2, help="The size of the large problem.")] = 300,
    seed: Seed = 0,
) -> None:
    """Learn to stack blocks from small problems, then solve a large one."""
    from stratagem.cli.demo import run_demo

    raise typer.Exit(run_demo(keep, blocks, seed))


@app.command()
def warmup() -> None:
    """Compile everything now, so that no later command does."""
    from stratagem.api.warmup import warm_up

    with announcing_compilation():
        warm_up()
    say("Everything is compiled.")


@app.command()
def learn(
    domain: DomainFile,
    problems: ProblemFiles,
    output: Annotated[str, Option("--output", "-o", metavar="MODEL", help="Saved as training goes.")],
    time_limit: TimeLimit = DEFAULT_TIME_LIMIT,
    seed: Seed = 0,
    workers: Threads = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="default, deep (chosen for over 1,000 problems), or paper.")
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change one setting.")
    ] = None,
    validation: Annotated[
        list[str] | None, Option(metavar="PROBLEMS", help="Choose the weights on these, and hold none out.")
    ] = None,
    init: Annotated[str | None, Option(metavar="MODEL", help="Start from this model's weights.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the output file.")] = False,
    device: Annotated[str | None, Option(metavar="D", help="Learn with PyTorch, such as on 'cuda'.")] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Learn a model from small problems, without example plans."""
    from stratagem.cli.learning import run_learn

    for change in changes or []:
        if "=" not in change:
            raise InputError(f"--set needs KEY=VALUE, not {change!r}")
    settings = dict(change.split("=", 1) for change in changes or [])
    options: dict[str, Any] = {"seed": seed, "workers": workers, "recipe": recipe, "settings": settings}
    options |= {"validation": validation or None, "init": init, "resume": resume, "device": device}
    run_learn(domain, problems, time_limit, output, cluster=cluster, **options)


@app.command()
def plan(
    context: typer.Context,
    domain: DomainFile,
    problem: ProblemFile,
    model: ModelFile = None,
    search: SearchName = Algorithm.AUTO,
    weight: Weight = None,
    anytime: Anytime = False,
    time_limit: TimeLimit = None,
    memory_limit: MemoryLimit = None,
    max_expansions: MaxExpansions = None,
    threads: Threads = None,
    seed: Seed = 0,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PLAN", help="Else standard output.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Solve one problem, with or without a model."""
    from stratagem.cli.planning import run_plan

    raise typer.Exit(run_plan(domain, problem, model, output, as_json, _planning_options(context)))


@app.command()
def evaluate(
    context: typer.Context,
    domain: DomainFile,
    problems: ProblemFiles,
    output: Annotated[str, Option("--output", "-o", metavar="RESULTS.jsonl", help="One result a line.")],
    model: ModelFile = None,
    search: SearchName = Algorithm.AUTO,
    weight: Weight = None,
    anytime: Anytime = False,
    time_limit: TimeLimit = None,
    memory_limit: MemoryLimit = None,
    max_expansions: MaxExpansions = None,
    threads: Threads = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, Option(metavar="N", help="Problems at a time. Locally, by default 1.")
    ] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Solve many problems, skipping those that the output has."""
    from stratagem.cli.planning import run_evaluate

    options = _planning_options(context) | {"workers": workers, "cluster": cluster}
    raise typer.Exit(run_evaluate(domain, problems, model, output, options))


def _planning_options(context: typer.Context) -> dict[str, Any]:
    return {field.name: context.params[field.name] for field in fields(Options)}


@app.command()
def validate(
    domain: DomainFile,
    problem: ProblemFile,
    plan: Annotated[str, Argument(metavar="PLAN", help="A plan file.")],
) -> None:
    """Check a plan, and name the step and condition that fail."""
    from stratagem.api.inputs import as_problem
    from stratagem.errors import PDDLError

    parsed = as_problem(domain, problem)
    try:
        validation = stratagem.validate(parsed.domain, parsed, plan)
    except PDDLError as error:
        if error.line is None:  # the file cannot be read at all
            raise
        explain(error)
        raise typer.Exit(ExitCode.INVALID_PLAN) from None
    typer.echo(validation.message)
    raise typer.Exit(0 if validation else ExitCode.INVALID_PLAN)


@app.command()
def check(
    domain: DomainFile,
    problems: Annotated[list[str] | None, Argument(metavar="[PROBLEMS...]", help="Files or folders.")] = None,
) -> None:
    """Report every error in a domain and its problems."""
    from stratagem.files import find_problems
    from stratagem.pddl import check_files

    files = [file for path in problems or [] for file in find_problems(path, domain)]
    errors = check_files(domain, files)
    for error in errors:
        explain(error)
    if errors:
        is_valid_pddl = all(isinstance(error, UnsupportedError) for error in errors)
        raise typer.Exit(ExitCode.UNSUPPORTED if is_valid_pddl else ExitCode.BAD_INPUT)
    typer.echo(f"No errors in the domain and {len(files)} problem{'' if len(files) == 1 else 's'}.")


@app.command("import")
def import_(
    puzzle: Annotated[str, Argument(metavar="sokoban|witness|tiles|pushworld", help="The kind of puzzle.")],
    files: Annotated[list[str], Argument(metavar="FILE...", help="Levels, in the puzzle's own format.")],
    output: Annotated[str, Option("--output", "-o", metavar="FOLDER", help="For domain.pddl and problems/.")],
) -> None:
    """Turn puzzles into PDDL."""
    from stratagem.puzzles import import_puzzles

    count = import_puzzles(puzzle, files, output)
    say(f"Wrote the domain and {count:,} problem{'' if count == 1 else 's'} to {output}.")


@app.command()
def show(
    domain: DomainFile,
    problem: ProblemFile,
    output: Annotated[str, Option("--output", "-o", metavar="PICTURE", help="A .gif, .png or .webp file.")],
    plan: Annotated[str | None, Argument(metavar="[PLAN]", help="A plan file.")] = None,
) -> None:
    """Draw an imported puzzle, or animate its plan."""
    from stratagem import puzzles
    from stratagem.api.inputs import as_problem
    from stratagem.pddl import read_plan

    parsed = as_problem(domain, problem)
    puzzles.show(parsed, output, () if plan is None else read_plan(plan, problem=parsed))


@app.command()
def robots(
    scene: Annotated[str, Argument(metavar="packed|blocked|rovers|kitchen", help="The scene.")],
    size: Annotated[int | None, Option(metavar="N", min=1, help="Blocks, far blocks or objectives.")] = None,
    task: Annotated[str | None, Option(metavar="serve|cook|stack", help="For the kitchen.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Lays out the scene, and seeds the samplers.")] = 0,
    algorithm: Annotated[str, Option(metavar="adaptive|binding|focused|incremental")] = "adaptive",
    time_limit: Annotated[
        float | None, Option(metavar="S", min=0, help="By default 60, or 5 for 'blocked', which uses it all.")
    ] = None,
    render: Annotated[str | None, Option(metavar="FILE", help="Animate it, as .gif, .png or .webp.")] = None,
    trajectory: Annotated[
        str | None, Option(metavar="FILE", help="Save timed joint values, as JSON.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Plan for a robot in 3D, and replay the plan."""
    from stratagem.cli.robots import run_robots

    raise typer.Exit(run_robots(scene, size, task, seed, algorithm, time_limit, render, trajectory, as_json))


@app.command()
def report(
    results: Annotated[list[str], Argument(metavar="RESULTS.jsonl...", help="Files from 'evaluate'.")],
    output: Annotated[str, Option("--output", "-o", metavar="REPORT.html", help="One self-contained page.")],
    model: Annotated[str | None, Option("--model", metavar="MODEL", help="Add its learning curves.")] = None,
) -> None:
    """Compare runs of 'evaluate' in plots and tables."""
    from stratagem.report import write_report

    write_report(results, output, model)
    say(f"The report is in {output}.")
