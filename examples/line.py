"""Pick and place on a line. A gripper moves above a table, and blocks are intervals that must not overlap.

    python examples/line.py [PICTURE]

`packing.py` and `obstruction.py` pose other problems in this world.
"""

import random
import sys

from stratagem.streams import And, PDDLProblem, from_fn, from_gen_fn, from_test, print_solution, solve

WIDTH = 2.0
HEIGHT = 1.5
"""Of a block, and so of the gripper when it holds one."""

DOMAIN = """
(define (domain line)
  (:predicates (Block ?b) (Fits ?b ?r) (Pose ?b ?p) (Within ?b ?p ?r) (Conf ?q) (Reaches ?b ?p ?q)
               (Path ?from ?path ?to) (Apart ?b ?p ?other ?at)
               (At ?b ?p) (GripperAt ?q) (Holding ?b) (Empty) (Rested) (In ?b ?r))
  (:functions (Distance ?from ?to))

  (:action move
    :parameters (?from ?path ?to)
    :precondition (and (GripperAt ?from) (Rested) (Path ?from ?path ?to))
    :effect (and (GripperAt ?to) (not (GripperAt ?from)) (not (Rested))
                 (increase (total-cost) (Distance ?from ?to))))

  (:action pick
    :parameters (?b ?p ?q)
    :precondition (and (Empty) (At ?b ?p) (GripperAt ?q) (Reaches ?b ?p ?q))
    :effect (and (Holding ?b) (Rested) (not (Empty)) (not (At ?b ?p)) (increase (total-cost) 1)))

  (:action place
    :parameters (?b ?p ?q)
    :precondition (and (Holding ?b) (GripperAt ?q) (Reaches ?b ?p ?q)
                       (forall (?other ?at) (imply (At ?other ?at) (Apart ?b ?p ?other ?at))))
    :effect (and (At ?b ?p) (Empty) (Rested) (not (Holding ?b)) (increase (total-cost) 1)))

  (:derived (In ?b ?r) (exists (?p) (and (At ?b ?p) (Within ?b ?p ?r)))))
"""

STREAMS = """
(define (stream line)
  (:stream placement
    :inputs (?b ?r) :domain (Fits ?b ?r)
    :outputs (?p) :certified (and (Pose ?b ?p) (Within ?b ?p ?r)))
  (:stream reach
    :inputs (?b ?p) :domain (Pose ?b ?p)
    :outputs (?q) :certified (and (Conf ?q) (Reaches ?b ?p ?q)))
  (:stream path
    :inputs (?from ?to) :domain (and (Conf ?from) (Conf ?to))
    :outputs (?path) :certified (Path ?from ?path ?to))
  (:stream apart
    :inputs (?b ?p ?other ?at) :domain (and (Pose ?b ?p) (Pose ?other ?at))
    :certified (Apart ?b ?p ?other ?at))
  (:function (Distance ?from ?to) (and (Conf ?from) (Conf ?to))))
"""


def line_problem(blocks, regions, fits, goal, seed=0):
    """`blocks` gives each block's centre and `regions` each region's ends. `fits` pairs them."""
    rng = random.Random(seed)

    def placements(block, region):
        low, high = regions[region]
        while True:
            yield (rng.uniform(low + WIDTH / 2, high - WIDTH / 2),)

    def path(start, end):
        return ((start, (start[0], 3 * HEIGHT), (end[0], 3 * HEIGHT), end),)

    procedures = {
        "placement": from_gen_fn(placements),
        "reach": from_fn(lambda block, pose: ((pose, HEIGHT),)),
        "path": from_fn(path),
        "apart": from_test(lambda block, pose, other, at: abs(pose - at) >= WIDTH),
        "distance": lambda start, end: abs(start[0] - end[0]),
    }
    home = (0.0, 3 * HEIGHT)
    init = [("Empty",), ("Rested",), ("Conf", home), ("GripperAt", home)]
    init += [("Fits", block, region) for block, region in fits]
    for block, pose in blocks.items():
        init += [("Block", block), ("Pose", block, pose), ("At", block, pose)]
    return PDDLProblem(DOMAIN, {}, STREAMS, procedures, init, goal)


REGIONS = {"left": (-8.0, -2.0), "right": (2.0, 8.0)}
BLOCKS = {"a": -5.0, "b": 4.0}


def problem(seed=0):
    """Two blocks trade sides."""
    fits = [("a", "right"), ("b", "left")]
    return line_problem(BLOCKS, REGIONS, fits, And(*(("In", *pair) for pair in fits)), seed)


def draw(blocks, regions, plan, path):
    """Save a picture of the first and the last state."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 1.9), layout="constrained")
    last = blocks | {args[0]: args[1] for name, args in plan if name == "place"}
    for axes, poses, title in zip(
        figure.subplots(2, sharex=True), (blocks, last), ("start", "end"), strict=True
    ):
        for name, (low, high) in regions.items():
            axes.plot([low, high], [-0.15, -0.15], color="0.4", linewidth=3, solid_capstyle="butt")
            axes.text((low + high) / 2, -0.4, name, ha="center", va="top", size=8)
        for number, (name, pose) in enumerate(poses.items()):
            axes.bar(pose, HEIGHT, WIDTH, color=f"C{number}", edgecolor="white")
            axes.text(pose, HEIGHT / 2, name, ha="center", va="center", color="white")
        axes.set_ylim(-1.2, HEIGHT)
        axes.set_title(title, loc="left", size=9)
        axes.set_axis_off()
    figure.savefig(path, dpi=90)


if __name__ == "__main__":
    solution = solve(problem(), max_time=10)
    print_solution(solution)
    for picture in sys.argv[1:]:
        draw(BLOCKS, REGIONS, solution.plan, picture)
