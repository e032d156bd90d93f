"""The MAP paper's prior: a histogram of where each landmark lies in aligned shapes (its §4.1)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics.arrays import Affine, Floats
from landmark_studio.locate.basics.geometry import FLIP, align, compose, invert, similarity
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.settings import Settings
from landmark_studio.locate.trace import ScoreMap

HISTOGRAM_RADIUS = 64  # bins on either side of a landmark's mean
_SIDE = 2 * HISTOGRAM_RADIUS + 1
_BINS_PER_RULER = 100
_DEFAULT_RULER = 0.5  # of the shape's extent, for a scheme without a ruler
_SHORTEST_RULER = 0.3  # of the shape's extent
_ONE_SHAPE_VARIANCE = 100  # in bins squared: the further blur of a histogram of a single shape

# A faint, wide Gaussian is added to each histogram, so that no bin is empty.
_TAIL_SHARE = 0.02
_TAIL_DEVIATION = HISTOGRAM_RADIUS / 3


@dataclass(frozen=True, eq=False)
class Histograms(StoredFields):
    """For each landmark, how many labels fell into each bin round its mean position."""

    counts: Floats
    scale: float  # bins to a unit

    SHAPES: ClassVar = {"counts": f"n {_SIDE} {_SIDE}", "scale": ""}
    LIMITS: ClassVar = {"counts": (0, 1e12), "scale": (1e-3, 1e6)}


def fit_histograms(shape: ShapeModel, shapes: Points, scheme: Scheme) -> Histograms:
    """Count (count, n, 2) labels, and their mirror images where the scheme has pairs."""
    mirror_order = shape.mirror_order(scheme)
    if mirror_order is not None:
        shapes = np.concatenate([shapes, shapes[:, mirror_order] * FLIP])
    offsets = align(shapes, shape.masked(shape.mean)) - shape.mean

    ruler = 0.0
    if scheme.ruler:
        first, second = scheme.ruler
        ruler = float(np.linalg.norm(shape.mean[first] - shape.mean[second]))
    ruler = max(ruler or _DEFAULT_RULER * shape.extent, _SHORTEST_RULER * shape.extent)
    scale = _BINS_PER_RULER / ruler

    inside = (np.abs(offsets * scale) < HISTOGRAM_RADIUS).all(axis=2)
    _, landmarks = np.nonzero(inside)
    columns, rows = (np.rint(offsets[inside] * scale).astype(int) + HISTOGRAM_RADIUS).T
    counts = np.zeros((len(scheme), _SIDE, _SIDE), np.float32)
    np.add.at(counts, (landmarks, rows, columns), 1)
    return Histograms(counts, scale)


@dataclass(frozen=True, eq=False)
class HistogramPrior:
    """The histograms as smooth log densities, which can be added to score maps."""

    histograms: Histograms
    shape: ShapeModel
    settings: Settings
    widened: bool  # by the scatter of the finder's box, for a pose that comes from such a box

    @cached_property
    def log_density(self) -> Floats:
        """(n, side, side): twice the log, as the scores are, and 0 where it is highest."""
        counts = self.histograms.counts
        totals = counts.sum(axis=(1, 2)).clip(1)
        # Few shapes say little about where the next one lies.
        variances = self.settings.prior_smoothing**2 + _ONE_SHAPE_VARIANCE / totals
        variances = variances.astype(float)
        if self.widened:
            variances += (self.shape.scatter * self.histograms.scale) ** 2
        blurred = [
            cv2.GaussianBlur(histogram / total, (0, 0), deviation, borderType=cv2.BORDER_CONSTANT)
            for histogram, total, deviation in zip(counts, totals, variances**0.5, strict=True)
        ]

        squared_distances = ((np.indices((_SIDE, _SIDE)) - HISTOGRAM_RADIUS) ** 2).sum(axis=0)
        tail = np.exp(-0.5 * squared_distances / _TAIL_DEVIATION**2)
        density = _TAIL_SHARE * tail / tail.sum() + blurred
        density /= density.max(axis=(1, 2), keepdims=True)
        return (2 * self.settings.prior_weight * np.log(density)).astype(np.float32)

    @cached_property
    def _unit_to_bins(self) -> Affine:
        """(n, 2, 3): from unit space to each landmark's histogram."""
        shifts = HISTOGRAM_RADIUS - self.shape.mean * self.histograms.scale
        return similarity(self.histograms.scale, shifts @ [1, 1j])

    def attach(self, maps: Sequence[ScoreMap], pose: Affine) -> list[ScoreMap]:
        """Return the landmarks' maps with their `log_prior`, for a shape in this pose."""
        to_unit = invert(pose)
        return [
            ScoreMap(each.values, each.to_image, partial(self._resample, each, landmark, to_unit))
            for landmark, each in enumerate(maps)
        ]

    def _resample(self, scores: ScoreMap, landmark: int, to_unit: Affine) -> NDArray:
        """Return a landmark's log density on the grid of its score map."""
        to_bins = compose(self._unit_to_bins[landmark], compose(to_unit, scores.to_image))
        return cv2.warpAffine(
            self.log_density[landmark],
            to_bins,
            scores.values.shape[::-1],
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )
