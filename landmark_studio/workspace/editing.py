"""An edit's way into the journal: checking it, making it an undo step, and warning of losses."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from landmark_studio.formats.source import Change, PredictedTracks
from landmark_studio.labels import Edit, Instance, Instances, Specimen, State
from landmark_studio.labels.differences import Difference, by_key, differences, label_to_save
from landmark_studio.labels.specimen import UNSTATED
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal.steps import MarkChange
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.predicted_tracks import unsaved_tracks

# Whether a format has room for an instance depends on the image's other changes, so those are
# checked along with an edit. With more than this many, that would be too slow.
_FEW_CHANGES = 50


class DraftEditor:
    """Writes edits and marks into a draft. Hold the journal's mutex for all but `marks`."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._marks: dict[str, dict[str, Any]] = {}  # a cache, by kind and key
        self._unsaved_tracks: PredictedTracks | None = None  # a cache of what the marks say
        self._images = frozenset[str]()  # a cache of the source's list, for quick look-ups

    def apply(self, edit: Edit, *, amend: bool) -> dict[str, list[Difference]]:
        """Journal an edit as one undo step, or with `amend` as part of the last one.

        Returns, by image, the changes to check against the format.
        """
        draft = self._draft
        images = {}
        for image, instances in edit.images.items():
            instances = self._checked(image, instances)
            if any(differences(draft.merged(image).instances, instances)):
                images[image] = instances
        marks = {}
        for (kind, key), value in edit.marks.items():
            old = self.marks(kind).get(key)
            if old != value:
                marks[kind, key] = MarkChange(old, value)
        if not (images or marks):
            return {}

        with draft.writing():
            changes = {image: draft.set_instances(image, new) for image, new in images.items()}
            step = draft.tables.steps.add(
                draft.number, edit.title, changes, amend=amend, source=edit.source
            )
            draft.tables.steps.extend_marks(step, marks)
            for (kind, key), mark in marks.items():
                self._store_mark(kind, key, mark.new)
                self.forget_marks()

        for image in images:
            all_changes = draft.merged(image).changes
            if len(all_changes) <= _FEW_CHANGES:
                changes[image] = list(all_changes.values())
        return changes

    def marks(self, kind: str) -> Mapping[str, Any]:
        """Return the marks of one kind. Once they are cached, this waits for no running save."""
        marks = self._marks.get(kind)
        if marks is None:
            with self._draft.journal.mutex:
                marks = self._marks.setdefault(kind, self._draft.tables.marks.of_kind(kind))
        return MappingProxyType(marks)

    def unsaved_tracks(self) -> PredictedTracks:
        """Return the unsaved edits to the tracks of predictions."""
        tracks = self._unsaved_tracks
        if tracks is None:
            with self._draft.journal.mutex:
                marks = self.marks(MarkKind.TRACKS), self.marks(MarkKind.TRACKS_IN_FILE)
                tracks = self._unsaved_tracks = unsaved_tracks(*marks)
        return tracks

    def set_mark(self, kind: str, key: str, value: Any) -> None:
        """Journal a mark without an undo step."""
        self._store_mark(kind, key, value)
        self.forget_marks()
        self._draft.revision += 1

    def set_marks(self, kind: str, values: Mapping[str, Any]) -> None:
        """Journal some marks without an undo step, and without reading all others again."""
        known = {**self.marks(kind), **values}
        with self._draft.journal.transaction():
            for key, value in values.items():
                self._store_mark(kind, key, value)
        self._marks[kind] = {key: value for key, value in known.items() if value is not None}
        self._unsaved_tracks = None

    def forget_marks(self) -> None:
        self._marks = {}
        self._unsaved_tracks = None

    def forget_images(self) -> None:
        self._images = frozenset()

    def _store_mark(self, kind: str, key: str, value: Any) -> None:
        with self._draft.journal.transaction():
            self._draft.tables.marks.set(kind, key, value)
            if kind == MarkKind.NOTES:  # they name instances by key
                self._draft.keep_identities(key)

    def _checked(self, image: str, instances: Instances) -> Instances:
        draft = self._draft
        shown = draft.merged(image).instances
        is_known = shown or image in draft.touched or self._is_listed(image)
        if not is_known or image in draft.lost:
            raise StudioError(f"{draft.source.path}: there is no image {image}")
        stored = draft.snapshot(image).instances
        if draft.source.shares_records:
            instances = _with_removed_ones_emptied(instances, shown, stored)
        instances = _with_specimens(instances, shown, draft.source.new_specimen(image))
        with_fixed_track = () if draft.source.changes_tracks else stored
        return _checked_instances(
            image, instances, shown, with_fixed_track, len(draft.source.scheme)
        )

    def _is_listed(self, image: str) -> bool:
        if image not in self._images:
            self._images = frozenset(self._draft.source.images)
        return image in self._images


def _with_removed_ones_emptied(new: Instances, shown: Instances, stored: Instances) -> Instances:
    """Keep the stored instances that `new` lacks, but without their points."""
    stored_keys = by_key(stored)
    emptied = {
        one.key: one.marked(one.present, State.MISSING) for one in shown if one.key in stored_keys
    }
    return tuple((emptied | by_key(new)).values())


def _with_specimens(new: Instances, shown: Instances, for_new: Specimen) -> Instances:
    """Fill in the IDs and scales that an edit leaves unstated, and check those that it states."""
    shown_by_key = by_key(shown)
    filled = list(new)
    for place, instance in enumerate(new):
        before = shown_by_key.get(instance.key)
        if before is instance:
            continue
        old = before.specimen.over(for_new) if before else for_new
        instance.specimen.check(old)
        is_foreign = before is None and for_new == UNSTATED  # as from labels in another format
        specimen = UNSTATED if is_foreign else instance.specimen.over(old)
        if specimen != instance.specimen:
            filled[place] = replace(instance, specimen=specimen)
    return tuple(filled)


def _checked_instances(
    image: str, new: Instances, shown: Instances, with_fixed_track: Instances, point_count: int
) -> Instances:
    """Raise for what must never enter the journal, or else return the `new` instances.

    An instance that names no track keeps the one that it was `shown` with.
    """
    if len(by_key(new)) < len(new):
        raise StudioError(f"{image}: two instances have the same key")
    shown_by_key = by_key(shown)
    checked = list(new)
    for place, instance in enumerate(new):
        before = shown_by_key.get(instance.key)
        if before is instance:
            continue
        if len(instance) != point_count:
            raise StudioError(f"{image}: {len(instance)} points, where the set has {point_count}")
        if before is None:
            continue
        if (instance.proposed & before.confirmed().present).any():
            raise StudioError(f"{image}: a proposal cannot take the place of a label")
        if instance.track is None:
            checked[place] = replace(instance, track=before.track)
        elif instance.track != before.track and instance.key in by_key(with_fixed_track):
            raise StudioError(f"{image}: an instance that is saved keeps its individual")
    return tuple(checked)


def change_for_format(
    image: str, stored: Instances, labels: Mapping[int, Instance | None]
) -> Change:
    """Describe edits as a format takes them: by place in the file, and without proposals.

    `labels` has, by key, the instances that are not to stay as `stored` has them.
    """
    kept = list[Instance | None](stored)
    edited = []
    not_stored = dict(labels)
    for place, instance in enumerate(stored):
        if instance.key in not_stored:
            kept[place] = label_to_save(not_stored.pop(instance.key), is_stored=True)
            edited.append(place)
    added = (label_to_save(instance, is_stored=False) for instance in not_stored.values())
    return Change(image, tuple(kept), tuple(filter(None, added)), edited)


def format_warnings(draft: Draft, changes: Mapping[str, Collection[Difference]]) -> list[str]:
    """Return a sentence on each thing among these changes that the format cannot hold."""
    sentences: list[str] = []
    for image, of_image in changes.items():
        labels = {change.key: change.new for change in of_image}
        try:
            with draft.journal.mutex:
                stored = draft.snapshot(image).instances
            _, losses = draft.source.fit(change_for_format(image, stored, labels))
        except StudioError as error:
            losses = [f"This cannot be saved yet: {error}"]
        sentences += losses
    return list(dict.fromkeys(sentences))
