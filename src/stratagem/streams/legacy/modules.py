"""Builds the modules of the package `pddlstream`."""

import sys
from collections.abc import Callable
from functools import wraps
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from types import ModuleType
from typing import Any

from stratagem.errors import InputError
from stratagem.streams import constraints, hints, language, procedures, solution, solver
from stratagem.streams.legacy import extras, helpers, solvers
from stratagem.streams.settings import Algorithm

_PACKAGE = "pddlstream"
_DEFERRAL = "never_defer defer_unique defer_shared get_defer_any_unbound get_defer_all_unbound"
_NAMES = {
    "utils": """INF SEPARATOR Profiler TmpCWD Verbose elapsed_time ensure_dir find_unique flatten
        get_file_path get_python_version implies inclusive_range inf_generator irange is_hashable
        lowercase randomize read read_pddl safe_rm_dir safe_zip sorted_str_from_list str_eq
        str_from_object user_input value_or_id write_pickle""",
    "language.constants": """AND EQ EXISTS FORALL IMPLY MINIMIZE NOT OPT_PREFIX OR TOTAL_COST WHEN Action And
        Certificate DurativeAction Equal Exists Fact ForAll FunctionAction Imply Minimize Not Or Output
        PDDLProblem Solution StreamAction get_args get_constraints get_function get_length get_parameter_name
        get_prefix is_cost is_head is_parameter is_plan partition_facts print_plan print_solution
        read_pddl_pair read_pddlstream_pair""",
    "language.generator": """accelerate_list_gen_fn empty_gen empty_test fn_from_constant from_constant
        from_fn from_gen from_gen_fn from_list_fn from_list_gen_fn from_sampler from_test negate_test
        outputs_from_boolean universe_test""",
    "language.stream": "DEBUG SHARED_DEBUG PartialInputs StreamInfo WildOutput",
    "language.function": "FunctionInfo PredicateInfo add_opt_function",
    "language.external": f"DEBUG SHARED_DEBUG {_DEFERRAL}",
    "language.object": "OPT_PREFIX DebugValue Object OptimisticObject SharedOptValue UniqueOptValue",
    "language.temporal": "DurativeAction compute_duration get_end retime_plan",
    "language.optimizer": "OptimizerOutput",
    "language.statistics": "load_data",
    "language.exogenous": "",
    "algorithms.meta": "ALGORITHMS FOCUSED_ALGORITHMS analyze_goal create_parser solve",
    "algorithms.focused": "solve_abstract solve_adaptive solve_binding solve_focused solve_focused_original",
    "algorithms.incremental": "solve_incremental",
    "algorithms.serialized": "solve_serialized",
    "algorithms.satisfaction": """SatisfactionProblem SatisfactionSolution constraint_satisfaction
        dump_assignment""",
    "algorithms.search": "ABSTRIPSLayer solve_from_pddl",
    "algorithms.constraints": "GOAL_INDEX WILD OrderedSkeleton PlanConstraints",
    "algorithms.algorithm": "parse_problem reset_globals",
    "algorithms.downward": "MAX_FD_COST Domain get_cost_scale parse_action set_cost_scale",
    "algorithms.common": "SOLUTIONS",
    "algorithms.visualization": "VISUALIZATIONS_DIR",
    "algorithms.instantiate_task": "",
    "algorithms.instantiation": "",
    "algorithms.refinement": "",
    "retired.satisfaction": "solve_pddlstream_satisfaction",
}
"""Programs set flags on the modules without names, to no effect here."""
_INTERNALS = ("Domain", "Object", "OptimisticObject", "OptimizerOutput", "parse_action", "parse_problem")


def install_as_pddlstream() -> None:
    """Make `import pddlstream...` give Stratagem, in this process. Call it before any such import."""
    if _PACKAGE in sys.modules:
        if getattr(sys.modules[_PACKAGE], "is_stratagem", False):
            return
        raise InputError("the original pddlstream is imported already; call install_as_pddlstream() first")
    values: dict[str, Any] = {}
    for source in (helpers, extras, solvers, constraints, hints, procedures, solution, language):
        values |= vars(source)
    values |= _own_values()
    for path, names in _NAMES.items():
        vars(_module(f"{_PACKAGE}.{path}")).update({name: values[name] for name in names.split()})
    vars(sys.modules[_PACKAGE]).update(is_stratagem=True)


def _module(name: str) -> ModuleType:
    if name not in sys.modules:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=name.count(".") < 2))
        if "." in name:
            parent, _, child = name.rpartition(".")
            setattr(_module(parent), child, sys.modules[name])
    return sys.modules[name]


def _own_values() -> dict[str, Any]:
    """The original's two globals live here: the last solve's plans, and a scale of costs that is unused."""
    solutions: list[solution.Improvement] = []
    scale = [1000.0]

    def recording(solve: Callable[..., solution.Solution]) -> Callable[..., solution.Solution]:
        @wraps(solve)
        def record(*arguments: Any, **options: Any) -> solution.Solution:
            result = solve(*arguments, **options)
            solutions[:] = result.improvements
            return result

        return record

    values: dict[str, Any] = {n: recording(f) for n, f in vars(solver).items() if n.startswith("solve")}
    values |= {name: extras.unavailable(name) for name in _INTERNALS}
    values |= dict.fromkeys(("DebugValue", "SharedOptValue", "UniqueOptValue"), hints.Placeholder)
    return values | {
        "solve_abstract": values["solve_focused"],
        "solve_serialized": lambda problem, retain_facts=True, **options: values["solve"](problem, **options),
        "solve_pddlstream_satisfaction": lambda problem, incremental=False, **options: (
            solvers.constraint_satisfaction(
                problem, algorithm=Algorithm.INCREMENTAL if incremental else None, **options
            )
        ),
        "ALGORITHMS": [algorithm.value for algorithm in Algorithm],
        "FOCUSED_ALGORITHMS": [
            algorithm.value for algorithm in Algorithm if algorithm != Algorithm.INCREMENTAL
        ],
        "SOLUTIONS": solutions,
        "MAX_FD_COST": 1e8,
        "VISUALIZATIONS_DIR": "visualizations/",
        "get_cost_scale": lambda: scale[-1],
        "set_cost_scale": scale.append,
        "load_data": lambda name: {},
        "reset_globals": lambda: None,
    }
