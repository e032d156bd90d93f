"""Finding objects with the network: a scan gives candidates, and their landmarks decide."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.labels.matching import finite_mean, shape_radius
from landmark_studio.locate.backbone.locator import TokenFit, TokenLocator
from landmark_studio.locate.backbone.scan import QUARTER_TURNS, Candidate, Scanner
from landmark_studio.locate.backbone.views import RegisteredFraming
from landmark_studio.locate.basics.geometry import (
    as_complex,
    as_points,
    region_around,
    transform,
)
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.basics.shape import ShapeModel
from landmark_studio.locate.interfaces import Detection, Finder

_WORTH_SETTLING = 0.1  # the presence in a candidate's first view
_CLOSE_SECOND = 0.7  # of the best presence, at which another view of the object is settled too
_SAME_PLACE = 0.25  # spans between two candidates
_SAME_POSE = 0.45  # the difference of their log sizes and angles
_RIVAL_SHARE = 0.45  # of the best score at a place, which another pose there must reach
_MOST_RIVALS = 3
_RUNNER_UP = 0.3  # of the best score in the image, which any further place must reach
_FURTHER = 0.45  # the same, for a place to be worth a search where objects are known
_UNTRIED_SHARE = 0.8  # of the best presence, which the others need if its scale is unknown
_MOST_FAILURES = 2  # places in a row that hold no object
_SAME_OBJECT = 0.7  # radii between the centres of two shapes

_DRAWN_BOX_REACH = 0.65  # from its centre, in its diagonals
_DRAWN_BOX_SPANS = 0.6, 1.4  # in its diagonals
_DRAWN_BOX_OFFSET = 0.25


@dataclass(frozen=True, eq=False)
class BackboneFinder:
    """A `Finder` on the network's tokens. Without a `scanner`, the object is always in view."""

    locator: TokenLocator
    scanner: Scanner | None
    shape: ShapeModel
    plain: Finder  # the one on gradients; a face cascade in it sees smaller faces than the scan

    has_tight_boxes: ClassVar[bool] = True

    def find(self, picture: Picture) -> Iterator[Detection]:
        if self.scanner is None:
            view = self.locator.framing.view(picture, self.shape.mean)
            yield Detection(self.shape.box_of(transform(view.to_image, self.locator.prior.mean)), 1)
            return
        spans = self.scanner.spans_in(picture)
        found: list[TokenFit] = []
        in_doubt: list[TokenFit] = []
        for is_usual in True, False:
            turns = np.compress(self.scanner.usual_turns == is_usual, QUARTER_TURNS)
            candidates = self._scan(picture, _whole(picture), spans, turns)
            for fit in self._objects(picture, candidates):
                if self.locator.presence(fit) < self.locator.sure and not found:
                    in_doubt.append(fit)
                elif _is_new(fit.points, found):
                    found.append(fit)
                    yield self._detection(fit)
            if found:
                break
        for fit in self._ranked([*in_doubt, *self._small_faces(picture, found + in_doubt)]):
            if _is_new(fit.points, found):
                found.append(fit)
                yield self._detection(fit)

    def may_find_more(self, picture: Picture, known: list[Points]) -> bool:
        """Say by the scan alone whether `find` may give an object besides the `known` shapes."""
        if self.scanner is None or not known:
            return not known
        turns = np.compress(self.scanner.usual_turns, QUARTER_TURNS)
        candidates = self._scan(picture, _whole(picture), self.scanner.spans_in(picture), turns)
        good = [each for each in candidates if each.score >= _FURTHER * candidates[0].score]
        return any(lies_apart(self._shape_of(each), known) for each in good)

    def adjust_box(self, picture: Picture, box: Points) -> Points:
        if self.scanner is None:
            return next(self.find(picture)).box
        diagonal = math.dist(box[0], box[2])
        centre = box.mean(axis=0)
        region = region_around(centre, _DRAWN_BOX_REACH * diagonal)
        least, greatest = _DRAWN_BOX_SPANS
        candidates = self._scan(
            picture, region, (least * diagonal, greatest * diagonal), QUARTER_TURNS
        )
        reach = _DRAWN_BOX_OFFSET * diagonal
        inside = [each for each in candidates if abs(each.centre - complex(*centre)) < reach]
        fit = self._best_fit(picture, _rivals(inside)) if inside else None
        return self._detection(fit).box if fit else box

    def arrays(self) -> dict[str, NDArray]:
        return self.plain.arrays() | (self.scanner.arrays("scan") if self.scanner else {})

    def _detection(self, fit: TokenFit) -> Detection:
        return Detection(self.shape.box_of(fit.points), self.locator.presence(fit), fit.start)

    def _scan(
        self, picture: Picture, region: Points, spans: tuple[float, float], turns: Iterable[complex]
    ) -> list[Candidate]:
        assert self.scanner
        by_turn = [self.scanner.candidates(picture, region, spans, turn) for turn in turns]
        return sorted((each for found in by_turn for each in found), key=lambda each: -each.score)

    def _objects(self, picture: Picture, candidates: list[Candidate]) -> Iterator[TokenFit]:
        """Examine the candidates' places, best first."""
        waiting = [each for each in candidates if each.score >= _RUNNER_UP * candidates[0].score]
        failures = 0
        least = self.locator.absent
        while waiting and failures < _MOST_FAILURES:
            rivals = _rivals(waiting)
            fit = self._best_fit(picture, rivals)
            waiting = [each for each in waiting if not _at_one_place(each, rivals[0])]
            if fit and self.locator.presence(fit) >= least:
                failures = 0
                if not self.locator.is_tried:
                    least = max(least, _UNTRIED_SHARE * self.locator.presence(fit))
                waiting = [each for each in waiting if _is_new(self._shape_of(each), [fit])]
                yield fit
            else:
                failures += 1

    def _best_fit(self, picture: Picture, rivals: list[Candidate]) -> TokenFit | None:
        """Return the settled fit from the candidate that suits its place best, if any does."""
        firsts = self._ranked(self.locator.fit(picture, self._shape_of(each)) for each in rivals)
        least = max(_WORTH_SETTLING, _CLOSE_SECOND * self.locator.presence(firsts[0]))
        promising = [fit for fit in firsts[:2] if self.locator.presence(fit) >= least]
        settled = [self.locator.settle(picture, fit)[-1] for fit in promising]
        return max(settled, key=self.locator.presence, default=None)

    def _small_faces(self, picture: Picture, found: list[TokenFit]) -> list[TokenFit]:
        """Examine what the face cascade finds besides, if the plain finder has one."""
        if self.plain.has_tight_boxes:
            return []
        fits = []
        for detection in self.plain.find(picture):
            start = transform(self.shape.pose_of_box(detection.box), self.shape.mean)
            if _is_new(start, found):
                fits.append(self.locator.settle(picture, self.locator.fit(picture, start))[-1])
        return [fit for fit in fits if self.locator.presence(fit) >= self.locator.absent]

    def _ranked(self, fits: Iterable[TokenFit]) -> list[TokenFit]:
        return sorted(fits, key=self.locator.presence, reverse=True)

    def _shape_of(self, candidate: Candidate) -> Points:
        framing = self.locator.framing
        assert isinstance(framing, RegisteredFraming)
        return as_points(
            candidate.centre + as_complex(framing.mean) * candidate.span / framing.span
        )


def _rivals(candidates: list[Candidate]) -> list[Candidate]:
    """Return the first candidate, and good ones that see its place at another size or angle."""
    best = candidates[0]
    rivals = [best]
    for other in candidates[1:]:
        is_good = other.score >= _RIVAL_SHARE * best.score and _at_one_place(other, best)
        if is_good and all(abs(np.log(other.span / each.span)) > _SAME_POSE for each in rivals):
            rivals.append(other)
    return rivals[:_MOST_RIVALS]


def _at_one_place(first: Candidate, second: Candidate) -> bool:
    return abs(first.centre - second.centre) < _SAME_PLACE * max(abs(first.span), abs(second.span))


def _is_new(points: Points, found: list[TokenFit]) -> bool:
    return lies_apart(points, [fit.points for fit in found])


def lies_apart(points: Points, others: list[Points]) -> bool:
    """Say whether a shape is of another object than all the others. Any may lack points."""
    for other in others:
        apart = math.dist(finite_mean(points, 0), finite_mean(other, 0))
        if apart < _SAME_OBJECT * max(shape_radius(points), shape_radius(other)):
            return False
    return True


def _whole(picture: Picture) -> Points:
    return np.array([(0, 0), picture.grey.shape[::-1]]) - 0.5
