"""Stratagem: a planner that gets better with experience.

Each name is imported when it is first used, so that reading PDDL or asking for help never waits for Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stratagem.api.evaluation import evaluate as evaluate
    from stratagem.api.learning import learn as learn
    from stratagem.api.planning import initial_state as initial_state
    from stratagem.api.planning import plan as plan
    from stratagem.api.validation import validate as validate
    from stratagem.errors import InputError as InputError
    from stratagem.errors import ModelError as ModelError
    from stratagem.errors import PDDLError as PDDLError
    from stratagem.errors import StratagemError as StratagemError
    from stratagem.errors import UnsupportedError as UnsupportedError
    from stratagem.network.model import Model as Model
    from stratagem.network.model import load_model as load_model
    from stratagem.pddl import Domain as Domain
    from stratagem.pddl import Problem as Problem
    from stratagem.pddl import Step as Step
    from stratagem.pddl import make_problem as make_problem
    from stratagem.pddl import parse_domain as parse_domain
    from stratagem.pddl import parse_problem as parse_problem
    from stratagem.pddl import read_domain as read_domain
    from stratagem.pddl import read_problem as read_problem
    from stratagem.pddl import revise_problem as revise_problem
    from stratagem.pddl import trace_plan as trace_plan
    from stratagem.search.result import Result as Result
    from stratagem.search.result import Status as Status
    from stratagem.task.state import State as State

__version__ = "0.1.0"

_EXPORTS = {
    "api.evaluation": "evaluate",
    "api.learning": "learn",
    "api.planning": "initial_state plan",
    "api.validation": "validate",
    "errors": "InputError ModelError PDDLError StratagemError UnsupportedError",
    "network.model": "Model load_model",
    "pddl": "Domain Problem Step make_problem parse_domain parse_problem read_domain read_problem"
    " revise_problem trace_plan",
    "search.result": "Result Status",
    "task.state": "State",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'stratagem' has no attribute {name!r}")
    return getattr(importlib.import_module(f"stratagem.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
