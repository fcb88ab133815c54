"""Turns the states that searches of one problem have scored into lessons.

An edge's target is the cheapest way on that is known. Where none is, or only a dear one, it comes from the
model's own estimates at the edges that were not taken: one backup over all that was searched.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from stratagem.network.graph import Graph
from stratagem.network.guide import CHOICE, COST, RISK, RISK_PRICE
from stratagem.structs import Bools, Float32Rows, Float64s, Int32s
from stratagem.task.table import ABSENT
from stratagem.training.backups import back_up
from stratagem.training.lessons import Lesson, lesson_losses

SAME_COST = 1e-6
_PESSIMISM = 4.0
"""Added to an estimate, which has yet to prove itself against a plan that was found."""
_MOST_SHARE, _USUAL_COUNT, _LEAST_SHARE = 0.6, 60, 0.25
"""Of the states, how many become lessons. Many problems teach more than much of one."""
_LEAST_WEIGHT = 0.3
"""Of a state without any loss, as a share of the mean loss."""


class Node(NamedTuple):
    """A state that the model has scored. Its arrays have a row for each action."""

    graph: Graph
    relaxed_length: int
    q: Float32Rows
    estimates: Float64s
    """For the search. Infinite where the hints prove a dead end."""
    costs: Float64s
    children: Int32s


def label(nodes: Mapping[int, Node], known: Float64s, planned: Container[int], is_cold: bool) -> list[Lesson]:
    """A lesson for each state. `known` has the cost after each edge of each, or NaN.

    The `planned` states lie on the best plans found. A model that `is_cold` solves too little to learn from
    its own estimates, which would only rise, so the lengths of relaxed plans stand in for them.
    """
    graphs, lengths, *fields = zip(*nodes.values(), strict=True)
    q, estimates, costs, children = map(np.concatenate, fields)
    numbers, counts = {state: number for number, state in enumerate(nodes)}, [g.n_actions for g in graphs]
    sources = np.arange(len(nodes), dtype=np.int32).repeat(counts)
    known = np.where(is_pruned := np.isinf(estimates), np.inf, known)
    links = np.array([numbers.get(child, ABSENT) for child in children.tolist()], np.int32)
    links[np.isinf(known)] = ABSENT
    is_leaf = np.isnan(known) & (links == ABSENT)

    dangers = RISK_PRICE * np.logaddexp(0, q[:, RISK], dtype=float)
    guesses = q[:, COST] - costs + _PESSIMISM + dangers - dangers.min(initial=np.inf)
    guesses = np.repeat(lengths, counts) if is_cold else guesses
    chances = (1 + np.tanh(q[:, RISK] / 2)) / 2
    proven = back_up(sources, links, costs, np.where(np.isnan(known), np.inf, known))
    guessed = back_up(sources, links, costs, np.where(is_leaf, guesses.clip(0), np.inf))
    risks = back_up(sources, links, 0 * costs, np.where(is_leaf, chances, np.inf))

    targets = np.empty_like(q)
    targets[:, COST] = np.where(np.isinf(least := np.minimum(proven, guessed)), np.nan, least)
    targets[:, RISK] = np.where(proven < np.inf, 0, risks.clip(max=1))
    targets[is_leaf] = np.nan
    is_settled = np.bincount(sources, np.isnan(known), len(nodes)) == 0
    targets[:, CHOICE] = _choices(sources, proven, is_settled | [state in planned for state in nodes])
    targets[is_pruned] = np.nan
    return list(map(Lesson, graphs, np.split(targets, np.cumsum(counts)[:-1])))


def _choices(sources: Int32s, proven: Float64s, is_taught: Bools) -> Float64s:
    best = np.full(len(is_taught), np.inf)
    np.minimum.at(best, sources, proven)
    return np.where((is_taught & (best < np.inf))[sources], proven <= best[sources] + SAME_COST, np.nan)


def select(
    lessons: list[Lesson], nodes: Mapping[int, Node], planned: Container[int], rng: np.random.Generator
) -> list[Lesson]:
    """A sample that favours the states where the model was wrong, and those on plans if they are few."""
    losses, _ = lesson_losses(np.concatenate([node.q for node in nodes.values()]), lessons)
    is_planned = np.array([state in planned for state in nodes])
    weights = (losses + _LEAST_WEIGHT * losses.mean()) * (losses > 0)
    weights[is_planned] *= max(1, (~is_planned).sum() / max(1, is_planned.sum()))
    count = min(int(_MOST_SHARE * len(nodes)) + 1, max(_USUAL_COUNT, int(_LEAST_SHARE * len(nodes))))
    order = np.argsort(-weights / rng.exponential(size=len(nodes)))[: min(count, np.count_nonzero(weights))]
    return [Lesson(lessons[index].graph, lessons[index].targets.copy()) for index in order]
