"""The paper's feature space for one landmark: Appendix A, feature selection and Eq. 9."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.locate.basics.arrays import Floats
from landmark_studio.locate.basics.model_file import Stored
from landmark_studio.locate.paper.arsvd import Arsvd
from landmark_studio.locate.settings import Settings

Doubles = NDArray[np.float64]


class Statistics:
    """All that Appendix A needs of the samples, whatever share of variance is kept later.

    The rows of `span` are u_lb, U_l and U_b. A second pass over the samples, through `add`,
    gives both covariances along these rows, so every later step works on small matrices.
    """

    def __init__(self, landmark: Arsvd, background: Arsvd, size: tuple[int, int]) -> None:
        both = landmark, background
        difference = landmark.mean - background.mean  # Eq. 23
        direction = difference / max(float(np.linalg.norm(difference)), 1e-12)
        self.span = np.vstack([direction, landmark.modes, background.modes], dtype=np.float32)
        self.means = np.array([each.mean for each in both], np.float32).reshape(2, *size)
        self.shares = [each.energies / max(each.total, 1e-12) for each in both]
        self.kept = [np.array(each.kept or [(1.0, 1.0)]) for each in both]
        self._counts = [max(each.count, 1) for each in both]
        self._scatter = np.zeros((2, len(self.span), len(self.span)))
        self._waiting: tuple[list[Floats], list[Floats]] = [], []

    def add(self, landmark: Floats, background: Floats) -> None:
        self._waiting[0].extend(landmark)
        self._waiting[1].extend(background)
        if len(self._waiting[1]) >= 256:
            self._flush()

    def _flush(self) -> None:
        for waiting, mean, scatter in zip(self._waiting, self.means, self._scatter, strict=True):
            if waiting:
                projected = ((np.array(waiting) - mean.ravel()) @ self.span.T).astype(float)
                scatter += projected.T @ projected
                waiting.clear()

    def covariances(self) -> Doubles:
        self._flush()
        return self._scatter / np.reshape(self._counts, (2, 1, 1))

    @property
    def nbytes(self) -> int:
        return self.span.nbytes + self._scatter.nbytes


@dataclass(frozen=True, eq=False)
class Subspace(Stored):
    kernels: Floats  # the rows of T, each shaped as a template
    variances: Doubles  # the diagonal of Λ_l
    means: Floats  # the mean landmark and background templates
    landmark_kept: Doubles  # `Arsvd.kept`
    background_kept: Doubles
    statistics: Statistics | None = field(default=None, repr=False)  # never saved or pickled

    SHAPES: ClassVar = {
        **{"kernels": "m h w", "variances": "m", "means": "2 h w"},
        **{"landmark_kept": "l 2", "background_kept": "b 2"},
    }
    LIMITS: ClassVar = {"variances": (1e-9, 1e12)}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"statistics": None}

    @cached_property
    def _quadratics(self) -> Floats:
        """(3, m): Eq. 9 multiplied out, as the factors of y², y and 1 for each feature."""
        flat = self.kernels.reshape(len(self.kernels), -1)
        landmark, background = (self.means.reshape(2, -1) @ flat.T).astype(float)  # Eq. 6
        linear = 2 * (landmark / self.variances - background)
        constant = background**2 - landmark**2 / self.variances
        return np.array([1 - 1 / self.variances, linear, constant], np.float32)

    def score(self, batches: Iterable[Floats]) -> Floats:
        """Eq. 9 of (m, ...) features y, which come a few at a time."""
        total, start = self._quadratics[2].sum(), 0
        for features in batches:
            square, linear, _ = self._quadratics[:, start : start + len(features)]
            flat = features.reshape(len(features), -1)
            total = total + (square @ (flat * flat) + linear @ flat).reshape(features.shape[1:])
            start += len(features)
        return total


def build_subspace(statistics: Statistics, settings: Settings) -> Subspace:
    """Each matrix below holds its columns as combinations of the rows of the span."""
    span, (landmark_shares, background_shares) = statistics.span, statistics.shares
    gram, identity = (span @ span.T).astype(float), np.eye(len(span))
    chosen = np.r_[  # Eq. 22
        1 + np.arange(_count(landmark_shares, settings.landmark_variance)),
        len(span) - len(background_shares)
        + np.arange(_count(background_shares, settings.background_variance)),
    ]  # fmt: skip
    joint = identity[:, chosen] - identity[:, :1] * gram[0, chosen]  # Eq. 24
    energies, vectors = _spectrum(joint.T @ gram @ joint, 1e-4)  # Eq. 25
    count = _count(energies / energies.sum(), settings.total_variance)
    basis = np.c_[identity[:, :1], joint @ (vectors / np.sqrt(energies))[:, :count]]  # Eq. 26, 27

    landmark, background = statistics.covariances()
    energies, vectors = _spectrum(basis.T @ background @ basis, 1e-8)  # Eq. 29
    whitening = basis @ (vectors / np.sqrt(energies))  # Eq. 30
    variances, vectors = np.linalg.eigh(whitening.T @ landmark @ whitening)  # Eq. 31
    transform = whitening @ vectors  # Eq. 32
    if not len(variances):  # blank images, or no label for this landmark
        transform, variances = 0 * identity[:, :1], np.ones(1)

    variances = variances.clip(settings.variance_floor)
    difference = span @ (statistics.means[0] - statistics.means[1]).ravel() @ transform
    best = np.argsort(-np.abs(difference) / np.sqrt(variances))[: settings.features]
    kernels = transform[:, best].T.astype(np.float32) @ span
    shaped = kernels.reshape(len(best), *statistics.means.shape[1:])
    landmark_kept, background_kept = statistics.kept
    return Subspace(
        shaped, variances[best], statistics.means, landmark_kept, background_kept, statistics
    )


def _count(shares: Doubles, wanted: float) -> int:
    """How many of these falling shares make up `wanted`; all, if they fall short."""
    return min(int(np.searchsorted(np.cumsum(shares), wanted)) + 1, len(shares))


def _spectrum(symmetric: Doubles, least: float) -> tuple[Doubles, Doubles]:
    """Eigenvalues, falling, and their vectors, without those under `least` of the largest."""
    values, vectors = np.linalg.eigh(symmetric)
    real = values > least * values.max(initial=1e-12)
    return values[real][::-1], vectors[:, real][:, ::-1]
