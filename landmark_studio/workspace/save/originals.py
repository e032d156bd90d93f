"""The files of each save, kept in the journal so that the save can be finished or taken back."""

from __future__ import annotations

import sys
import zlib
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path
from typing import Protocol

from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, read_file, remove_file, replace_file, stamp
from landmark_studio.workspace.journal import Journal, is_writable
from landmark_studio.workspace.journal import save_files as files
from landmark_studio.workspace.save.delta import difference, patched

WHOLE_LIMIT = 16 << 20  # bytes; a larger original is kept as a delta alone

Content = bytes | None
"""None is a file that is not there."""


class Journalled(Protocol):
    """A data set's view, or an output's folder: what has files whose originals are kept."""

    journal: Journal

    def relative(self, path: Path) -> str: ...


@dataclass(frozen=True)
class FileChange:
    """What one save does to one file."""

    view: Journalled
    save: int
    name: str
    existed: bool
    digest: bytes | None  # of the new content
    link: str | None  # where a symbolic link that is removed led

    @classmethod
    def of_save(cls, view: Journalled, save: int) -> list[FileChange]:
        return [cls(view, *row) for row in files.of_save(view.journal, save)]

    @classmethod
    def of_file(cls, view: Journalled, name: str) -> list[FileChange]:
        """Newest first."""
        return [cls(view, *row) for row in files.of_file(view.journal, name)]

    @staticmethod
    def row(view: Journalled, path: Path, old: Content, new: Content) -> files.FileRow:
        """What the journal keeps of the change. Slow for a large file, so holds no lock.

        A whole copy is kept where the file does not follow from the save before, so that even
        a file that another program has changed since can be restored.
        """
        name, before = view.relative(path), old or b""
        follows, original = False, None
        if len(before) <= WHOLE_LIMIT:
            follows = old is not None and files.last_digest(view.journal, name) == _digest(old)
            original = None if follows else zlib.compress(before, 1)
        delta = difference(before, new or b"")
        link = str(path.readlink()) if new is None and path.is_symlink() else None
        return files.FileRow(name, old is not None, _digest(new), link, follows, delta, original)

    @property
    def path(self) -> Path:
        return self.view.journal.root / self.name

    def is_new(self, content: Content) -> bool:
        return _digest(content) == self.digest

    def is_old(self, content: Content) -> bool:
        if self.digest is None:
            return content == self.old_from(None)
        return self.is_new(self.new_from(content))

    def new_from(self, old: Content) -> Content:
        with self.view.journal.decoding():
            return None if self.digest is None else patched(old or b"", self._delta())

    def old_from(self, new: Content) -> Content:
        with self.view.journal.decoding():
            return patched(new or b"", self._delta(), reverse=True) if self.existed else None

    def old_from_journal(self) -> Content:
        """The old content without the file's help: a whole copy, and the saves since."""
        deltas = []
        for follows, delta, original in files.versions(self.view.journal, self.save, self.name):
            deltas.append(delta)
            if original is not None:
                with self.view.journal.decoding():
                    content = zlib.decompress(original)
                    for earlier in reversed(deltas[1:]):
                        content = patched(content, earlier)
                return content if self.existed else None
            if not follows:
                break
        raise StudioError(
            f"{self.path}: changed since it was saved, and too large to have been kept whole; "
            "undo the edits in the window and save instead"
        )

    def put_back(self, old: Content) -> None:
        if self.link and read_content(self.path.parent / self.link) == old:
            with suppress(OSError):  # then a plain file has to do
                self.path.symlink_to(self.link)
        if read_content(self.path) != old:
            write_content(self.path, old)

    def drop(self) -> None:
        files.drop(self.view.journal, self.save, self.name)

    def _delta(self) -> bytes:
        return files.delta(self.view.journal, self.save, self.name)


def read_content(path: Path) -> Content:
    return None if stamp(path) is None else read_file(path, sys.maxsize)


def write_content(path: Path, content: Content) -> None:
    for place in path, (path if content is None else path.resolve()).parent:
        if stamp(place) and not is_writable(place):
            raise StudioError(f"{path}: cannot be written: {place.name} is read-only")
    if content is not None:
        replace_file(path, content)
        return
    try:
        remove_file(path)
    except OSError as error:
        raise StudioError(f"{path}: cannot be removed: {cause_of(error)}") from error


def _digest(content: Content) -> bytes | None:
    return None if content is None else sha1(content, usedforsecurity=False).digest()
