"""The end of a save: reading the labels back, so that what reached the files counts as saved.

All of it works from the journal, so it can also end a save that an error or a kill cut short.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from landmark_studio.formats.source import SchemeChanged
from landmark_studio.labels import Instances
from landmark_studio.labels.differences import Difference, by_key
from landmark_studio.labels.merge import merge_points
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_leftovers
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal.saves import SavedRecord, delete_save
from landmark_studio.workspace.save.originals import FileChange, read_content, write_content


def finish_interrupted(
    draft: Draft, progress: Progress = silent, *, may_write: bool = True
) -> list[Path]:
    """End a save that was cut short: what reached the files is saved, and the rest unsaved.

    Files that must agree with one that was written, such as DeepLabCut's HDF5 twin of a table,
    are written first and returned. Unless this `may_write`, such a save stays pending instead.
    """
    number = draft.pending_save()
    if number is None:
        return []
    changes = FileChange.of_save(draft.journal, number)
    written = {change.name for change in changes if change.is_new(read_content(change.path))}
    unwritten = [change for change in changes if change.name not in written]
    if unwritten and not draft.journal.is_copy:
        # Files are written in order, so a kill can have left a temporary one only beside the next.
        remove_leftovers(unwritten[0].path)
    can_wait = _files_of_untouched_images(draft, number, written)
    overdue = [change for change in unwritten if change.name not in can_wait] if written else []
    if overdue and not may_write:
        return []
    completed = []
    for change in overdue:
        content = read_content(change.path)
        if change.is_old(content):
            write_content(change.path, change.new_from(content))
            written.add(change.name)
            completed.append(change.path)
    end_save(draft, written, progress)
    return completed


def _files_of_untouched_images(draft: Draft, number: int, written: set[str]) -> set[str]:
    """Return the save's files that hold only images of which no file has been written."""
    of_any_image: set[str] = set()
    of_begun_images: set[str] = set()
    for names in draft.tables.saves.files_by_image(number).values():
        of_any_image.update(names)
        if not written.isdisjoint(names):
            of_begun_images.update(names)
    return of_any_image - of_begun_images


def end_save(draft: Draft, written: Collection[str], progress: Progress) -> list[str]:
    """End the draft's pending save, of which the files with these names were `written`.

    Returns the images that do not read back as they were saved. Their edits stay unsaved.
    """
    saves = draft.tables.saves
    number = draft.pending_save()
    assert number is not None
    images = [
        image
        for image, names in saves.files_by_image(number).items()
        if all(name in written for name in names)
    ]
    if written:
        with suppress(SchemeChanged):  # by another program since the kill; the next save meets it
            draft.source.refresh()
    failures = []
    for batch in batches(images, "Reading back", progress):
        with draft.writing():
            for image in batch:
                if not _read_back(draft, number, image):
                    failures.append(image)
    with draft.writing():
        for change in FileChange.of_save(draft.journal, number):
            if change.name not in written:
                change.drop()
        draft.outdate_snapshots(failures)
        saves.end(number)
        if not written:
            delete_save(draft.journal, number)
    return failures


def _read_back(draft: Draft, number: int, image: str) -> bool:
    """Count one image's edits as saved, or return False if its file does not have them."""
    journalled = draft.journalled
    saves = draft.tables.saves
    if not saves.is_pending(number, image):
        return True
    records = saves.records(number, image)
    written = {record.key: record.new for record in records}
    keys_before = {known.key for known in draft.tables.records.fingerprints(image) or ()}
    expected_keys = keys_before - written.keys()
    expected_keys |= {key for key, new in written.items() if new is not None}
    try:
        snapshot = journalled.read(image, draft.last_snapshot(image), written=written)
    except StudioError:
        return False
    if {instance.key for instance in snapshot.instances} != expected_keys:
        return False
    excerpts = journalled.excerpts(image, snapshot, written)
    noted = journalled.note(image, snapshot, written, is_latest=True, excerpts=excerpts)
    draft.set_snapshot(image, noted)
    with_text = [record._replace(text_after=excerpts.get(record.key)) for record in records]
    saves.confirm_image(number, image, with_text)
    rebase_changes(draft, image, snapshot.instances, records)
    return True


def rebase_changes(
    draft: Draft, image: str, stored: Instances, records: Sequence[SavedRecord]
) -> None:
    """Let the changes to the saved `records` start from the instances now `stored` in the file.

    Saved points take the file's rounding. Edits that the format refused, or that were made since
    the save began, stay unsaved.
    """
    stored_by_key = by_key(stored)
    changes = draft.changes(image)
    rebased = []
    for record in records:
        key = record.key
        # It has no change if its edit was undone while the save ran.
        change = changes.get(key) or Difference(key, len(stored), record.old, record.old)
        in_file = stored_by_key.get(key)
        shown = change.new
        if shown is not None and record.unrounded is not None and in_file is not None:
            shown = merge_points(record.unrounded, shown, in_file).instance
        rebased.append(Difference(key, change.place, in_file, shown))
    draft.put_changes(image, rebased)
