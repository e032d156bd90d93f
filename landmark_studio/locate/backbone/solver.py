"""The joint method with the network's tokens as its first level, and gradients after them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.confidence import (
    Confidence,
    chances_of,
    variances_of,
)
from landmark_studio.locate.backbone.limbs import choose_distinct_peaks
from landmark_studio.locate.backbone.locator import TokenFit, TokenLocator, log_ratios
from landmark_studio.locate.backbone.refinement import Blend, refine
from landmark_studio.locate.backbone.views import token_places
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.geometry import as_complex, compose, factor_of, invert, transform
from landmark_studio.locate.basics.model_file import Arrays
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.interfaces import Level
from landmark_studio.locate.joint.posterior import posterior_covariance
from landmark_studio.locate.joint.search import TOLERANCE, JointSolver
from landmark_studio.locate.joint.shape_prior import ShapePrior
from landmark_studio.locate.trace import LevelFit, ScoreStack

_LEAST_PEAK = 0.4  # of a landmark's usual score


@dataclass(frozen=True, eq=False)
class GuidedSolver:
    """A `Solver` whose gradient levels start from the network's points.

    The last fit of a search holds the answer, with the network's support for each point.
    """

    gradient: JointSolver
    locator: TokenLocator
    blend: Blend
    confidence: Confidence

    @property
    def levels(self) -> Sequence[Level]:
        return self.gradient.levels

    @property
    def prior(self) -> ShapePrior:
        return self.gradient.prior

    @property
    def backing(self) -> Doubles:
        return self.gradient.backing

    def search(self, picture: Picture, start: Points, is_tight: bool = False) -> list[LevelFit]:
        passes = self.locator.settle(picture, self.locator.fit(picture, start))
        last = passes[-1]
        found = refine(self.gradient, picture, last, jointly=self.blend.joint_share > 0)
        pose = found.scores.pose
        fits = []
        for each in passes:
            scores = _score_stack(each, pose)
            shown = scores._replace(values=log_ratios(scores.values))
            fit = self._level_fit(each, shown, each.points)
            fits.append(fit._replace(own_scores=each.own_maps))
        answer = self._level_fit(
            last._replace(start=last.points), found.scores, self.blend.points(found)
        )
        return [*fits, *found.joint_fits, answer._replace(tokens=_score_stack(last, pose))]

    def _level_fit(self, fit: TokenFit, scores: ScoreStack, points: Points) -> LevelFit:
        variances = variances_of(self.confidence.chances(self.locator, fit)) * self._tolerance**2
        presence = self.locator.presence(fit)
        return LevelFit(
            scores=scores,
            start=fit.start,
            unit_points=as_complex(transform(invert(scores.pose), points)),
            precisions=np.eye(2) / variances[:, None, None],
            support=self.locator.support(fit),
            overall_support=presence,
            trust=presence / self.locator.sure,
        )

    @property
    def _tolerance(self) -> float:
        return TOLERANCE * self.prior.extent

    def follow(self, fit: LevelFit, known: Points) -> Points:
        """Choose among the peaks again, given `known` points that are NaN elsewhere.

        A point moves only if another of its own peaks now fits better, so none leaves its feature.
        """
        assert fit.tokens, "this is the last fit of a search"
        if not self.locator.is_tried:  # one image does not show which parts move together
            return fit.points
        to_image = fit.tokens._replace(pose=fit.scores.pose).maps()[0].to_image
        maps = fit.tokens.values
        places = token_places(*maps.shape[1:])
        squares = ((places - transform(invert(to_image), known)[:, None]) ** 2).sum(axis=2)
        pinned = np.where(np.isnan(squares), maps.reshape(len(maps), -1), np.exp(-squares))
        pinned_maps = pinned.reshape(maps.shape).astype(np.float32)
        peaks = choose_distinct_peaks(pinned_maps, self.locator.prior, self.locator.lending)
        moves = np.linalg.norm(peaks.points - transform(invert(to_image), fit.start), axis=1)
        heights = pinned[np.arange(len(maps)), peaks.cells] / self.locator.usual_heights
        has_other_peak = (moves > 1) & (heights > _LEAST_PEAK)
        return np.where(has_other_peak[:, None], transform(to_image, peaks.points), fit.points)

    def support(self, picture: Picture, points: Points) -> Doubles:
        return self.gradient.support(picture, points)

    def is_present(self, fits: Sequence[LevelFit]) -> bool:
        return fits[-1].overall_support >= self.locator.absent

    def answer(self, fit: LevelFit) -> Points:
        return fit.points

    def error_covariance(self, fit: LevelFit) -> Doubles:
        """Return the (2n, 2n) covariance: calibrated variances, linked as the prior links them."""
        linked = posterior_covariance(self.prior, fit.precisions)
        variances = np.repeat(self.confidence.gain / fit.precisions[:, 0, 0], 2)
        factors = np.sqrt(variances / linked.diagonal())
        return linked * np.outer(factors, factors)

    def uncertainty(self, fit: LevelFit) -> tuple[Doubles, Doubles]:
        variances = 1 / fit.precisions[:, 0, 0]
        chances = chances_of(variances / self._tolerance**2) * self.prior.seen
        in_image = variances * self.confidence.gain * abs(factor_of(fit.scores.pose)) ** 2
        return chances, np.eye(2) * np.where(self.prior.seen, in_image, np.nan)[:, None, None]

    def arrays(self) -> dict[str, NDArray]:
        arrays = self.gradient.arrays() | self.locator.arrays("backbone")
        return arrays | self.blend.arrays("blend") | self.confidence.arrays("confidence")

    @classmethod
    def from_arrays(cls, arrays: Arrays, gradient: JointSolver) -> GuidedSolver:
        landmarks = len(gradient.prior.mean)
        return cls(
            gradient,
            TokenLocator.load(arrays, "backbone", landmarks),
            Blend.from_arrays(arrays, "blend"),
            Confidence.from_arrays(arrays, "confidence", landmarks),
        )


def _score_stack(fit: TokenFit, pose: np.ndarray) -> ScoreStack:
    """Put a pass's maps in the unit space of `pose`, padded to an odd square."""
    count, rows, columns = fit.maps.shape
    radius = max(rows, columns) // 2
    square = np.zeros((count, 2 * radius + 1, 2 * radius + 1), np.float32)
    square[:, :rows, :columns] = fit.maps
    to_unit = compose(invert(pose), fit.view.to_image)
    centre = as_complex(transform(to_unit, [[radius, radius]]))
    return ScoreStack(square, np.repeat(centre, count), complex(factor_of(to_unit)), pose)
