"""Writing a draft into the label files.

The journal first records what is to be written, then the files are replaced, and only what
reads back from them counts as saved. A save that is cut short ends from that record.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from landmark_studio.formats.source import Plan, PredictedTracks
from landmark_studio.labels.merge import Conflict, Side
from landmark_studio.support.errors import Cancelled, StudioError
from landmark_studio.support.files import file_stamp
from landmark_studio.support.progress import Progress, with_progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal import save_files
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.predicted_tracks import note_saved
from landmark_studio.workspace.save.earlier_files import earlier_contents
from landmark_studio.workspace.save.earlier_text import with_earlier_text
from landmark_studio.workspace.save.finishing import end_save, finish_interrupted, rebase_changes
from landmark_studio.workspace.save.image_saves import ImageSave, merge_with_files
from landmark_studio.workspace.save.originals import file_row, read_content, write_content
from landmark_studio.workspace.save.outcomes import SaveReport

type _Stamps = dict[Path, tuple[int, ...] | None]
"""For each file, a value that changes whenever the file does."""


def save(
    draft: Draft,
    catch_up: Callable[[], object],
    progress: Progress,
    choices: Mapping[Conflict, Side],
    only: Collection[str] | None,
    tracks: PredictedTracks,
) -> SaveReport:
    """Save the draft's edits to all images, or `only` to some. See `Workspace.save`.

    `catch_up` brings the draft's source up to date with the disk. `tracks` are saved too.
    """
    draft.journal.find()
    if not (draft.unsaved or tracks or draft.tables.saves.drafts_with_pending_save()):
        return SaveReport()
    broken: list[StudioError] = []
    with draft.journal.save_lock(progress):
        completed = finish_earlier_saves(draft, progress)
        # Files are stamped before they are read, so that any later change to them shows.
        stamps = _stamps(draft, tracks)
        catch_up()
        stamps = _stamps(draft, tracks) | stamps
        with draft.journal.mutex:
            images = sorted(draft.unsaved if only is None else draft.unsaved.intersection(only))
        image_saves = merge_with_files(draft, images, choices, broken, progress)
        image_saves, plan = _plan(draft, image_saves, tracks, broken, progress)
        written = _write(draft, image_saves, plan, stamps, progress) if plan.files else []
        _drop_rounded_away(draft, image_saves, progress)
        on_tracks = _end_track_edits(draft, tracks)
    if broken:
        raise StudioError(f"{broken[0]}; edits to {counted(len(broken), 'image')} are not saved")
    notes = [note for image_save in image_saves for note in image_save.notes]
    return SaveReport(
        files=tuple(dict.fromkeys(completed + written)),
        unsupported=sum(image_save.unsupported for image_save in image_saves),
        notes=tuple(dict.fromkeys([*notes, *on_tracks, *plan.notes])),
    )


def finish_earlier_saves(draft: Draft, progress: Progress) -> list[Path]:
    """End the interrupted saves of this window and of closed ones. Returns the files written."""
    written = finish_interrupted(draft, progress)
    for number in draft.tables.saves.drafts_with_pending_save():
        with closing(Draft(draft.journalled, number)) as other:
            if other.claim():
                written += finish_interrupted(other, progress)
    return written


def _stamps(draft: Draft, tracks: PredictedTracks) -> _Stamps:
    with draft.journal.mutex:
        images = [*draft.unsaved, *tracks]
    paths = set[Path]()
    for image in images:
        with suppress(StudioError):  # the error is reported when the image's labels are read
            paths.update(draft.source.label_files(image))
    return {path: file_stamp(path) for path in paths}


def _plan(
    draft: Draft,
    image_saves: Sequence[ImageSave],
    tracks: PredictedTracks,
    broken: list[StudioError],
    progress: Progress,
) -> tuple[list[ImageSave], Plan]:
    """Return the images that can be saved, and the files' new contents.

    The errors of the other images are appended to `broken`.
    """
    source = with_earlier_text(draft, image_saves, progress)
    fitted = []
    for image_save in with_progress(image_saves, "Fitting to the format", progress):
        try:
            image_save.fit(source, _empty_entry(draft, image_save))
        except StudioError as error:
            if image_save.rewritten is not None:  # its text is in the files that would be written
                raise
            broken.append(error)
        else:
            fitted.append(image_save)
    changing = [image_save for image_save in fitted if image_save.records]
    if not (changing or tracks):
        return fitted, Plan({})
    if tracks:
        source = source.with_predicted_tracks(tracks)
    plan = source.plan([each.change for each in changing if each.change], progress)
    earlier = earlier_contents(draft.journalled, changing, plan.files)
    return fitted, replace(plan, files=plan.files | earlier)


def _empty_entry(draft: Draft, image_save: ImageSave) -> str | None:
    """Return how the file listed the image before it had instances, if our saves added them all."""
    if all(edit.new is not None for edit in image_save.edits.values()):
        return None  # nothing is removed, so the image will not be empty
    saves = draft.tables.saves
    entry = saves.empty_entry(image_save.image)
    histories = (saves.history(image_save.image, one.key) for one in image_save.stored)
    if entry is not None and all(history and history[0].old is None for history in histories):
        return entry
    return None


def _write(
    draft: Draft, image_saves: Sequence[ImageSave], plan: Plan, stamps: _Stamps, progress: Progress
) -> list[Path]:
    """Carry out the plan, and return the files that were written or removed."""
    written: list[Path] = []
    try:
        paths = _journal_plan(draft, image_saves, plan, progress)
        for path in with_progress(paths, "Saving", progress):
            if path in stamps and file_stamp(path) != stamps[path]:
                raise StudioError(f"{path}: another program changed it during the save; save again")
            write_content(path, plan.files[path])
            written.append(path)
    except StudioError, Cancelled, KeyboardInterrupt:
        with suppress(StudioError):  # the first cause is the one to tell
            finish_interrupted(draft)
        raise
    failures = end_save(draft, {draft.journal.relative(path) for path in written}, progress)
    if failures:
        file = draft.source.label_files(failures[0])[0]
        raise StudioError(f"{file}: {failures[0]} does not read back as saved; its edits are kept")
    return written


def _journal_plan(
    draft: Draft, image_saves: Sequence[ImageSave], plan: Plan, progress: Progress
) -> list[Path]:
    """Put the originals and the plan into the journal. Returns the files that will change."""
    journal = draft.journal
    source = draft.source
    tables = draft.tables
    with journal.transaction():
        number = tables.saves.begin(draft.journalled.source_name, draft.number)
        if source.holds_occluded:
            tables.marks.set(MarkKind.FLAGS, "occluded", True)

    changing: dict[Path, str] = {}  # with their names in the journal
    for paths in batches(list(plan.files), "Keeping the originals", progress):
        rows = []
        for path in paths:
            old = read_content(path)
            if old != plan.files[path]:
                rows.append(file_row(journal, path, old, plan.files[path]))
                changing[path] = journal.relative(path)
        save_files.add(journal, number, rows)

    with_records = [image_save for image_save in image_saves if image_save.records]
    for batch in batches(with_records, "Keeping the labels", progress):
        with journal.transaction():
            for image_save in batch:
                image = image_save.image
                files = dict.fromkeys([*source.label_files(image), *plan.images.get(image, ())])
                names = [changing[path] for path in files if path in changing]
                empty_entry = None if image_save.stored else source.empty_entry(image)
                tables.saves.add_image(number, image, names, empty_entry, image_save.records)
    return list(changing)


def _end_track_edits(draft: Draft, tracks: PredictedTracks) -> list[str]:
    """Count the tracks of predictions as saved. A sentence tells of those that had no place."""
    if not tracks:
        return []
    lost = 0
    for image, of_image in tracks.items():
        in_file = draft.source.predicted(image)
        lost += sum(id not in in_file for id in of_image)
    with draft.writing():
        note_saved(draft.tables.marks, tracks)
    gone = counted(lost, "prediction")
    return [f"Tracks were not saved for {gone} that the file no longer has."] if lost else []


def _drop_rounded_away(draft: Draft, image_saves: Sequence[ImageSave], progress: Progress) -> None:
    """Count edits as saved that were too small to show in the file."""
    concerned = [image_save for image_save in image_saves if image_save.unchanged]
    for batch in batches(concerned, "Rounding", progress):
        with draft.writing():
            for image_save in batch:
                stored = draft.snapshot(image_save.image).instances
                rebase_changes(draft, image_save.image, stored, image_save.unchanged)
