"""Following a label file, or a folder of them, that was renamed."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from landmark_studio.labels import Scheme
from landmark_studio.support.files import file_stamp
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.following.evidence import SAMPLE_SIZE, has_known_records
from landmark_studio.workspace.journal import JournalTables, renaming
from landmark_studio.workspace.journal.conventions import Convention, schemes_by_scope
from landmark_studio.workspace.journalled_source import JournalledSource, split_scope
from landmark_studio.workspace.options import IMAGE_MARKS


def follow_label_file(journalled: JournalledSource, old_path: Path | None = None) -> None:
    """If the journal does not know this source, give it the rows of the one that it used to be.

    That is the one source of its format that is gone and had the same records, or the one at
    `old_path` if the caller knows it.
    """
    journal = journalled.journal
    source = journalled.source
    schemes = dict(schemes_by_scope(journal))
    if any(scope.startswith(f"{journalled.source_name}:") for scope in schemes):
        return
    gone = defaultdict(list)  # the scopes of each label path that no longer exists
    for scope in schemes:
        format, path, _ = split_scope(scope, source.root)
        if format == source.format and file_stamp(source.root / path) is None:
            gone[path].append(scope)

    def is_earlier_name(path: str) -> bool:
        if old_path is not None:
            return path == journal.relative(old_path)
        if _is_as_last_saved(journalled, path):
            return True
        return any(_has_records_of(journalled, scope, schemes[scope]) for scope in gone[path])

    earlier_names = list(filter(is_earlier_name, gone))
    if len(earlier_names) != 1:
        return
    [old] = earlier_names
    new = journal.relative(source.path)
    with journal.transaction():
        renaming.rename_source(journal, f"{source.format}:{old}", journalled.source_name, gone[old])
        renaming.rename_files(journal, journalled.source_name, lambda name: _moved(name, old, new))
    journalled.use(source)


def _is_as_last_saved(journalled: JournalledSource, name: str) -> bool:
    """Whether the source's file has the very bytes that were last saved to the file `name`."""
    # Few openings need this, so it is kept off the launch path.
    from landmark_studio.workspace.save.originals import FileChange, read_content

    path = journalled.source.path
    saves = FileChange.of_file(journalled.journal, name)
    return bool(saves) and path.is_file() and saves[0].is_new(read_content(path))


def _has_records_of(journalled: JournalledSource, scope: str, scheme: Scheme) -> bool:
    """Whether the source agrees with at least half the images that were edited in that scope."""
    source = journalled.source
    tables = JournalTables(journalled.journal, scope, Convention(source.origin, source.scheme))
    images = list(tables.records.image_fingerprints())
    if not images:
        images = [image for kind in IMAGE_MARKS for image in tables.marks.of_kind(kind)]
    listed = set(source.images)
    votes = []
    for image in even_sample(images, SAMPLE_SIZE):
        had_records = bool(tables.records.fingerprints(image))
        if image in listed and (had_records or scheme.names == source.scheme.names):
            votes.append(has_known_records(source, image, tables.records, image))
        elif had_records:
            votes.append(False)
    return bool(votes) and 2 * sum(votes) >= len(votes)


def _moved(name: str, old: str, new: str) -> str:
    """Return a file's name after the file or folder `old` was renamed to `new`."""
    path = PurePosixPath(name)
    return str(new / path.relative_to(old)) if path.is_relative_to(old) else name
