"""The images of a .slp file. A "video" there is a clip, a list of stills, or stored frames.

An image's name has only as much of its file's path as tells it from the others, so that it stays
the same when SLEAP is told that the files have moved.
"""

import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from landmark_studio.formats.builtin.sleap.content import Content, FrameKey, told_apart
from landmark_studio.formats.builtin.sleap.embedded import EmbeddedFrame, FrameStore, read_store
from landmark_studio.formats.builtin.sleap.storage import opened
from landmark_studio.formats.builtin.sleap.tiff_stack import TiffStack
from landmark_studio.formats.syntax.hdf5 import holds_member, own_member
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Folder, folded, has_image_suffix
from landmark_studio.media.search import ImageFinder
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.names import FrameName, frame_named
from landmark_studio.media.video.search import VideoFinder, local_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import printable

OWN_FILE = "."  # as the file name of a video whose frames are embedded
_HDF5_SUFFIXES = (".slp", ".h5", ".hdf5")
_STORE_SUFFIXES = (*_HDF5_SUFFIXES, ".tif", ".tiff")


@dataclass
class _Video:
    """One entry of the file's list. It has `stills`, or a `store`, or is just the `clip`."""

    clip: str = ""  # for stored frames the video that they were taken from, if that is known
    stills: list[str] = field(default_factory=list)
    store: FrameStore | TiffStack | None = None
    rows: dict[int, int] = field(default_factory=dict)  # in the store, by the frame's number
    problem: str | None = None  # why the store cannot be read
    offset: tuple[float, float] = (0, 0)  # of the crop that the points refer to

    @property
    def is_clip(self) -> bool:
        return not (self.stills or self.store or self.problem)


class _Finder(VideoFinder):
    """Also finds the HDF5 and TIFF files that hold frames."""

    def _files_in(self, folder: Folder) -> dict[str, str]:
        names = (name for suffix in _STORE_SUFFIXES for name in folder.by_suffix.get(suffix, ()))
        return super()._files_in(folder) | {folded(name): name for name in names}


class Videos:
    """Names the frames of one file, and finds their pixels.

    `file` is that file, opened. `folder` is the one that the user gave for the videos, if any.
    """

    def __init__(self, path: Path, folder: Path | None, content: Content, file: Any) -> None:
        self._path = path
        self._folder = folder
        self._videos = [self._read(entry, file) for entry in content.videos]
        for crop in _crops(file):
            left, top, _, _ = map(float, crop["crop"])
            self._videos[int(crop["video"])].offset = left, top

        clips = [video.clip for video in self._videos]
        self._clip_finder = _Finder(path, folder, list(filter(None, clips)))
        self._names = _short_names(clip or f"video{index}" for index, clip in enumerate(clips))
        self._index_by_name = {name: index for index, name in enumerate(self._names)}

        stills = {
            FrameKey(index, number): still
            for index, video in enumerate(self._videos)
            for number, still in enumerate(video.stills)
        }
        self._still_finder = ImageFinder(path, folder, set(stills.values()))
        self._still_names = dict(zip(stills, _short_names(stills.values()), strict=True))
        self._stills_by_name = {name: frame for frame, name in self._still_names.items()}

    def _read(self, entry: Any, file: Any) -> _Video:
        backend = entry["backend"]
        if stills := _stills(entry):
            return _Video(stills=stills)
        name = _file_name(entry)
        if name != OWN_FILE and not name.lower().endswith(_STORE_SUFFIXES):
            return _Video(name)
        video = _Video("" if name == OWN_FILE else name)
        try:
            if name == OWN_FILE:
                _use_store(video, self._path, file, backend)
            elif not os.path.isfile(path := _Finder(self._path, self._folder, [name]).path(name)):
                video.problem = f"{name} was not found; name its folder with --images"
            elif name.lower().endswith(_HDF5_SUFFIXES):
                with opened(path) as other:
                    _use_store(video, path, other, backend)
            else:
                video.store = TiffStack.read(path, backend)
                video.rows = {page: page for page in range(video.store.video_length)}
        except (StudioError, ValueError) as error:
            place = backend.get("dataset") or Path(name).name
            video.problem = f"The frames in {place} cannot be read: {error}"
        return video

    def name_of(self, frame: FrameKey) -> str:
        return self._still_names.get(frame) or f"{self._names[frame.video]}#{frame.number}"

    def key_of(self, image: str) -> FrameKey | None:
        """Return the frame that a name stands for, or None if it is of none of these videos."""
        if image in self._stills_by_name:
            return self._stills_by_name[image]
        named = frame_named(image)
        if named and named.video in self._index_by_name and str(named) == image:
            return FrameKey(self._index_by_name[named.video], named.number)
        return None

    def images(self, labelled: Iterable[FrameKey]) -> list[str]:
        """Return the names of all frames that have pixels, and of the `labelled` ones anyway."""
        numbers: dict[int, set[int]] = defaultdict(set)
        for index, number in labelled:
            numbers[index].add(number)
        images = []
        for index, video in enumerate(self._videos):
            count = len(self._clip_finder.frames(video.clip) if video.is_clip else video.stills)
            listed = sorted(numbers[index].union(range(count), video.rows))
            if video.stills:
                images += [self.name_of(FrameKey(index, number)) for number in listed]
            else:
                images += [f"{self._names[index]}#{number}" for number in listed]
        return images

    def reference(self, frame: FrameKey, exif: bool) -> ImageFile:
        index, number = frame
        video = self._videos[index]
        if number < len(video.stills):
            return ImageFile(self._still_finder.path(video.stills[number]), exif)
        if video.store and number in video.rows:
            path = video.store.file / self._names[index]
            return EmbeddedFrame(path, number=number, store=video.store, row=video.rows[number])
        if video.clip:
            return self._clip_finder.reference(FrameName(video.clip, number))
        return VideoFrame(self._path / self._names[index], number=number)  # it is nowhere

    def offset(self, frame: FrameKey) -> tuple[float, float]:
        return self._videos[frame.video].offset

    @property
    def is_packaged(self) -> bool:
        return any(video.store and video.store.file == self._path for video in self._videos)

    def problems(self, labelled: Iterable[FrameKey]) -> list[str]:
        """Return a sentence on each clip or store that is lost, damaged or too short."""
        clips = dict.fromkeys(video.clip for video in self._videos if video.is_clip)
        names = (f"{self._videos[index].clip}#{number}" for index, number in labelled)
        sentences = _Finder(self._path, self._folder, clips).problems(names)
        faults = (video.problem for video in self._videos if video.problem)
        return sentences + [f"{fault}. The labels are kept." for fault in faults]

    def found_entries(self, entries: Sequence[Any]) -> list[Any]:
        """Return the file's list with the whole paths at which its files were found."""
        entries = json.loads(json.dumps(entries))
        for entry, video in zip(entries, self._videos, strict=True):
            found: dict[str, Any] = {}
            if video.stills:
                stills = [str(self._still_finder.path(still)) for still in video.stills]
                found = {"filename": stills[0], "filenames": stills}
            elif video.is_clip:
                found = {"filename": str(self._clip_finder.path(video.clip))}
            elif video.store and video.store.file != self._path:
                found = {"filename": str(video.store.file)}
            if found and os.path.isfile(found["filename"]):
                entry["backend"] |= found
                if "filename" in entry:
                    entry["filename"] = found.get("filenames", found["filename"])
        return entries


def _use_store(video: _Video, path: Path, file: Any, backend: dict[str, Any]) -> None:
    store, numbers = read_store(path, file, backend)
    video.store = store
    video.rows = {number: row for row, number in enumerate(numbers) if number >= 0}
    source = f"{store.dataset.rpartition('/')[0]}/source_video"
    with suppress(AttributeError, KeyError, TypeError, ValueError):  # it only names the frames
        group = own_member(file, source)
        text = own_member(group, "json")[()] if holds_member(group, "json") else group.attrs["json"]
        entry = json.loads(text)
        while entry.get("source_video"):  # a package may have been made from another
            entry = entry["source_video"]
        if not _stills(entry) and _file_name(entry) != OWN_FILE:
            video.clip = _file_name(entry)


def _file_name(entry: Any) -> str:
    name = entry["backend"].get("filename") or entry["filename"]
    return _checked(name[0] if isinstance(name, list) else name)


def _stills(entry: Any) -> list[str]:
    if names := entry["backend"].get("filenames"):
        return list(map(_checked, names))
    if entry["backend"].get("type") == "TiffVideo":
        return []
    name = _file_name(entry)
    return [name] if has_image_suffix(name) else []


def _checked(name: object) -> str:
    if not isinstance(name, str) or not name.strip() or "\0" in name:
        raise ValueError("a video has no usable name")
    return local_name(name)


def _crops(file: Any) -> list[Any]:
    if not holds_member(file, "video_crops"):
        return []
    text = own_member(file, "video_crops")[()]
    return json.loads(text if isinstance(text, bytes) else text.item())


def _short_names(paths: Iterable[str]) -> list[str]:
    """Return the last parts of each path: as few as keep different paths different."""
    parts = [printable(path).strip("/").split("/") for path in paths]
    distinct = len(set(map(tuple, parts)))
    count = 1
    while len(set(names := ["/".join(each[-count:]) for each in parts])) < distinct:
        count += 1
    return told_apart(names, suffix_stays=True)
