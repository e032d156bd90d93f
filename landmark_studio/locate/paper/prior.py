"""The MAP paper's prior: where each landmark lies once the shape is aligned (its section 4.1)."""

from __future__ import annotations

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
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.trace import ScoreMap

RADIUS = 64  # bins either side of a landmark's mean
_BINS_PER_RULER = 100
_TAIL = 0.02  # the share of a wide Gaussian, which leaves no bin empty


@dataclass(frozen=True, eq=False)
class Histograms(Stored):
    """For each landmark, counts round its mean position."""

    counts: Floats
    scale: float  # bins to a unit

    SHAPES: ClassVar = {"counts": f"n {2 * RADIUS + 1} {2 * RADIUS + 1}", "scale": ""}
    LIMITS: ClassVar = {"counts": (0, 1e12), "scale": (1e-3, 1e6)}


def fit_histograms(shape: ShapeModel, shapes: Points, scheme: Scheme) -> Histograms:
    if (order := shape.mirror_order(scheme)) is not None:
        shapes = np.concatenate([shapes, shapes[:, order] * FLIP])
    offsets = align(shapes, shape.masked(shape.mean)) - shape.mean
    ruler = np.linalg.norm(np.subtract(*shape.mean[list(scheme.ruler)])) if scheme.ruler else 0
    scale = _BINS_PER_RULER / max(float(ruler) or 0.5 * shape.extent, 0.3 * shape.extent)
    inside = (np.abs(offsets * scale) < RADIUS).all(axis=2)
    columns, rows = (np.rint(offsets[inside] * scale).astype(int) + RADIUS).T
    counts = np.zeros((len(scheme), 2 * RADIUS + 1, 2 * RADIUS + 1), np.float32)
    np.add.at(counts, (np.nonzero(inside)[1], rows, columns), 1)
    return Histograms(counts, scale)


@dataclass(frozen=True, eq=False)
class Prior:
    """The histograms as densities. `widened` is for a frame that comes from the finder's box."""

    histograms: Histograms
    shape: ShapeModel
    smoothing: float
    weight: float
    widened: bool

    @cached_property
    def log_density(self) -> Floats:
        """(n, side, side): twice the log, as the scores are, and 0 where it is highest."""
        counts, scale = self.histograms.counts, self.histograms.scale
        totals = counts.sum(axis=(1, 2)).clip(1)
        # Few shapes say little about where the next one lies.
        variances = (
            self.smoothing**2 + 100 / totals + self.widened * (self.shape.scatter * scale) ** 2
        )
        squares = (np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1] ** 2).sum(axis=0)
        tail = np.exp(-0.5 * squares / (RADIUS / 3) ** 2)
        density = _TAIL * tail / tail.sum() + [
            cv2.GaussianBlur(each / total, (0, 0), sigma, borderType=cv2.BORDER_CONSTANT)
            for each, total, sigma in zip(counts, totals, variances**0.5, strict=True)
        ]
        density /= density.max(axis=(1, 2), keepdims=True)
        return (2 * self.weight * np.log(density)).astype(np.float32)

    @cached_property
    def from_unit(self) -> NDArray[np.float64]:
        """(n, 2, 3): from the unit frame to each landmark's bins."""
        corners = RADIUS - self.shape.mean * self.histograms.scale
        return similarity(self.histograms.scale, corners @ [1, 1j])

    def attach(self, maps: Sequence[ScoreMap], pose: Affine) -> list[ScoreMap]:
        """The maps with their `log_prior`, for a shape in this pose."""
        to_unit = invert(pose)
        return [
            ScoreMap(each.values, each.to_image, partial(self._under, each, landmark, to_unit))
            for landmark, each in enumerate(maps)
        ]

    def _under(self, scores: ScoreMap, landmark: int, to_unit: Affine) -> NDArray:
        to_bins = compose(self.from_unit[landmark], compose(to_unit, scores.to_image))
        size, flags = scores.values.shape[::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        density = self.log_density[landmark]
        return cv2.warpAffine(density, to_bins, size, None, flags, cv2.BORDER_REPLICATE)
