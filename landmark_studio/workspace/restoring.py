"""Taking back a save, byte for byte."""

from pathlib import Path

from landmark_studio.errors import StudioError
from landmark_studio.labels import Edit
from landmark_studio.progress import Progress, tracked
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.merge import merge, recognise
from landmark_studio.workspace.originals import Content, FileChange, read_content
from landmark_studio.workspace.saving import batches, writing_alone
from landmark_studio.workspace.view import View


class ChangedSinceSave(StudioError):
    """Nothing was restored, since that would discard another program's change."""


def last_save(view: View) -> int | None:
    """A save may have removed the last label file, and with it all sign of its format."""
    query = "SELECT max(id) FROM saves WHERE source = ? OR (? AND draft IS NOT NULL)"
    return view.journal.value(query, view.source_name, not view.source.path.exists())


def restore(draft: Draft, progress: Progress, force: bool) -> list[Path]:
    """Put back the files of the last save. If this is cut short, doing it again finishes it."""
    view, journal = draft.view, draft.journal
    if last_save(view) is None:
        raise StudioError(f"{view.source.path}: there is no save to take back")
    with writing_alone(journal, progress):
        number = last_save(view) or 0
        changes = FileChange.of_save(view, number)
        originals = [
            original_of(change, force) for change in tracked(changes, "Checking", progress)
        ]
        for change, old in tracked(
            list(zip(changes, originals, strict=True)), "Restoring", progress
        ):
            change.put_back(old)
        view.source.refresh()
        if journal.value("SELECT view FROM saves WHERE id = ?", number) == view.name:
            _follow(draft, number, progress)
        with journal.transaction():
            journal.run("DELETE FROM save_files WHERE save = ?", number)
            journal.run("DELETE FROM save_images WHERE save = ?", number)
            journal.run("DELETE FROM saves WHERE id = ?", number)
            draft.forget()
    return [change.path for change in changes]


def original_of(change: FileChange, force: bool) -> Content:
    content = read_content(change.path)
    if change.is_new(content):
        return change.old_from(content)
    if change.is_old(content):
        return content
    if change.path.suffix == ".cache":  # its trainer has made it again, from the saved labels
        return change.old_from(None)
    if not force:
        raise ChangedSinceSave(
            f"{change.path}: changed since it was saved; --force restores it and loses that change"
        )
    return change.old_from(None) if change.digest is None else change.old_from_journal()


def _follow(draft: Draft, number: int, progress: Progress) -> None:
    """Show the restored labels, as one undo step. Edits that were never saved stay."""
    view, is_first = draft.view, True
    query = "SELECT image, old, new FROM save_images WHERE save = ? AND NOT pending"
    for batch in batches(draft.journal.run(query, number), "Reading back", progress):
        with draft.writing():
            before, after = {}, {}
            for image, old, new in batch:
                base, before[image] = draft.entry(image) or (view.decode(new),) * 2
                disk = recognise(view.source.read(image), view.decode(old))
                after[image] = merge(base, before[image], disk).instances
                view.set_written(image, disk)
                draft.put(image, disk, after[image])
            draft.forget(after)
            draft.record(Edit("Restore", after), before, amend=not is_first)
        is_first = False
