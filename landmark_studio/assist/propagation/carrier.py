"""Taking one label from frame to frame, with the model where that agrees and else by the flow."""

from contextlib import suppress

import numpy as np

from landmark_studio.assist.propagation.stored import Carried
from landmark_studio.assist.proposing import DOUBTFUL_BELOW, Proposer
from landmark_studio.labels import Author, Instance, Points
from landmark_studio.labels.matching import shape_radius
from landmark_studio.locate import Model, Result
from landmark_studio.locate.basics.arrays import Doubles
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.tracking.flow import Surroundings
from landmark_studio.locate.tracking.following import LEAST_HOLD, Follower
from landmark_studio.locate.tracking.renewing import for_video
from landmark_studio.support.errors import StudioError

_AGREED_PIXELS = 1.0  # between a label and the model's point, under which it corrects nothing
_AGREED_RADII = 0.02  # the same for a large object
_OVERRULING_HOLD = 0.7  # under this, the flow has drifted about as far as the model errs


class Carrier:
    """Carries `label` away from its `picture`, in one direction.

    The model has mostly not learned this label yet. So a point that it would put elsewhere follows
    the flow, for as long as its *hold* lasts: the product of its likeness from frame to frame.
    So does a point that the model begins to doubt, which would else jump to a poor guess.
    All points do where the model cannot see the object, or where there is no model.
    """

    def __init__(
        self, label: Instance, picture: Picture, model: Model | None, proposer: Proposer | None
    ) -> None:
        self._model = for_video(model) if model else None
        self._proposer = proposer
        self.label = label
        self._points = label.points
        self._states = label.states
        self._holds = label.present.astype(float)
        self._picture = picture
        self._surroundings = Surroundings(picture, label.points)
        self._follower: Follower | None = None
        self._result: Result | None = None
        self._is_corrected = label.confirmed().present
        self._is_left_out = ~label.present
        self._is_guessed = ~label.present  # last placed by the model, which doubted it
        if model and proposer:
            with suppress(StudioError):  # it knows fewer than two of the points
                result = model.refine(picture, self._in_model_scheme(label.points))
                self._is_corrected &= ~self._agrees(proposer.proposal(result).points)

    def step(self, picture: Picture) -> Carried | None:
        """Return the proposal for the next frame, or None if the object is lost there."""
        result = self._seen_by_model(picture)
        has_moved = not self._surroundings.is_unchanged_in(picture)
        if has_moved:
            self._points, likeness = self._surroundings.carried_to(picture)
            self._holds = self._holds * likeness
        confidence = self._holds
        if result:
            confidence = self._take_from(result)
        elif np.median(self._holds[np.isfinite(self._points[:, 0])]) < LEAST_HOLD:
            return None
        proposal = Instance.of(self._points, self._states, Author.PROPOSAL, track=self.label.track)
        if not proposal.present.any():
            return None
        self._picture = picture
        # Slow movement adds up only if the frame to compare with stays.
        if has_moved or result is not self._result:
            self._result = result
            self._surroundings = Surroundings(picture, self._points)
        return Carried(proposal, confidence)

    def _seen_by_model(self, picture: Picture) -> Result | None:
        if not (self._model and self._proposer):
            return None
        start = self._in_model_scheme(self._points)
        if self._follower is None and np.isfinite(start).any():
            self._follower = Follower(self._model, self._proposer.method, self._picture, start)
        sighting = self._follower.follow(picture) if self._follower else None
        if sighting and sighting.is_seen:
            return sighting.result
        self._follower = None
        return None

    def _take_from(self, result: Result) -> Doubles:
        """Take the model's points but for those on the flow, and return the confidences."""
        assert self._proposer
        found = self._proposer.proposal(result)
        confidence = np.nan_to_num(self._proposer.confidence(result))
        self._is_corrected &= (self._holds >= _OVERRULING_HOLD) & ~self._agrees(found.points)
        is_doubted = confidence < DOUBTFUL_BELOW
        self._is_left_out &= is_doubted
        by_flow = self._is_corrected | self._is_left_out | ~self._proposer.landmarks.is_known
        by_flow |= is_doubted & ~self._is_guessed & (self._holds >= LEAST_HOLD)
        self._is_guessed = is_doubted & ~by_flow
        self._points = np.where(by_flow[:, None], self._points, found.points)
        self._states = np.where(by_flow, self._states, found.states)
        self._holds = np.where(by_flow, self._holds, 1)
        return np.where(by_flow, self._holds, confidence)

    def _agrees(self, found: Points) -> np.ndarray:
        tolerance = max(_AGREED_PIXELS, _AGREED_RADII * shape_radius(self._points))
        return np.linalg.norm(found - self._points, axis=1) <= tolerance

    def _in_model_scheme(self, points: Points) -> Points:
        assert self._model and self._proposer
        return self._proposer.landmarks.for_model(points, len(self._model.scheme))
