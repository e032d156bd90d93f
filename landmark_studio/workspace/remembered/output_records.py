"""What this program has written outside data sets, noted in the user's data directory.

By these notes an untouched output, which may be replaced, is told from someone's own work.
An export into its set's folder is noted there too, so that it is known wherever that folder goes.
"""

import json
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import file_digest, sha1
from pathlib import Path

from landmark_studio.formats.source import EXPORT_NOTES, Source
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.support.directories import data_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, replace_file
from landmark_studio.workspace.journal.database import (
    FOLDER,
    JOURNAL_REACH,
    is_writable,
    make_journal_folder,
)

VERSION = 1

# The kinds of output that are not exports. An export's kind is the name of its format.
RESULT = "result"  # one file, such as a model, a report or a table of predictions
CROPS = "crops"  # a folder of images


@dataclass(frozen=True)
class Provenance:
    """The label source that an output was made from."""

    format: str
    path: str
    category: str | None
    image: str | None  # if the output is about one image alone
    existed: bool = field(compare=False)  # a plain folder has no table until its first save

    @classmethod
    def of(cls, source: Source, image: str | None = None) -> Provenance:
        path = source.path.resolve()
        return cls(source.format, str(path), source.category, image, path.exists())


@dataclass(frozen=True)
class OutputRecord:
    """The note on the last output of one kind to one destination, a file or a folder."""

    destination: Path
    kind: str
    provenance: Provenance
    time: float
    digests: dict[str, str]  # of the files written, by their names relative to the destination
    # Until the output is complete: the digests of the files that it is about to replace.
    superseded: dict[str, str] | None = None

    @property
    def is_export(self) -> bool:
        return self.kind not in (RESULT, CROPS)

    def files(self) -> list[Path]:
        """Return the files that the output wrote, or was about to replace."""
        names = {**self.digests, **(self.superseded or {})}
        return [self.destination / name for name in names]

    def digest_of(self, file: Path) -> str | None:
        """Return the digest of what the output wrote to this file, if it wrote to it."""
        return self.digests.get(relative_name(file, self.destination))

    def supersedes(self, file: Path, digest: str) -> bool:
        """Whether the output was cut short when about to replace this content of the file."""
        return (self.superseded or {}).get(relative_name(file, self.destination)) == digest

    def store(self) -> None:
        self._write(_folder(self.destination))

    def store_beside(self, top: Path) -> None:
        """Store a copy in `top`, a folder that holds both the export and its set."""
        source = relative_name(Path(self.provenance.path), self.destination.resolve())
        movable = replace(self, provenance=replace(self.provenance, path=source))
        with suppress(OSError):
            if is_writable(top):
                make_journal_folder(top)
                movable._write(_folder_in(top, self.destination))

    def forget(self) -> None:
        for folder in _folder(self.destination), *_folders_beside(self.destination):
            with suppress(OSError):
                (folder / f"{self.kind}.json").unlink()

    def _write(self, folder: Path) -> None:
        stored = {**vars(self), "provenance": vars(self.provenance), "version": VERSION}
        del stored["destination"]
        with suppress(StudioError):  # an export is the way out when the home disk is full
            replace_file(folder / f"{self.kind}.json", json.dumps(stored).encode())


def records_at(destination: Path) -> list[OutputRecord]:
    """Return the notes on the outputs to a destination, one for each kind.

    One that cannot be read is left out, so its files count as someone's own.
    """
    return _read(_folder(destination), destination)


def records_beside(destination: Path) -> list[OutputRecord]:
    """Return the notes that came with a set's folder. They never allow a file to be replaced."""
    return [each for folder in _folders_beside(destination) for each in _read(folder, destination)]


def _read(folder: Path, destination: Path) -> list[OutputRecord]:
    records = []
    for file in sorted(folder.glob("*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(file.read_bytes())
            if stored["version"] == VERSION:
                del stored["version"]
                source = absolute(destination.resolve() / stored["provenance"]["path"])
                stored["provenance"] = Provenance(**stored["provenance"] | {"path": str(source)})
                records.append(OutputRecord(destination, **stored))
    return records


def content_digest(content: bytes) -> str:
    return sha1(content, usedforsecurity=False).hexdigest()


def digest_on_disk(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file_digest(file, lambda: sha1(usedforsecurity=False)).hexdigest()
    except OSError as error:
        raise StudioError(f"{path}: cannot be read: {cause_of(error)}") from error


def _folder(destination: Path) -> Path:
    return data_directory() / "outputs" / hashed_name(destination)


def _folders_beside(destination: Path) -> list[Path]:
    resolved = destination.resolve()
    tops = [resolved, *resolved.parents[:JOURNAL_REACH]]
    return [_folder_in(top, resolved) for top in tops if (top / FOLDER).is_dir()]


def _folder_in(top: Path, destination: Path) -> Path:
    name = relative_name(destination.resolve(), top)
    return top / FOLDER / EXPORT_NOTES / content_digest(os.fsencode(name))
