"""Asking before an output replaces files, and putting such files back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.dialogs import ask, choose_file, choose_folder
from landmark_studio.gui.widgets.preferences import recall, remember
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace import ChangedSinceSave
from landmark_studio.workspace.outputs.guard import WouldReplace, check_output
from landmark_studio.workspace.outputs.replaced import can_restore_output, restore_output

HOW_TO_RESTORE = "File > Restore Replaced Files takes this back."
MOST_LISTED = 500


def write_if_allowed(
    session: Session, parent: QWidget, write: Callable[[Path, bool], object], path: Path
) -> None:
    """Call `write(path, force)`, after a question if the file there is one that may be missed."""

    def check(progress: Progress) -> None:
        check_output(session.workspace.source, path)

    def refused(error: StudioError) -> None:
        if isinstance(error, WouldReplace):
            ask_to_replace(parent, path, f"{path} is there already.", partial(write, path, True))
        else:
            session.complain(str(error))

    session.jobs.start(
        "Checking", check, done=lambda _: write(path, False), failed=refused, in_process=False
    )


def ask_to_replace(
    parent: QWidget, out: Path, text: str, write: Callable[[], object], details: Sequence[str] = ()
) -> None:
    """Enter cancels, so that nobody replaces labels by habit."""

    def confirmed() -> None:
        note_replacement(out)
        write()

    question = f"{text}\n\nReplace what is there? {HOW_TO_RESTORE}"
    listed = "\n".join(details[:MOST_LISTED])
    box = ask(parent, "Replace files", question, {"Replace": confirmed}, listed)
    box.setDefaultButton(box.escapeButton())  # type: ignore[call-overload]


def note_replacement(out: Path) -> None:
    """So that `ask_what_to_restore` can offer this place first."""
    remember("replaced", str(out.absolute()))


def ask_what_to_restore(session: Session, parent: QWidget) -> None:
    restore, start = partial(restore_replaced, session, parent), session.output_path("").parent
    answers: dict[str, Callable[[], object]] = {}
    text = "Choose the file or folder in which an export or another output has replaced files."
    if (last := _last_replaced()) and can_restore_output(last):
        text = f"Put {last} back as it was before the last output replaced files there?"
        answers["Restore"] = partial(restore, last)
    answers["Choose a File…"] = partial(choose_file, parent, "Restore a file", restore, start)
    answers["Choose a Folder…"] = partial(choose_folder, parent, "Restore a folder", restore, start)
    ask(parent, "Restore replaced files", text, answers)


def restore_replaced(session: Session, parent: QWidget, out: Path, force: bool = False) -> None:
    def restore(progress: Progress) -> list[Path]:
        files = restore_output(out, progress, force=force)
        session.workspace.refresh()  # they may be the labels that are open
        return files

    def restored(files: list[Path]) -> None:
        session.reload_labels(set(session.workspace.touched))
        session.predictor.labels_changed()
        session.tell(f"Restored {counted(len(files), 'file')}: {out}")

    def failed(error: StudioError) -> None:
        if isinstance(error, ChangedSinceSave):
            anyway = partial(restore_replaced, session, parent, out, True)
            ask(parent, "Restore", str(error), {"Restore Anyway": anyway})
        else:
            session.complain(str(error))

    session.jobs.start("Restoring", restore, done=restored, failed=failed, in_process=False)


def _last_replaced() -> Path | None:
    stored = recall("replaced", "")
    return Path(stored) if stored else None
