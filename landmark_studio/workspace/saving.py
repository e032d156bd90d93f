"""Writing a draft into the label files.

The journal first records what is to be written, then the files are replaced, and only what
reads back from them counts as saved. A save that is cut short ends from that record.
"""

import json
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from landmark_studio.errors import Cancelled, StudioError
from landmark_studio.formats.files import remove_leftovers, stamp
from landmark_studio.formats.source import Change, Plan
from landmark_studio.labels import Instance, Instances
from landmark_studio.progress import Progress, silent, tracked
from landmark_studio.wording import counted
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal import Journal
from landmark_studio.workspace.merge import (
    Conflict,
    Conflicts,
    Side,
    by_key,
    count_edits,
    labels_of,
    merge,
)
from landmark_studio.workspace.originals import FileChange, read_content, write_content

T = TypeVar("T")

BATCH = 10  # images to a transaction, so that an edit never waits long for the journal
ROUNDING = 0.501  # pixels; a format that puts a point further away has not held it
READ_BACK = 1e-3  # pixels between a point as planned and as read back


@dataclass(frozen=True)
class SaveReport:
    """`unheld` counts the edits that the format cannot hold, which stay in the journal."""

    files: tuple[Path, ...] = ()
    unheld: int = 0
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        if self.unheld:
            return f"saved, except {counted(self.unheld, 'edit')} that this format cannot hold"
        return f"saved {counted(len(self.files), 'file')}" if self.files else "nothing to save"


class _Job(NamedTuple):
    old: Instances
    new: Instances  # as far as the format can hold them
    change: Change


def change_of(image: str, disk: Instances, instances: Instances) -> Change:
    labels, stored = by_key(labels_of(instances, disk)), by_key(disk)
    added = tuple(one for key, one in labels.items() if key not in stored)
    return Change(image, tuple(labels.get(key) for key in stored), added)


def save(
    draft: Draft,
    progress: Progress,
    choices: Mapping[Conflict, Side],
    only: Collection[str] | None = None,
) -> SaveReport:
    draft.journal.find()
    if not draft.unsaved and not _cut_short(draft):
        return SaveReport()
    source = draft.view.source
    with writing_alone(draft.journal, progress):
        mended = finish(draft, progress)
        for other in (Draft(draft.view, number) for number in _cut_short(draft)):
            with closing(other):
                mended += finish(other, progress) if other.claim() else []
        with draft.journal.guard:
            images = sorted(draft.unsaved if only is None else draft.unsaved.intersection(only))
        stamps = {path: stamp(path) for image in images for path in source.label_files(image)}
        source.refresh()
        jobs, unheld, notes, broken = _gather(draft, images, choices, progress)
        plan = source.plan([job.change for job in jobs], progress) if jobs else Plan({})
        files = _write(draft, jobs, plan, stamps, progress) if jobs else []
    if broken:
        raise StudioError(f"{broken[0]}; edits to {counted(len(broken), 'image')} are not saved")
    return SaveReport(tuple(dict.fromkeys(mended + files)), unheld, (*notes, *plan.notes))


def _cut_short(draft: Draft) -> list[int]:
    """The drafts, of this window or any other, whose last save did not end."""
    rows = draft.journal.run("SELECT draft FROM saves WHERE pending AND view = ?", draft.view.name)
    return [number for (number,) in rows]


def _gather(
    draft: Draft, images: Sequence[str], choices: Mapping[Conflict, Side], progress: Progress
) -> tuple[list[_Job], int, list[str], list[StudioError]]:
    """Merge the edits with the files as they are now, and fit them to the format."""
    jobs, unheld, notes, broken, conflicts = [], 0, [], [], []
    for batch in batches(images, "Comparing with the files", progress):
        with draft.writing():
            draft.forget(batch)
            for image in batch:
                try:
                    state, disk, clashes = draft.merged(image, choices)
                    conflicts += clashes
                    if not clashes:
                        change, sentences = draft.view.source.fit(change_of(image, disk, state))
                        new = (*filter(None, change.kept), *change.added)
                        state = _rounded(state, new, ROUNDING if sentences else np.inf)
                        jobs += [_Job(disk, new, change)] if count_edits(disk, new) else []
                        unheld += count_edits(new, state)
                        notes += sentences
                except StudioError as error:
                    broken.append(error)
                else:
                    draft.put(image, disk, state)
    if conflicts:
        raise Conflicts(conflicts)
    return jobs, unheld, list(dict.fromkeys(notes)), broken


def _rounded(state: Instances, fitted: Instances, reach: float) -> Instances:
    """`state` with the positions that the file will have, unless the format refused them."""
    held = by_key(fitted)

    def rounded(one: Instance) -> Instance:
        points = held.get(one.key, one).points
        near = (np.abs(points - one.points) <= reach).all(axis=1) & ~one.proposed
        return replace(one, points=np.where(near[:, None], points, one.points))

    return tuple(map(rounded, state))


def _write(
    draft: Draft,
    jobs: Sequence[_Job],
    plan: Plan,
    stamps: Mapping[Path, object],
    progress: Progress,
) -> list[Path]:
    written: list[Path] = []
    try:
        for path in tracked(_record(draft, jobs, plan, progress), "Saving", progress):
            if path in stamps and stamp(path) != stamps[path]:
                raise StudioError(f"{path}: another program changed it during the save; save again")
            write_content(path, plan.files[path])
            written.append(path)
    except (StudioError, Cancelled, KeyboardInterrupt):
        with suppress(StudioError):  # the first cause is the one to tell
            finish(draft)
        raise
    _end(draft, {draft.view.relative(path) for path in written}, progress, strict=True)
    return written


def _record(draft: Draft, jobs: Sequence[_Job], plan: Plan, progress: Progress) -> list[Path]:
    """Put the originals and the intent into the journal. Returns the files that will change."""
    view, journal, changing = draft.view, draft.journal, {}
    with journal.transaction():
        row: tuple = view.source_name, view.name, draft.number, time.time()
        journal.run("INSERT INTO saves VALUES (NULL, ?, ?, ?, ?, 1)", *row)
    number = draft.pending_save()
    for paths in batches(list(plan.files), "Keeping the originals", progress):
        rows = []
        for path in paths:
            if (old := read_content(path)) != plan.files[path]:
                rows.append(FileChange.row(view, path, old, plan.files[path]))
                changing[path] = view.relative(path)
        with journal.transaction():
            for row in rows:
                journal.run("INSERT INTO save_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", number, *row)
    for batch in batches(jobs, "Keeping the labels", progress):
        with journal.transaction():
            for old_labels, new_labels, change in batch:
                files = [
                    changing[p] for p in view.source.label_files(change.image) if p in changing
                ]
                row = change.image, json.dumps(files), *map(view.encode, (old_labels, new_labels))
                journal.run("INSERT INTO save_images VALUES (?, ?, ?, ?, ?, 1)", number, *row)
    return list(changing)


def finish(draft: Draft, progress: Progress = silent, *, mend: bool = True) -> list[Path]:
    """End a save that was cut short: what reached the files is saved, and the rest unsaved.

    Files that must agree with one that was written, such as a twin, are written first and
    returned. Without `mend` such a save stays pending, so that no file is touched.
    """
    if (number := draft.pending_save()) is None:
        return []
    changes = FileChange.of_save(draft.view, number)
    written = {change.name for change in changes if change.is_new(read_content(change.path))}
    # Files are written in order, so a kill can have left a temporary one only beside the next.
    unwritten = (change.path for change in changes if change.name not in written)
    if not draft.journal.is_copy and (path := next(unwritten, None)):
        remove_leftovers(path)
    groups = [set(files) for files in _files_by_image(draft, number).values()]
    untouched = set().union(*groups) - set().union(*(group for group in groups if group & written))
    done, mended = written | untouched, []
    for change in [change for change in changes if written and change.name not in done]:
        if not mend:
            return []
        if change.is_old(content := read_content(change.path)):
            write_content(change.path, change.new_from(content))
            written.add(change.name)
            mended.append(change.path)
    _end(draft, written, progress, strict=False)
    return mended


def _end(draft: Draft, written: Collection[str], progress: Progress, *, strict: bool) -> None:
    """Take what reads back from the `written` files as the new base of their images."""
    journal, number, failures = draft.journal, draft.pending_save(), []
    assert number is not None
    draft.view.source.refresh()
    images = [
        image
        for image, files in _files_by_image(draft, number).items()
        if all(name in written for name in files)
    ]
    for batch in batches(images, "Reading back", progress):
        with draft.writing():
            failures += [image for image in batch if not _settle(draft, number, image)]
    with draft.writing():
        for change in FileChange.of_save(draft.view, number):
            if change.name not in written:
                change.drop()
        draft.forget(_files_by_image(draft, number))
        journal.run(
            "DELETE FROM save_images WHERE save = ? AND (pending OR ?)", number, not written
        )
        journal.run("UPDATE saves SET pending = 0 WHERE id = ?", number)
        journal.run("DELETE FROM saves WHERE id = ? AND ?", number, not written)
    if failures and strict:
        file = draft.view.source.label_files(failures[0])[0]
        raise StudioError(f"{file}: {failures[0]} does not read back as saved; its edits are kept")


def _settle(draft: Draft, number: int, image: str) -> bool:
    """False if the file does not give what was meant. Edits made since the save began stay."""
    view, where = draft.view, "WHERE save = ? AND image = ? AND pending"
    blob = draft.journal.value(f"SELECT new FROM save_images {where}", number, image)
    if blob is None or (entry := draft.entry(image)) is None:
        return True
    try:
        disk = _as_meant(view.source.read(image), meant := view.decode(blob))
    except StudioError:
        return False
    if disk is None:
        return False
    order = {one.key: place for place, one in enumerate(disk)}
    state = merge(meant, entry[1], disk).instances
    draft.put(image, disk, tuple(sorted(state, key=lambda one: order.get(one.key, len(order)))))
    draft.forget([image])
    view.set_written(image, disk)
    draft.journal.run(f"UPDATE save_images SET pending = 0 {where}", number, image)
    return True


def _as_meant(read: Instances, meant: Instances) -> Instances | None:
    """`read` with the keys and authors of `meant`, or None if they differ."""
    left, result = list(meant), []
    for found in read:  # in order, except where an added instance fills a gap in a table
        for place, wanted in enumerate(left):
            far = np.abs(found.points - wanted.points) > READ_BACK
            if not far.any() and (found.states == wanted.states).all():
                result.append(replace(found, authors=wanted.authors, key=left.pop(place).key))
                break
        else:
            return None
    return None if left else tuple(result)


def _files_by_image(draft: Draft, number: int) -> dict[str, list[str]]:
    rows = draft.journal.run("SELECT image, files FROM save_images WHERE save = ?", number)
    return {image: json.loads(files) for image, files in rows}


def batches(items: Sequence[T], stage: str, progress: Progress) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), BATCH):
        progress(stage, start, len(items))
        yield items[start : start + BATCH]
        time.sleep(0.0005)  # a thread that waits for the journal gets its turn


@contextmanager
def writing_alone(journal: Journal, progress: Progress) -> Iterator[None]:
    """One window at a time writes to a data set's files."""
    while (lock := journal.lock("save")) is None:
        progress("Waiting for another window's save", 0, 1)
        time.sleep(0.05)
    with closing(lock):
        yield
