"""Rearrangement that needs buffer space: three jars in a cupboard trade places, and the rest must not.

The hand goes straight in from the front, so jars that are in the way must wait on a tray and then go back.
All trays but two are too full to take another jar.

    python examples/cupboard.py [N_JARS [MODEL]]
"""

import math
import random
import sys

from stratagem.streams import And, PDDLProblem, from_fn, from_gen_fn, from_test, print_solution, solve

ROWS = 3
HOME = (0.0, -3.0)

DOMAIN = """
(define (domain cupboard)
  (:predicates (Jar ?j) (Tray ?t) (Pose ?j ?p) (Within ?p ?t) (Reaches ?j ?p ?path) (Passes ?j ?p ?other ?at)
               (At ?j ?p) (Holding ?j) (Empty) (Free ?j ?p))

  (:action take
    :parameters (?j ?p ?path)
    :precondition (and (Empty) (At ?j ?p) (Reaches ?j ?p ?path) (Free ?j ?p))
    :effect (and (Holding ?j) (not (Empty)) (not (At ?j ?p)) (increase (total-cost) 1)))

  (:action put
    :parameters (?j ?p ?path)
    :precondition (and (Holding ?j) (Reaches ?j ?p ?path) (Free ?j ?p))
    :effect (and (At ?j ?p) (Empty) (not (Holding ?j)) (increase (total-cost) 1)))

  (:derived (Free ?j ?p)
    (and (Pose ?j ?p) (forall (?other ?at) (imply (At ?other ?at) (Passes ?j ?p ?other ?at))))))
"""

STREAMS = """
(define (stream cupboard)
  (:stream spot
    :inputs (?j ?t) :domain (and (Jar ?j) (Tray ?t))
    :outputs (?p) :certified (and (Pose ?j ?p) (Within ?p ?t)))
  (:stream reach :inputs (?j ?p) :domain (Pose ?j ?p) :outputs (?path) :certified (Reaches ?j ?p ?path))
  (:stream passes
    :inputs (?j ?p ?other ?at) :domain (and (Pose ?j ?p) (Pose ?other ?at))
    :certified (Passes ?j ?p ?other ?at)))
"""


def passes(jar, pose, other, at):
    """Whether a jar of diameter 1 can slide between this pose and the front, past the other."""
    return jar == other or math.dist((pose[0], min(pose[1], at[1])), at) >= 1


def problem(size=8, seed=0):
    """The goal names the place of every jar."""
    rng = random.Random(seed)
    n_trays = 2 + size // 8
    trays = {f"tray{number}": (-5.0 * (number + 1), -5.0 * number - 1.5) for number in range(n_trays)}
    poses, init = [], [("Empty",), *(("Tray", tray) for tray in trays)]
    for tray in rng.sample(list(trays), n_trays - 2):
        left, right = trays[tray]
        poses += [(left + rng.uniform(0.6, 0.9), 0.0), (right - rng.uniform(0.6, 0.9), 0.0)]
        init += [("Within", pose, tray) for pose in poses[-2:]]
    n_outside, x = len(poses), 0.0
    while len(poses) < size:
        poses += [(x + rng.uniform(-0.1, 0.1), 1.2 * row) for row in range(ROWS) if rng.random() < 0.6]
        x += 1.3
    start = {f"jar{number}": pose for number, pose in enumerate(poses[:size])}
    moved = rng.sample(list(start)[n_outside:], 3)
    end = start | {jar: start[other] for jar, other in zip(moved, moved[1:] + moved[:1], strict=True)}

    def spots(jar, tray):
        while True:
            yield ((rng.uniform(trays[tray][0] + 0.5, trays[tray][1] - 0.5), 0.0),)

    procedures = {
        "spot": from_gen_fn(spots),
        "reach": from_fn(lambda jar, pose: ((HOME, (pose[0], -1.0), pose),)),
        "passes": from_test(passes),
    }
    for jar, pose in start.items():
        init += [("Jar", jar), ("At", jar, pose), ("Pose", jar, pose), ("Pose", jar, end[jar])]
    return PDDLProblem(DOMAIN, {}, STREAMS, procedures, init, And(*(("At", *pair) for pair in end.items())))


def features(value):
    """A pose is its own vector."""
    return value if isinstance(value, tuple) else None


if __name__ == "__main__":
    size, model = int(sys.argv[1]) if sys.argv[1:] else 8, sys.argv[2] if sys.argv[2:] else None
    print_solution(solve(problem(size), max_time=60, model=model, features=features))
