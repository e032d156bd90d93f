"""`Workspace`: an open data set, as the window, the commands and scripts use it.

It reads labels as `OpenLabels` and edits them as `EditableLabels`. Here is what concerns the files:
opening, saving, restoring, and changing their scheme.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.reordered import file_order, waiting_landmarks
from landmark_studio.formats.source import OpenOptions, SchemeChanged
from landmark_studio.labels import Dataset, Scheme, builtin_scheme
from landmark_studio.labels.merge import Conflict, Side
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.labels.starter_recipes import STARTER_SCHEME
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace import undo
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.editable_labels import EditableLabels
from landmark_studio.workspace.following.reopening import catch_up
from landmark_studio.workspace.opening import APPLIED_DRAFT, open_draft
from landmark_studio.workspace.options import MarkKind, Mode
from landmark_studio.workspace.remembered.choices import (
    open_as_chosen,
    remember,
    remember_if_emptied,
)
from landmark_studio.workspace.remembered.moves import note_place
from landmark_studio.workspace.save.outcomes import SaveReport
from landmark_studio.workspace.scheme_changes.planning import (
    SchemeReport,
    plan_change,
    waiting_note,
)
from landmark_studio.workspace.schemes import (
    choose_scheme,
    note_on_guess,
    possible_schemes,
    settle_guess,
)
from landmark_studio.workspace.stored_scheme import StoredScheme
from landmark_studio.workspace.stranded import Stranded, discard_stranded, find_stranded
from landmark_studio.workspace.training_set import training_set

DEFAULT_OPTIONS = OpenOptions()  # overrides nothing
NO_POINTS = Scheme("No points", ())  # given as the scheme, it keeps such a folder from getting that


class Workspace(EditableLabels):
    """The labels of a data set, with the edits that are not yet saved. Get one from `open`.

    Any thread may use it, and edits may go on while another thread saves.
    """

    def __init__(self, path: Path, options: OpenOptions, draft: Draft) -> None:
        super().__init__(path, draft)
        self.options = options

    @classmethod
    def open(
        cls,
        path: str | PathLike[str],
        options: OpenOptions = DEFAULT_OPTIONS,
        mode: Mode | str = Mode.EDIT,
        *,
        remembers: bool = True,
    ) -> Self:
        """Open a folder, a label file or one image. Opening writes nothing beside the data.

        `mode` says which unsaved edits it starts with; its name as a string will do. For
        editing, it `remembers` the options for the next time.
        """
        path = Path(path).absolute()
        mode = Mode.named(mode)
        source, all_options = open_as_chosen(path, options)
        if remembers and mode is Mode.EDIT and _without_empty_scheme(options) != DEFAULT_OPTIONS:
            remember(path, source, _without_empty_scheme(all_options))
        draft = open_draft(path, source, all_options, mode, STARTER_SCHEME)
        narrower = source.narrower_category
        if narrower and draft.source.category == narrower.name:
            all_options = replace(all_options, category=narrower.name)
        workspace = cls(path, all_options, draft)
        workspace._has_track_edits &= mode in (Mode.EDIT, Mode.LOOK)
        return workspace

    @classmethod
    def looking_at(cls, source: PatchingSource) -> Self:
        """As `open` in `Mode.LOOK`, for labels that are open already."""
        options = replace(source.options, format=source.format, pinned=(source.format, source.path))
        draft = open_draft(source.path, source, options, Mode.LOOK, STARTER_SCHEME)
        return cls(source.path, options, draft)

    def close(self) -> None:
        """Release the data set. Unsaved edits stay in the journal."""
        if self._draft.number is not None and not self._journal.is_copy:
            with suppress(StudioError):  # tidying can wait for the next time
                self._draft.tables.steps.fold(self._draft.number)
                self._journal.shrink()
        note_place(self.path, self.source)
        self._journal.close()
        self._draft.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def training_set(
        self, progress: Progress = silent, problems: list[str] | None = None
    ) -> Dataset:
        """Return the samples that a model learns from: the labelled ones that are not excluded."""
        return training_set(self, progress, problems)

    # The scheme

    def possible_schemes(self) -> dict[str, Scheme]:
        """Return the built-in schemes that numbered points could have, by their short names."""
        if self._stored_scheme and self._stored_scheme.added:
            return {}
        return possible_schemes(self.source, self.options)

    def scheme_note(self) -> str | None:
        """Return a sentence on the scheme, if it was guessed or a built-in one could be meant."""
        if waiting := waiting_landmarks(self.source):
            return waiting_note(self.source, waiting)
        return None if self._stored_scheme else note_on_guess(self.source, self.options)

    def assumes_faces(self) -> bool:
        """Whether the set has the starter's scheme only because nothing was labelled yet."""
        if self.options.scheme is not None or self.scheme != builtin_scheme(STARTER_SCHEME):
            return False
        has_work = self.touched or self.redo_title
        return not has_work and not self.source.has_any_labels()

    def indices_among(self, earlier: Sequence[str]) -> list[int]:
        """Return each landmark's index among the names that the set once had, or -1."""
        from landmark_studio.workspace.save.scheme_saves import indices_among

        with self._journal.mutex:
            scope = self._draft.journalled.scope
            return indices_among(self._journal, scope, earlier, self.scheme.names)

    def landmark_history(self) -> dict[tuple[str, ...], list[int]]:
        """Return `indices_among` for each list of names that the set has had, newest first."""
        from landmark_studio.workspace.save.scheme_saves import scheme_saves_in

        with self._journal.mutex:
            saves = scheme_saves_in(self._journal, self._draft.journalled.scope)
        earlier = (save.before.scheme.names for save in reversed(saves))
        versions = [self.scheme.names, file_order(self.source), *earlier]
        return {names: self.indices_among(names) for names in versions}

    def set_scheme(self, scheme: Scheme) -> None:
        """Choose the scheme of a folder without labels, or name points that have no names.

        A name that stays keeps its point. If it moves in the list, the files keep their order.
        """
        self._check_editable()
        self.options = choose_scheme(self._draft, self.path, self.options, scheme)
        self._stored_scheme = StoredScheme.load(self._draft.tables.marks)

    def change_scheme(
        self, change: SchemeChange, progress: Progress = silent, *, dry_run: bool = False
    ) -> SchemeReport:
        """Change the landmarks in the files, as one save. Unsaved edits follow, and stay unsaved.

        Raises `StudioError`, and changes nothing, if the files cannot hold the change.
        """
        from landmark_studio.workspace.save.saving import finish_earlier_saves
        from landmark_studio.workspace.scheme_changes.saving import save_change

        if not change.sentences():
            return SchemeReport(change)
        if change.removed and self.unsaved_tracks:  # predictions are known by their points
            raise StudioError(f"{self.source.path}: save the edits to its tracks first")
        plan = partial(plan_change, self._draft, self.options, change, progress)
        if dry_run:
            return plan().report
        self._check_editable()
        self._journal.create()
        with self._stepping, self._journal.save_lock(progress):
            undo.finish_interrupted(self._draft)
            finish_earlier_saves(self._draft, progress)
            self._catch_up()
            planned = plan()
            save_change(self._draft, self.path, self.options, planned, progress)
            self._note_scheme()
        return planned.report

    # The files

    def save(
        self,
        progress: Progress = silent,
        choices: Mapping[Conflict, Side] | None = None,
        only: Collection[str] | None = None,
    ) -> SaveReport:
        """Write the confirmed edits into the label files. Editing may go on meanwhile.

        Raises `Conflicts` where a file changed too: call again with "mine" or "theirs" for each.
        With `only`, the edits to other images stay unsaved.
        """
        from landmark_studio.workspace.save.saving import save  # kept off the launch path

        self._check_editable()
        with self._stepping:
            undo.finish_interrupted(self._draft)
        if self.unsaved:
            settle_guess(self._draft.journalled, self.options)
        tracks = dict(self.unsaved_tracks)
        if only is not None:
            tracks = {image: tracks[image] for image in only if image in tracks}
        try:
            report = save(self._draft, self._catch_up, progress, choices or {}, only, tracks)
        finally:
            with self._journal.mutex:
                self._editor.forget_marks()
        if waiting_landmarks(self.source):
            report = self._save_waiting(report, progress)
        if report.files:
            remember_if_emptied(self.path, self.source)
            note_place(self.path, self.source)
        return replace(report, notes=(*report.notes, *self.remarks()))

    def leave_for_apply(self, leave: bool) -> None:
        """Say whether the next `apply` command goes on from these unsaved edits."""
        self.set_mark(MarkKind.APPLIED, APPLIED_DRAFT, self._draft.number if leave else None)

    @property
    def last_save(self) -> int | None:
        """The number of the newest save that was not taken back. A later save has a higher one."""
        return self._draft.journalled.last_save()

    @property
    def can_restore(self) -> bool:
        """Whether there is a save to take back."""
        return self.last_save is not None

    def restore(self, progress: Progress = silent, *, force: bool = False) -> list[Path]:
        """Put the files back as they were before the last save; repeat to reach the originals.

        Raises `ChangedSinceSave` if that would lose another program's change, unless `force`.
        """
        from landmark_studio.workspace.save.restoring import restore  # kept off the launch path

        self._check_editable()
        self._check_scheme()
        files = restore(self._draft, self._catch_up, self._open_in_stored_scheme, progress, force)
        with self._journal.mutex:
            self._editor.forget_marks()
        return files

    @property
    def last_save_changed_scheme(self) -> bool:
        """Whether `restore` would take back a change of scheme."""
        from landmark_studio.workspace.save.scheme_saves import SchemeSave

        last = SchemeSave.all(self._journal).get(self._draft.journalled.last_save() or 0)
        return (
            last is not None and last.before.to_json()["scheme"] != last.after.to_json()["scheme"]
        )

    def refresh(self) -> None:
        """Show what other programs have changed in the files. Unsaved edits stay.

        Raises `SchemeChanged` if the files now have other landmarks: open the set again.
        """
        self._journal.find()
        self._catch_up(thorough=True)
        with self._journal.mutex:
            self._draft.outdate_snapshots()

    # Edits that cannot be shown

    def stranded(self) -> list[Stranded]:
        """Return the unsaved edits that these labels cannot show, such as to a deleted image."""
        found = self._stranded
        if found is None:
            found = find_stranded(self._draft.journalled, self._draft.lost)
            self._stranded = found
        return found

    def discard_stranded(self) -> None:
        """Delete the stranded edits, except those to other labels that can still be opened."""
        self._check_editable()
        if self._journal.folder is not None:
            with self._journal.mutex:
                discard_stranded(self._draft.journalled, self._draft.lost)
                self._stranded = None
                self._draft.lost = set()
                self._draft.reload()

    @property
    def journal_damage(self) -> str | None:
        """A sentence that names the journal, if it was damaged and could not be used."""
        return self._journal.damage

    def remarks(self) -> list[str]:
        """Return a sentence on each reason why edits that were once made are not shown."""
        damage = [self.journal_damage] if self.journal_damage else []
        return damage + [each.sentence for each in self.stranded()]

    def _catch_up(self, *, thorough: bool = False) -> None:
        """Bring the source up to date with the disk, and drop the caches that depend on it."""
        self._check_scheme()
        draft = self._draft
        lost_before = draft.lost
        scope_before = draft.journalled.scope
        self.path = catch_up(draft, self.path, self.options, thorough=thorough)
        # So that background jobs open the same labels, and see them in the same order.
        source = self.source
        order = None if source.scheme.names == file_order(source) else source.scheme.names
        self.options = replace(self.options, order=order, pinned=(source.format, source.path))
        with self._journal.mutex:
            self._editor.forget_marks()
            self._editor.forget_images()
        if thorough or lost_before or draft.lost or scope_before != draft.journalled.scope:
            self._stranded = None

    def _save_waiting(self, report: SaveReport, progress: Progress) -> SaveReport:
        """Write the waiting landmarks that are complete, and say so of those that are not."""
        from landmark_studio.workspace.scheme_changes.saving import save_waiting

        with self._stepping, self._journal.save_lock(progress):
            self._check_scheme()
            if written := save_waiting(self._draft, self.path, self.options, progress):
                self._note_scheme()
                files = tuple(dict.fromkeys([*report.files, *written.files]))
                report = replace(report, files=files, unsupported=len(self.unsaved))
                report = replace(report, notes=(*report.notes, *written.notes))
        if waiting := waiting_landmarks(self.source):
            return replace(report, notes=(waiting_note(self.source, waiting), *report.notes))
        return report

    def _open_in_stored_scheme(self) -> None:
        from landmark_studio.workspace.scheme_changes.saving import use_source

        stored = StoredScheme.load(self._draft.tables.marks)
        source = stored.open(self.path, self.options) if stored else None
        if source is not None:  # else the save was to another category
            use_source(self._draft, source)
            self._note_scheme()

    def _note_scheme(self) -> None:
        """Go on in the scheme that this workspace has just stored."""
        self._stored_scheme = StoredScheme.load(self._draft.tables.marks)
        assert self._stored_scheme is not None
        old_layout = self.options.layout
        self.options = self._stored_scheme.options_from(self.options)
        if self.options.layout != old_layout:
            remember(self.path, self.source, self.options)
        self._stranded = None

    def _check_scheme(self) -> None:
        """Another window's change may not show in the files, as when it only reorders points."""
        if StoredScheme.load(self._draft.tables.marks) != self._stored_scheme:
            raise SchemeChanged(self.source.path)


def _without_empty_scheme(options: OpenOptions) -> OpenOptions:
    """`NO_POINTS` is no choice of the user's, so it is not remembered."""
    return replace(options, scheme=options.scheme or None)
