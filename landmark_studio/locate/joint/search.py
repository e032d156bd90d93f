"""The joint method: from coarse to fine, register, score, and solve under the shape prior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Complex, Matrix
from landmark_studio.locate.basics.geometry import (
    as_complex,
    as_points,
    fit_factor_and_shift,
    similarity,
    transform,
)
from landmark_studio.locate.basics.model_file import Arrays, Stored
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.joint.level import Level, Scan
from landmark_studio.locate.joint.posterior import posterior_covariance, solve
from landmark_studio.locate.joint.shape_prior import ShapePrior, diagonal_blocks

MOST_LEVELS = 5
CHI_SQUARED_90 = -2 * np.log(0.1)  # the squared Mahalanobis radius of the 90% ellipse
# For the first level, the second and the rest: the cells searched either way, the windows of the
# solve, and a factor on the scores.
_SEARCHES = (7, (8, 4.5, 2.5), 1.4), (5, (6, 3.2, 2), 1.0), (4, (4.8, 2.4), 1.0)
# Other starts, as a factor about the shape's centre and a shift by its extent.
_OTHER_STARTS = (0.83, -0.06j), (1.1, 0.08j), (np.exp(0.22j), 0), (np.exp(-0.22j), 0), (0.93, -0.1j)
_TOLERANCE = 0.04  # of the shape's extent: confidence is the chance of a smaller error
_DOUBT = 0.5  # the log of variance gained for each unit of support lost


class Fit(NamedTuple):
    """The solution on one level."""

    scan: Scan
    start: Points  # in the image
    unit: Complex  # the shape, in the unit frame of the scan
    evidence: Matrix
    support: NDArray[np.float64]  # (n,): 0 on background, about 1 on a label of the training
    overall: float  # the same for the whole shape
    trust: float = 1  # of a search's last fit: its presence, as a share of what raises no doubt

    @property
    def points(self) -> Points:
        return transform(self.scan.pose, as_points(self.unit))


@dataclass(frozen=True, eq=False)
class Calibration(Stored):
    """What training measured on labels that it had not yet learned."""

    bias: Points  # of the labels from the solution, which treats left and right alike
    kept: (
        float  # the share of its start that the last level's answer keeps: the two err differently
    )
    gains: NDArray[np.float64]  # from the posterior's variance to that of the errors
    doubtful: float  # the support on the second level under which other starts are tried
    absent: float  # the support under which there is no object

    SHAPES: ClassVar = {"bias": "n 2", "kept": "", "gains": "n", "doubtful": "", "absent": ""}
    LIMITS: ClassVar = {"bias": (-100, 100), "kept": (0, 1), "gains": (1e-9, 1e9)}

    @classmethod
    def neutral(cls, landmarks: int) -> Calibration:
        return cls(np.zeros((landmarks, 2)), 0.0, np.ones(landmarks), -1e3, -1e3)


@dataclass(frozen=True, eq=False)
class Joint:
    levels: tuple[Level, ...]
    prior: ShapePrior
    calibration: Calibration

    def search(self, picture: Picture, start: Points, close: bool = False) -> list[Fit]:
        """The passes from a complete shape to the answer. A `close` one skips the coarsest."""
        fits = self.descend(picture, start, (1,) if close else (0, 1))
        if fits[-1].overall < self.calibration.doubtful:
            fits = self._best_of_other_starts(picture, start, fits)
        fits += self.descend(picture, fits[-1].points, range(2, len(self.levels)))
        trust = self.presence(fits) / max(self.calibration.doubtful, 0.1)
        return [*fits[:-1], fits[-1]._replace(trust=trust)]

    def _best_of_other_starts(self, picture: Picture, start: Points, best: list[Fit]) -> list[Fit]:
        shape = as_complex(start)
        centre, size = shape.mean(), complex(*self.prior.pose_of(start)[:, 0]) * self.prior.extent
        for factor, shift in _OTHER_STARTS:
            moved = as_points(centre + (shape - centre) * factor + shift * size)
            best = max(
                best, self.descend(picture, moved, (0, 1)), key=lambda fits: fits[-1].overall
            )
            if best[-1].overall >= self.calibration.doubtful:
                break
        return best

    def descend(self, picture: Picture, points: Points, levels: Sequence[int]) -> list[Fit]:
        fits = []
        for index in levels:
            radius, windows, boost = _SEARCHES[min(index, 2)]
            scan, start = self._scan(picture, points, index, radius)
            unit, evidence = solve(scan, self.prior, start, windows, boost)
            support = self._support(index, scan.at(unit))
            fits.append(Fit(scan, points, unit, evidence, *support))
            points = fits[-1].points
        return fits

    def _scan(
        self, picture: Picture, points: Points, index: int, radius: int
    ) -> tuple[Scan, Complex]:
        """Scores in the frame that `points` register to, and the points in that frame."""
        mean, shape, reach = self.prior.places, as_complex(points), self.prior.extent
        known = self.prior.seen & np.isfinite(shape)
        factor, shift = fit_factor_and_shift(mean[known], shape[known])
        factor = factor or 1e-6
        # A point far astray would ask for a huge crop.
        offsets = np.where(known, (shape - shift) / factor - mean, 0).view(float)
        unit = mean + np.maximum(np.minimum(offsets, reach), -reach).view(complex)
        return self.levels[index].scan(picture, similarity(factor, shift), unit, radius), unit

    def _support(self, index: int, scores: NDArray) -> tuple[NDArray[np.float64], float]:
        separation = self.levels[index].separation.astype(float) + 1e-6
        return (1 + scores / separation) / 2, float(1 + scores.sum() / separation.sum()) / 2

    def support(self, picture: Picture, points: Points) -> NDArray[np.float64]:
        """The best support within a cell of each point, averaged over MLLL's two levels."""
        if np.isnan(self.prior.pose_of(points)).any():
            return np.full(len(points), np.nan)
        each = []
        for index in 1, 2:
            scan, _ = self._scan(picture, points, index, radius=1)
            each.append(self._support(index, scan.values.max(axis=(1, 2)))[0])
        return np.where(np.isfinite(points).all(axis=1), np.mean(each, axis=0), np.nan)

    def presence(self, fits: Sequence[Fit]) -> float:
        """The lesser support of MLLL's two levels: fine templates alone can fit mere texture."""
        first = len(fits) - len(self.levels) + 1
        return min(fits[first].overall, fits[first + 1].overall)

    def believes(self, fits: Sequence[Fit]) -> bool:
        return self.presence(fits) >= self.calibration.absent

    def answer(self, fit: Fit) -> Points:
        """The last level's solution, as calibrated."""
        points = transform(fit.scan.pose, as_points(fit.unit) + self.calibration.bias)
        return points + self.calibration.kept * (fit.start - fit.points)

    def error_covariance(self, fit: Fit) -> Matrix:
        """(2n, 2n), in the unit frame: the posterior's, widened where the support is poor."""
        doubt = np.exp(-_DOUBT * (fit.support.clip(-0.5, 1.5) + fit.overall - 2))
        deviations = np.repeat(np.sqrt(self.calibration.gains * doubt), 2)
        return posterior_covariance(self.prior, fit.evidence) * np.outer(deviations, deviations)

    def uncertainty(self, fit: Fit) -> tuple[NDArray[np.float64], Matrix]:
        """Each point's confidence, and its (2, 2) covariance in the image."""
        blocks, linear = diagonal_blocks(self.error_covariance(fit)), fit.scan.pose[:, :2]
        variances = np.trace(blocks, axis1=1, axis2=2)
        confidence = 1 - np.exp(-((_TOLERANCE * self.prior.extent) ** 2) / variances)
        confidence *= np.interp(fit.trust, (0, 0.6), (0.1, 1))  # the shape may be lost altogether
        blocks[~self.prior.seen] = np.nan
        return confidence * self.prior.seen, linear @ blocks @ linear.T

    def arrays(self) -> dict[str, NDArray]:
        arrays = self.prior.arrays("shape_prior") | self.calibration.arrays("calibration")
        for index, level in enumerate(self.levels):
            arrays |= level.arrays(f"level{index}")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays, landmarks: int) -> Joint:
        depth = next(index for index in count(3) if f"level{index}/scale" not in arrays)
        prior = ShapePrior.from_arrays(arrays, "shape_prior", landmarks)
        if depth > MOST_LEVELS or prior.seen.dtype != bool or prior.seen.sum() < 2:
            raise ValueError("its joint method is unusable")
        np.linalg.cholesky(prior.precision)  # a ValueError, unless it is a covariance
        return cls(
            tuple(Level.from_arrays(arrays, f"level{index}", landmarks) for index in range(depth)),
            prior,
            Calibration.from_arrays(arrays, "calibration", landmarks),
        )
