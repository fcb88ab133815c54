"""PDDL as plain Python values: the reader, the writer and the plan checker."""

from stratagem.pddl.domains import parse_domain, read_domain
from stratagem.pddl.model import Action, Domain, GroundAtom, Problem, State
from stratagem.pddl.plans import (
    Step,
    Validation,
    format_cost,
    format_plan,
    parse_plan,
    read_plan,
    trace_plan,
    validate_plan,
)
from stratagem.pddl.problems import parse_problem, read_problem
from stratagem.pddl.simulator import Simulator
from stratagem.pddl.writer import format_action, format_domain, format_formula, format_problem

__all__ = [
    "Action",
    "Domain",
    "GroundAtom",
    "Problem",
    "Simulator",
    "State",
    "Step",
    "Validation",
    "format_action",
    "format_cost",
    "format_domain",
    "format_formula",
    "format_plan",
    "format_problem",
    "parse_domain",
    "parse_plan",
    "parse_problem",
    "read_domain",
    "read_plan",
    "read_problem",
    "trace_plan",
    "validate_plan",
]
