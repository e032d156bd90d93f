"""The part of `Workspace` that edits labels and marks, and undoes that."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from landmark_studio.formats.source import PredictedTracks
from landmark_studio.labels import Edit, Instances
from landmark_studio.labels.differences import differences
from landmark_studio.labels.proposals import with_proposals
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace import undo
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.editing import format_warnings
from landmark_studio.workspace.open_labels import OpenLabels
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.stranded import Stranded

_IMAGES_AT_ONCE = 4  # of a large edit; a thread that reads labels waits for so many


class DecisionTitles(NamedTuple):
    """The titles of the undo steps that set a mark, and that remove it."""

    setting: str
    removing: str


# The kinds of mark that are review decisions, and so can be undone.
DECISION_TITLES: dict[str, DecisionTitles] = {
    MarkKind.EXCLUDED: DecisionTitles("Leave the image out", "Take the image in again"),
    MarkKind.KEPT: DecisionTitles("Keep the label", "Raise the label again"),
    MarkKind.DISMISSED: DecisionTitles("Dismiss the object", "Raise the object again"),
}


class EditableLabels(OpenLabels):
    """Labels whose edits go into the journal. Nothing here touches the label files."""

    def __init__(self, path: Path, draft: Draft) -> None:
        super().__init__(path, draft)
        self._stranded: list[Stranded] | None = None  # a cache, which an undo may outdate
        # A large undo lets go of the journal between its batches. This keeps edits out meanwhile.
        self._stepping = threading.RLock()

    def apply(self, edit: Edit) -> list[str]:
        """Journal one undo step. Returns a sentence on each thing that the format cannot hold."""
        return self._apply(edit, amend=False)

    def amend(self, edit: Edit) -> list[str]:
        """As `apply`, but the edit joins the last undo step."""
        return self._apply(edit, amend=True)

    def apply_in_batches(self, edit: Edit, progress: Progress = silent) -> list[str]:
        """As `apply`, for an edit to many images. Other threads can read the labels meanwhile.

        One that fails is taken back, and so is, at the next opening, one that a kill cut short.
        """
        self._check_editable()
        sentences = []
        with self._stepping:
            undo.finish_interrupted(self._draft)
            try:
                for images in batches(list(edit.images), edit.title, progress, _IMAGES_AT_ONCE):
                    part = {image: edit.images[image] for image in images}
                    sentences += self._apply_part(replace(edit, images=part, marks={}))
                sentences += self._apply_part(replace(edit, images={}), is_last=True)
            except Exception:
                with suppress(StudioError):  # the next edit or save tries again
                    undo.finish_interrupted(self._draft)
                raise
        return list(dict.fromkeys(sentences))

    def unsupported(self, edit: Edit) -> list[str]:
        """Return a sentence on each thing that the format could not hold if `edit` were applied."""
        changes = {
            image: list(differences(self.saved_instances(image), instances))
            for image, instances in edit.images.items()
        }
        return format_warnings(self._draft, changes)

    def propose(self, images: Mapping[str, Instances]) -> None:
        """Journal a model's proposals in place of its earlier ones, without an undo step.

        Pass each image's instances with the proposals put in. Labels stay as they are now,
        whatever is passed, so a result that arrives late does no harm.
        """
        self._check_editable()
        with self._draft.writing():
            for image, guesses in images.items():
                self._draft.set_instances(image, with_proposals(self.instances(image), guesses))

    def track_edit(self, tracks: PredictedTracks) -> Edit:
        """Make the edit that gives predictions in the label file these tracks.

        It notes what they have now, so that an undo knows the way back even after a save.
        """
        if not tracks:
            return Edit("Assign", {})
        self._has_track_edits = True
        in_file = {
            image: {id: one.track for id, one in self.source.predicted(image).items()}
            for image in tracks
        }
        unsaved = self.unsaved_tracks
        now = {image: {**in_file[image], **unsaved.get(image, {})} for image in tracks}
        with self._journal.transaction():
            self._editor.set_marks(MarkKind.TRACKS_IN_FILE, in_file)
            self._editor.set_marks(MarkKind.TRACKS, now)
        marks = {(MarkKind.TRACKS.value, image): {**now[image], **tracks[image]} for image in now}
        return Edit("Assign", {}, marks)

    def set_mark(self, kind: MarkKind | str, key: str, value: Any) -> None:
        """Journal a JSON value, or with None remove it. A review decision is an undo step."""
        self._check_editable()
        if kind in DECISION_TITLES:
            title = (
                DECISION_TITLES[kind].removing if value is None else DECISION_TITLES[kind].setting
            )
            self.apply(Edit(title, {}, {(kind, key): value}))
        elif value is not None or key in self.marks(kind):
            with self._journal.mutex:
                self._editor.set_mark(kind, key, value)

    def set_marks(self, kind: MarkKind, values: Mapping[str, Any]) -> None:
        """As `set_mark`, for many marks that are no review decisions."""
        self._check_editable()
        with self._journal.mutex:
            self._editor.set_marks(kind, values)

    def undo(self, progress: Progress = silent) -> Edit | None:
        """Take back the last step, saved or not. Returns what was put in place, if anything.

        What another program has changed since the step stays.
        """
        return self._replay(progress, redo=False)

    def redo(self, progress: Progress = silent) -> Edit | None:
        """Do the step that was last undone again. Returns what was put in place, if anything."""
        return self._replay(progress, redo=True)

    def step_size(self, *, redo: bool) -> int:
        """Count the instances that the next undo or redo would change."""
        step = undo.next_step(self._draft, redo=redo)
        return self._draft.tables.steps.size(step.number) if step else 0

    @property
    def undo_title(self) -> str | None:
        step = undo.next_step(self._draft, redo=False)
        return step.title if step else None

    @property
    def redo_title(self) -> str | None:
        step = undo.next_step(self._draft, redo=True)
        return step.title if step else None

    def _apply(self, edit: Edit, *, amend: bool) -> list[str]:
        self._check_editable()
        with self._stepping, self._journal.mutex:
            undo.finish_interrupted(self._draft)
            changes = self._editor.apply(edit, amend=amend)
        return format_warnings(self._draft, changes)

    def _apply_part(self, part: Edit, *, is_last: bool = False) -> list[str]:
        draft = self._draft
        with draft.writing():
            is_begun = draft.tables.drafts.replaying(draft.number) is not None
            revision = draft.revision
            changes = self._editor.apply(part, amend=is_begun)
            if is_begun or draft.revision != revision:
                undo.set_partial(draft, not is_last)
        return format_warnings(draft, changes)

    def _replay(self, progress: Progress, *, redo: bool) -> Edit | None:
        with self._stepping:
            edit = undo.replay_next(self._draft, redo=redo, progress=progress)
        with self._journal.mutex:
            self._editor.forget_marks()
            if edit is not None and self._draft.lost:
                self._stranded = None
        return edit

    def _check_editable(self) -> None:
        if self._journal.is_copy:
            raise StudioError(f"{self.path}: opened only to be looked at")
