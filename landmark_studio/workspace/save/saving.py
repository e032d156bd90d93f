"""Writing a draft into the label files.

The journal first records what is to be written, then the files are replaced, and only what
reads back from them counts as saved. A save that is cut short ends from that record.
"""

import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from landmark_studio.formats.source import Plan, SchemeChanged
from landmark_studio.labels import Instances
from landmark_studio.labels.differences import Difference, by_key
from landmark_studio.labels.merge import Conflict, Side, merge_points
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.files import remove_leftovers, stamp
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.support.wording import counted
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal import Journal
from landmark_studio.workspace.journal import save_files as files
from landmark_studio.workspace.journal.saves import SavedRecord, delete_save
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.save.earlier_files import earlier_contents
from landmark_studio.workspace.save.earlier_text import with_earlier_text
from landmark_studio.workspace.save.image_saves import Job, fit, gather
from landmark_studio.workspace.save.originals import FileChange, read_content, write_content


@dataclass(frozen=True)
class SaveReport:
    """`unsupported` counts the edits that the format cannot hold, which stay in the journal."""

    files: tuple[Path, ...] = ()
    unsupported: int = 0
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        if self.unsupported:
            return f"saved, except {counted(self.unsupported, 'edit')} that this format cannot hold"
        return f"saved {counted(len(self.files), 'file')}" if self.files else "nothing to save"


def save(
    draft: Draft,
    catch_up: Callable[[], object],
    progress: Progress,
    choices: Mapping[Conflict, Side],
    only: Collection[str] | None = None,
) -> SaveReport:
    """`catch_up` brings the draft's source up to date with the disk."""
    draft.journal.find()
    if not draft.unsaved and not draft.store.saves.drafts_cut_short():
        return SaveReport()
    with writing_alone(draft.journal, progress):
        mended = finish(draft, progress)
        for other in (Draft(draft.view, n) for n in draft.store.saves.drafts_cut_short()):
            with closing(other):
                mended += finish(other, progress) if other.claim() else []
        stamps = _stamps(draft)
        catch_up()
        stamps = _stamps(draft) | stamps
        with draft.journal.guard:
            images = sorted(draft.unsaved if only is None else draft.unsaved.intersection(only))
        jobs, broken = gather(draft, images, choices, progress)
        jobs, plan = _plan(draft, jobs, broken, progress)
        written = _write(draft, jobs, plan, stamps, progress) if plan.files else []
        for batch in batches([job for job in jobs if job.rounded_away], "Rounding", progress):
            with draft.writing():
                for job in batch:
                    _start_from(
                        draft, job.image, draft.reading(job.image).instances, job.rounded_away
                    )
    if broken:
        raise StudioError(f"{broken[0]}; edits to {counted(len(broken), 'image')} are not saved")
    notes = dict.fromkeys([*(note for job in jobs for note in job.notes), *plan.notes])
    unsupported = sum(job.unsupported for job in jobs)
    return SaveReport(tuple(dict.fromkeys(mended + written)), unsupported, tuple(notes))


def _stamps(draft: Draft) -> dict[Path, object]:
    with draft.journal.guard:
        images = list(draft.unsaved)
    paths = set[Path]()
    for image in images:
        with suppress(StudioError):  # told when it is read
            paths.update(draft.view.source.label_files(image))
    return {path: stamp(path) for path in paths}


def _plan(
    draft: Draft, jobs: Sequence[Job], broken: list[StudioError], progress: Progress
) -> tuple[list[Job], Plan]:
    """The jobs that can be done, and the files' new contents."""
    source, fitted = with_earlier_text(draft, jobs, progress), []
    for job in tracked(jobs, "Fitting to the format", progress):
        removes = any(edit.new is None for edit in job.edits.values())
        try:
            fit(job, source, _vacancy(draft, job) if removes else None)
        except StudioError as error:
            if job.rewritten is not None:  # its text is in the files that would be written
                raise
            broken.append(error)
        else:
            fitted.append(job)
    writing = [job for job in fitted if job.records]
    if not writing:
        return fitted, Plan({})
    plan = source.plan([job.change for job in writing if job.change], progress)
    return fitted, replace(
        plan, files=plan.files | earlier_contents(draft.view, writing, plan.files)
    )


def _vacancy(draft: Draft, job: Job) -> str | None:
    """How the file listed the image before the instances that are now to go were added."""
    saves = draft.store.saves
    vacancy = saves.vacancy(job.image)
    histories = (saves.history(job.image, one.key) for one in job.stored)
    if vacancy is not None and all(history and history[0].old is None for history in histories):
        return vacancy
    return None


def _write(
    draft: Draft,
    jobs: Sequence[Job],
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


def _record(draft: Draft, jobs: Sequence[Job], plan: Plan, progress: Progress) -> list[Path]:
    """Put the originals and the intent into the journal. Returns the files that will change."""
    view, journal, store, changing = draft.view, draft.journal, draft.store, {}
    with journal.transaction():
        number = store.saves.begin(view.source_name, draft.number)
        if view.source.holds_occluded:
            store.marks.set(MarkKind.FLAGS, "occluded", True)
    for paths in batches(list(plan.files), "Keeping the originals", progress):
        rows = []
        for path in paths:
            if (old := read_content(path)) != plan.files[path]:
                rows.append(FileChange.row(view, path, old, plan.files[path]))
                changing[path] = view.relative(path)
        files.keep(journal, number, rows)
    for batch in batches([job for job in jobs if job.records], "Keeping the labels", progress):
        with journal.transaction():
            for job in batch:
                paths = [*view.source.label_files(job.image), *plan.images.get(job.image, ())]
                names = [changing[path] for path in dict.fromkeys(paths) if path in changing]
                vacancy = None if job.stored else view.source.vacancy(job.image)
                store.saves.add_image(number, job.image, names, vacancy, job.records)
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
    groups = [set(names) for names in draft.store.saves.files_by_image(number).values()]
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
    """Take what reads back from the `written` files as the new start of their instances."""
    saves, number, failures = draft.store.saves, draft.pending_save(), []
    assert number is not None
    by_image = saves.files_by_image(number)
    images = [image for image, names in by_image.items() if all(n in written for n in names)]
    if written:
        with suppress(SchemeChanged):  # by another program since the kill; the next save meets it
            draft.view.source.refresh()
    for batch in batches(images, "Reading back", progress):
        with draft.writing():
            failures += [image for image in batch if not _settle(draft, number, image)]
    with draft.writing():
        for change in FileChange.of_save(draft.view, number):
            if change.name not in written:
                change.drop()
        draft.forget(failures)
        saves.end(number)
        if not written:
            delete_save(draft.journal, number)
    if failures and strict:
        file = draft.view.source.label_files(failures[0])[0]
        raise StudioError(f"{file}: {failures[0]} does not read back as saved; its edits are kept")


def _settle(draft: Draft, number: int, image: str) -> bool:
    """False if the file does not give what was meant."""
    view, saves = draft.view, draft.store.saves
    if not saves.is_pending(number, image):
        return True
    records = saves.records(number, image)
    meant = {record.key: record.new for record in records}
    expected = {known.key for known in draft.store.records.roster(image) or ()} - meant.keys()
    expected |= {key for key, new in meant.items() if new is not None}
    try:
        reading = view.read(image, draft.last_reading(image), meant=meant)
    except StudioError:
        return False
    if {one.key for one in reading.instances} != expected:
        return False
    excerpts = view.excerpts(image, reading, meant)
    draft.show(image, view.note(image, reading, meant, is_latest=True, excerpts=excerpts))
    saves.settle(number, image, [r._replace(after=excerpts.get(r.key)) for r in records])
    _start_from(draft, image, reading.instances, records)
    return True


def _start_from(
    draft: Draft, image: str, stored: Instances, records: Sequence[SavedRecord]
) -> None:
    """What was asked for becomes what the file has. Edits made since the save began stay."""
    found, changes, rebased = by_key(stored), draft.changes(image), []
    for key, old, _, asked, *_ in records:
        _, place, _, state = changes.get(key) or Difference(key, len(stored), old, old)
        if state is not None and asked is not None and key in found:
            state = merge_points(asked, state, found[key])[0]
        rebased.append(Difference(key, place, found.get(key), state))
    draft.put(image, rebased)


@contextmanager
def writing_alone(journal: Journal, progress: Progress) -> Iterator[None]:
    """One window at a time writes to a data set's files."""
    while (lock := journal.lock("save")) is None:
        progress("Waiting for another window's save", 0, 1)
        time.sleep(0.05)
    with closing(lock):
        yield
