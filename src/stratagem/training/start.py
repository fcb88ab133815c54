"""The model that a run begins with: fresh, another model's weights, or an earlier run's checkpoint."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from stratagem.errors import InputError
from stratagem.network.architecture import Architecture, Layout
from stratagem.network.guide import JUDGING_HEADS
from stratagem.network.model import Model
from stratagem.network.vocabulary import Vocabulary, signature
from stratagem.pddl import Domain
from stratagem.training.settings import ARCHITECTURE_SETTINGS, VOCABULARY_SETTINGS, Settings


def fresh_model(domain: Domain, settings: Settings, cost_scale: float, seed: int) -> Model:
    vocabulary = Vocabulary(
        domain.name, signature(domain), settings.unary_features, cost_scale, settings.leads, settings.hints
    )
    return model_for(vocabulary, settings, seed)


def model_for(vocabulary: Vocabulary, settings: Settings, seed: int) -> Model:
    shape = {name: getattr(settings, name) for name in ARCHITECTURE_SETTINGS}
    shape |= {"heads": JUDGING_HEADS} if settings.lessons else {}
    try:
        architecture = Architecture(vocabulary.arities, vocabulary.n_features, **shape)
    except ValueError as error:
        raise InputError(f"the setting {error}") from None
    layout = Layout(architecture)
    parameters = layout.initial_parameters(np.random.default_rng(seed))
    layout.named(parameters)["readout.action.output_bias"][0, 0] += settings.initial_cost
    return Model(vocabulary, architecture, parameters, settings.to_json())


def without_history(model: Model) -> Model:
    return replace(model, curve=[], checkpoint={"is_trained": True}, checkpoint_vectors={})


def settings_for(model: Model, settings: Settings, asked_for: Container[str]) -> Settings:
    """With the network that the model already has, which must be so in all that the user has asked for."""
    fixed = {name: getattr(model.architecture, name) for name in ARCHITECTURE_SETTINGS}
    fixed |= {name: getattr(model.vocabulary, name) for name in VOCABULARY_SETTINGS}
    fixed["lessons"] = model.architecture.heads == JUDGING_HEADS
    for name, value in fixed.items():
        if name in asked_for and getattr(settings, name) != value:
            raise InputError(f"the setting {name} cannot change: the model's weights are for {name}={value}")
    return settings.changed(fixed)
