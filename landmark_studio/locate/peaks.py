"""Finding the maxima of score maps, to a fraction of a cell."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Doubles, Floats, Indices
from landmark_studio.locate.basics.geometry import transform
from landmark_studio.locate.trace import ScoreMap

_PEAKS_ACROSS = 20  # two peaks are distinct if they are about the map's side over this apart


def best_points(maps: Sequence[ScoreMap], with_prior: bool = False) -> Points:
    """Return the (len(maps), 2) places in the image where the maps are highest."""
    by_size = defaultdict(list)  # maps of one size are searched together, which is faster
    for index, each in enumerate(maps):
        by_size[each.values.shape].append(index)
    cells = np.empty((len(maps), 1, 2))
    for (_, width), members in by_size.items():
        values = np.array([maps[i].posterior if with_prior else maps[i].values for i in members])
        flat = values.reshape(len(members), -1)
        best = flat.argmax(axis=1)
        # A blank region leaves the point where the search was centred.
        middle = flat.shape[1] // 2
        best[flat[:, middle] >= flat.max(axis=1)] = middle
        rows, columns = np.divmod(best, width)
        cells[members, 0] = _interpolate(values, np.arange(len(members)), rows, columns)
    return transform(np.array([each.to_image for each in maps]), cells)[:, 0]


def ranked_peaks(
    scores: ScoreMap, count: int = 3, with_prior: bool = False
) -> tuple[Points, Floats]:
    """Return the places in the image and the scores of a map's highest local maxima, best first."""
    values = scores.posterior if with_prior else scores.values
    reach = max(values.shape) // _PEAKS_ACROSS + 1
    window = np.ones((2 * reach + 1, 2 * reach + 1), np.uint8)
    is_peak = (values == cv2.dilate(values, window)) & (values > cv2.erode(values, window))
    rows, columns = np.nonzero(is_peak)
    best = np.argsort(-values[rows, columns], kind="stable")[:count]
    rows = rows[best]
    columns = columns[best]
    cells = _interpolate(values[None], np.zeros_like(rows), rows, columns)
    return transform(scores.to_image, cells), values[rows, columns]


def _interpolate(values: Floats, maps: Indices, rows: Indices, columns: Indices) -> Points:
    """Return the exact (column, row) of each maximum `values[map, row, column]`."""
    x = _parabola_vertex(values[maps, rows], columns)
    y = _parabola_vertex(values[maps, :, columns], rows)
    return np.stack([x, y], 1)


def _parabola_vertex(lines: Floats, maxima: Indices) -> Doubles:
    """Fit a parabola through each line's maximum and its two neighbours, unless it is at an end."""
    length = lines.shape[1]
    neighbourhoods = np.add.outer((-1, 0, 1), maxima) % length
    before, peak, after = lines[np.arange(len(maxima)), neighbourhoods]
    shift = 0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-12)
    is_inside = (maxima > 0) & (maxima < length - 1)
    return np.add(maxima, np.where(is_inside, shift, 0))
