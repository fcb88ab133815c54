"""Everything that can be set about training, and the recipes. It imports nothing heavy."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from stratagem.errors import InputError

DEFAULT_TIME_LIMIT = 900.0


@dataclass(frozen=True)
class Settings:
    """The defaults are the recipe `default`. Costs are counted in actions of the domain's usual cost."""

    # The network; see `Architecture` and `Vocabulary`.
    width: int = 32
    layers: int = 6
    hidden: int = 64
    aggregation: Literal["max", "smooth_max"] = "max"
    normalize: bool = True
    global_max: bool = True
    readout: Literal["dueling", "pooled"] = "dueling"
    unary_features: bool = True
    leads: bool = True
    hints: bool = False
    shared: bool = True
    lessons: bool = False
    """Learn as a `Backlog` does, with `JUDGING_HEADS`. Otherwise as a `Drill` does."""
    initial_cost: float = 0.0
    """What a pooled readout estimates at first. From above, achieved costs pull good edges ahead at once."""

    # Episodes
    search_weight: float = 2.0
    episode_expansions: int = 300
    episode_doublings: int = 4
    """How many failures in a row on a problem may each double the expansions of its next episode."""
    episode_seconds: float = 60.0
    classical_expansions: int = 5000
    """For planning without a model where episodes keep failing; doubled likewise. 0 turns it off."""

    variation_share: float = 0.8
    """Of the episodes on solved problems, which then begin a random walk away from the known plan."""

    # The curriculum
    unsolved_weight: float = 2.0
    satisficed_weight: float = 4.0
    solved_weight: float = 4.0
    pools: bool = True
    """Draw a pool by its weight and then one of its problems, rather than any problem."""
    back_off: bool = True
    """Draw a problem ever less often while its episodes fail, so that a hopeless one takes little time."""
    lookahead: int = 6
    """Problems are admitted up to this many past the largest with a plan. 0 admits all."""

    # Targets and the loss
    plan_bounds: bool = True
    """The cost that a plan achieved bounds the targets of its edges."""
    dead_end_targets: bool = True
    dead_end_cost: float = 60.0
    """At least this, and at least twice the longest plan known."""
    huber: float = 1.0
    """The error beyond which the loss is linear. `inf` gives the squared loss."""
    ranking_weight: float = 1.0
    """Of the cross-entropy that makes a best plan's action the policy's choice."""

    # The optimiser
    replay_batch: int = 20
    plan_batch: int = 12
    """Each batch also has this many transitions from the best plans known."""
    replay_size: int = 15_000
    expansions_per_update: float = 12.0
    target_period: int = 25
    optimizer: Literal["adam", "soap"] = "adam"
    learning_rate: float = 1e-3
    readout_rate: float = 1.0
    """The readout's learning rate, as a multiple of the rest's."""
    max_gradient_norm: float = 5.0
    weight_decay: float = 0.0
    average_decay: float = 0.99
    """Validation and the model use this moving average of the weights. 0 gives the weights themselves."""

    # Validation and stopping
    validation_share: float = 0.15
    validation_period: int = 250
    """Updates between validations."""
    patience: int = 4
    """Validations without improvement after which the learning rate halves. See `Plateau`."""
    halvings: int = 3
    """The plateau after this many halvings ends training."""
    max_updates: float = math.inf

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type in (int, float) and not value >= (least := field.name in _AT_LEAST_ONE):
                raise InputError(f"the setting {field.name} must be at least {least:d}, not {value}")
            if value == math.inf and field.name not in _UNBOUNDED:
                raise InputError(f"the setting {field.name} must be finite")
        for name, most in _AT_MOST.items():
            if getattr(self, name) > most:
                raise InputError(f"the setting {name} must be at most {most}, not {getattr(self, name)}")
        for name in ("average_decay", "validation_share", "variation_share"):
            if getattr(self, name) >= 1:
                raise InputError(f"the setting {name} must be below 1, not {getattr(self, name)}")
        for name in ("unsolved_weight", "satisficed_weight", "solved_weight", "expansions_per_update"):
            if getattr(self, name) == 0:
                raise InputError(f"the setting {name} must be above 0")
        if self.hints and not self.lessons:
            raise InputError("the setting hints needs lessons=true")

    def to_json(self) -> dict[str, Any]:
        """What `changed` takes. JSON has no infinity, so that is text."""
        return {name: "inf" if value == math.inf else value for name, value in vars(self).items()}

    def changed(self, changes: Mapping[str, object]) -> Settings:
        """A copy with other values, which may be given as text."""
        kinds = {field.name: field.type for field in fields(self)}
        for name in changes.keys() - kinds.keys():
            hint = "".join(f" (did you mean {near}?)" for near in difflib.get_close_matches(name, kinds, 1))
            raise InputError(f"there is no setting {name!r}{hint}; the settings are {', '.join(kinds)}")
        return replace(self, **{name: _convert(name, kinds[name], str(v)) for name, v in changes.items()})


ARCHITECTURE_SETTINGS = (
    "width",
    "layers",
    "hidden",
    "aggregation",
    "normalize",
    "global_max",
    "readout",
    "shared",
)
VOCABULARY_SETTINGS = ("unary_features", "leads", "hints")
NETWORK_SETTINGS = (*ARCHITECTURE_SETTINGS, *VOCABULARY_SETTINGS, "lessons")
"""These cannot change once there are weights."""

_AT_LEAST_ONE = {
    "episode_expansions",
    "replay_batch",
    "replay_size",
    "target_period",
    "validation_period",
    "patience",
}
_AT_MOST = {
    "width": 512,
    "hidden": 2048,
    "layers": 128,
    "episode_doublings": 20,
    "replay_batch": 16_384,
    "plan_batch": 16_384,
}
_UNBOUNDED = {"huber", "max_gradient_norm", "max_updates", "episode_seconds"}


def _convert(name: str, kind: Any, text: str) -> Any:
    choices = {"true": True, "false": False} if kind is bool else {word: word for word in get_args(kind)}
    try:
        return choices[text.strip().lower()] if choices else kind(text)
    except KeyError, ValueError:
        wanted = " or ".join(choices) or ("a whole number" if kind is int else "a number")
        raise InputError(f"the setting {name} must be {wanted}, not {text!r}") from None


RECIPES = {
    "default": Settings(),
    "deep": Settings(
        layers=8,
        leads=False,
        hints=True,
        shared=False,
        lessons=True,
        episode_expansions=200,
        replay_batch=64,
        replay_size=30_000,
        expansions_per_update=36.0,
        optimizer="soap",
        learning_rate=4e-3,
        weight_decay=0.01,
        validation_period=1000,
    ),
    "paper": Settings(
        aggregation="smooth_max",
        normalize=False,
        global_max=False,
        readout="pooled",
        unary_features=False,
        leads=False,
        initial_cost=30.0,
        episode_expansions=100,
        episode_doublings=0,
        classical_expansions=0,
        back_off=False,
        variation_share=0.0,
        unsolved_weight=1.0,
        satisficed_weight=16.0,
        lookahead=0,
        huber=math.inf,
        ranking_weight=0.0,
        replay_batch=256,
        plan_batch=0,
        replay_size=40 * 256,
        expansions_per_update=8.0,
        target_period=10 * 40,
        learning_rate=1e-4,
        readout_rate=10.0,
        max_gradient_norm=math.inf,
        average_decay=0.0,
        validation_share=0.3,
        validation_period=400,
        patience=15,
        halvings=0,
    ),
}


def recipe(name: str) -> Settings:
    if name not in RECIPES:
        raise InputError(f"the recipe must be one of {', '.join(RECIPES)}, not {name!r}")
    return RECIPES[name]
