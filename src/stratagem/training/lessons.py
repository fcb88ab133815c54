"""Lessons: states with targets for all their actions and all of `JUDGING_HEADS`, and the loss on them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stratagem.jit import kernel
from stratagem.network.graph import Graph
from stratagem.network.guide import CHOICE, COST, RISK
from stratagem.structs import Float32Rows, Float64s, Int64s

_DIFFERENCE_WEIGHT = 0.2


class Lesson(NamedTuple):
    graph: Graph
    targets: Float32Rows
    """[n_actions, 3], NaN where nothing is to be learned. COST is that of a plan that begins with the action,
    RISK the chance that there is none, and CHOICE is 1 for the best actions and 0 for their rivals."""


def lesson_losses(q: Float32Rows, lessons: Sequence[Lesson]) -> tuple[Float64s, Float32Rows]:
    """Each lesson's loss, and the gradient of their sum by `q`, which has a row for each of their actions."""
    targets, ends = (
        np.concatenate([each.targets for each in lessons]),
        np.cumsum([len(t) for _, t in lessons]),
    )
    losses, d_q = np.zeros(len(lessons)), np.zeros_like(q)
    _add_losses(q, targets, ends, losses, d_q)
    return losses, d_q


@kernel
def _add_losses(
    q: Float32Rows, targets: Float32Rows, ends: Int64s, losses: Float64s, d_q: Float32Rows
) -> None:
    for lesson in range(len(ends)):
        rows = slice(ends[lesson - 1] if lesson else 0, ends[lesson])
        losses[lesson] += _cost_loss(q[rows], targets[rows], d_q[rows])
        losses[lesson] += _risk_loss(q[rows], targets[rows], d_q[rows])
        losses[lesson] += _choice_loss(q[rows], targets[rows], d_q[rows])


@kernel
def _cost_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows) -> float:
    """Huber losses on the mean error, which matters less far from the goal, and on each action's own part.

    An action counts by its chance of leading to a plan.
    """
    total = error = cost = 0.0
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            share = 1 - targets[action, RISK]
            total, cost = total + share, cost + share * targets[action, COST]
            error += share * (q[action, COST] - targets[action, COST])
    if total <= 0:
        return 0.0
    error, scale, weight = error / total, np.sqrt(1 + cost / total), 1 / max(total, 1)
    loss, slope = huber(error / scale, 1.0)
    loss, slope = loss * total * weight, slope / scale * weight
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            own_loss, own_slope = huber(q[action, COST] - targets[action, COST] - error, 1.0)
            share = _DIFFERENCE_WEIGHT * (1 - targets[action, RISK]) * weight
            loss, slope = loss + share * own_loss, slope - share * own_slope / total
            d_q[action, COST] = share * own_slope
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            d_q[action, COST] += (1 - targets[action, RISK]) * slope
    return loss


@kernel(inline=True)
def huber(error: float, steepest: float) -> tuple[float, float]:
    """The loss and its slope."""
    slope = min(max(error, -steepest), steepest)
    return slope * (error - slope / 2), slope


@kernel
def _risk_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows) -> float:
    loss = 0.0
    for action in range(len(q)):
        risk = targets[action, RISK]
        if not np.isnan(risk):
            loss += (np.logaddexp(0, q[action, RISK]) - risk * q[action, RISK]) / len(q)
            d_q[action, RISK] = ((1 + np.tanh(q[action, RISK] / 2)) / 2 - risk) / len(q)
    return loss


@kernel
def _choice_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows) -> float:
    """The surprise that an action, drawn by `softmax(-q)`, is among the best."""
    best = rivals = -np.inf
    for action in range(len(q)):
        if targets[action, CHOICE] == 1:
            best = np.logaddexp(best, -q[action, CHOICE])
        elif targets[action, CHOICE] == 0:
            rivals = np.logaddexp(rivals, -q[action, CHOICE])
    if best == -np.inf:
        return 0.0
    every = np.logaddexp(best, rivals)
    for action in range(len(q)):
        is_best = targets[action, CHOICE]
        if not np.isnan(is_best):
            among_best = np.exp(-q[action, CHOICE] - best) if is_best else 0.0
            d_q[action, CHOICE] = among_best - np.exp(-q[action, CHOICE] - every)
    return every - best
