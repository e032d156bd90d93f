"""MLLL on the network's tokens: view the object, score each landmark, choose by shape, repeat."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.backbone.limbs import LimbPrior, choose_distinct_peaks, log_likelihoods
from landmark_studio.locate.backbone.scorer import KernelScorer
from landmark_studio.locate.backbone.views import FixedFraming, Framing, RegisteredFraming, View
from landmark_studio.locate.basics.arrays import Affine, Doubles, Floats
from landmark_studio.locate.basics.geometry import transform
from landmark_studio.locate.basics.model_file import Arrays, StoredFields
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.trace import ScoreMap

MOST_PASSES = 4
UNTRIED_HEIGHT = 0.3  # the usual one, where there is no second image to measure it on

# An object needs this presence, and more if it has few landmarks, which chance can match.
_LEAST_PRESENCE = 0.2
_CHANCE_PRESENCE = 0.6  # divided by the root of their number
_SURE_MARGIN = 0.2
_SETTLED = 0.5  # tokens that the corners of a view may move, where a further pass would add nothing
_TOLERATED_LOSS = 0.03  # of presence, from one pass to the next
_EVEN_ODDS = 0.2  # the score that is as likely on a landmark as on background
_MOST_SUPPORT = 1.3  # that one landmark adds to the whole shape's


class TokenFit(NamedTuple):
    """The landmarks as one view shows them."""

    view: View
    start: Points  # (n, 2) in the image: the shape that the view was laid on
    maps: Floats  # (n, rows, columns)
    points: Points  # (n, 2) in the image
    heights: Doubles  # (n,): each landmark's score there
    shares: Doubles  # (n,): as in `Peaks`
    own_maps: Floats  # `maps` without the scores that look-alikes lent


@dataclass(frozen=True, eq=False)
class TokenLocator(StoredFields):
    """A `Scorer` on the network's tokens, with the prior that chooses among its peaks."""

    framing: Framing
    scorer: KernelScorer
    prior: LimbPrior
    # Landmarks that look alike, such as four paws, lend each other this share of their scores.
    lending: Floats
    usual_heights: Doubles  # of a visible landmark, in images that the scorer had not seen
    visible_shares: Doubles  # of the labels
    background: float  # the mean support in a view of anything else

    SHAPES: ClassVar = {
        "lending": "n n",
        "usual_heights": "n",
        "visible_shares": "n",
        "background": "",
    }
    LIMITS: ClassVar = {
        "lending": (0, 1),
        "usual_heights": (0.01, 10),
        "visible_shares": (0, 1),
        "background": (0, 0.9),
    }

    def fit(self, picture: Picture, start: Points) -> TokenFit:
        """Make one pass, in the view that the (n, 2) `start` gives."""
        view = self.framing.view(picture, start)
        return self.fit_scores(view, start, self.scorer.maps(view.tokens(picture)))

    def fit_scores(self, view: View, start: Points, own_maps: Floats) -> TokenFit:
        maps = self.with_lent_scores(own_maps)
        peaks = choose_distinct_peaks(maps, self.prior, self.lending)
        # A lent score says that something is visible there, if not that it is this very landmark.
        heights = (own_maps + maps).reshape(len(maps), -1)[np.arange(len(maps)), peaks.cells] / 2
        points = transform(view.to_image, peaks.points)
        return TokenFit(view, start, maps, points, heights.astype(float), peaks.shares, own_maps)

    def settle(self, picture: Picture, first: TokenFit) -> list[TokenFit]:
        """Register the view to the last pass's points while that changes it and helps."""
        fits = [first]
        while len(fits) < MOST_PASSES and self._would_move(picture, fits[-1]):
            fit = self.fit(picture, fits[-1].points)
            if self.presence(fit) < self.presence(fits[-1]) - _TOLERATED_LOSS:
                break
            fits.append(fit)
        return fits

    def support(self, fit: TokenFit) -> Doubles:
        """Return each landmark's score over its usual one."""
        return fit.heights / self.usual_heights

    def presence(self, fit: TokenFit) -> float:
        """Return the whole shape's support, which is about 1 on an object and 0 on background."""
        support = self.support(fit).clip(0, _MOST_SUPPORT)
        mean = np.average(support, weights=self.visible_shares**2 + 1e-9)
        return float((mean - self.background) / (1 - self.background))

    @property
    def is_tried(self) -> bool:
        """Whether the scale of `presence` was measured. If not, it only ranks objects."""
        return not np.allclose(self.usual_heights, UNTRIED_HEIGHT)

    @property
    def absent(self) -> float:
        """The presence under which there is no object."""
        return float(
            _LEAST_PRESENCE + _CHANCE_PRESENCE / np.sqrt(max(self.visible_shares.sum(), 2))
        )

    @property
    def sure(self) -> float:
        """The presence from which no other turn of the object, or its mirror image, is tried."""
        return self.absent + _SURE_MARGIN

    def score(self, picture: Picture, pose: Affine, centres: Points) -> list[ScoreMap]:
        view = self.framing.view(picture, transform(pose, centres))
        maps = self.scorer.maps(view.tokens(picture))  # lent scores need the prior to sort them out
        return [ScoreMap(values, view.to_image) for values in log_ratios(maps)]

    def with_lent_scores(self, maps: Floats) -> Floats:
        return maps + np.tensordot(self.lending, maps.clip(0), 1).astype(np.float32)

    def _would_move(self, picture: Picture, fit: TokenFit) -> bool:
        view = fit.view
        corners = np.array([[0, 0], [view.columns - 1, view.rows - 1]])
        moved = view.in_tokens(transform(self.framing.view(picture, fit.points).to_image, corners))
        return bool(np.linalg.norm(moved - corners, axis=1).mean() > _SETTLED)

    def arrays(self, prefix: str) -> dict[str, NDArray]:
        kind = "fixed" if isinstance(self.framing, FixedFraming) else "registered"
        arrays = super().arrays(prefix) | self.framing.arrays(f"{prefix}/{kind}")
        return (
            arrays | self.scorer.arrays(f"{prefix}/scorer") | self.prior.arrays(f"{prefix}/prior")
        )

    @classmethod
    def load(cls, arrays: Arrays, prefix: str, landmarks: int) -> TokenLocator:
        framing: Framing
        if f"{prefix}/fixed/rows" in arrays:
            framing = FixedFraming.from_arrays(arrays, f"{prefix}/fixed")
        else:
            framing = RegisteredFraming.from_arrays(arrays, f"{prefix}/registered", landmarks)
            if framing.seen.dtype != bool or framing.seen.sum() < 2:
                raise ValueError("its views are unusable")
        prior = LimbPrior.from_arrays(arrays, f"{prefix}/prior", landmarks)
        np.linalg.cholesky(prior.precision)  # raises a ValueError unless it is positive definite
        scorer = KernelScorer.load(arrays, f"{prefix}/scorer", landmarks)
        return cls.from_arrays(
            arrays, prefix, landmarks, framing=framing, scorer=scorer, prior=prior
        )


def log_ratios(maps: Floats) -> Floats:
    """Put scores on the scale of a `ScoreMap`: twice the log likelihood ratio.

    Scores near zero are brought close together, so that their noise hardly shows in a heatmap.
    """
    even = log_likelihoods(np.array(2 * _EVEN_ODDS, np.float32))
    return 2 * (log_likelihoods(maps.clip(0) + _EVEN_ODDS) - even)
