"""Saving, restoring and reloading the label files, and what the user is told about that."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from landmark_studio.formats import OpenOptions
from landmark_studio.formats.source import SchemeChanged
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.dialogs import ask
from landmark_studio.gui.widgets.notices import NoticeButton
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace import (
    ChangedSinceSave,
    Conflict,
    Conflicts,
    SaveReport,
    Side,
    Workspace,
)

MOST_SAVE_NOTES = 4


def other_label_files(workspace: Workspace) -> list[str]:
    """Return the titles of the labels beside the open ones, which a save leaves out of date."""
    alternatives = workspace.source.alternatives
    return [other.title for other in alternatives if other.may_go_stale]


def has_labels_outside(workspace: Workspace) -> bool:
    """Whether the user opened a folder of images, and its labels were found outside it."""
    return workspace.path.is_dir() and not workspace.source.path.is_relative_to(workspace.path)


def open_without_labels(context: FeatureContext) -> None:
    """Open such a folder as a new set. The labels outside it stay as they are."""
    context.open_path(context.session.workspace.path, OpenOptions("csv"))


def open_in_new_scheme(context: FeatureContext) -> None:
    """Rebuild the window. What the old options said of the scheme is left out."""
    workspace = context.session.workspace
    options = replace(workspace.options, scheme=None, order=None, layout=None)
    context.open_later(workspace.path, options)


class Saver:
    """Works on the label files in the background, one job at a time.

    A save that is asked for during a job runs after it.
    """

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        self._messages = context.session.messages
        self._job: Job | None = None
        self._next_save: Callable[[], None] | None = None
        self.last_report: SaveReport | None = None  # of the last save that had something to write
        self._last_saved_revision: int | None = None
        self._has_failed = False
        self._listed_images = self._workspace.images  # as they were when the window was built

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def status_text(self) -> str:
        """Says for the status bar whether everything is saved."""
        workspace = self._workspace
        report = self.last_report
        if self._job is not None:
            return f"{self._job.title}…"
        if not workspace.unsaved:
            source = workspace.source
            place = f"{source.title} files" if source.path.is_dir() else source.path.name
            return f"Saved to {place}" if report else f"No unsaved edits in {place}"
        if report and report.unsupported and self._last_saved_revision == workspace.revision:
            return report.summary.capitalize()
        text = f"{counted(len(workspace.unsaved), 'image')} edited, not saved"
        return f"Save failed: {text}" if self._has_failed else text

    def wait(self) -> None:
        """Block until the running job has ended."""
        if self._job is not None:
            self._job.thread.join()

    def export(self) -> None:
        from landmark_studio.gui.features.files.export_dialog import ExportDialog

        ExportDialog(self._context).open()

    # Saving

    def save(
        self,
        choices: Mapping[Conflict, Side] | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """Save all edits. `choices` settle conflicts, and `then` runs if everything was saved."""
        if self._job is not None:
            self._next_save = partial(self.save, choices, then)
            return
        self._start(
            "Saving",
            partial(self._workspace.save, choices=choices),
            done=partial(self._saved, then),
            failed=partial(self._save_failed, choices or {}),
            moves_labels=False,
        )

    def _saved(self, then: Callable[[], object], report: SaveReport) -> None:
        self._has_failed = False
        if report.files or report.unsupported:
            self.last_report = report
            self._last_saved_revision = self._workspace.revision
        sentences = [f"{report.summary.capitalize()}.", *report.notes[:MOST_SAVE_NOTES]]
        stale = other_label_files(self._workspace)
        if report.files and stale:
            sentences.append(f"The other labels here are now out of date: {', '.join(stale)}.")
        text = " ".join(sentences)
        if report.unsupported:
            self._messages.warn(text, NoticeButton("Export…", self.export))
            return
        if self._has_lost_images():
            text += " Another program has renamed or removed images."
            self._messages.warn(text, NoticeButton("Open Again", self._open_again))
        elif report.notes:
            self._messages.warn(text)
        else:
            self._messages.tell(text)
        then()

    def _has_lost_images(self) -> bool:
        images = self._workspace.images
        return images is not self._listed_images and not set(images).issuperset(self._listed_images)

    def _save_failed(self, choices: Mapping[Conflict, Side], error: StudioError) -> None:
        self._has_failed = not isinstance(error, Conflicts)
        if isinstance(error, Conflicts):
            from landmark_studio.gui.features.files.conflicts import ask_about_conflicts

            ask_about_conflicts(
                self._context, error.conflicts, lambda more: self.save({**choices, **more})
            )
            return
        if isinstance(error, SchemeChanged):
            way_out = NoticeButton("Open Again", self._open_again)
        else:
            way_out = NoticeButton("Export…", self.export)
        self._messages.complain(f"Not saved; your edits are kept. {error}", way_out)

    # Restoring

    def restore(self) -> None:
        """Offer to take back the last save, or an export that has replaced the open labels."""
        from landmark_studio.gui.features.files.outputs import restore_question, restore_replaced
        from landmark_studio.workspace.outputs.replaced import can_restore_output

        page = self._context.page
        for place in (self._workspace.source.path, self._workspace.path):
            if can_restore_output(place):
                restore = partial(restore_replaced, self._context, place)
                ask(page, "Restore", restore_question(place), {"Restore": restore})
                return
        if not self._workspace.can_restore:
            self._messages.tell("The label files are as they were before any save.")
            return
        last = "change of landmarks" if self._workspace.last_save_changed_scheme else "save"
        text = (
            f"Put the label files back as they were before the last {last}?\n\n"
            "Repeat this to go back further, as far as the originals."
        )
        ask(page, "Restore", text, {"Restore": self._restore_last_save})

    def _restore_last_save(self, force: bool = False) -> None:
        workspace = self._workspace
        work = partial(workspace.restore, force=force)
        if changes_scheme := workspace.last_save_changed_scheme:
            from landmark_studio.tasks.restore import restore

            # The window's own workspace stays in the scheme in which its widgets still draw.
            work = partial(restore, workspace.path, force=force, options=workspace.options)

        def restored(files: list[Path]) -> None:
            if changes_scheme:
                open_in_new_scheme(self._context)
                return
            self.last_report = None
            self._session.document.files_changed.emit()
            self._session.predictor.train_soon()
            self._messages.tell(f"Restored {counted(len(files), 'file')}.")

        def failed(error: StudioError) -> None:
            if isinstance(error, ChangedSinceSave):
                anyway = partial(self._restore_last_save, force=True)
                ask(self._context.page, "Restore", str(error), {"Restore Anyway": anyway})
            else:
                self._messages.complain(str(error))

        if self._job is None:
            self._start("Restoring", work, restored, failed)

    # Reloading

    def reload(self) -> None:
        """Show what other programs have changed. Unsaved edits stay."""

        def reloaded(_: None) -> None:
            if self._workspace.images != self._listed_images:
                self._open_again()
                return
            self._session.viewer.reload_images()
            self._session.document.files_changed.emit()
            self._session.predictor.train_soon()
            self._messages.tell("Reloaded the labels and images.")

        def failed(error: StudioError) -> None:
            if isinstance(error, SchemeChanged):
                self._open_again()
            else:
                self._messages.complain(str(error))

        if self._job is None:
            self._start("Reloading", lambda progress: self._workspace.refresh(), reloaded, failed)

    def _open_again(self) -> None:
        """Rebuild the window, because the set has other images or landmarks. No edit is lost."""
        self._context.open_later(self._workspace.path, self._workspace.options)

    # Running a job

    def _start(
        self,
        title: str,
        work: Callable[..., object],
        done: Callable[..., None],
        failed: Callable[[StudioError], None],
        moves_labels: bool = True,
    ) -> None:
        ended = partial(self._ended, moves_labels)
        self._job = self._session.jobs.start(
            title, work, done=done, failed=failed, ended=ended, own_process=False
        )
        self._session.changed.emit()  # `status_text` has changed

    def _ended(self, has_moved_labels: bool) -> None:
        self._job = None
        changed = set(self._workspace.touched) if has_moved_labels else ()
        self._session.document.announce_change(changed)
        next_save = self._next_save
        self._next_save = None
        if next_save is not None:
            next_save()
