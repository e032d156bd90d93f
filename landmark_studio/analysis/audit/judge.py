"""Weighing shape and image evidence into a score, a reason and a proposal for each instance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.audit import usual
from landmark_studio.analysis.audit.faults import Fault, all_faults, groups_of
from landmark_studio.analysis.audit.report import Reason
from landmark_studio.analysis.audit.support import Evidence, Support, mean_over
from landmark_studio.analysis.audit.usual import Array, Rows, Usual
from landmark_studio.labels import Points, Scheme
from landmark_studio.locate.basics.arrays import Affine
from landmark_studio.locate.basics.geometry import as_complex
from landmark_studio.support.progress import Progress, silent

FOLDS = 5  # no instance is judged by a distribution that was learned from it
ROUNDS = 2  # of setting the plain faults aside and learning that distribution again
PLAIN = 6.0  # the score of such a fault; a lesser one may be a rare shape, and stays in
CHUNK = 1000
NEIGHBOURHOODS = 12  # shapes that tell which points are neighbours
REASONS = list(Reason)

USUAL_SCORE = -3.0
MOST_EXCUSED = 2.0  # of the set's median score above that; more may mean that most labels are wrong
DENSE = 68  # points, beyond which more is excused, since each is one more chance to stray
SHAPE_SHARE = 0.5  # of a score that is by shape alone, since a fit can fail
UPRIGHT = 0.7  # how well a set must agree in angle for an upside-down pair to be a swap
UNPAIRED = 2.0  # log odds against an exchange of two points that are no mirror pair
ODD_NOISE = 8.0  # times the usual, that no fault explains, at a score of 0
LOST_SPREADS = 6.0  # by which labels may have less support than the fit, at a score of 0
FOUND_SUPPORT = 0.55  # of the usual, from which a fit is on its object
NEAREST_STALE = 0.12  # rulers from the fit, on average
FARTHEST_SHIFT = 0.3  # rulers; labels farther off were not made for this image
SHIFT_NOISE = 2.5  # times the usual, that a mere shift leaves at most


class Verdicts(NamedTuple):
    scores: Array
    reasons: NDArray[np.intp]  # into REASONS
    proposals: Points  # NaN for the points that seem right
    strays: Array  # (count, n): how suspect each point is

    @classmethod
    def blank(cls, count: int, landmarks: int) -> Verdicts:
        nothing = np.full((count, landmarks, 2), np.nan)
        return cls(np.zeros(count), np.zeros(count, np.intp), nothing, np.zeros(nothing.shape[:2]))

    def put(self, rows: Rows, part: Verdicts) -> None:
        for column, values in zip(self, part, strict=True):
            column[rows] = values

    def have(self, reason: Reason) -> NDArray[np.bool_]:
        return self.reasons == REASONS.index(reason)

    def overrule(self, which: NDArray[np.bool_], reason: Reason, proposals: Points) -> None:
        self.reasons[which], self.proposals[which] = REASONS.index(reason), proposals[which]


@dataclass(frozen=True)
class Judge:
    scheme: Scheme
    mean: Points
    progress: Progress = silent

    def __call__(
        self, labels: Points, evidence: Evidence | None = None, by_shape: Array | None = None
    ) -> Verdicts:
        """By shape alone, or with the images' `evidence` and the scores `by_shape` alone."""
        poses = usual.robust_poses(self.mean, labels)
        shapes = usual.in_frames(poses, labels)
        blocks = [shapes - self.mean]
        if evidence is not None:
            blocks.append(shapes - usual.in_frames(poses, evidence.fits))
        deviations = np.stack(blocks, axis=1)
        judged = np.flatnonzero(np.isfinite(deviations).any(axis=(1, 2, 3)))
        trusted = sample = judged[usual.spread_over(len(judged), usual.MOST_SHAPES)]
        groups = groups_of(np.array([self.mean, *shapes[sample[:NEIGHBOURHOODS]]]))
        verdicts = Verdicts.blank(*labels.shape[:2])
        for rows in [sample] * (ROUNDS - 1) + [judged]:
            support = evidence and Support.of(evidence, trusted)
            for some, normal in self._held_out(rows, trusted, deviations):
                fault = all_faults(normal, deviations[some], shapes[some], groups)
                part = self._by_fault(fault, labels[some], poses[some])
                if evidence and support and by_shape is not None:
                    _rescore(part, fault, by_shape[some], support.take(some))
                    self._explain_lost(
                        part, fault, labels[some], evidence.fits[some], support.take(some)
                    )
                verdicts.put(some, part)
            trusted = sample[verdicts.scores[sample] < PLAIN]
        # Where all labels scatter more than a normal law says, it takes more to be a suspect.
        excess = usual.median(verdicts.scores[sample], 0) - USUAL_SCORE
        verdicts.scores[:] -= np.clip(excess, 0, MOST_EXCUSED * max(1, len(self.scheme) / DENSE))
        self._check_degenerate(verdicts, labels, poses)
        return verdicts

    def _check_degenerate(self, verdicts: Verdicts, labels: Points, poses: Affine) -> None:
        """Shapes that alignment cannot see into: all points on one spot, or a lone pair."""
        counts = np.isfinite(labels[..., 0]).sum(axis=1)
        is_spot = (counts > 1) & ~usual.is_registrable(labels)
        verdicts.overrule(is_spot, Reason.ODD, labels * np.nan)

        mirrored = labels[:, self.scheme.mirrored_order()]
        is_pair = (counts == 2) & ((np.abs(mirrored - labels) > 0).any(axis=2).sum(axis=1) == 2)
        turns = np.exp(1j * np.angle(as_complex(poses[..., 0])))
        upright = np.nansum(turns) / np.isfinite(turns).sum().clip(1)
        is_turned = is_pair & ((turns * upright.conj()).real < -UPRIGHT)
        verdicts.overrule(is_turned, Reason.SWAPPED, mirrored)
        np.maximum(verdicts.scores, PLAIN, out=verdicts.scores, where=is_spot | is_turned)

    def _held_out(
        self, rows: Rows, trusted: Rows, deviations: Array
    ) -> Iterator[tuple[Rows, Usual]]:
        """Some rows at a time, with a distribution that was learned without them."""
        for fold in range(FOLDS):
            normal = Usual.learn(deviations[trusted[trusted % FOLDS != fold]], self.mean)
            held = rows[rows % FOLDS == fold]
            for start in range(0, len(held), CHUNK):
                self.progress("Weighing the evidence", fold, FOLDS)
                yield held[start : start + CHUNK], normal

    def _by_fault(self, fault: Fault, labels: Points, poses: Affine) -> Verdicts:
        proposals = labels - fault.offsets @ poses[..., :2].mT
        proposals[~fault.named] = np.nan
        order = self.scheme.mirrored_order()
        is_paired = (fault.named[:, order] & fault.named & (order != np.sort(order))).any(axis=1)
        is_whole = (fault.named == np.isfinite(labels[..., 0])).all(axis=1)
        odds = fault.odds - UNPAIRED * (fault.is_exchange & ~is_paired)
        odd = 3 * np.log(fault.unexplained / ODD_NOISE)
        reasons = np.full(len(labels), REASONS.index(Reason.OFF))
        part = Verdicts(np.maximum(odds, odd), reasons, proposals, fault.strays)
        part.overrule(is_whole, Reason.SHIFTED, proposals)
        part.overrule(fault.is_exchange, Reason.EXCHANGED, proposals)
        part.overrule(fault.is_exchange & is_paired, Reason.SWAPPED, proposals)
        part.overrule(odd > odds, Reason.ODD, proposals * np.nan)
        return part

    def _explain_lost(
        self, part: Verdicts, fault: Fault, labels: Points, fits: Points, support: Support
    ) -> None:
        """Overrule the fault where the labels as a whole are not on their object."""
        present, lost = np.isfinite(labels[..., :1]), support.lost - LOST_SPREADS
        rulers = np.hypot(*usual.robust_poses(self.mean, fits)[..., 0].T)
        gaps = mean_over(np.linalg.norm(labels - fits, axis=2)) / rulers
        is_noisy = fault.unexplained > SHIFT_NOISE
        is_far = np.linalg.norm(fault.offsets, axis=2).max(axis=1) > FARTHEST_SHIFT
        is_lost = (lost > 0) & (is_noisy | (lost > part.scores)) & ~fault.is_exchange
        is_stale = np.where(part.have(Reason.SHIFTED), is_far | is_noisy, is_lost)
        is_stale &= gaps > NEAREST_STALE
        is_found = (support.at_fits >= FOUND_SUPPORT)[:, None, None]
        np.maximum(part.scores, lost, out=part.scores, where=lost > 0)
        part.overrule(is_stale, Reason.STALE, np.where(is_found & present, fits, np.nan))

        mirrored = labels[:, self.scheme.mirrored_order()]
        is_mirrored = mean_over(np.linalg.norm(mirrored - fits, axis=2)) / rulers < gaps / 4
        moves = present & (mirrored != labels).any(axis=2, keepdims=True)
        part.overrule(is_mirrored, Reason.SWAPPED, np.where(moves, mirrored, np.nan))


def _rescore(part: Verdicts, fault: Fault, by_shape: Array, support: Support) -> None:
    """Shape says nothing about a shift, and support cannot excuse an exchange."""
    against = support.against(fault.named | part.have(Reason.ODD)[:, None])
    part.scores[:] += SHAPE_SHARE * (by_shape - part.scores) * ~part.have(Reason.SHIFTED)
    part.scores[:] += np.where(fault.is_exchange, against.clip(0), against)
