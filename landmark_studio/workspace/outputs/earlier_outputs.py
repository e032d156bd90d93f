"""Telling this program's earlier outputs from files that someone would miss."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from landmark_studio.formats.point_table import COLUMNS
from landmark_studio.formats.registry import format_named
from landmark_studio.media.listing import IMAGE_SUFFIXES
from landmark_studio.support.files import peek
from landmark_studio.workspace.remembered.output_records import (
    OutputRecord,
    Provenance,
    digest_on_disk,
    records_at,
)
from landmark_studio.workspace.remembered.usage import RecordedUsage

# How a history table and a report as HTML or JSON begin.
_RESULT_START = re.compile(
    r"time,action,image,instance,index,landmark,old_x,"
    r"|<!DOCTYPE html>\n.{0,600}?</title><style>\n:root \{ color-scheme: light dark; \}"
    r'|\{"version": \d+, .{0,600}?"unit": .{0,200}?"failure_above": '
)


class Worth(Enum):
    """What it takes to replace or remove a file."""

    DISPOSABLE = auto()  # nothing: it can be made again
    KEPT = auto()  # its original goes into the journal
    PROTECTED = auto()  # that, and the user's consent


class EarlierOutputs:
    """What was written to `place` before, as seen by a new output of the set `provenance`."""

    def __init__(self, place: Path, provenance: Provenance) -> None:
        self.records = records_at(place)
        self._provenance, self._usage = provenance, RecordedUsage()
        self._is_ours = {record.kind: self._is_replaceable(record) for record in self.records}

    def worth_of(self, path: Path, digest: str) -> Worth:
        """Of the file `path`, whose content has this digest."""
        if path.stat().st_size == 0:
            return Worth.DISPOSABLE
        if path.suffix == ".cache":
            return Worth.KEPT
        for record in self.records:
            if self._is_ours[record.kind] and record.digest_of(path) == digest:
                return Worth.KEPT if record.is_export else Worth.DISPOSABLE
            if record.provenance == self._provenance and record.supersedes(path, digest):
                return Worth.KEPT  # a run that was cut short had the consent
        if _is_model(path) or _RESULT_START.match(peek(path, 4096)):
            return Worth.DISPOSABLE
        is_recorded = any(record.digest_of(path) for record in self.records)
        if not is_recorded and self._is_uncorrected_table(path):
            return Worth.KEPT
        return Worth.PROTECTED

    def wrote(self, path: Path, digest: str) -> bool:
        """Whether the file is as an earlier output left it."""
        return any(
            record.digest_of(path) == digest or record.supersedes(path, digest)
            for record in self.records
        )

    def leftovers(self, kind: str) -> Iterator[Path]:
        """The files that must not stay beside a new output of this kind.

        An export in another format goes only if it is untouched and of the same set. An image
        that was changed is the user's own, and stays.
        """
        for record in self.records:
            files = list(filter(Path.is_file, record.files()))
            if record.kind == kind:
                yield from (f for f in files if not is_image(f) or self._is_untouched(f))
                continue
            is_ours = record.is_export and self._is_ours[record.kind]
            if is_ours and all(map(self._is_untouched, files)):
                yield from files

    def _is_untouched(self, path: Path) -> bool:
        return self.wrote(path, digest_on_disk(path))

    def _is_replaceable(self, record: OutputRecord) -> bool:
        """Unsaved edits count as a change, though the files do not show them yet."""
        if record.is_export and record.provenance != self._provenance:
            return False
        format = record.kind if record.is_export else "csv"
        return self._usage.last_worked_on(format, record.place) < record.time

    def _is_uncorrected_table(self, path: Path) -> bool:
        """Predictions or an audit that no record knows, as from another computer."""
        if not peek(path, 100).startswith(",".join(COLUMNS)):
            return False
        return format_named("csv").is_report(path) and not self._usage.last_worked_on("csv", path)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def _is_model(path: Path) -> bool:
    with (
        suppress(OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error),
        zipfile.ZipFile(path) as archive,
        archive.open("header.npy") as header,
    ):
        return b'"landmark-studio model"' in header.read(4096)
    return False
