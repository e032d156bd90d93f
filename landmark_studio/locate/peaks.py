"""Sub-pixel maxima of score maps."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.geometry import transform
from landmark_studio.locate.trace import ScoreMap


def best_points(maps: Sequence[ScoreMap], with_prior: bool = False) -> Points:
    """Where in the image each map is highest."""
    by_size = defaultdict(list)
    for index, each in enumerate(maps):
        by_size[each.values.shape].append(index)
    cells = np.empty((len(maps), 1, 2))
    for (_, width), members in by_size.items():
        values = np.array([maps[i].posterior if with_prior else maps[i].values for i in members])
        flat = values.reshape(len(members), -1)
        best, middle = flat.argmax(axis=1), flat.shape[1] // 2
        # A blank region leaves the point where the search was centred.
        best[flat[:, middle] >= flat.max(axis=1)] = middle
        rows, columns = np.divmod(best, width)
        cells[members, 0] = _interpolated(values, np.arange(len(members)), rows, columns)
    return transform(np.array([each.to_image for each in maps]), cells)[:, 0]


def ranked_peaks(
    scores: ScoreMap, count: int = 3, with_prior: bool = False
) -> tuple[Points, NDArray[np.float32]]:
    """The positions and scores of a map's highest local maxima: the winner, then runners-up."""
    values = scores.posterior if with_prior else scores.values
    window = np.ones((max(values.shape) // 20 * 2 + 3,) * 2, np.uint8)
    highest = (values == cv2.dilate(values, window)) & (values > cv2.erode(values, window))
    rows, columns = np.nonzero(highest)
    best = np.argsort(-values[rows, columns], kind="stable")[:count]
    rows, columns = rows[best], columns[best]
    cells = _interpolated(values[None], np.zeros_like(rows), rows, columns)
    return transform(scores.to_image, cells), values[rows, columns]


def _interpolated(values: NDArray, maps: NDArray, rows: NDArray, columns: NDArray) -> Points:
    """The vertex of a parabola through each maximum and its neighbours, along x and along y."""

    def vertex(lines: NDArray, at: NDArray) -> NDArray:
        last = lines.shape[1] - 1
        before, peak, after = lines[np.arange(len(at)), np.add.outer((-1, 0, 1), at) % (last + 1)]
        shift = 0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-12)
        return at + np.where((at > 0) & (at < last), shift, 0)

    return np.stack(
        [vertex(values[maps, rows], columns), vertex(values[maps, :, columns], rows)], 1
    )
