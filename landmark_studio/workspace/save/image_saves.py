"""What a save is to do to each image: its edits, merged with the files and fitted to the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.source import Change, Source
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.differences import (
    Difference,
    by_key,
    count_edits,
    differences,
    is_same,
)
from landmark_studio.labels.merge import MOST_ROUNDING, Conflict, Conflicts, Side
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.editing import change_for_format
from landmark_studio.workspace.journal.saves import SavedRecord


@dataclass
class ImageSave:
    """One image's part in a save. The fields that have defaults are filled in along the way."""

    image: str
    stored: Instances  # in the file
    edits: dict[int, Difference]  # by key: from the file's instances to the labels to be saved
    excerpts: dict[int, Excerpt]  # by key: the text of those records, also of returning ones
    rewritten: Instances | None = None  # in the file once earlier text is back, if any is
    change: Change | None = None  # the part of the edits that the format can hold
    records: list[SavedRecord] = field(default_factory=list)  # that change in the file
    unchanged: list[SavedRecord] = field(default_factory=list)  # all rounded away or refused
    unsupported: int = 0  # the count of edits that the format cannot hold
    notes: list[str] = field(default_factory=list)  # for the user

    @property
    def labels(self) -> dict[int, Instance | None]:
        """By key, what each edited instance is to become. None removes it."""
        return {key: edit.new for key, edit in self.edits.items()}

    def fit(self, source: Source, empty_entry: str | None) -> None:
        """Work out what the format can hold of the edits, and so what the file will have.

        `empty_entry` is how the file is to list the image if it is left without instances.
        """
        stored = self.stored if self.rewritten is None else self.rewritten
        change, losses = source.fit(change_for_format(self.image, stored, self.labels))
        is_emptied = not (change.added or any(change.kept))
        self.change = replace(change, empty_entry=empty_entry) if is_emptied else change
        self.notes += losses
        fitted = by_key([*filter(None, change.kept), *change.added])
        # If the format has refused nothing, whatever it has changed is rounding.
        most_rounding = MOST_ROUNDING if losses else np.inf
        for key, _, old, label in self.edits.values():
            new = fitted.get(key)
            unrounded = None
            if new is not None and label is not None:
                unrounded = _without_rounding(new, label, most_rounding)
            record = SavedRecord(key, old, new, unrounded, self.excerpts.get(key))
            if count_edits(old, new) or (old is None and new is not None):
                self.records.append(record)
            else:
                self.unchanged.append(record)
            self.unsupported += count_edits(unrounded, label)


def _without_rounding(fitted: Instance, label: Instance, most_rounding: float) -> Instance:
    """Return `fitted` with the exact points of `label`, except where the format refused one."""
    is_rounded = (np.abs(fitted.points - label.points) <= most_rounding).all(axis=1, keepdims=True)
    return replace(fitted, points=np.where(is_rounded, label.points, fitted.points))


def merge_with_files(
    draft: Draft,
    images: Sequence[str],
    choices: Mapping[Conflict, Side],
    broken: list[StudioError],
    progress: Progress,
) -> list[ImageSave]:
    """Read these images' labels again, and merge the draft's edits with them.

    Raises `Conflicts` for those that `choices` do not decide. An image whose label file cannot
    be read is left out, and the error is appended to `broken`.
    """
    image_saves = []
    conflicts = []
    has_step = False
    for batch in batches(images, "Comparing with the files", progress):
        with draft.writing():
            draft.outdate_snapshots(batch)
            for image in batch:
                try:
                    snapshot = draft.snapshot(image)
                except StudioError as error:
                    broken.append(error)
                    continue
                draft.set_snapshot(image, draft.journalled.note(image, snapshot, is_latest=True))
                if overruled := _apply_choices(draft, image, choices):
                    # Undoing this step gives the file's side of the conflicts.
                    step = {image: overruled}
                    draft.tables.steps.add(draft.number, "Keep my version", step, amend=has_step)
                    has_step = True
                conflicts += draft.merged(image).conflicts
                image_saves.append(_image_save(draft, image))
    if conflicts:
        raise Conflicts(conflicts)
    return image_saves


def _apply_choices(draft: Draft, image: str, choices: Mapping[Conflict, Side]) -> list[Difference]:
    """Journal the image's changes as merged with its file, with the chosen side of each conflict.

    Returns the changes by which the choices overrule the file.
    """
    draft.drop_shared_removals(image)
    conflicts = draft.merged(image).conflicts
    chosen = {conflict: choices[conflict] for conflict in conflicts if conflict in choices}
    all_theirs: dict[Conflict, Side] = {
        conflict: side if conflict.is_doubt else "theirs" for conflict, side in chosen.items()
    }
    as_chosen = draft.merged(image, chosen)
    as_theirs = draft.merged(image, all_theirs)
    before = draft.changes(image)
    updated = [change for key, change in as_chosen.changes.items() if _differ(change, before[key])]
    draft.put_changes(image, updated)
    for conflict, side in chosen.items():
        # A removal that the user insists on gets a new undo step, in place of its first one.
        is_superseded = side == "theirs" or not conflict.is_doubt
        if is_superseded and before[conflict.key].new is None:
            draft.tables.steps.forget_removal(draft.number, image, conflict.key)
    draft.clear_doubts(image, (conflict.key for conflict in chosen))
    return list(differences(as_theirs.instances, as_chosen.instances))


def _differ(one: Difference, other: Difference) -> bool:
    return not (is_same(one.old, other.old) and is_same(one.new, other.new))


def _image_save(draft: Draft, image: str) -> ImageSave:
    snapshot = draft.snapshot(image)
    changes = sorted(draft.merged(image).changes.values(), key=lambda change: change.place)
    edits = {
        change.key: change._replace(new=change.new.confirmed() if change.new else None)
        for change in changes
        if draft.is_unsaved(image, change)
    }
    excerpts = draft.journalled.excerpts(image, snapshot, edits)
    return ImageSave(image, snapshot.instances, edits, excerpts)
