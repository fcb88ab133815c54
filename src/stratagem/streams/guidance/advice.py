"""What a model says of one problem. The network runs once, before the first search."""

import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stratagem.errors import ModelError
from stratagem.network.model import Model
from stratagem.network.network import Network
from stratagem.streams.guidance.graphs import encode
from stratagem.streams.guidance.outline import Features, check_declared, outline_of
from stratagem.streams.knowledge import Tally
from stratagem.streams.language import StreamWarning
from stratagem.streams.problem import StreamProblem
from stratagem.streams.scope import Advice

_LEAST_LOG_ODDS = -2.5
"""For an object to start awake. One too many slows each search a little, and one too few wastes them."""


def check_model(model: Model, problem: StreamProblem, features: Features | None) -> None:
    if not model.vocabulary.is_for_streams:
        raise ModelError(
            f"the model was learned for plain PDDL ({model.vocabulary.domain!r}), not for streams"
        )
    check_declared(model.vocabulary.signature, problem, "the model")
    if model.statistics["vectors"] and not features:
        raise ModelError("the model was learned with features, so solve needs the same function as features=")


def advise(
    model: Model, problem: StreamProblem, features: Features | None, poll: Callable[[], None]
) -> Advice:
    scales = model.statistics["vectors"]
    outline = outline_of(problem, features)
    for length in sorted(length for length in outline.vectors if str(length) not in scales):
        cause = f"the model was learned without features of length {length}, and ignores them"
        warnings.warn(cause, StreamWarning, stacklevel=1)
    graph = encode(outline, model.vocabulary, scales, poll)
    log_odds = Network(model.architecture).score(model.parameters, graph)[0][:, 0]
    ranked = np.argsort(-log_odds, kind="stable")
    sleepers = [outline.names[at] for at in ranked[log_odds[ranked] < _LEAST_LOG_ODDS].tolist()]
    return Advice(sleepers, model.statistics["early_tests"], model.statistics["seconds"])


def with_learned_hints(model: Model, problem: StreamProblem) -> StreamProblem:
    """Each stream for which the user gave neither hint gets its `p_success` and `overhead` from practice."""
    tallies, streams = model.statistics["streams"], []
    for stream in problem.streams:
        tally = Tally(**tallies.get(stream.name, {}))
        if tally.calls and stream.info.p_success is stream.info.overhead is None:
            chance, seconds = (tally.successes + 1) / (tally.calls + 2), tally.seconds / tally.calls
            stream = replace(stream, info=replace(stream.info, p_success=chance, overhead=seconds))
        streams.append(stream)
    return replace(problem, streams=tuple(streams))
