"""A model's predictions for a whole set, and which of them are still to be proposed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.opinions.pairing import PairingRule, pair_instances
from landmark_studio.analysis.opinions.stack import InstanceStack
from landmark_studio.assist.added_landmarks import with_proposed
from landmark_studio.labels import Author, Edit, Instance, Instances
from landmark_studio.labels.boxes import match_boxes
from landmark_studio.labels.differences import TOLERANCE, by_key
from landmark_studio.labels.matching import finite_mean
from landmark_studio.workspace.boxes import waiting_boxes
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.predicted_tracks import prediction_behind
from landmark_studio.workspace.workspace import Workspace

WORTH_A_LOOK = 0.85  # the confidence below which a point is pointed out, though not doubtful


class Proposal(NamedTuple):
    """An instance that has unconfirmed points."""

    image: str
    instance: Instance
    confidences: NDArray[np.float64]  # of each point; NaN for a label, or if the model gave none

    @property
    def confidence(self) -> float:
        """The confidence of its least sure point, or NaN if none has any."""
        return float(np.fmin.reduce(self.confidences))

    def weakest_unmarked(self, doubtful_below: float) -> list[int]:
        """Return the least sure of the points that get no warning, unless it is sure enough."""
        unmarked = np.where(self.confidences >= doubtful_below, self.confidences, np.inf)
        return [int(unmarked.argmin())] if unmarked.min() < WORTH_A_LOOK else []

    def is_surer_than(self, least: float) -> bool:
        """Whether every unconfirmed point has at least this confidence. An unknown one is 0."""
        confidences = np.nan_to_num(self.confidences[self.instance.proposed])
        return bool(len(confidences) and (confidences >= least).all())


@dataclass(frozen=True, eq=False)
class MachineLabels:
    """Predictions in a set's own scheme, by its images. Each is known by its row in `stack`.

    They enter the journal only with an edit to their image, so looking writes nothing.
    """

    name: str  # of their source, for people and for the history
    stack: InstanceStack
    confidences: NDArray[np.float64]  # (rows, landmarks)
    doubtful_below: float
    notes: Sequence[str] = ()  # a sentence on each thing that was passed over

    @classmethod
    def of(
        cls,
        name: str,
        proposals: Sequence[Proposal],
        landmarks: int,
        doubtful_below: float,
        notes: Sequence[str] = (),
    ) -> MachineLabels:
        """Gather proposals. Those of one image must follow each other."""
        by_image: dict[str, list[Instance]] = {}
        for proposal in proposals:
            by_image.setdefault(proposal.image, []).append(proposal.instance)
        confidences = np.array([each.confidences for each in proposals]).reshape(-1, landmarks)
        return cls(name, InstanceStack.of(by_image, landmarks), confidences, doubtful_below, notes)

    @cached_property
    def lowest(self) -> NDArray[np.float64]:
        """For each row the confidence of its least sure point. Without any, that counts as 0."""
        return np.nan_to_num(np.fmin.reduce(self.confidences, axis=1))

    def row_of(self, image: str, instance: Instance) -> int | None:
        """Return the row that the instance's unconfirmed points are from, if they are from one.

        Positions tell, since the journal keeps proposals beyond the life of these rows' keys.
        """
        rows = self.stack.rows(image)
        proposed = instance.proposed
        if not (rows and proposed.any()):
            return None
        offsets = self.stack.points[rows.start : rows.stop, proposed] - instance.points[proposed]
        same = np.flatnonzero((np.abs(offsets) <= TOLERANCE).all(axis=(1, 2))).tolist()
        own = [rows[place] for place in same if self.stack.keys[rows[place]] == instance.key]
        return own[0] if own else rows[same[0]] if same else None

    def proposal(self, image: str, row: int, instance: Instance) -> Proposal:
        """Give the instance that stands for a row that row's confidences."""
        return Proposal(image, instance, np.where(instance.proposed, self.confidences[row], np.nan))

    def shown(self, workspace: Workspace, image: str) -> Instances:
        """Return the image's instances with these proposals, or none if no proposal waits there.

        They take the place of another model's proposals, and never that of a label.
        """
        if not self.stack.rows(image):
            return ()
        kept = self._without_other_proposals(workspace, image, workspace.instances(image))
        if added := workspace.added_landmarks:
            kept = tuple(self._with_added(image, instance, added) for instance in kept)
        offers = self._offers(workspace, image, kept)
        if not offers and all(self.row_of(image, each) is None for each in kept):
            return ()
        return tuple((by_key(kept) | by_key(list(offers.values()))).values())

    def tracks_in(self, workspace: Workspace, image: str) -> list[str | None]:
        """Return the track of each of the image's rows, which may have been edited since."""
        is_edited = workspace.source.holds_predictions and image in workspace.marks(MarkKind.TRACKS)
        predicted = workspace.predicted(image) if is_edited else {}
        tracks = []
        for row in self.stack.rows(image):
            id = prediction_behind(self.stack.points[row], predicted) if predicted else None
            tracks.append(predicted[id].track if id else self.stack.tracks[row])
        return tracks

    def with_rejections(self, workspace: Workspace, edit: Edit) -> Edit:
        """Add marks to an edit, so that what it removes or moves far away is not proposed again."""
        marks: dict[tuple[str, str], Any] = {}
        for image, instances in edit.images.items():
            if not self.stack.rows(image):
                continue
            after = self._without_other_proposals(workspace, image, instances)
            if unclaimed := self._unclaimed(workspace, image, after):
                before = self._without_other_proposals(workspace, image, workspace.instances(image))
                was_unclaimed = self._unclaimed(workspace, image, before)
                offered = self._offers(workspace, image, before)
                keys = {instance.key for instance in after if instance.present.any()}
                rejected = [
                    self._spot(row)
                    for row in unclaimed
                    if row not in was_unclaimed or (row in offered and offered[row].key in keys)
                ]
                if rejected:
                    earlier = workspace.marks(MarkKind.REJECTED).get(image, [])
                    marks[MarkKind.REJECTED, image] = [*earlier, *rejected]
        return replace(edit, marks={**edit.marks, **marks}) if marks else edit

    def _with_added(self, image: str, instance: Instance, added: Sequence[int]) -> Instance:
        """Propose the landmarks that were added to the scheme, if a row was made for this label."""
        label = instance.confirmed()
        for row in self.stack.rows(image):
            if self.stack.keys[row] == instance.key and label.present.any():
                return with_proposed(label, added, self.stack.points[row])
        return instance

    def _without_other_proposals(
        self, workspace: Workspace, image: str, instances: Instances
    ) -> Instances:
        """Take out the instances that only another model has proposed. Their boxes stay."""
        kept = []
        for instance in instances:
            label = instance.confirmed()
            if label is instance or label.present.any() or self.row_of(image, instance) is not None:
                kept.append(instance)
            elif instance.key in by_key(workspace.saved_instances(image)):
                kept.append(label)
        return tuple(kept)

    def _unclaimed(
        self, workspace: Workspace, image: str, instances: Instances
    ) -> dict[int, Instance]:
        """Return, by row, the predictions that were not rejected and are none of the instances."""
        rows = self.stack.rows(image)
        tracks = self.tracks_in(workspace, image)
        unclaimed = {
            row: self._instance(row, track) for row, track in zip(rows, tracks, strict=True)
        }
        ours = [instance for instance in instances if instance.present.any()]
        # Position goes first, since a model often names the individuals otherwise than a person.
        partners = pair_instances(ours, list(unclaimed.values()), PairingRule(by_track=False))
        for partner in partners:
            if partner is not None:
                del unclaimed[rows[partner]]
        taken = {instance.track for instance in ours} - {None}
        unpaired = {one.track for one, other in zip(ours, partners, strict=True) if other is None}
        rejected = workspace.marks(MarkKind.REJECTED).get(image)
        return {
            row: replace(instance, track=None) if instance.track in taken else instance
            for row, instance in unclaimed.items()
            if instance.track not in taken & unpaired
            and not (rejected and self._spot(row) in rejected)
        }

    def _offers(
        self, workspace: Workspace, image: str, instances: Instances
    ) -> dict[int, Instance]:
        """Return the unclaimed rows that the image has room for. They fill waiting boxes first."""
        keys = {instance.key for instance in instances}
        unclaimed = self._unclaimed(workspace, image, instances)
        offers = {row: offer for row, offer in unclaimed.items() if offer.key not in keys}
        if not offers:
            return offers
        in_boxes = self._in_boxes(workspace, image, instances, offers)
        capacity = workspace.source.capacity(image)
        others = [row for row in offers if row not in in_boxes]
        if capacity is not None:
            surest_first = sorted(others, key=lambda row: -self.lowest[row])
            others = sorted(surest_first[: max(capacity - len(instances), 0)])
        return in_boxes | {row: offers[row] for row in others}

    def _in_boxes(
        self, workspace: Workspace, image: str, instances: Instances, offers: Mapping[int, Instance]
    ) -> dict[int, Instance]:
        empty = by_key([instance for instance in instances if not instance.present.any()])
        if not empty:
            return {}
        boxes = {key: box for key, box in waiting_boxes(workspace, image).items() if key in empty}
        rows = list(offers)
        matches = match_boxes(boxes, [offer.points for offer in offers.values()])
        return {
            rows[place]: replace(offers[rows[place]], key=key, track=empty[key].track)
            for key, place in matches.items()
        }

    def _instance(self, row: int, track: str | None) -> Instance:
        stack = self.stack
        key = int(stack.keys[row])
        return Instance.of(stack.points[row], stack.states[row], Author.PROPOSAL, key, track)

    def _spot(self, row: int) -> list[float]:
        """Return the centre of a row's points, by which the journal remembers a rejection."""
        return finite_mean(self.stack.points[row], 0).round(2).tolist()
