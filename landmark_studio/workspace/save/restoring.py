"""Taking back a save, byte for byte."""

from collections.abc import Callable, Mapping
from pathlib import Path

from landmark_studio.labels.differences import differences
from landmark_studio.labels.merge import Conflict, Merged, Side
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, tracked
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal import saves
from landmark_studio.workspace.journalled_source import View
from landmark_studio.workspace.save.originals import Content, FileChange, read_content
from landmark_studio.workspace.save.saving import writing_alone


class ChangedSinceSave(StudioError):
    """Nothing was restored, since that would discard another program's change."""


def last_save(view: View) -> int | None:
    """A save may have removed the last label file, and with it all sign of its format."""
    return saves.last_save(view.journal, view.source_name if view.source.path.exists() else None)


def restore(
    draft: Draft, catch_up: Callable[[], object], progress: Progress, force: bool
) -> list[Path]:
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
        images = list(draft.store.saves.files_by_image(number))
        shown = {
            image: draft.present(image) for image in images if draft.store.saves.is_of_view(number)
        }
        for change, old in tracked(
            list(zip(changes, originals, strict=True)), "Restoring", progress
        ):
            change.put_back(old)
        catch_up()
        _follow(draft, number, shown, progress)
        with journal.transaction():
            saves.delete_save(journal, number)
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


def _follow(draft: Draft, number: int, shown: Mapping[str, Merged], progress: Progress) -> None:
    """Show the restored labels, as one undo step. Edits that were never saved stay."""
    view, is_first = draft.view, True
    for batch in batches(list(shown), "Reading back", progress):
        with draft.writing():
            restored = {}
            for image in batch:
                meant = {each.key: each.old for each in draft.store.saves.records(number, image)}
                reading = view.read(image, draft.last_reading(image), meant=meant)
                draft.show(image, view.note(image, reading, meant, is_latest=True))
                mine: dict[Conflict, Side] = dict.fromkeys(draft.merged(image).conflicts, "mine")
                draft.put(image, draft.merged(image, mine).changes.values())
                restored[image] = list(
                    differences(shown[image].instances, draft.merged(image).instances)
                )
            draft.record("Restore", restored, amend=not is_first)
        is_first = False
