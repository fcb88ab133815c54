"""Block stacking, generated in memory, for the demo and the warm-up."""

import random
from functools import cache
from itertools import pairwise

from stratagem.pddl import Domain, GroundAtom, Problem, make_problem, parse_domain

_DOMAIN = """
(define (domain stacking)
  (:requirements :strips)
  (:predicates (atop ?upper ?lower) (grounded ?block) (uncovered ?block) (carried ?block) (idle))
  (:action lift
    :parameters (?block)
    :precondition (and (idle) (uncovered ?block) (grounded ?block))
    :effect (and (carried ?block) (not (idle)) (not (uncovered ?block)) (not (grounded ?block))))
  (:action lift-off
    :parameters (?upper ?lower)
    :precondition (and (idle) (uncovered ?upper) (atop ?upper ?lower))
    :effect (and (carried ?upper) (uncovered ?lower)
                 (not (idle)) (not (uncovered ?upper)) (not (atop ?upper ?lower))))
  (:action lower
    :parameters (?block)
    :precondition (carried ?block)
    :effect (and (idle) (uncovered ?block) (grounded ?block) (not (carried ?block))))
  (:action lower-onto
    :parameters (?upper ?lower)
    :precondition (and (carried ?upper) (uncovered ?lower))
    :effect (and (idle) (uncovered ?upper) (atop ?upper ?lower)
                 (not (carried ?upper)) (not (uncovered ?lower)))))
"""


@cache
def stacking_domain() -> Domain:
    return parse_domain(_DOMAIN)


def stacking_problem(n_blocks: int, rng: random.Random) -> Problem:
    """Turn random towers into other random towers. Needs at least two blocks."""
    blocks = [f"b{number}" for number in range(1, n_blocks + 1)]
    init = _towers(blocks, rng)
    while set(goal := _towers(blocks, rng)) == set(init):
        pass
    return make_problem(stacking_domain(), blocks, [("idle",), *init], goal, f"stacking-{n_blocks}")


def _towers(blocks: list[str], rng: random.Random) -> list[GroundAtom]:
    order = rng.sample(blocks, len(blocks))
    n_cuts = rng.randint(0, min(len(blocks) - 1, round(2 * len(blocks) ** 0.5)))
    atoms: list[GroundAtom] = []
    for first, end in pairwise([0, *sorted(rng.sample(range(1, len(blocks)), n_cuts)), len(blocks)]):
        tower = order[first:end]
        atoms += ("grounded", tower[0]), ("uncovered", tower[-1])
        atoms += (("atop", upper, lower) for lower, upper in pairwise(tower))
    return atoms
