"""The paper's feature space for one landmark (Appendix A), and its score (Eq. 9).

A patch of pixels is reduced to m features by a matrix T. T is chosen so that on background the
features are uncorrelated with variance 1, and on the landmark uncorrelated with variances Λ_l.
Where an array has an axis of length 2, the landmark comes first and the background second.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from landmark_studio.locate.basics.arrays import Doubles, Floats
from landmark_studio.locate.basics.model_file import StoredFields
from landmark_studio.locate.paper.arsvd import Arsvd
from landmark_studio.locate.settings import Settings

_BATCH = 256  # background samples that are projected at once
_TINY = 1e-12  # stands in for a zero that is divided by

# Eigenvalues under these shares of the largest are rounding noise.
_LEAST_JOINT_ENERGY = 1e-4
_LEAST_BACKGROUND_ENERGY = 1e-8

_TIED_ENERGY = 1e-3  # a smaller difference between two joint energies may be rounding
_LEAST_LANDMARK_VARIANCE = 1e-6  # where the background's is 1
_MERIT_DECIMALS = 9  # so that features without any merit keep their order


class SampleStatistics:
    """All that Appendix A needs to know of the samples, whatever share of variance is kept later.

    The rows of `span` are the direction between the two means (u_lb), the landmark's modes (U_l)
    and the background's (U_b). A second pass over the samples, through `add`, gives both
    covariances along these rows. Every later step then works on small matrices.
    """

    def __init__(self, landmark: Arsvd, background: Arsvd, size: tuple[int, int]) -> None:
        """`size` is the (height, width) of the template."""
        svds = landmark, background
        difference = landmark.mean - background.mean  # Eq. 23
        direction = difference / max(float(np.linalg.norm(difference)), _TINY)
        self.span = np.vstack([direction, landmark.modes, background.modes], dtype=np.float32)
        self.means = np.array([svd.mean for svd in svds], np.float32).reshape(2, *size)
        self.shares = [svd.energies / max(svd.total, _TINY) for svd in svds]  # of each mode
        self.kept = [np.array(svd.kept or [(1.0, 1.0)]) for svd in svds]
        self._counts = [max(svd.count, 1) for svd in svds]
        self._scatter = np.zeros((2, len(self.span), len(self.span)))
        self._waiting: tuple[list[Floats], list[Floats]] = [], []

    def add(self, landmark: Floats, background: Floats) -> None:
        """Take in (count, pixels) samples of both classes, in the second pass."""
        waiting_landmark, waiting_background = self._waiting
        waiting_landmark.extend(landmark)
        waiting_background.extend(background)
        if len(waiting_background) >= _BATCH:
            self._flush()

    def _flush(self) -> None:
        for waiting, mean, scatter in zip(self._waiting, self.means, self._scatter, strict=True):
            if waiting:
                projected = ((np.array(waiting) - mean.ravel()) @ self.span.T).astype(float)
                scatter += projected.T @ projected
                waiting.clear()

    def covariances(self) -> Doubles:
        """Return both classes' covariances along the rows of `span`, as (2, rows, rows)."""
        self._flush()
        return self._scatter / np.reshape(self._counts, (2, 1, 1))

    @property
    def nbytes(self) -> int:
        return self.span.nbytes + self._scatter.nbytes


@dataclass(frozen=True, eq=False)
class Subspace(StoredFields):
    """The m features of one landmark, for a template of h by w pixels."""

    kernels: Floats  # the rows of T, each shaped as a template
    variances: Doubles  # the diagonal of Λ_l
    means: Floats  # the mean templates of landmark and background
    landmark_kept: Doubles  # `Arsvd.kept`, for the debugger
    background_kept: Doubles
    statistics: SampleStatistics | None = field(default=None, repr=False)  # not saved or pickled

    SHAPES: ClassVar = {
        "kernels": "m h w",
        "variances": "m",
        "means": "2 h w",
        "landmark_kept": "l 2",
        "background_kept": "b 2",
    }
    LIMITS: ClassVar = {"variances": (1e-9, 1e12)}

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"statistics": None}

    @cached_property
    def _coefficients(self) -> Floats:
        """(3, m): Eq. 9 multiplied out, as the factors of y², y and 1 for each feature y."""
        flat = self.kernels.reshape(len(self.kernels), -1)
        landmark, background = (self.means.reshape(2, -1) @ flat.T).astype(float)  # Eq. 6
        square = 1 - 1 / self.variances
        linear = 2 * (landmark / self.variances - background)
        constant = background**2 - landmark**2 / self.variances
        return np.array([square, linear, constant], np.float32)

    def score(self, batches: Iterable[Floats]) -> Floats:
        """Return the (...) scores of Eq. 9 for (m, ...) features, which come a few at a time."""
        total = self._coefficients[2].sum()
        first = 0
        for features in batches:
            square, linear, _ = self._coefficients[:, first : first + len(features)]
            flat = features.reshape(len(features), -1)
            total = total + (square @ (flat * flat) + linear @ flat).reshape(features.shape[1:])
            first += len(features)
        return total


def build_subspace(statistics: SampleStatistics, settings: Settings) -> Subspace:
    """Compute T as Appendix A does, and keep the features that tell the two classes apart best.

    The columns of each matrix here are not pixels, but combinations of the rows of the span.
    """
    span = statistics.span
    landmark, background = statistics.covariances()
    basis = _reduced_basis(statistics, background, settings)
    energies, vectors = _eigen(basis.T @ background @ basis, _LEAST_BACKGROUND_ENERGY)  # Eq. 29
    whitening = basis @ (vectors / np.sqrt(energies))  # Eq. 30
    variances, vectors = np.linalg.eigh(whitening.T @ landmark @ whitening)  # Eq. 31
    difference = span @ (statistics.means[0] - statistics.means[1]).ravel()
    is_flat = variances < _LEAST_LANDMARK_VARIANCE
    vectors[:, is_flat] = _settled(vectors[:, is_flat], difference @ whitening, energies)
    transform = whitening @ vectors  # Eq. 32
    if not len(variances):  # blank images, or no label for this landmark
        transform = np.zeros((len(span), 1))
        variances = np.ones(1)

    variances = variances.clip(settings.variance_floor)
    mean_difference = difference @ transform
    merits = (np.abs(mean_difference) / np.sqrt(variances)).round(_MERIT_DECIMALS)
    best = np.argsort(-merits, kind="stable")[: settings.features]
    transform *= np.where(mean_difference < 0, -1, 1)  # an eigenvector's sign is arbitrary
    kernels = transform[:, best].T.astype(np.float32) @ span
    landmark_kept, background_kept = statistics.kept
    return Subspace(
        kernels=kernels.reshape(len(best), *statistics.means.shape[1:]),
        variances=variances[best],
        means=statistics.means,
        landmark_kept=landmark_kept,
        background_kept=background_kept,
        statistics=statistics,
    )


def _reduced_basis(
    statistics: SampleStatistics, background: Doubles, settings: Settings
) -> Doubles:
    """Return an orthonormal basis of u_lb and the main modes of both classes (Eq. 22-27)."""
    span = statistics.span
    gram = (span @ span.T).astype(float)
    identity = np.eye(len(span))
    direction = identity[:, :1]  # u_lb

    landmark_shares, background_shares = statistics.shares
    landmark_count = _count_to_reach(landmark_shares, settings.landmark_variance)
    background_count = _count_to_reach(background_shares, settings.background_variance)
    first_background = 1 + len(landmark_shares)
    chosen = np.r_[1 + np.arange(landmark_count), first_background + np.arange(background_count)]

    modes = identity[:, chosen] - direction * gram[0, chosen]  # Eq. 24
    energies, vectors = _eigen(modes.T @ gram @ modes, _LEAST_JOINT_ENERGY)  # Eq. 25
    count = _count_to_reach(energies / energies.sum(), settings.total_variance)
    basis = modes @ (vectors / np.sqrt(energies))

    # Both classes' modes are unit vectors, so every direction that only one class has gets an
    # energy of exactly 1. The cut of Eq. 27 usually falls among hundreds of these, which only
    # rounding has put in order. Order them by the background's variance instead.
    tied = np.abs(energies - 1) < _TIED_ENERGY
    _, rising = np.linalg.eigh(basis[:, tied].T @ background @ basis[:, tied])
    basis[:, tied] = basis[:, tied] @ rising[:, ::-1]
    return np.c_[direction, basis[:, :count]]  # Eq. 26, 27


def _settled(flat: Doubles, difference: Doubles, energies: Doubles) -> Doubles:
    """Choose a basis of the directions in which a few landmark samples do not vary at all.

    Eq. 31 allows any, and would leave the choice to rounding. Here the first column takes all of
    the `difference` of the means, and the others follow by falling variance of the background.
    All arguments are in whitened space, whose axes have the background's `energies`.
    """
    if not flat.size:
        return flat
    turn, _ = np.linalg.qr((difference @ flat)[:, None], mode="complete")
    first, others = np.split(flat @ turn, [1], axis=1)
    _, order = np.linalg.eigh(others.T / energies @ others)
    return np.c_[first, others @ order]


def _count_to_reach(shares: Doubles, wanted: float) -> int:
    """Return how many of the falling `shares` add up to `wanted`, or all if they fall short."""
    return min(int(np.searchsorted(np.cumsum(shares), wanted)) + 1, len(shares))


def _eigen(symmetric: Doubles, least_share: float) -> tuple[Doubles, Doubles]:
    """Return the eigenvalues above a share of the largest, falling, and their column vectors."""
    values, vectors = np.linalg.eigh(symmetric)
    kept = values > least_share * values.max(initial=_TINY)
    return values[kept][::-1], vectors[:, kept][:, ::-1]
