"""The one guard for everything that is written outside a data set's own files.

A file of the open set is never overwritten. Other files, unless they are this program's own
untouched output, are replaced only by `force`, and can then be restored.
"""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from landmark_studio.formats.choosing.occupants import caches_of, label_files_in
from landmark_studio.formats.registry import format_named
from landmark_studio.formats.source import Original, Plan, Source
from landmark_studio.media.export_marker import MARKER
from landmark_studio.media.listing import absolute, relative_name
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import remove_file, remove_leftovers, rename_file
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.outputs.earlier_outputs import EarlierOutputs, Protection, is_image
from landmark_studio.workspace.outputs.markers import markers_for, set_folder_around
from landmark_studio.workspace.outputs.own_files import OwnFiles, file_identity
from landmark_studio.workspace.outputs.replaced import (
    content_of,
    keeping_originals,
    remove_empty_folders,
    was_cut_short,
)
from landmark_studio.workspace.remembered.output_records import (
    CROPS,
    RESULT,
    OutputRecord,
    Provenance,
    content_digest,
    digest_on_disk,
    records_at,
)
from landmark_studio.workspace.save.originals import Content, write_content

_MOST_HELD_BYTES = 512 * 2**20


class WouldReplace(StudioError):
    """Nothing was written, since `files` would be replaced or removed. `force` allows it."""

    def __init__(self, out: Path, files: Sequence[Path]) -> None:
        super().__init__(out, files)
        self.out = out
        self.files = tuple(files)

    def __str__(self) -> str:
        other_count = len(self.files) - 1
        others = f" with {counted(other_count, 'other file')}" if other_count else ""
        return (
            f"{self.files[0]}: is there already, and would be replaced or removed{others}; "
            f"--force allows that, and `restore {self.out}` takes it back"
        )


@dataclass
class OutputEffects:
    """What an output does to the files that are there already."""

    replaced: list[Path] = field(default_factory=list)
    removed: list[Path] = field(default_factory=list)
    protected: list[Path] = field(default_factory=list)  # those of both that need `force`
    is_restorable: bool = False  # whether the originals go into the journal
    on_disk: dict[Path, str] = field(default_factory=dict)  # digests, also of unchanged files


@dataclass(frozen=True)
class Output:
    """The files of one export or other output, ready to be written. `plan_output` makes one."""

    out: Path  # the file or folder that the user named
    destination: Path  # the same, or the one file that goes into the folder `out`
    kind: str  # the format of an export, `RESULT` or `CROPS`
    provenance: Provenance
    files: Mapping[Path, Content]  # None removes a file
    copies: Mapping[Path, Original]  # each image to be copied, by the path of its copy
    set_folder: Path | None = None  # if the output lies within it

    def effects(self) -> OutputEffects:
        """Work out what writing would do to the files that are on disk now."""
        earlier = EarlierOutputs(self.destination, self.provenance)
        effects = OutputEffects()
        for path in filter(Path.is_file, [*self.files, *self.copies]):
            digest = digest_on_disk(path)
            effects.on_disk[path] = digest
            if digest == self._digest(path):
                continue
            if is_image(path) and not earlier.wrote(path, digest):
                raise StudioError(f"{path}: another image has that name; choose another place")
            if path in self.files and self.files[path] is None:
                effects.removed.append(path)
            else:
                effects.replaced.append(path)
            protection = earlier.protection_of(path, digest)
            if protection is not Protection.NONE:
                effects.is_restorable = True
            if protection is Protection.CONSENT:
                effects.protected.append(path)
        return effects

    def write(self, progress: Progress = silent, *, force: bool = False) -> OutputEffects:
        """Write the files that differ from those on disk. After a kill, call it again.

        Without `force` it raises `WouldReplace`, before anything is written, if a file needs it.
        """
        encoded = replace(self, copies=_with_frames_encoded(self.copies, progress))
        return encoded._write(progress, force)

    def _write(self, progress: Progress, force: bool) -> OutputEffects:
        effects = self.effects()
        if effects.protected and not force:
            raise WouldReplace(self.out, effects.protected)
        digests = {}
        for path in with_progress([*self.files, *self.copies], "Preparing the files", progress):
            if digest := self._digest(path):
                digests[path] = digest

        def differs(path: Path) -> bool:
            return effects.on_disk.get(path) != digests.get(path)

        files = {path: content for path, content in self.files.items() if differs(path)}
        copies = {path: image for path, image in self.copies.items() if differs(path)}

        earlier = EarlierOutputs(self.destination, self.provenance)
        if any(record.superseded is not None for record in earlier.records):  # one was cut short
            remove_leftovers(*digests)
        # A file that merely equals ours, such as an image of the user's, does not become ours.
        ours = {
            path: digest
            for path, digest in digests.items()
            if path in files or path in copies or earlier.wrote(path, digest)
        }
        old = {path: effects.on_disk[path] for path in effects.replaced + effects.removed}
        record = OutputRecord(
            self.destination, self.kind, self.provenance, time.time(), self._named(ours)
        )

        keeping: AbstractContextManager[None] = nullcontext()
        if effects.is_restorable or was_cut_short(self.out):
            keeping = keeping_originals(self.out, files, copies, digests, progress)
        with keeping:
            replace(record, superseded=self._named(old)).store()
            _write_files(files, copies, progress)
            remove_empty_folders(effects.removed, self.destination)
        _complete(record, earlier)
        if self.set_folder and record.is_export:
            record.store_beside(self.set_folder)
        return effects

    def _digest(self, path: Path) -> str | None:
        """Return the digest of a file's new content, or None if it is to be removed."""
        if path in self.copies:
            return _digest_of(self.copies[path])
        content = self.files[path]
        return None if content is None else content_digest(content)

    def _named(self, digests: Mapping[Path, str]) -> dict[str, str]:
        return {relative_name(path, self.destination): digest for path, digest in digests.items()}


def plan_output(
    source: Source,
    out: Path,
    kind: str,
    plan: Plan,
    image: str | None = None,
    opened: Path | None = None,
) -> Output:
    """Make an `Output` of the files in `plan`, or raise if it would touch the data set's own.

    The output also removes the stale files at `out` that a reader would mix in with the new
    ones. `image` is the one image that the output is limited to, if any. `opened` is the folder
    by which the set was opened.
    """
    out = absolute(out)
    own = OwnFiles(source)
    provenance = Provenance.of(source, image)
    written = [path for path, content in plan.files.items() if content is not None]
    own.refuse(written)
    own.refuse_additions(written, kind)
    # An image of the set that is in place already needs no copy, and must not be touched.
    copies = {
        copy: original
        for copy, original in plan.copies.items()
        if not _is_same_file(copy, original)
    }
    for copy, original in copies.items():
        if copy in own and digest_on_disk(copy) != _digest_of(original):
            own.refuse([copy])
    images = [*copies, *filter(is_image, written)]
    files = {**markers_for(source, out, kind, images, opened), **plan.files}
    set_folder = set_folder_around(source, out, opened)
    if _has_one_file(kind):
        return Output(out, written[0], kind, provenance, files, copies, set_folder)

    stale = list(EarlierOutputs(out, provenance).leftovers(kind))
    if kind != CROPS:
        others = [path for path in label_files_in(out, kind) if path not in own]
        stale += [*others, *caches_of(others, kind)]
    # Not by name: where letter case is ignored, A.pts is the a.pts that is about to be written.
    staying = set(map(file_identity, [*files, *plan.copies])) if stale else set()
    for path in stale:
        if file_identity(path) not in staying and path not in own:
            files[path] = None
    return Output(out, out, kind, provenance, files, copies, set_folder)


def check_output(source: Source, path: Path, force: bool = False) -> None:
    """Refuse now what `write_output` would refuse at the end of a long job."""
    path = absolute(path)
    OwnFiles(source).refuse([path])
    folder = next(parent for parent in path.parents if parent.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise StudioError(f"{path}: cannot be written: {folder} is not a writable folder")
    if path.exists() and is_image(path):
        raise StudioError(f"{path}: is an image; choose another name for the output")
    if not force and _protection(source, path) is Protection.CONSENT:
        raise WouldReplace(path, [path])


def write_output(source: Source, path: Path, content: bytes, force: bool = False) -> None:
    """Write one file that was made from the set, such as a model or a report."""
    path = absolute(path)
    plan_output(source, path, RESULT, Plan({path: content})).write(force=force)


def plan_results(source: Source, folder: Path, contents: Mapping[str, bytes]) -> Output:
    """Make one output of several such files, by name, which are refused or restored together."""
    folder = absolute(folder)
    files = {folder / name: content for name, content in contents.items()}
    for path in files:
        check_output(source, path, force=True)
    # A folder has one record, so other results there are taken over as they are.
    earlier = [record for record in records_at(folder) if record.kind == RESULT]
    for record in earlier:
        for path in filter(Path.is_file, record.files()):
            if path not in files and record.digest_of(path) == digest_on_disk(path):
                files[path] = path.read_bytes()
    return Output(folder, folder, RESULT, Provenance.of(source), files, {})


def add_frames(
    source: Source,
    folder: Path,
    frames: Mapping[Path, VideoFrame],
    progress: Progress = silent,
    opened: Path | None = None,
) -> None:
    """Write frames as images. None is replaced or removed, as it may have been labelled since."""
    OwnFiles(source).refuse(frames)
    for path, frame in frames.items():
        if path.exists() and digest_on_disk(path) != _digest_of(frame):
            raise StudioError(f"{path}: another image has that name; choose another place")
    new = {path: frame for path, frame in frames.items() if not path.exists()}
    _write_files(markers_for(source, folder, RESULT, new, opened), new, progress)


def move_to_output(source: Source, path: Path, finished: Path, force: bool = False) -> None:
    """As `write_output`, with the content in the file `finished`, which may be large."""
    path = absolute(path)
    if _protection(source, path) is not Protection.NONE:
        write_output(source, path, finished.read_bytes(), force)
        remove_file(finished)
        return
    rename_file(finished, path.resolve())
    note_output(source, path, RESULT, [path])


def note_output(source: Source, destination: Path, kind: str, files: Iterable[Path]) -> None:
    """Note as an output the files that a job wrote by itself, where there was nothing to keep."""
    provenance = Provenance.of(source)
    digests = {relative_name(file, destination): digest_on_disk(file) for file in files}
    record = OutputRecord(destination, kind, provenance, time.time(), digests)
    _complete(record, EarlierOutputs(destination, provenance))


def _protection(source: Source, path: Path) -> Protection:
    if not path.exists():
        return Protection.NONE
    return EarlierOutputs(path, Provenance.of(source)).protection_of(path, digest_on_disk(path))


def _has_one_file(kind: str) -> bool:
    if kind in (RESULT, CROPS):
        return kind == RESULT
    return format_named(kind).has_one_file


def _digest_of(image: Original) -> str:
    if isinstance(image, Path):
        return digest_on_disk(image)
    return content_digest(image if isinstance(image, bytes) else image.png())


def _with_frames_encoded(
    copies: Mapping[Path, Original], progress: Progress
) -> dict[Path, Original]:
    """Hold the frames that fit in memory, since each is needed again, and seeks are slow."""
    encoded = dict(copies)
    frames = [(path, image) for path, image in copies.items() if isinstance(image, VideoFrame)]
    held_bytes = 0
    for path, frame in with_progress(frames, "Reading frames", progress):
        encoded[path] = content = frame.png()
        held_bytes += len(content)
        if held_bytes > _MOST_HELD_BYTES:
            break
    return encoded


def _is_same_file(one: Path, other: Original) -> bool:
    return isinstance(other, Path) and one.exists() and file_identity(one) == file_identity(other)


def _write_files(
    files: Mapping[Path, Content], copies: Mapping[Path, Original], progress: Progress
) -> None:
    """Write markers, then images, then labels, so that a kill misleads no reader."""
    for path in files:
        if path.name == MARKER:
            write_content(path, files[path])
    for copy, image in with_progress(copies.items(), "Copying images", progress):
        write_content(copy, content_of(image))
    for path, content in with_progress(files.items(), "Writing labels", progress):
        if path.name != MARKER:
            write_content(path, content)


def _complete(record: OutputRecord, earlier: EarlierOutputs) -> None:
    """Store the record, and drop those of other kinds whose files are all gone or replaced."""
    record.store()
    for other in earlier.records:
        remaining = (file for file in other.files() if not record.digest_of(file))
        if other.kind != record.kind and not any(map(Path.exists, remaining)):
            other.forget()
