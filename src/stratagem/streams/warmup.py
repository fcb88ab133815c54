"""Compiles or loads every kernel that planning with streams uses."""

from itertools import count

from stratagem.streams.language import And, PDDLProblem
from stratagem.streams.procedures import from_gen_fn
from stratagem.streams.settings import Algorithm
from stratagem.streams.solver import solve

_DOMAIN = """(define (domain lamps)
  (:action light :parameters (?lamp ?match) :precondition (and (lamp ?lamp) (match ?match))
    :effect (and (lit ?lamp) (increase (total-cost) 1))))"""
_STREAMS = "(define (stream lamps) (:stream match :outputs (?match) :certified (match ?match)))"
_LAMPS = 20
"""Too many to search blindly."""


def warm_up() -> None:
    """Solve a small problem in each way, so that no later solve waits for Numba."""
    procedures = {"match": from_gen_fn(lambda: zip(count()))}
    init, goal = ([(name, f"lamp{at}") for at in range(_LAMPS)] for name in ("lamp", "lit"))
    problem = PDDLProblem(_DOMAIN, {}, _STREAMS, procedures, init, And(*goal))
    solve(problem, Algorithm.INCREMENTAL, planner="lmcut-astar")
    solve(problem)
    solve(problem._replace(stream_pddl=None, init=[*init, ("match", 0)]))
