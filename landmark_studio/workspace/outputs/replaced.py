"""The originals of the files that an output replaces, in the journal at the output's place."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from landmark_studio.media.listing import relative_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_leftovers
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.journal import Glance, Journal, outputs
from landmark_studio.workspace.journal.outputs import OutputSave
from landmark_studio.workspace.journal.save_files import FileRow, keep
from landmark_studio.workspace.journal.saves import delete_save
from landmark_studio.workspace.remembered.output_records import records_at
from landmark_studio.workspace.save.delta import difference
from landmark_studio.workspace.save.originals import Content, FileChange, read_content
from landmark_studio.workspace.save.restoring import original_of
from landmark_studio.workspace.save.saving import writing_alone


class _OutputFolder:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal

    def relative(self, path: Path) -> str:
        return relative_name(path, self.journal.root)


@contextmanager
def keeping_originals(
    out: Path,
    files: Mapping[Path, Content],
    copies: Mapping[Path, Path],
    digests: Mapping[Path, str],
    progress: Progress,
) -> Iterator[None]:
    """Journal what is there now, so that the block may write `files` and `copies` over it.

    `digests` are those of the new contents. If the block does not end, the output counts as
    cut short, and is restored together with the next one to the same place.
    """
    with closing(Journal(_root_of(out))) as journal:
        folder = _OutputFolder(journal)

        def row(path: Path) -> FileRow:
            old = read_content(path)
            if path in files:
                return FileChange.row(folder, path, old, files[path])
            if old is not None:
                return FileChange.row(folder, path, old, read_content(copies[path]))
            # To take a new image away again takes only its digest.
            digest = bytes.fromhex(digests[path])
            return FileRow(
                folder.relative(path), False, digest, None, False, difference(b"", b""), None
            )

        journal.create()
        with writing_alone(journal, progress):
            save = outputs.begin_output(journal, folder.relative(out))
            try:
                for paths in batches([*copies, *files], "Keeping the originals", progress):
                    keep(journal, save, [row(path) for path in paths])
            except BaseException:
                with suppress(StudioError):  # the first cause is the one to tell
                    delete_save(journal, save)
                raise
            yield
            outputs.end_output(journal, save)


def was_cut_short(out: Path) -> bool:
    """Whether the last output that replaced files at `out` did not end."""
    with suppress(StudioError), closing(Glance(_root_of(out))) as journal:
        last = outputs.last_output(journal, relative_name(out, journal.root))
        return last is not None and last.is_cut_short
    return False


def can_restore_output(out: Path) -> bool:
    """Whether the last change to the file or folder `out` was an output that replaced files."""
    with suppress(StudioError, OSError), closing(Glance(_root_of(out))) as journal:
        return _restorable(journal, out) is not None
    return False


def restore_output(out: Path, progress: Progress = silent, *, force: bool = False) -> list[Path]:
    """Put back what the last output to `out` replaced, and remove what it added.

    Raises `ChangedSinceSave` if that would lose a later change, unless `force`.
    """
    with closing(Journal(_root_of(out))) as journal:
        save = _restorable(journal, out)
        if save is None:
            raise StudioError(f"{out}: no export or other output has replaced files there")
        with writing_alone(journal, progress):
            files = _take_back(journal, save, progress, force)
            while (last := outputs.last_output(journal, save.place)) and last.is_cut_short:
                files += _take_back(journal, last, progress, force)
    files = list(dict.fromkeys(files))
    remove_empty_folders(files, _root_of(out))
    return files


def remove_empty_folders(files: Iterable[Path], top: Path) -> None:
    """Those below `top` that held only files which are now gone."""
    for folder in {file.parent for file in files}:
        with suppress(OSError):
            while top in folder.parents:
                folder.rmdir()
                folder = folder.parent


def _root_of(out: Path) -> Path:
    return out if out.is_dir() else out.parent


def _restorable(journal: Journal, out: Path) -> OutputSave | None:
    name = relative_name(out, journal.root)
    save = outputs.last_output(journal, name)
    if save and outputs.is_saved_since(journal, save.number, None if out.is_dir() else name):
        return None
    return save


def _take_back(journal: Journal, save: OutputSave, progress: Progress, force: bool) -> list[Path]:
    changes = FileChange.of_save(_OutputFolder(journal), save.number)
    if save.is_cut_short:
        remove_leftovers(*(change.path for change in changes))
    changes = [change for change in changes if change.existed or change.path.exists()]
    for change in tracked(changes, "Checking", progress):
        original_of(change, force)  # raises before any file is touched
    # What comes back is not this output, and must not be taken for it and replaced unasked.
    for place in {journal.root / save.place, *(change.path for change in changes[:1])}:
        for record in records_at(place):
            if any(record.digest_of(change.path) for change in changes):
                record.forget()
    for change in tracked(changes, "Restoring", progress):
        change.put_back(original_of(change, force))
    delete_save(journal, save.number)
    return [change.path for change in changes]
