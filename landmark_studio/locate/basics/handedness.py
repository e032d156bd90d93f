"""Telling from its points whether an object is a left or a right one, such as a hand or a wing.

No turn brings a left hand onto a right one, but a reflection does. Two kinds of shape only seem to
have hands. A symmetric one fits better in a mirror if its labels have left and right reversed,
which is a fault. A thin one that bends does so whenever it bends the other way.
"""

from enum import StrEnum

import numpy as np

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics.arrays import Doubles, Mask
from landmark_studio.locate.basics.geometry import FLIP, as_complex, procrustes_mean

_ROUNDS = 3  # of sorting the shapes by hand, and taking their mean again
_FEWEST_POINTS = 4  # that tell a hand for certain: three may change sides when the object bends
_CLEARLY_BETTER = 0.5  # a misfit under this share of another
_USUAL_MISFIT = 3  # times the median, at most, for a shape that is more than a wrong label

# Two hands leave a gap between them, where a shape that bends passes through the straight.
_GAP_DEVIATIONS = 2.2  # from the middle of the gap to either hand
_GAP_MARGIN = 0.3  # more, divided by the number of shapes: a few may leave a gap by chance

_MOST_ASYMMETRY = 0.12  # the misfit of a symmetric shape with its mirror image
_MOST_PAIRED_ASYMMETRY = 0.5  # the same, where the scheme names the pairs
_AXES = 24  # that are tried as the axis of symmetry
# With this many reversed, a shape that seems symmetric is taken to have two hands after all.
_FEWEST_REVERSED = 3
_LEAST_REVERSED_SHARE = 0.25


class Handedness(StrEnum):
    """What a set's labels say about mirror images of their object."""

    NONE = "none"  # the object is symmetric, so its mirror image is nothing new
    ONE = "one"  # it has a left and a right form, and the labels hold one of them
    BOTH = "both"  # the labels hold both forms


def handedness_of(scheme: Scheme, shapes: Points) -> Handedness:
    """Say which forms of their object the (count, n, 2) shapes hold."""
    if other_hands(scheme, shapes).any():
        return Handedness.BOTH
    _, mean = sort_by_hand(shapes)
    is_symmetric = is_symmetric_in_pairs(scheme, mean) or _seems_symmetric(mean)
    return Handedness.NONE if is_symmetric else Handedness.ONE


def other_hands(scheme: Scheme, shapes: Points) -> Mask:
    """Say which of (count, n, 2) shapes are of the rarer hand. In most sets, none is."""
    none = np.zeros(len(shapes), bool)
    is_other, mean = sort_by_hand(shapes)
    if not is_other.any() or is_symmetric_in_pairs(scheme, mean):
        return none
    if not _form_two_groups(mean, shapes, is_other):
        return none
    are_few = is_other.sum() < max(_FEWEST_REVERSED, _LEAST_REVERSED_SHARE * len(shapes))
    # The mean of a few shapes that bend is less symmetric than the object.
    scatter = np.nanmedian(_misfit(mean, flipped(shapes, is_other)))
    if are_few and _seems_symmetric(mean, _MOST_ASYMMETRY + scatter / np.sqrt(2 * len(shapes))):
        return none
    return is_other


def flipped(shapes: Points, which: Mask) -> Points:
    """Return (count, n, 2) shapes with some of them mirrored about x = 0."""
    return np.where(which[:, None, None], shapes * FLIP, shapes)


def is_mirror_image(mean: Points, points: Points) -> bool | None:
    """Say whether (n, 2) points are of the other hand than `mean`, or None if they do not tell."""
    if np.isfinite(mean + points).all(axis=1).sum() < _FEWEST_POINTS:
        return None
    plain = _misfit(mean, points)
    mirrored = _misfit(mean * FLIP, points)
    if mirrored < _CLEARLY_BETTER * plain:
        return True
    if plain < _CLEARLY_BETTER * mirrored:
        return False
    return None


def leaning_of(mean: Points, shapes: Points) -> Doubles:
    """Return how much better each shape fits `mean` than its mirror image, from -1 to 1."""
    leaning = _misfit(mean * FLIP, shapes) ** 2 - _misfit(mean, shapes) ** 2
    return np.nan_to_num(leaning).round(9)  # points on a line lean neither way


def sort_by_hand(shapes: Points) -> tuple[Mask, Points]:
    """Return which shapes lean the rarer way, and the mean of all once those are mirrored."""
    # The plain mean of two hands collapses, so start from one shape.
    has_extent = np.isfinite(_misfit(shapes, shapes))
    mean = shapes[(np.isfinite(shapes).sum(axis=(1, 2)) * has_extent).argmax()]
    is_other = np.zeros(len(shapes), bool)
    if not has_extent.any():
        return is_other, mean
    for _ in range(_ROUNDS):
        leaning = leaning_of(mean, shapes)
        is_other = leaning < 0
        if is_other.sum() > (leaning > 0).sum():
            is_other = leaning > 0
        mean = procrustes_mean(flipped(shapes, is_other)[has_extent])
    return is_other, mean


def _misfit(reference: Points, shapes: Points) -> Doubles:
    """Return the Procrustes distance of each shape from `reference`, over their common points.

    It runs from 0 to 1, as a share of the shape's radius, and is NaN without two points apart.
    """
    z, w = np.broadcast_arrays(as_complex(reference), as_complex(shapes))
    known = np.isfinite(z + w)
    with np.errstate(invalid="ignore", divide="ignore"):
        count = known.sum(-1, keepdims=True)
        z = np.where(known, z - z.sum(-1, where=known, keepdims=True) / count, 0)
        w = np.where(known, w - w.sum(-1, where=known, keepdims=True) / count, 0)
        explained = abs(np.vecdot(z, w)) ** 2 / (np.vecdot(z, z) * np.vecdot(w, w)).real
    return np.sqrt((1 - explained).clip(0))


def _form_two_groups(mean: Points, shapes: Points, is_other: Mask) -> bool:
    """Say whether the shapes that lean the other way stand apart, and are sound in a mirror."""
    leaning = abs(leaning_of(mean, shapes))
    tells = leaning > 0
    if not (tells & is_other).any():
        return False
    gap = _GAP_DEVIATIONS * leaning[tells].std() + _GAP_MARGIN / tells.sum()
    misfits = _misfit(mean, flipped(shapes, is_other))
    is_clear = misfits < _CLEARLY_BETTER * _misfit(mean, shapes)
    is_usual = misfits <= _USUAL_MISFIT * np.median(misfits[tells]) + 1e-6
    return bool(leaning[tells].mean() > gap and (is_other & is_clear & is_usual).any())


def is_symmetric_in_pairs(scheme: Scheme, mean: Points) -> bool:
    """Say whether exchanging the scheme's mirror pairs does to the shape what a mirror does."""
    misfit = _misfit(mean * FLIP, mean[scheme.mirrored_order()])
    return bool(misfit < _MOST_PAIRED_ASYMMETRY and misfit < _misfit(mean * FLIP, mean))


def _seems_symmetric(mean: Points, tolerance: float = _MOST_ASYMMETRY) -> bool:
    """Say whether the shape's mirror image lies on the shape, under any pairing of the points."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    points = mean[np.isfinite(mean).all(axis=1)]
    centred = as_complex(points - points.mean(axis=0))
    for turn in np.exp(2j * np.pi * np.arange(_AXES) / _AXES):
        _, partners = linear_sum_assignment(abs(centred[:, None] - turn * centred.conj()) ** 2)
        if _misfit(points * FLIP, points[partners]) < tolerance:
            return True
    return False
