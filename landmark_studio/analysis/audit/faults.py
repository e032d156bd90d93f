"""Which fault explains a label's deviation best: points that moved together, or an exchange."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit.usual import Array, Rows, Usual, patterns
from landmark_studio.labels import Points

FAULT_SIZE = 0.15  # rulers; how far wrong points usually are off
TAIL = 6.0  # degrees of freedom: correct labels are far off more often than a normal law says
SETTLED = 8  # coordinates' worth of belief that an instance is as noisy as the others
PRIOR_ODDS = -2.0
MOST_FAULTS = 4  # in one instance
FURTHER = 3.0  # the odds from which a second fault is believed
GROUP_SIZES = 2, 3, 4
GROUP_COST = 4.0  # in squared deviations, so that a group has to explain more than its worst point


class Fault(NamedTuple):
    """The best explanation of each instance."""

    odds: Array  # log odds against a correct label
    named: NDArray[np.bool_]  # (count, n)
    offsets: Points  # (count, n, 2): how far the named points are off
    is_exchange: NDArray[np.bool_]
    unexplained: Array  # the noise that is left, where 1 is usual
    strays: Array  # (count, n): how far each point is off, given all others, in spreads


def groups_of(shapes: Points) -> NDArray[np.bool_]:
    """(count, n) sets of points that may be off together: first each alone, and last all.

    Between them are the points that are neighbours in any of these shapes.
    """
    count = shapes.shape[1]
    distances = np.linalg.norm(shapes[:, :, None] - shapes[:, None], axis=3).reshape(-1, count)
    ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    sets = (members for size in GROUP_SIZES if size <= count / 2 for members in ranks < size)
    parts = {members.tobytes(): members for members in sets}
    return np.array([*np.eye(count, dtype=bool), *parts.values(), np.ones(count, bool)])


def all_faults(usual: Usual, deviations: Array, shapes: Points, groups: NDArray) -> Fault:
    """The best fault of each instance, joined by those that show once it is mended.

    `shapes` are the labels in the frame of their (count, blocks, n, 2) `deviations`.
    """
    fault = _best_faults(usual, deviations, shapes, groups)
    rows = np.flatnonzero(fault.odds >= 0)
    for _ in range(MOST_FAULTS - 1):
        if not len(rows):
            break
        mend = fault.offsets[rows]
        more = _best_faults(usual, deviations[rows] - mend[:, None], shapes[rows] - mend, groups)
        sure = more.odds >= FURTHER
        rows = rows[sure]
        fault.named[rows] |= more.named[sure]
        fault.offsets[rows] += more.offsets[sure]
        fault.odds[rows] = np.maximum(fault.odds[rows], more.odds[sure])
        fault.unexplained[rows] = more.unexplained[sure]
    return fault


def _best_faults(usual: Usual, deviations: Array, shapes: Points, groups: NDArray) -> Fault:
    count, _, landmarks, _ = deviations.shape
    flat = deviations.reshape(count, -1) - usual.centre
    known = np.isfinite(flat)
    whole = Fault(
        np.zeros(count),
        np.zeros((count, landmarks), bool),
        np.zeros((count, landmarks, 2)),
        np.zeros(count, bool),
        np.zeros(count),
        np.zeros((count, landmarks)),
    )
    for rows, gaps in patterns(known):
        part = _explain(usual.without(gaps), flat[rows], shapes[rows], groups)
        for column, values in zip(whole, part, strict=True):
            column[rows] = values
    return whole


def _explain(precision: Array, flat: Array, shapes: Points, groups: NDArray) -> Fault:
    """For instances that lack the same points. Each fault is fitted by least squares."""
    count, landmarks, _ = shapes.shape
    present, freedom = np.isfinite(shapes[0, :, 0]), np.isfinite(flat[0]).sum() - 6
    flat, every = np.nan_to_num(flat), np.arange(count)
    weighted = flat @ precision
    misfit = np.vecdot(weighted, flat)
    # A fault moves a point alike in all blocks, so their pulls and stiffnesses add up.
    pulls = weighted.reshape(count, -1, landmarks, 2).sum(axis=1)
    blocks = flat.shape[1] // (2 * landmarks)
    stiffness = precision.reshape(blocks, landmarks, 2, blocks, landmarks, 2).sum(axis=(0, 3))

    members = (groups & present).astype(float)
    firmness = np.einsum(
        "gajb,gj->gab", np.tensordot(members, stiffness, 1), members
    ) + FAULT_SIZE**-2 * np.eye(2)
    pulled = members @ pulls
    moves = np.matvec(np.linalg.inv(firmness), pulled)
    gains = np.vecdot(moves, pulled)
    noises = (SETTLED + (misfit[:, None] - gains).clip(0)) / (SETTLED + max(freedom, 0))
    best = np.argmax(gains / noises - GROUP_COST * (members.sum(axis=1) > 1), axis=1)
    gain, named = gains[every, best], members[best] > 0
    offsets = named[..., None] * moves[every, best, None]
    sharpness = np.log(np.linalg.det(firmness))[best] / 2 + 2 * np.log(FAULT_SIZE)

    first, second, saved = _best_exchange(pulls, stiffness, shapes, gains[:, :landmarks])
    is_exchange = saved > gain
    rows, first, second = every[is_exchange], first[is_exchange], second[is_exchange]
    named[rows], offsets[rows] = False, 0
    for one, other in ((first, second), (second, first)):
        named[rows, one], offsets[rows, one] = True, shapes[rows, one] - shapes[rows, other]
    gain = np.maximum(gain, saved)

    noise = (SETTLED + (misfit - gain).clip(0)) / (SETTLED + max(freedom, 0))
    # The odds of a wide fault against a heavy tail. The tighter the points usually are, the more
    # of the fault's width is wasted; a noisy instance is wider to begin with.
    odds = (TAIL / 2 + 1) * np.log1p(gain / noise / TAIL) - (sharpness - 2 * np.log(noise)).clip(0)
    strays = np.sqrt(gains[:, :landmarks].clip(0) / np.sqrt(noise.clip(1))[:, None])
    return Fault(odds + PRIOR_ODDS, named, offsets, is_exchange, noise, strays)


def _best_exchange(
    pulls: Points, stiffness: Array, shapes: Points, gains: Array
) -> tuple[Rows, Rows, Array]:
    """The worst point, its best partner, and by how much exchanging them lowers the misfit."""
    every, each = np.arange(len(shapes)), np.arange(shapes.shape[1])
    first = gains.argmax(axis=1)
    apart = shapes[every, first, None] - shapes
    own, mixed = stiffness[each, :, each], stiffness.swapaxes(1, 2)[first]
    firmness = own[first, None] + own - mixed - mixed.mT
    saved = np.vecdot(apart, 2 * (pulls[every, first, None] - pulls) - np.matvec(firmness, apart))
    saved = np.nan_to_num(saved)
    return first, saved.argmax(axis=1), saved.max(axis=1)
