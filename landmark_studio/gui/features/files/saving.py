"""Save and restore, in the background, and what the user is told about them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from landmark_studio.formats.source import SchemeChanged
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.session.session import Notice, Session
from landmark_studio.gui.widgets.dialogs import ask
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.workspace import ChangedSinceSave, Conflict, Conflicts, SaveReport, Side


class Saver:
    """One save is in flight at a time; a request meanwhile runs after it."""

    def __init__(self, session: Session, parent: QWidget, reopen: Callable[..., None]) -> None:
        self._reopen = reopen
        self._session, self._workspace, self._parent = session, session.workspace, parent
        self._job: Job | None = None
        self._next: Callable[[], None] | None = None
        self._last: tuple[int, SaveReport] | None = None  # with the revision that it left
        self._has_failed = False
        self._images = session.workspace.images  # as the window lists them

    @property
    def is_busy(self) -> bool:
        return self._job is not None

    @property
    def state(self) -> str:
        workspace = self._workspace
        if self._job is not None:
            return f"{self._job.title}…"
        if not workspace.unsaved:
            return f"Saved to {self._place}" if self._last else f"No unsaved edits in {self._place}"
        if self._last and self._last[0] == workspace.revision and self._last[1].unsupported:
            return self._last[1].summary.capitalize()
        failure = "Save failed: " * self._has_failed
        return f"{failure}{counted(len(workspace.unsaved), 'image')} edited, not saved"

    @property
    def _place(self) -> str:
        source = self._workspace.source
        return f"{source.title} files" if source.path.is_dir() else source.path.name

    def wait(self) -> None:
        if self._job is not None:
            self._job.thread.join()

    def save(
        self,
        choices: Mapping[Conflict, Side] | None = None,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """`then` runs only if everything was saved."""
        if self._job is not None:
            self._next = partial(self.save, choices, then)
            return
        save = partial(self._workspace.save, choices=choices)
        self._start(
            "Saving",
            save,
            partial(self._saved, then),
            partial(self._save_failed, choices or {}),
            moves_labels=False,
        )

    def restore(self) -> None:
        from landmark_studio.gui.features.files.outputs import restore_replaced
        from landmark_studio.workspace.outputs.replaced import can_restore_output

        for place in self._workspace.source.path, self._workspace.path:
            if can_restore_output(place):
                text = f"Put {place} back as it was before the last output replaced files there?"
                restore = partial(restore_replaced, self._session, self._parent, place)
                ask(self._parent, "Restore", text, {"Restore": restore})
                return
        if not self._workspace.can_restore:
            self._session.tell("The label files are as they were before any save.")
            return
        text = (
            "Put the label files back as they were before the last save?\n\n"
            "Repeat this to go back further, as far as the originals."
        )
        ask(self._parent, "Restore", text, {"Restore": self._restore})

    def reload(self) -> None:
        """Show what other programs have changed. Unsaved edits stay."""

        def reloaded(_: None) -> None:
            if self._workspace.images != listed:
                self._open_again()
                return
            self._session.reload_images()
            self._session.predictor.labels_changed()
            self._session.tell("Reloaded the labels and images.")

        def failed(error: StudioError) -> None:
            if isinstance(error, SchemeChanged):
                self._open_again()
            else:
                self._session.complain(str(error))

        listed = self._workspace.images
        if self._job is None:
            self._start("Reloading", lambda progress: self._workspace.refresh(), reloaded, failed)

    def _open_again(self) -> None:
        """For other images or landmarks than the window was built for. No edit is lost."""
        workspace = self._workspace
        QTimer.singleShot(0, self._parent, partial(self._reopen, workspace.path, workspace.options))

    def export(self) -> None:
        from landmark_studio.gui.features.files.export_dialog import ExportDialog

        ExportDialog(self._session, self._parent).open()

    def _start(
        self,
        title: str,
        work: Callable[..., object],
        done: Callable[..., None],
        failed: Callable[[StudioError], None] | None,
        moves_labels: bool = True,
    ) -> None:
        self._job = self._session.jobs.start(
            title,
            work,
            done=done,
            failed=failed,
            ended=partial(self._ended, moves_labels),
            in_process=False,
        )
        self._session.changed.emit()

    def _ended(self, has_moved_labels: bool) -> None:
        self._job = None
        self._session.reload_labels(set(self._workspace.touched) if has_moved_labels else ())
        request, self._next = self._next, None
        if request is not None:
            request()

    def _saved(self, then: Callable[[], object], report: SaveReport) -> None:
        self._has_failed = False
        if report.files or report.unsupported:
            self._last = self._workspace.revision, report
        notes = list(report.notes[:4])
        if report.files and (others := self._workspace.source.alternatives):
            stale = [title for title, _, options in others if options.category is None]
            notes += [f"The other labels here are now out of date: {', '.join(stale)}."] * bool(
                stale
            )
        text = " ".join([f"{report.summary.capitalize()}.", *notes])
        if self._has_lost_images() and not report.unsupported:
            text += " Another program has renamed or removed images."
            self._session.noticed.emit(Notice(text, "warning", ("Open Again", self._open_again)))
            then()
        elif report.unsupported:
            self._session.noticed.emit(Notice(text, "warning", ("Export…", self.export)))
        else:
            self._session.noticed.emit(Notice(text, "warning" if report.notes else "info"))
            then()

    def _has_lost_images(self) -> bool:
        images = self._workspace.images
        return images is not self._images and not set(images).issuperset(self._images)

    def _save_failed(self, choices: Mapping[Conflict, Side], error: StudioError) -> None:
        self._has_failed = True
        if not isinstance(error, Conflicts):
            text, action = f"Not saved; your edits are kept. {error}", ("Export…", self.export)
            if isinstance(error, SchemeChanged):
                action = "Open Again", self._open_again
            self._session.noticed.emit(Notice(text, "error", action))
            return
        first, open_ones = error.conflicts[0], error.conflicts

        def settle(conflicts: tuple[Conflict, ...], side: Side) -> Callable[[], None]:
            return partial(self.save, {**choices, **dict.fromkeys(conflicts, side)})

        answers = {
            "Keep Mine": settle((first,), "mine"),
            "Take the File's": settle((first,), "theirs"),
        }
        if first.is_doubt:
            answers = {
                "It Is the Same": answers["Keep Mine"],
                "Drop My Edit": settle((first,), "theirs"),
            }
        if len(open_ones) > 1:
            answers[f"Mine for All {len(open_ones)}"] = settle(open_ones, "mine")
            answers[f"The File's for All {len(open_ones)}"] = settle(open_ones, "theirs")
        self._session.show(first.image)
        self._session.select([] if first.index is None else [first.index], first.key)
        text = "Another program or window changed what you changed too."
        if first.is_doubt:
            text = "Another program changed the file. Is this still the instance that you edited?"
        text += f"\n\n{self._describe(first)}"
        details = "\n".join(map(self._describe, open_ones[:500])) if len(open_ones) > 1 else ""
        ask(self._parent, "Changed on both sides", text, answers, details)

    def _describe(self, conflict: Conflict) -> str:
        what = (
            "an instance" if conflict.index is None else self._session.scheme.names[conflict.index]
        )
        mine, theirs = (
            "removed" if xy is None else "at {:.1f}, {:.1f}".format(*xy)
            for xy in (conflict.mine, conflict.theirs)
        )
        if conflict.is_doubt:
            return f"{conflict.image}: yours is {mine}; the likeliest in the file is {theirs}."
        return f"{conflict.image}, {what}: yours is {mine}; the file's is {theirs}."

    def _restore(self, force: bool = False) -> None:
        def restored(files: list[Path]) -> None:
            self._last = None
            self._session.predictor.labels_changed()
            self._session.tell(f"Restored {counted(len(files), 'file')}.")

        def failed(error: StudioError) -> None:
            if isinstance(error, ChangedSinceSave):
                ask(
                    self._parent,
                    "Restore",
                    str(error),
                    {"Restore Anyway": partial(self._restore, True)},
                )
            else:
                self._session.complain(str(error))

        if self._job is None:
            self._start(
                "Restoring", partial(self._workspace.restore, force=force), restored, failed
            )
