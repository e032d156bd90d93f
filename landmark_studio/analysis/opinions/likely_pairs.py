"""Guessing what belongs together while the two sides cannot be matched properly."""

from collections.abc import Mapping, Sequence

import numpy as np

from landmark_studio.analysis.opinions.disagreements import point_distances
from landmark_studio.analysis.opinions.stack import InstanceStack
from landmark_studio.labels import Points
from landmark_studio.labels.matching import closest_first, finite_mean, shape_radii
from landmark_studio.support.sampling import even_sample

_MOST_IMAGES = 200
_MOST_SHAPES_FOR_LANDMARKS = 40
_SAME_LANDMARK = 0.2  # radii, on average
_CLEAR_RATIO = 2  # times as far as under the right mapping


def in_file_order(ours: InstanceStack, theirs: InstanceStack) -> tuple[Points, Points]:
    """Return the first shape of each side, in some of the images where both have as many."""
    pairs = []
    for image in even_sample(theirs.labelled_images(), _MOST_IMAGES):
        own, other = ours.rows(image), theirs.rows(image)
        if len(own) == len(other):
            pairs.append((own[0], other[0]))
    return _shapes(ours, theirs, pairs)


def by_centres(ours: InstanceStack, theirs: InstanceStack) -> tuple[Points, Points]:
    """Return, from some images, the two shapes that lie closest. Their schemes may differ."""
    pairs = []
    for image in even_sample(theirs.labelled_images(), _MOST_IMAGES):
        own, other = ours.rows(image), theirs.rows(image)
        if own:
            centres = finite_mean(ours.points[own], 1), finite_mean(theirs.points[other], 1)
            distances = point_distances(centres[0][:, None], centres[1])
            row, column = divmod(int(np.nan_to_num(distances, nan=np.inf).argmin()), len(other))
            pairs.append((own[row], other[column]))
    return _shapes(ours, theirs, pairs)


def _shapes(
    ours: InstanceStack, theirs: InstanceStack, pairs: list[tuple[int, int]]
) -> tuple[Points, Points]:
    our_rows, their_rows = np.array(pairs, np.intp).reshape(-1, 2).T
    return ours.points[our_rows], theirs.points[their_rows]


def nearest_landmarks(ours: Points, theirs: Points) -> dict[int, int]:
    """Map each of their landmarks to the one of ours that it lies on, in these pairs of shapes."""
    ours, theirs = ours[:_MOST_SHAPES_FOR_LANDMARKS], theirs[:_MOST_SHAPES_FOR_LANDMARKS]
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = point_distances(ours[:, None], theirs[:, :, None])
        distances /= shape_radii(ours)[:, None, None]
    typical = finite_mean(distances.clip(max=2 * _SAME_LANDMARK), 0)  # (theirs, ours)
    rows, columns = np.nonzero(typical < _SAME_LANDMARK)
    return dict(sorted(closest_first(rows, columns, typical[rows, columns]).items()))


def clearly_nearest(
    ours: Points, theirs: Points, mappings: Sequence[Mapping[int, int]]
) -> int | None:
    """Return which mapping of their landmarks to ours fits these shapes far better than any other.

    Two mappings are judged by the landmarks that they disagree about, which may be few.
    """

    def distance(mapping: Mapping[int, int], rival: Mapping[int, int]) -> float:
        disputed = [their for their in mapping if mapping[their] != rival.get(their)]
        distances = point_distances(
            ours[:, [mapping[each] for each in disputed]], theirs[:, disputed]
        )
        distances = distances[np.isfinite(distances)]
        return float(np.median(distances)) if len(distances) else np.nan

    for place, mapping in enumerate(mappings):
        rivals = (each for each in mappings if each is not mapping)
        if all(_CLEAR_RATIO * distance(mapping, each) < distance(each, mapping) for each in rivals):
            return place
    return None
