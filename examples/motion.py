"""Motion in the plane: a roadmap grows from one sampler of points and one test of straight steps.

python examples/motion.py [PICTURE]
"""

import math
import random
import sys

from stratagem.streams import PDDLProblem, from_sampler, from_test, print_solution, solve

START, GOAL = (0.1, 0.1), (0.9, 0.9)
DISCS = [((0.5, 0.5), 0.22), ((0.2, 0.7), 0.12), ((0.8, 0.25), 0.12)]

DOMAIN = """
(define (domain plane)
  (:predicates (Point ?p) (Free ?p ?q) (At ?p))
  (:functions (Length ?p ?q))
  (:action step
    :parameters (?p ?q)
    :precondition (and (At ?p) (Free ?p ?q))
    :effect (and (At ?q) (not (At ?p)) (increase (total-cost) (Length ?p ?q)))))
"""

STREAMS = """
(define (stream plane)
  (:stream point :outputs (?p) :certified (Point ?p))
  (:stream free :inputs (?p ?q) :domain (and (Point ?p) (Point ?q)) :certified (Free ?p ?q))
  (:function (Length ?p ?q) (and (Point ?p) (Point ?q))))
"""


def clearance(centre, p, q):
    """The distance from a point to the segment between p and q."""
    centre, p, q = complex(*centre), complex(*p), complex(*q)
    along = min(1, max(0, ((centre - p) / (q - p)).real)) if p != q else 0
    return abs(p + along * (q - p) - centre)


def problem(longest_step=0.6, seed=0):
    rng = random.Random(seed)

    def is_free(p, q):
        return math.dist(p, q) <= longest_step and all(clearance(c, p, q) > radius for c, radius in DISCS)

    procedures = {
        "point": from_sampler(lambda: ((rng.random(), rng.random()),)),
        "free": from_test(is_free),
        "length": math.dist,
    }
    init = [("Point", START), ("Point", GOAL), ("At", START)]
    return PDDLProblem(DOMAIN, {}, STREAMS, procedures, init, ("At", GOAL))


def draw(solution, path):
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle

    figure = Figure(figsize=(3, 3), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlim": (0, 1), "ylim": (0, 1), "xticks": [], "yticks": []})
    for centre, radius in DISCS:
        axes.add_patch(Circle(centre, radius, color="0.6"))
    points = [fact[1] for fact in solution.certificate.all_facts if fact[0] == "point"]
    axes.plot(*zip(*points[:300], strict=True), ".", color="C0", markersize=2)
    axes.plot(*zip(START, *(step.args[1] for step in solution.plan), strict=True), "o-", color="C3")
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    solution = solve(problem(0.3), algorithm="incremental", success_cost=0, max_time=1)
    print_solution(solution)
    for picture in sys.argv[1:]:
        draw(solution, picture)
