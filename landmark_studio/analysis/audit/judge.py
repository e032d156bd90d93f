"""Weighing the evidence of shape and image into a score, a reason and a proposal for each instance.

A score is roughly the log odds that the instance's labels are wrong.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.alignment import (
    MOST_SHAPES,
    is_registrable,
    robust_poses,
    undo_poses,
)
from landmark_studio.analysis.audit.distribution import DeviationModel
from landmark_studio.analysis.audit.faults import Faults, find_faults, neighbour_groups
from landmark_studio.analysis.audit.report import Reason
from landmark_studio.analysis.audit.statistics import evenly_spaced, known_median, row_means
from landmark_studio.analysis.audit.support import ImageEvidence, SupportLoss
from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics.arrays import Affine, Doubles, Indices, Mask
from landmark_studio.locate.basics.geometry import factor_of
from landmark_studio.support.progress import Progress, silent

REASONS = list(Reason)

_FOLDS = 5  # no instance is judged by a distribution that was learned from it
_OBVIOUS_SCORE = 6.0  # of a fault that is not learned from; a lesser one may be a rare shape
_ROWS_AT_ONCE = 1000
_NEIGHBOUR_SHAPES = 12  # that tell which points are neighbours

# A set whose median score is above the typical one has its scores lowered by the excess.
_TYPICAL_SCORE = -3.0
_MOST_EXCUSED = 2.0  # a greater excess may mean that most labels are wrong
_MANY_POINTS = 68  # beyond this more is excused, since each point is one more chance to stray

_SHAPE_SHARE = 0.5  # of a score that rests on shape alone, since a fit can fail
_UPSIDE_DOWN = -0.7  # the cosine with the set's mean direction under which a lone pair is swapped
_UNPAIRED_LOG_ODDS = 2.0  # against an exchange of two points that are no mirror pair
_ODD_NOISE = 8.0  # times the typical noise, that no fault explains, at a score of 0
_ODD_SLOPE = 3  # the score for each unit of log noise beyond that

_TOLERATED_LOSS = 6.0  # of `SupportLoss.by_shape`, at a score of 0
_FOUND_SUPPORT = 0.55  # from which a fit is on its object
_NEAREST_STALE = 0.12  # rulers from the fit, on average, for labels of another image
_FARTHEST_SHIFT = 0.3  # rulers; labels farther off were not made for this image
_SHIFT_NOISE = 2.5  # times the typical noise, that a mere shift leaves at most
_MIRRORED_SHARE = 0.25  # of the labels' distance from the fit, that is left if sides are swapped


class Verdicts(NamedTuple):
    """The judgement of some instances. Every array has a row for each, and is changed in place."""

    scores: Doubles
    reasons: Indices  # into REASONS
    proposals: Points  # (count, n, 2) in the image; NaN for the points that seem right
    point_scores: Doubles  # (count, n): how suspect each point is

    @classmethod
    def blank(cls, count: int, landmarks: int) -> Verdicts:
        return cls(
            scores=np.zeros(count),
            reasons=np.zeros(count, np.intp),
            proposals=np.full((count, landmarks, 2), np.nan),
            point_scores=np.zeros((count, landmarks)),
        )

    def put(self, rows: Indices, verdicts: Verdicts) -> None:
        """Overwrite these rows with other verdicts."""
        for column, values in zip(self, verdicts, strict=True):
            column[rows] = values

    def have(self, reason: Reason) -> Mask:
        """Say which rows have this reason."""
        return self.reasons == REASONS.index(reason)

    def overrule(self, which: Mask, reason: Reason, proposals: Points | None = None) -> None:
        """Give some rows another reason, and their rows of `proposals`, or else no proposal."""
        self.reasons[which] = REASONS.index(reason)
        self.proposals[which] = np.nan if proposals is None else proposals[which]


@dataclass(frozen=True)
class Judge:
    """Judges the instances of one data set. `mean` is its `mean_shape`."""

    scheme: Scheme
    mean: Points
    progress: Progress = silent

    def __call__(
        self,
        labels: Points,
        evidence: ImageEvidence | None = None,
        shape_scores: Doubles | None = None,
    ) -> Verdicts:
        """Judge (count, n, 2) labels by their shapes, or by the images' `evidence` as well.

        With `evidence`, give the `shape_scores` that the same labels got without it.
        """
        poses = robust_poses(self.mean, labels)
        shapes = undo_poses(poses, labels)
        blocks = [shapes - self.mean]
        if evidence is not None:
            blocks.append(shapes - undo_poses(poses, evidence.fits))
        deviations = np.stack(blocks, axis=1)
        usable = np.flatnonzero(np.isfinite(deviations).any(axis=(1, 2, 3)))
        sample = usable[evenly_spaced(len(usable), MOST_SHAPES)]
        groups = neighbour_groups(np.array([self.mean, *shapes[sample[:_NEIGHBOUR_SHAPES]]]))
        verdicts = Verdicts.blank(*labels.shape[:2])

        def judge_rows(to_judge: Indices, trusted: Indices) -> None:
            losses = SupportLoss.of(evidence, trusted) if evidence else None
            for rows, model in self._held_out(to_judge, trusted, deviations):
                faults = find_faults(model, deviations[rows], shapes[rows], groups)
                batch = self._verdicts_of(faults, labels[rows], poses[rows])
                if evidence and losses and shape_scores is not None:
                    loss = losses.take(rows)
                    _add_image_evidence(batch, faults, shape_scores[rows], loss)
                    self._explain_lost(batch, faults, labels[rows], evidence.fits[rows], loss)
                verdicts.put(rows, batch)

        # A first round finds the obvious faults, so that the second does not learn from them.
        judge_rows(sample, trusted=sample)
        judge_rows(usable, trusted=sample[verdicts.scores[sample] < _OBVIOUS_SCORE])

        # Where all labels scatter more than a normal law says, it takes more to be a suspect.
        excess = known_median(verdicts.scores[sample], 0) - _TYPICAL_SCORE
        most_excused = _MOST_EXCUSED * max(1, len(self.scheme) / _MANY_POINTS)
        verdicts.scores[:] -= np.clip(excess, 0, most_excused)
        self._check_degenerate(verdicts, labels, poses)
        return verdicts

    def _held_out(
        self, rows: Indices, trusted: Indices, deviations: Doubles
    ) -> Iterator[tuple[Indices, DeviationModel]]:
        """Yield the rows in batches, each with a distribution that was learned without them."""
        for fold in range(_FOLDS):
            model = DeviationModel.learn(deviations[trusted[trusted % _FOLDS != fold]], self.mean)
            held_out = rows[rows % _FOLDS == fold]
            for first in range(0, len(held_out), _ROWS_AT_ONCE):
                self.progress("Weighing the evidence", fold, _FOLDS)
                yield held_out[first : first + _ROWS_AT_ONCE], model

    def _verdicts_of(self, faults: Faults, labels: Points, poses: Affine) -> Verdicts:
        """Name each instance's fault, and propose to undo it."""
        proposals = labels - faults.offsets @ poses[..., :2].mT
        proposals[~faults.moved] = np.nan
        partners = self.scheme.mirrored_order()
        has_partner = partners != np.arange(len(partners))
        moves_a_pair = (faults.moved[:, partners] & faults.moved & has_partner).any(axis=1)
        moves_all = (faults.moved == np.isfinite(labels[..., 0])).all(axis=1)
        is_unpaired = faults.is_exchange & ~moves_a_pair
        fault_scores = np.where(is_unpaired, faults.log_odds - _UNPAIRED_LOG_ODDS, faults.log_odds)
        odd_scores = _ODD_SLOPE * np.log(faults.noise / _ODD_NOISE)

        verdicts = Verdicts(
            scores=np.maximum(fault_scores, odd_scores),
            reasons=np.full(len(labels), REASONS.index(Reason.OFF)),
            proposals=proposals,
            point_scores=faults.point_scores,
        )
        verdicts.overrule(moves_all, Reason.SHIFTED, proposals)
        verdicts.overrule(faults.is_exchange, Reason.EXCHANGED, proposals)
        verdicts.overrule(faults.is_exchange & moves_a_pair, Reason.SWAPPED, proposals)
        verdicts.overrule(odd_scores > fault_scores, Reason.ODD)
        return verdicts

    def _explain_lost(
        self, verdicts: Verdicts, faults: Faults, labels: Points, fits: Points, loss: SupportLoss
    ) -> None:
        """Overrule the fault where the labels as a whole are not on their object."""
        present = np.isfinite(labels[..., :1])
        rulers = np.hypot(*robust_poses(self.mean, fits)[..., 0].T)

        def rulers_from_fit(shapes: Points) -> Doubles:
            return row_means(np.linalg.norm(shapes - fits, axis=2)) / rulers

        distances = rulers_from_fit(labels)
        lost_scores = loss.by_shape - _TOLERATED_LOSS
        is_noisy = faults.noise > _SHIFT_NOISE
        is_far = np.linalg.norm(faults.offsets, axis=2).max(axis=1) > _FARTHEST_SHIFT
        is_unexplained = is_noisy | (lost_scores > verdicts.scores)
        is_lost = (lost_scores > 0) & is_unexplained & ~faults.is_exchange
        is_stale = np.where(verdicts.have(Reason.SHIFTED), is_far | is_noisy, is_lost)
        is_stale &= distances > _NEAREST_STALE
        is_found = (loss.fit_support >= _FOUND_SUPPORT)[:, None, None]
        np.maximum(verdicts.scores, lost_scores, out=verdicts.scores, where=lost_scores > 0)
        verdicts.overrule(is_stale, Reason.STALE, np.where(is_found & present, fits, np.nan))

        swapped = labels[:, self.scheme.mirrored_order()]
        is_swapped = rulers_from_fit(swapped) < _MIRRORED_SHARE * distances
        would_move = present & (swapped != labels).any(axis=2, keepdims=True)
        verdicts.overrule(is_swapped, Reason.SWAPPED, np.where(would_move, swapped, np.nan))

    def _check_degenerate(self, verdicts: Verdicts, labels: Points, poses: Affine) -> None:
        """Judge the shapes whose faults alignment hides: all points on one spot, or a lone pair."""
        counts = np.isfinite(labels[..., 0]).sum(axis=1)
        is_one_spot = (counts > 1) & ~is_registrable(labels)
        verdicts.overrule(is_one_spot, Reason.ODD)

        # Swapping a lone mirror pair turns its shape upside down.
        swapped = labels[:, self.scheme.mirrored_order()]
        would_move = (np.abs(swapped - labels) > 0).any(axis=2)
        is_lone_pair = (counts == 2) & (would_move.sum(axis=1) == 2)
        directions = np.exp(1j * np.angle(factor_of(poses)))
        mean_direction = np.nansum(directions) / np.isfinite(directions).sum().clip(1)
        is_swapped = is_lone_pair & ((directions * mean_direction.conj()).real < _UPSIDE_DOWN)
        verdicts.overrule(is_swapped, Reason.SWAPPED, swapped)

        is_faulty = is_one_spot | is_swapped
        np.maximum(verdicts.scores, _OBVIOUS_SCORE, out=verdicts.scores, where=is_faulty)


def _add_image_evidence(
    verdicts: Verdicts, faults: Faults, shape_scores: Doubles, loss: SupportLoss
) -> None:
    """Blend the scores with those by shape alone, and add what the support says."""
    scores = verdicts.scores
    shape_can_tell = ~verdicts.have(Reason.SHIFTED)  # a shifted shape is still a good shape
    scores += np.where(shape_can_tell, _SHAPE_SHARE * (shape_scores - scores), 0)
    against = loss.log_odds_against(faults.moved | verdicts.have(Reason.ODD)[:, None])
    # Exchanged points both lie on real features, so their support cannot excuse them.
    scores += np.where(faults.is_exchange, against.clip(0), against)
