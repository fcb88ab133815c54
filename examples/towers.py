"""Stacking with obstructions: blocks stand in towers on a line, and a few must form a new tower.

The gripper comes from above and is wider than a block. So a block is out of reach while another lies on it,
or while the next tower is both close and higher.

    python examples/towers.py [N_BLOCKS [MODEL]]
"""

import random
import sys
from itertools import pairwise

from stratagem.streams import And, PDDLProblem, from_fn, from_gen_fn, from_test, print_solution, solve

HOME = (-2.0, 9.0)
GRIPPER = 1.4
"""The least distance from its axis to the centre of a higher block. Blocks are unit squares."""

DOMAIN = """
(define (domain towers)
  (:predicates (Block ?b) (Pose ?b ?p) (Grounded ?p) (Tops ?b ?under) (Atop ?b ?p ?under ?at) (Conf ?q)
               (Reaches ?b ?p ?q) (Path ?from ?path ?to) (Passes ?b ?p ?other ?at)
               (At ?b ?p) (GripperAt ?q) (Holding ?b) (Empty) (Rested) (Free ?b ?p) (On ?b ?under))

  (:action move
    :parameters (?from ?path ?to)
    :precondition (and (GripperAt ?from) (Rested) (Path ?from ?path ?to))
    :effect (and (GripperAt ?to) (not (GripperAt ?from)) (not (Rested)) (increase (total-cost) 1)))

  (:action pick
    :parameters (?b ?p ?q)
    :precondition (and (Empty) (At ?b ?p) (GripperAt ?q) (Reaches ?b ?p ?q) (Free ?b ?p))
    :effect (and (Holding ?b) (Rested) (not (Empty)) (not (At ?b ?p)) (increase (total-cost) 1)))

  (:action place
    :parameters (?b ?p ?q)
    :precondition (and (Holding ?b) (GripperAt ?q) (Reaches ?b ?p ?q) (Grounded ?p) (Free ?b ?p))
    :effect (and (At ?b ?p) (Empty) (Rested) (not (Holding ?b)) (increase (total-cost) 1)))

  (:action stack
    :parameters (?b ?p ?q ?under ?at)
    :precondition (and (Holding ?b) (GripperAt ?q) (Reaches ?b ?p ?q) (Atop ?b ?p ?under ?at)
                       (At ?under ?at) (Free ?b ?p))
    :effect (and (At ?b ?p) (Empty) (Rested) (not (Holding ?b)) (increase (total-cost) 1)))

  (:derived (Free ?b ?p)
    (and (Pose ?b ?p) (forall (?other ?at) (imply (At ?other ?at) (Passes ?b ?p ?other ?at)))))
  (:derived (On ?b ?under) (exists (?p ?at) (and (Atop ?b ?p ?under ?at) (At ?b ?p) (At ?under ?at)))))
"""

STREAMS = """
(define (stream towers)
  (:stream spot :inputs (?b) :domain (Block ?b) :outputs (?p) :certified (and (Pose ?b ?p) (Grounded ?p)))
  (:stream top
    :inputs (?b ?under ?at) :domain (and (Tops ?b ?under) (Pose ?under ?at))
    :outputs (?p) :certified (and (Pose ?b ?p) (Atop ?b ?p ?under ?at)))
  (:stream reach
    :inputs (?b ?p) :domain (Pose ?b ?p) :outputs (?q) :certified (and (Conf ?q) (Reaches ?b ?p ?q)))
  (:stream path
    :inputs (?from ?to) :domain (and (Conf ?from) (Conf ?to))
    :outputs (?path) :certified (Path ?from ?path ?to))
  (:stream passes
    :inputs (?b ?p ?other ?at) :domain (and (Pose ?b ?p) (Pose ?other ?at))
    :certified (Passes ?b ?p ?other ?at)))
"""


def passes(block, pose, other, at):
    """Whether the gripper can take the block from this pose, or put it there, past the other."""
    return block == other or at[1] < pose[1] or abs(pose[0] - at[0]) >= (GRIPPER if at[1] > pose[1] else 1)


def scene(size, rng):
    """Each block's x and storey, in towers of one to three."""
    poses, x = [], 0.0
    while len(poses) < size:
        poses += [(x, storey) for storey in range(rng.randint(1, 3))]
        x += rng.uniform(1.1, 2.2)
    return {f"b{number}": pose for number, pose in enumerate(poses[:size])}


def problem(size=6, seed=0):
    """The new tower has three blocks. Beyond the last tower, there is free room on the table."""
    rng = random.Random(seed)
    poses = scene(size, rng)
    pairs = list(pairwise(rng.sample(list(poses), 3)))
    length = 2 * max(x for x, _ in poses.values()) + 12

    def spots(block):
        while True:
            yield ((rng.uniform(0, length), 0),)

    procedures = {
        "spot": from_gen_fn(spots),
        "top": from_fn(lambda block, under, at: ((at[0], at[1] + 1),)),
        "reach": from_fn(lambda block, pose: ((pose[0], pose[1] + 0.5),)),
        "path": from_fn(lambda start, end: ((start, (start[0], 9), (end[0], 9), end),)),
        "passes": from_test(passes),
    }
    init = [("Empty",), ("Rested",), ("Conf", HOME), ("GripperAt", HOME)]
    init += [("Tops", *pair) for pair in pairs]
    for block, pose in poses.items():
        init += [("Block", block), ("Pose", block, pose), ("At", block, pose)]
    return PDDLProblem(DOMAIN, {}, STREAMS, procedures, init, And(*(("On", *pair) for pair in pairs)))


def features(value):
    """A pose is its own vector."""
    return value if isinstance(value, tuple) else None


if __name__ == "__main__":
    size, model = int(sys.argv[1]) if sys.argv[1:] else 6, sys.argv[2] if sys.argv[2:] else None
    print_solution(solve(problem(size), max_time=60, model=model, features=features))
