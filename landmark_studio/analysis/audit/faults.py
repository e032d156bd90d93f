"""Finding the fault that best explains an instance's deviation.

A fault either moves a group of points together, or exchanges two points. Each possible fault is
fitted by least squares. Its *gain* is how much it lowers the instance's *misfit*, the squared
Mahalanobis distance under the `DeviationModel`. Lengths are in rulers.
"""

from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.distribution import DeviationModel
from landmark_studio.analysis.audit.statistics import group_by_gaps
from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles, Indices, Mask

_FAULT_SIZE = 0.15  # how far wrong points usually are off
_PRIOR_LOG_ODDS = -2.0  # of a fault
_DEGREES_OF_FREEDOM = 6.0  # correct labels are far off more often than a normal law says
_TYPICAL_NOISE_COORDINATES = 8  # the weight of the belief that an instance is as noisy as the rest
_FITTED_PARAMETERS = 6  # four of the pose, and two of the fault

_MOST_FAULTS = 4  # in one instance
_FURTHER_FAULT_LOG_ODDS = 3.0  # from which a fault beyond the first is believed
_GROUP_SIZES = 2, 3, 4
_GROUP_COST = 4.0  # in misfit, so that a group has to explain more than its worst point


class Faults(NamedTuple):
    """The best explanation of each instance. Every array has a row for each."""

    log_odds: Doubles  # of the fault against a correct label
    moved: Mask  # (count, n): the points that the fault concerns
    offsets: Points  # (count, n, 2): how far those are off
    is_exchange: Mask
    noise: Doubles  # the variance that the fault leaves unexplained, where 1 is typical
    point_scores: Doubles  # (count, n): how far each point is off given the others, in deviations


def neighbour_groups(shapes: Points) -> Mask:
    """Return the (groups, n) sets of points that may be off together.

    First comes each point alone, then the points that are neighbours in any of the (count, n, 2)
    shapes, and last the whole shape.
    """
    landmarks = shapes.shape[1]
    distances = np.linalg.norm(shapes[:, :, None] - shapes[:, None], axis=3).reshape(-1, landmarks)
    ranks = distances.argsort(axis=1, kind="stable").argsort(axis=1)
    distinct = {}
    for size in _GROUP_SIZES:
        if size <= landmarks / 2:
            for members in ranks < size:
                distinct[members.tobytes()] = members
    return np.array([*np.eye(landmarks, dtype=bool), *distinct.values(), np.ones(landmarks, bool)])


def find_faults(model: DeviationModel, deviations: Doubles, shapes: Points, groups: Mask) -> Faults:
    """Return the best fault of each instance, joined by those that show once it is mended.

    `deviations` are (count, blocks, n, 2), and `shapes` the (count, n, 2) aligned labels.
    """
    faults = _best_faults(model, deviations, shapes, groups)
    rows = np.flatnonzero(faults.log_odds >= 0)
    for _ in range(_MOST_FAULTS - 1):
        if not len(rows):
            break
        offsets = faults.offsets[rows]
        mended_deviations = deviations[rows] - offsets[:, None]
        further = _best_faults(model, mended_deviations, shapes[rows] - offsets, groups)
        is_believed = further.log_odds >= _FURTHER_FAULT_LOG_ODDS
        rows = rows[is_believed]
        faults.moved[rows] |= further.moved[is_believed]
        faults.offsets[rows] += further.offsets[is_believed]
        faults.log_odds[rows] = np.maximum(faults.log_odds[rows], further.log_odds[is_believed])
        faults.noise[rows] = further.noise[is_believed]
    return faults


def _best_faults(
    model: DeviationModel, deviations: Doubles, shapes: Points, groups: Mask
) -> Faults:
    """Return the single best fault of each instance."""
    count, landmarks, _ = shapes.shape
    centred = deviations.reshape(count, -1) - model.centre
    faults = Faults(
        log_odds=np.zeros(count),
        moved=np.zeros((count, landmarks), bool),
        offsets=np.zeros((count, landmarks, 2)),
        is_exchange=np.zeros(count, bool),
        noise=np.zeros(count),
        point_scores=np.zeros((count, landmarks)),
    )
    for rows, gaps in group_by_gaps(np.isfinite(centred)):
        of_rows = _fit_faults(model.precision_without(gaps), centred[rows], shapes[rows], groups)
        for column, values in zip(faults, of_rows, strict=True):
            column[rows] = values
    return faults


def _fit_faults(precision: Doubles, centred: Doubles, shapes: Points, groups: Mask) -> Faults:
    """Fit every fault to instances that lack the same points, and keep each one's best."""
    count, landmarks, _ = shapes.shape
    instances = np.arange(count)
    present = np.isfinite(shapes[0, :, 0])
    free_coordinates = max(np.isfinite(centred[0]).sum() - _FITTED_PARAMETERS, 0)

    def noise_of(misfit: Doubles) -> Doubles:
        typical = _TYPICAL_NOISE_COORDINATES
        return (typical + misfit.clip(0)) / (typical + free_coordinates)

    # The misfit is quadratic in the points' moves: it has a gradient (count, n, 2) and a curvature
    # (n, 2, n, 2). A fault moves a point alike in all blocks, so the blocks add up.
    centred = np.nan_to_num(centred)
    weighted = centred @ precision
    misfits = np.vecdot(weighted, centred)
    gradients = weighted.reshape(count, -1, landmarks, 2).sum(axis=1)
    blocks = centred.shape[1] // (2 * landmarks)
    curvature = precision.reshape(blocks, landmarks, 2, blocks, landmarks, 2).sum(axis=(0, 3))

    # The best move of each group, under a prior on the size of a fault.
    members = (groups & present).astype(float)
    group_curvatures = np.einsum("gajb,gj->gab", np.tensordot(members, curvature, 1), members)
    group_curvatures = group_curvatures + _FAULT_SIZE**-2 * np.eye(2)
    group_gradients = members @ gradients
    moves = np.matvec(np.linalg.inv(group_curvatures), group_gradients)
    gains = np.vecdot(moves, group_gradients)
    point_gains = gains[:, :landmarks]

    costs = _GROUP_COST * (members.sum(axis=1) > 1)
    best = np.argmax(gains / noise_of(misfits[:, None] - gains) - costs, axis=1)
    best_gains = gains[instances, best]
    moved = members[best] > 0
    offsets = moved[..., None] * moves[instances, best, None]

    # An exchange takes the move's place where it gains more.
    exchange = _best_exchanges(gradients, curvature, shapes, point_gains)
    is_exchange = exchange.gains > best_gains
    rows = instances[is_exchange]
    first = exchange.first[is_exchange]
    second = exchange.second[is_exchange]
    moved[rows] = False
    offsets[rows] = 0
    for one, other in ((first, second), (second, first)):
        moved[rows, one] = True
        offsets[rows, one] = shapes[rows, one] - shapes[rows, other]
    best_gains = np.maximum(best_gains, exchange.gains)

    # The odds of a wide fault against a Student's t. The tighter the points usually are, the more
    # of the fault's width is wasted; a noisy instance is wider to begin with.
    noise = noise_of(misfits - best_gains)
    evidence = (_DEGREES_OF_FREEDOM / 2 + 1) * np.log1p(best_gains / noise / _DEGREES_OF_FREEDOM)
    tightness = np.log(np.linalg.det(group_curvatures))[best] / 2 + 2 * np.log(_FAULT_SIZE)
    wasted = (tightness - 2 * np.log(noise)).clip(0)
    log_odds = evidence - wasted + _PRIOR_LOG_ODDS
    point_scores = np.sqrt(point_gains.clip(0) / np.sqrt(noise.clip(1))[:, None])
    return Faults(log_odds, moved, offsets, is_exchange, noise, point_scores)


class _Exchanges(NamedTuple):
    """For each instance, two points and the gain of exchanging them."""

    first: Indices
    second: Indices
    gains: Doubles


def _best_exchanges(
    gradients: Points, curvature: Doubles, shapes: Points, point_gains: Doubles
) -> _Exchanges:
    """Try exchanging each instance's worst point with every other, and keep the best partner."""
    instances = np.arange(len(shapes))
    points = np.arange(shapes.shape[1])
    worst = point_gains.argmax(axis=1)
    moves = shapes[instances, worst, None] - shapes  # the partner makes the opposite move
    own = curvature[points, :, points]
    mixed = curvature.swapaxes(1, 2)[worst]
    pair_curvatures = own[worst, None] + own - mixed - mixed.mT
    pair_gradients = gradients[instances, worst, None] - gradients
    gains = np.nan_to_num(np.vecdot(moves, 2 * pair_gradients - np.matvec(pair_curvatures, moves)))
    return _Exchanges(worst, gains.argmax(axis=1), gains.max(axis=1))
