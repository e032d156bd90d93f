"""Tracking all objects in a video, each under its own identity.

The work goes in *stretches* of frames. Each needs only the tracks that the one before has left, so
a run that is interrupted between two goes on to the same result.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.labels.matching import closest_first
from landmark_studio.locate.backbone.finder import BackboneFinder, lies_apart
from landmark_studio.locate.basics.geometry import clockwise
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.model import Model
from landmark_studio.locate.tracking.following import Follower, Sighting, distance, with_joint
from landmark_studio.locate.tracking.renewing import for_video

STRETCH = 50  # frames; the finder looks for newcomers in the first of each

_SEARCHES_AFTER = 1, 2, 4, 8, 16, 32  # frames without an object, while others are still followed
_SAME_OBJECT = 0.35  # radii between two tracks, of which one has then strayed

# A shape can slip into a wrong pose, such as along a spread wing, from which following never
# returns. The image then supports it less than it did, and the finder is asked for another.
_RECHECK_EVERY = 10  # frames
_WEAK_SUPPORT = 0.8  # of the track's best
_BETTER_SUPPORT = 1.1  # of the followed shape's, which the finder's must reach
_FORGETTING = 0.998  # of the best in each frame, so that a lasting change ends the rechecks


@dataclass(frozen=True)
class Track:
    """What is known of one individual. Its place in the list of tracks is its identity."""

    points: Points  # where it was last
    hold: float = 1.0  # as in `Sighting`
    lost_for: int = 0  # frames
    best_support: float = 0.0  # that it has lately had

    def to_json(self) -> list[Any]:
        return [self.points.tolist(), self.hold, self.lost_for, self.best_support]

    @classmethod
    def from_json(cls, stored: Sequence[Any]) -> Track:
        points, *numbers = stored
        return cls(np.array(points), *numbers)


def is_always_in_view(model: Model) -> bool:
    """Whether the model's one object fills the frame. Stretches then need nothing of each other."""
    return isinstance(model.finder, BackboneFinder) and model.finder.scanner is None


def stretches(frames: range) -> list[range]:
    return [frames[first : first + STRETCH] for first in range(0, len(frames), STRETCH)]


class Tracker:
    """Tracks through one stretch, from the `tracks` in the frame `before` it, if there is one.

    An object that the finder adds takes the identity of the nearest lost track, since animals in
    an arena come back. So there are never more tracks than there were objects at once.
    """

    def __init__(
        self, model: Model, method: str, tracks: Sequence[Track] = (), before: Picture | None = None
    ) -> None:
        self.tracks = list(tracks)
        self._model = for_video(model)
        self._finding_model = model
        self._method = method
        self._followers: dict[int, Follower] = {}
        self._frames_done = 0
        for identity, track in enumerate(tracks):
            if before and not track.lost_for:
                self._follow_from(identity, before, track.points, track.hold)

    def step(self, picture: Picture) -> dict[int, Sighting]:
        """Return the objects in the next frame, by identity."""
        sightings = self._followed(picture)
        for identity, track in enumerate(self.tracks):
            if identity not in sightings:
                self._followers.pop(identity, None)
                self.tracks[identity] = replace(track, lost_for=track.lost_for + 1)
        found = dict(self._rechecked(picture, sightings))
        if self._must_search(picture, sightings | found):
            found.update(self._identified(self._newcomers(picture, sightings | found)))
        for identity, sighting in found.items():
            self._follow_from(identity, picture, sighting.points)
        sightings = dict(sorted((sightings | found).items()))
        for identity, sighting in sightings.items():
            if identity == len(self.tracks):
                self.tracks.append(Track(sighting.points))
            best = max(sighting.support, _FORGETTING * self.tracks[identity].best_support)
            self.tracks[identity] = Track(sighting.points, sighting.hold, best_support=best)
        self._frames_done += 1
        return sightings

    def _follow_from(
        self, identity: int, picture: Picture, points: Points, hold: float = 1
    ) -> None:
        self._followers[identity] = Follower(self._model, self._method, picture, points, hold)

    def _followed(self, picture: Picture) -> dict[int, Sighting]:
        """Follow each track. Of two that end on one object, the one that moved less keeps it."""
        moves = []
        for identity, follower in self._followers.items():
            if sighting := follower.follow(picture):
                moved = distance(sighting.points, self.tracks[identity].points)
                moves.append((moved, identity, sighting))
        kept: dict[int, Sighting] = {}
        for _, identity, sighting in sorted(moves):
            if all(distance(sighting.points, each.points) > _SAME_OBJECT for each in kept.values()):
                kept[identity] = sighting
        return kept

    def _rechecked(
        self, picture: Picture, sightings: dict[int, Sighting]
    ) -> Iterator[tuple[int, Sighting]]:
        """Yield the finder's shape for each weak track where that is clearly better."""
        if self._frames_done % _RECHECK_EVERY or is_always_in_view(self._model):
            return
        for identity, followed in sightings.items():
            if 0 < followed.support < _WEAK_SUPPORT * self.tracks[identity].best_support:
                box = clockwise(followed.result.box)
                methods = with_joint(self._method)
                found = Sighting(self._finding_model.locate_in(picture, box, methods))
                apart = {key: distance(found.points, one.points) for key, one in sightings.items()}
                is_same = apart[identity] == min(apart.values())
                if is_same and found.support > _BETTER_SUPPORT * followed.support:
                    yield identity, found

    def _must_search(self, picture: Picture, sightings: dict[int, Sighting]) -> bool:
        if not sightings:
            return True
        if any(track.lost_for in _SEARCHES_AFTER for track in self.tracks):
            return True
        finder = self._model.finder
        if self._frames_done == 0 and isinstance(finder, BackboneFinder):
            return finder.may_find_more(picture, [each.points for each in sightings.values()])
        return self._frames_done == 0

    def _newcomers(self, picture: Picture, sightings: dict[int, Sighting]) -> list[Sighting]:
        known = [each.points for each in sightings.values()]
        results = self._finding_model.locate(picture, with_joint(self._method))
        return [found for found in map(Sighting, results) if lies_apart(found.points, known)]

    def _identified(self, newcomers: list[Sighting]) -> Iterator[tuple[int, Sighting]]:
        lost = [identity for identity, track in enumerate(self.tracks) if track.lost_for]
        apart = np.array(
            [distance(new.points, self.tracks[old].points) for new in newcomers for old in lost]
        )
        rows, columns = np.indices((len(newcomers), len(lost))).reshape(2, -1)
        matches = closest_first(rows, columns, apart)
        unused = count(len(self.tracks))
        for row, newcomer in enumerate(newcomers):
            yield lost[matches[row]] if row in matches else next(unused), newcomer
