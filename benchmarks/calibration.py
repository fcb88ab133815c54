"""Plots each model's estimate for a problem against the cost of its own plan, by the problem's size.

    python -m benchmarks.calibration DOMAIN_FOLDER PLOT NAME=MODEL,RESULTS.jsonl...

RESULTS are those of `stratagem evaluate` with that model.
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import stratagem
from benchmarks.learning import read


def main(folder, plot, *runs):
    domain, figure = (
        stratagem.read_domain(Path(folder, "domain.pddl")),
        Figure((5.5, 3.2), layout="constrained"),
    )
    axes = figure.subplots()
    for name, paths in (run.split("=") for run in runs):
        model, results = stratagem.load_model(paths.split(",")[0]), read(Path(paths.split(",")[1]))
        solved = [
            (stratagem.read_problem(path, domain), r["cost"]) for path, r in results.items() if r["cost"]
        ]
        ratios = [model.value(stratagem.initial_state(domain, problem)) / cost for problem, cost in solved]
        axes.scatter([len(problem.objects) for problem, _ in solved], ratios, 12, label=name)
        print(f"{name}: from {min(ratios):.2f} to {max(ratios):.2f} on {len(ratios)} problems")
    axes.axhline(1, color="grey", linewidth=0.8)
    axes.set(xscale="log", xlabel="Objects", ylabel="Predicted cost / achieved cost", ylim=(0, None))
    axes.legend()
    figure.savefig(plot)


if __name__ == "__main__":
    main(*sys.argv[1:])
