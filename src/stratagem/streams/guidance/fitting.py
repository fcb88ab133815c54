"""Fits the network to lessons, with the learner and the settings that serve PDDL."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from stratagem import clock
from stratagem.network.graph import Graph
from stratagem.network.model import Model
from stratagem.network.network import Network
from stratagem.network.vocabulary import Symbol
from stratagem.streams.guidance.graphs import encode, measure, vocabulary_for
from stratagem.streams.guidance.lesson import Lesson
from stratagem.structs import Float32Rows
from stratagem.training.learner import Learner, cross_entropy, snapshot
from stratagem.training.settings import Settings
from stratagem.training.start import model_for

SETTINGS = Settings(
    layers=8,
    global_max=False,
    readout="pooled",
    leads=False,
    replay_batch=8,
    learning_rate=2e-3,
    validation_period=100,
    patience=8,
)
"""Nothing sums or compares over the whole graph, so an answer means the same in a larger one."""
_LEAST_GAIN = 1e-4


def blank_model(domain: str, declared: Collection[Symbol], lessons: Sequence[Lesson], seed: int) -> Model:
    outlines = [lesson.outline for lesson in lessons]
    scales = measure(outlines)
    model = model_for(vocabulary_for(domain, declared, outlines, scales), SETTINGS, seed)
    return replace(model, statistics={"vectors": scales})


def fit(
    model: Model, lessons: Sequence[Lesson], held_out: Sequence[Lesson], end: float, rng: np.random.Generator
) -> Model:
    """Go on from the model's weights, until the `end` or a plateau, and keep the best on the `held_out`."""
    network = Network(model.architecture)
    learner, start = Learner(network, model.parameters, SETTINGS), clock.now()
    (graphs, answers), (held_graphs, held_answers) = _encoded(model, lessons), _encoded(model, held_out)
    updates = model.curve[-1]["updates"] if model.curve else 0
    best, least, waited, curve = model.parameters, math.inf, 0, list(model.curve)
    while True:
        for _ in range(SETTINGS.validation_period):
            learner.rate = SETTINGS.learning_rate * min(
                1, 2 * max(0, end - clock.now()) / max(end - start, 1e-3)
            )
            drawn = rng.integers(len(graphs), size=SETTINGS.replay_batch).tolist()
            learner.classify([graphs[at] for at in drawn], np.concatenate([answers[at] for at in drawn]))
            if clock.now() > end:
                break
        parameters = snapshot(learner.adam.average)
        loss = cross_entropy(network.forward(parameters, held_graphs, False)[0], np.concatenate(held_answers))
        curve.append({"updates": updates + learner.updates, "lessons": len(graphs), "loss": round(loss, 4)})
        waited = 0 if loss < least - _LEAST_GAIN else waited + 1
        if loss < least:
            best, least = parameters, loss
        if waited >= SETTINGS.patience or clock.now() > end:
            return replace(model, parameters=best, curve=curve)


def _encoded(model: Model, lessons: Sequence[Lesson]) -> tuple[list[Graph], list[Float32Rows]]:
    graphs = [encode(lesson.outline, model.vocabulary, model.statistics["vectors"]) for lesson in lessons]
    return graphs, [lesson.answers for lesson in lessons]
