"""Lessons: states with targets for all their actions and all of `JUDGING_HEADS`, and the loss on them."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stratagem.jit import kernel
from stratagem.network.graph import Graph
from stratagem.network.guide import CHOICE, COST, RISK
from stratagem.structs import Float32Rows, Float64s, Int64s


class Lesson(NamedTuple):
    graph: Graph
    targets: Float32Rows
    """[n_actions, 3], NaN where nothing is to be learned. COST is that of a plan that begins with the action,
    RISK the chance that there is none, and CHOICE is 1 for the best actions and 0 for their rivals."""

WEIGHTS = tuple(map(float, os.environ.get("W", "1 1 1 0.2").split()))

def lesson_losses(q: Float32Rows, lessons: Sequence[Lesson]) -> tuple[Float64s, Float32Rows]:
    """Each lesson's loss, and the gradient of their sum by `q`, which has a row for each of their actions."""
    targets, ends = np.concatenate([each.targets for each in lessons]), np.cumsum([len(t) for _, t in lessons])
    losses, d_q = np.zeros(len(lessons)), np.zeros_like(q)
    _add_losses(q, targets, ends, losses, d_q, WEIGHTS)
    return losses, d_q


@kernel
def _add_losses(
    q: Float32Rows, targets: Float32Rows, ends: Int64s, losses: Float64s, d_q: Float32Rows, w
) -> None:
    for lesson in range(len(ends)):
        rows = slice(ends[lesson - 1] if lesson else 0, ends[lesson])
        losses[lesson] += _cost_loss(q[rows], targets[rows], d_q[rows], w[0], w[3])
        losses[lesson] += _risk_loss(q[rows], targets[rows], d_q[rows], w[1])
        losses[lesson] += _choice_loss(q[rows], targets[rows], d_q[rows], w[2])


@kernel
def _cost_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows, w, wd) -> float:
    """Huber losses on the mean error, which matters less far from the goal, and on each action's difference."""
    total = error = cost = 0.0
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            share = 1 - targets[action, RISK]
            total, cost = total + share, cost + share * targets[action, COST]
            error += share * (q[action, COST] - targets[action, COST])
    if total <= 0:
        return 0.0
    error, scale, weight = error / total, np.sqrt(1 + cost / total), 1 / max(total, 1)
    loss, slope = _huber(error / scale)
    loss, slope = w * loss * total * weight, w * slope / scale
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            own_loss, own_slope = _huber(q[action, COST] - targets[action, COST] - error)
            share = (1 - targets[action, RISK]) * weight
            loss, slope = loss + wd * share * own_loss, slope - wd * share * own_slope / (total * weight)
            d_q[action, COST] = wd * share * own_slope
    for action in range(len(q)):
        if not np.isnan(targets[action, COST]):
            d_q[action, COST] += (1 - targets[action, RISK]) * weight * slope
    return loss


@kernel(inline=True)
def _huber(error: float) -> tuple[float, float]:
    slope = min(max(error, -1.0), 1.0)
    return slope * (error - slope / 2), slope


@kernel
def _risk_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows, w) -> float:
    loss = 0.0
    for action in range(len(q)):
        risk = targets[action, RISK]
        if not np.isnan(risk):
            loss += w * (np.logaddexp(0, q[action, RISK]) - risk * q[action, RISK]) / len(q)
            d_q[action, RISK] = w * ((1 + np.tanh(q[action, RISK] / 2)) / 2 - risk) / len(q)
    return loss


@kernel
def _choice_loss(q: Float32Rows, targets: Float32Rows, d_q: Float32Rows, w) -> float:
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
            d_q[action, CHOICE] = w * (among_best - np.exp(-q[action, CHOICE] - every))
    return w * (every - best)
