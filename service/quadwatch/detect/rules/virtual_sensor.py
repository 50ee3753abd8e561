"""Predicts one value from three others, by least squares that is brought up to date each hour.

A series' row holds the fading sums of the products of (1, a, b, c, y), and then the lowest and highest a, b and c.
"""

import numpy as np

from quadwatch.detect.rules.frames import Frame
from quadwatch.domain.arrays import Array
from quadwatch.rulebook.expressions import Node

INPUTS, TERMS = 3, 5
WIDTH = TERMS**2 + 2 * INPUTS
READY_HOURS, REMEMBERED_HOURS = 36, 720
NEW_GROUND = 0.25  # of an input's span: further outside than this, nothing is predicted
RIDGE = 0.01  # of each input's variance, so that inputs which move together do not cancel wildly


def learn(rows: Array, node: Node, frame: Frame) -> Array:
    wanted, *inputs = (frame.each(each) for each in node.arguments[:-1])
    terms = np.column_stack([np.ones(len(wanted)), *inputs, wanted])
    products = (terms[:, :, None] * terms[:, None, :]).reshape(len(rows), TERMS**2)
    sums = np.nan_to_num(rows[:, : TERMS**2]) * (1 - 1 / REMEMBERED_HOURS) + products
    lowest, highest = np.split(rows[:, TERMS**2 :], 2, axis=1)
    after = np.column_stack([sums, np.fmin(lowest, terms[:, 1:-1]), np.fmax(highest, terms[:, 1:-1])])
    return np.where(np.isfinite(after).all(axis=1)[:, None], after, rows)


def predicted(rows: Array, node: Node, frame: Frame) -> Array:
    found, inputs = np.full(len(rows), np.nan), np.column_stack([frame.each(each) for each in node.arguments[1:-1]])
    lowest, highest = np.split(rows[:, TERMS**2 :], 2, axis=1)
    slack = NEW_GROUND * (highest - lowest) + 1e-9
    is_known = (rows[:, 0] >= READY_HOURS) & ((lowest - slack <= inputs) & (inputs <= highest + slack)).all(axis=1)
    moments = rows[is_known, : TERMS**2].reshape(-1, TERMS, TERMS) / rows[is_known, :1, None]
    means = moments[:, 0, 1:]
    covariance = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
    among, with_wanted = covariance[:, :-1, :-1], covariance[:, :-1, -1]
    weights = np.linalg.solve(among + np.eye(INPUTS) * (RIDGE * np.abs(among) + 1e-6), with_wanted[:, :, None])[:, :, 0]
    error = np.sqrt((covariance[:, -1, -1] - (weights * with_wanted).sum(axis=1)).clip(0))
    found[is_known] = means[:, -1] + (weights * (inputs[is_known] - means[:, :-1])).sum(axis=1)
    found[is_known] += node.arguments[-1].number * error
    return found
