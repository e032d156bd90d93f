"""What a run found and how. The window draws this and computes nothing of its own.

All positions are in image coordinates.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.arrays import Affine

if TYPE_CHECKING:
    from landmark_studio.locate.joint.search import Fit


@dataclass(frozen=True)
class ScoreMap:
    """One landmark's scores over its search region: twice the log likelihood ratio (Eq. 5)."""

    values: NDArray[np.float32]  # (rows, columns)
    to_image: Affine
    make_prior: Callable[[], Any] | None = field(default=None, repr=False)  # few maps need theirs

    @cached_property
    def log_prior(self) -> NDArray[np.float32] | None:
        """On the same grid and scale."""
        return self.make_prior() if self.make_prior else None

    @property
    def posterior(self) -> NDArray[np.float32]:
        return self.values if self.log_prior is None else self.values + self.log_prior

    @property
    def corners(self) -> Points:
        """The outline of the search region."""
        right, bottom = self.values.shape[1] - 0.5, self.values.shape[0] - 0.5
        outline = [[-0.5, -0.5, 1], [right, -0.5, 1], [right, bottom, 1], [-0.5, bottom, 1]]
        return outline @ self.to_image.T


@dataclass(frozen=True)
class BilboStep:
    """One projection there and back again (Appendix B2)."""

    iteration: int  # r, from 1
    measured: Points
    projected: Points
    residuals: NDArray[np.float64]  # (n,), in units of the box
    threshold: float
    replaced: NDArray[np.bool_]  # (n,)


@dataclass(frozen=True)
class Pass:
    """One round of register, score, solve and correct."""

    to_image: Affine  # of the registered crop
    size: tuple[int, int]  # of the registered crop: width, height
    start: Points
    maps: list[ScoreMap]  # one for each landmark
    peaks: Points
    corrected: Points
    steps: list[BilboStep]
    box: Points  # (4, 2): the finder's, or the one that registration implies; BILBO's unit


@dataclass(frozen=True)
class Result:
    """One object in one image."""

    box: Points  # (4, 2): the finder's box, clockwise from its top left, perhaps turned
    shapes: dict[str, Points]  # by method
    confidence: NDArray[np.float64] | None = None  # (n,), 0 to 1, of the joint method
    covariance: NDArray[np.float64] | None = None  # (n, 2, 2), in pixels squared
    passes: dict[str, list[Pass]] = field(default_factory=dict)  # by method, when traced
    fit: Fit | None = field(default=None, repr=False)  # what `Model.follow` starts from
