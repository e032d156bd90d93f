"""Keeping the originals of the files that an output replaces, and restoring them.

They are kept like those of a save, in a journal in the folder that the output goes to.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from landmark_studio.formats.source import Original
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_leftovers
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.journal import Journal, UncheckedJournal, outputs, save_files
from landmark_studio.workspace.journal.outputs import OutputSave
from landmark_studio.workspace.journal.save_files import FileRow
from landmark_studio.workspace.journal.saves import delete_save
from landmark_studio.workspace.remembered.output_records import records_at
from landmark_studio.workspace.save.delta import make_delta
from landmark_studio.workspace.save.originals import Content, FileChange, file_row, read_content
from landmark_studio.workspace.save.restoring import original_of


def content_of(image: Original) -> Content:
    """Return what the copy of an image is to hold."""
    if isinstance(image, Path):
        return read_content(image)
    return image if isinstance(image, bytes) else image.png()


@contextmanager
def keeping_originals(
    out: Path,
    files: Mapping[Path, Content],
    copies: Mapping[Path, Original],
    digests: Mapping[Path, str],
    progress: Progress,
) -> Iterator[None]:
    """Journal what is there now, so that the block may write `files` and `copies` over it.

    `digests` are those of the new contents. If the block does not end, the output counts as
    cut short, and is restored together with the next one to the same destination.
    """
    with closing(Journal(_folder_of(out))) as journal:

        def row(path: Path) -> FileRow:
            old = read_content(path)
            if path in files:
                return file_row(journal, path, old, files[path])
            if old is not None:
                return file_row(journal, path, old, content_of(copies[path]))
            return _row_of_new_image(journal.relative(path), digests[path])

        journal.create()
        with journal.save_lock(progress):
            save = outputs.begin_output(journal, journal.relative(out))
            try:
                for paths in batches([*copies, *files], "Keeping the originals", progress):
                    save_files.add(journal, save, [row(path) for path in paths])
            except BaseException:
                with suppress(StudioError):  # the first cause is the one to tell
                    delete_save(journal, save)
                raise
            yield
            outputs.end_output(journal, save)


def was_cut_short(out: Path) -> bool:
    """Whether the last output that replaced files at `out` did not end."""
    with suppress(StudioError), closing(UncheckedJournal(_folder_of(out))) as journal:
        last = outputs.last_output(journal, journal.relative(out))
        return last is not None and last.is_cut_short
    return False


def can_restore_output(out: Path) -> bool:
    """Whether the last change to the file or folder `out` was an output that replaced files."""
    with suppress(StudioError, OSError), closing(UncheckedJournal(_folder_of(out))) as journal:
        return _restorable(journal, out) is not None
    return False


def restore_output(out: Path, progress: Progress = silent, *, force: bool = False) -> list[Path]:
    """Put back what the last output to `out` replaced, and remove what it added.

    Raises `ChangedSinceSave` if that would lose a later change, unless `force`.
    """
    with closing(Journal(_folder_of(out))) as journal:
        save = _restorable(journal, out)
        if save is None:
            raise StudioError(f"{out}: no export or other output has replaced files there")
        with journal.save_lock(progress):
            files = _take_back(journal, save, progress, force)
            earlier = outputs.last_output(journal, save.destination)
            while earlier is not None and earlier.is_cut_short:
                files += _take_back(journal, earlier, progress, force)
                earlier = outputs.last_output(journal, save.destination)
    files = list(dict.fromkeys(files))
    remove_empty_folders(files, _folder_of(out))
    return files


def remove_empty_folders(files: Iterable[Path], top: Path) -> None:
    """Remove the folders below `top` that are empty now that these files are gone."""
    for folder in {file.parent for file in files}:
        with suppress(OSError):
            while top in folder.parents:
                folder.rmdir()
                folder = folder.parent


def _folder_of(out: Path) -> Path:
    return out if out.is_dir() else out.parent


def _row_of_new_image(name: str, digest: str) -> FileRow:
    """To remove a new image again takes only its digest, so its content is not kept."""
    return FileRow(
        path=name,
        existed=False,
        digest=bytes.fromhex(digest),
        link=None,
        follows=False,
        delta=make_delta(b"", b""),
        original=None,
    )


def _restorable(journal: Journal, out: Path) -> OutputSave | None:
    """Return the last output to `out`, unless edits have been saved there since."""
    name = journal.relative(out)
    save = outputs.last_output(journal, name)
    if save and outputs.is_saved_since(journal, save.number, None if out.is_dir() else name):
        return None
    return save


def _take_back(journal: Journal, save: OutputSave, progress: Progress, force: bool) -> list[Path]:
    changes = FileChange.of_save(journal, save.number)
    if save.is_cut_short:
        remove_leftovers(*(change.path for change in changes))
    changes = [change for change in changes if change.existed or change.path.exists()]
    for change in with_progress(changes, "Checking", progress):
        original_of(change, force)  # raises before any file is touched
    files = [change.path for change in changes]
    # What comes back is not this output, and must not be taken for it and replaced unasked.
    # An output of a single file is noted under that file, even if the user named a folder.
    for destination in {journal.root / save.destination, *files[:1]}:
        for record in records_at(destination):
            if any(map(record.digest_of, files)):
                record.forget()
    for change in with_progress(changes, "Restoring", progress):
        change.put_back(original_of(change, force))
    delete_save(journal, save.number)
    return files
