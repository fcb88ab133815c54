"""PDDL as plain Python values: the reader, the writer and the plan checker."""

from stratagem.pddl.building import make_problem, revise_problem
from stratagem.pddl.check import check_files
from stratagem.pddl.domains import parse_domain, read_domain
from stratagem.pddl.model import Action, AtomSet, Domain, GroundAtom, Problem
from stratagem.pddl.plans import (
    Transition,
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
from stratagem.pddl.step import Step
from stratagem.pddl.writer import format_action, format_domain, format_formula, format_problem

__all__ = [
    "Action",
    "AtomSet",
    "Domain",
    "GroundAtom",
    "Problem",
    "Simulator",
    "Step",
    "Transition",
    "Validation",
    "check_files",
    "format_action",
    "format_cost",
    "format_domain",
    "format_formula",
    "format_plan",
    "format_problem",
    "make_problem",
    "parse_domain",
    "parse_plan",
    "parse_problem",
    "read_domain",
    "read_plan",
    "read_problem",
    "revise_problem",
    "trace_plan",
    "validate_plan",
]
