"""The base class for formats that have one label file for many images, such as COCO and TPS."""

import os
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.record import NO_EXTRA, Record, Shape
from landmark_studio.formats.source import Change, Plan, SchemeChanged
from landmark_studio.formats.syntax.items import ItemList, LineList
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.formats.syntax.text import Text, encoded
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing, refuse_undecodable, relative_name
from landmark_studio.media.reference import Size
from landmark_studio.media.search import ImageFinder, clean_name
from landmark_studio.media.video.names import FrameName
from landmark_studio.media.video.search import VideoFinder, frames_by_video
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_holds, file_stamp, peek_text
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.sampling import even_sample
from landmark_studio.support.wording import printable

_FILES_PEEKED_AT = 200  # with one suffix in one folder
_LONGEST_NAME = 1000  # characters; messages quote an image's name in full
_SLOW_TO_WRITE = 2**24  # bytes; such a file cannot be written twice within one tick of the clock


@dataclass
class Document[Entry, Extra]:
    """One version of a label file, with an index of its images. It is not changed once in use.

    An `Entry` is what a format notes about an instance while it scans the file, in order to parse
    it later. `Extra` is whatever else it keeps about the whole file.
    """

    text: Text
    entries: dict[str, list[Entry]]  # by image, in file order
    extra: Extra = NO_EXTRA
    record_starts: Sequence[int] | None = None  # a cache for `FilePerSet.item_list`

    def entries_for(self, name: str, position: int) -> list[Entry]:
        """Add an image by its name in the file, and return the list to put its entries in.

        An error about the name points to `position`.
        """
        name = clean_name(name)
        if name not in self.entries:
            if not name or "\0" in name or len(name) > _LONGEST_NAME:
                raise self.text.error(position, "the image has no usable name")
            if printable(name) != name and not os.path.isfile(self.text.path.parent / name):
                raise self.text.error(position, f"{printable(name)} is not UTF-8; save as UTF-8")
            self.entries[name] = []
        return self.entries[name]


class _PlannedVersion(NamedTuple):
    """What the last plan would make of the file, so that it need not be scanned after the save."""

    data: bytes
    make_document: Callable[[], Document]


class FilePerSet[Entry, Extra](PatchingSource):
    """A format with one label file for a whole data set.

    A subclass must set `format`, `title` and `suffixes`, and write `scan`, `template` and `add`.
    The simplest `scan` reads every record at once. For large files it can note only where each
    stands, and leave the reading to `parse`. `Capabilities` and `LabelFormat` list what else a
    format may declare and override, and `builtin/tps/` is an example.

    The two type parameters, which may be left out, are those of its `Document`.
    """

    has_one_file = True
    document: Document[Entry, Extra]
    _planned: _PlannedVersion | None = None
    _stamp: tuple[int, ...] | None = None

    # What a format writes

    @abstractmethod
    def scan(self, text: Text) -> Document[Entry, Extra]:
        """Check the file and index it by image. If it is broken, raise `text.error(...)`.

        While `is_opening`, it also chooses the scheme, with `use_count` or `use_names`.
        """

    @abstractmethod
    def template(self) -> str:
        """Return the text of a new file for `self.images` that has no instances yet."""

    @abstractmethod
    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None:
        """Add new instances of `change.image` to the file."""

    # What such a format may override, besides the hooks of `LabelFormat`

    @classmethod
    def is_emptied(cls, sample: str) -> bool:
        """Whether a file that `recognises` does not pass can be one whose last label is gone."""
        return not sample.strip()

    def parse(self, document: Document[Entry, Extra], entries: list[Entry]) -> list[Record]:
        """Turn one image's entries into its records. By default the entries are the records."""
        return cast(list[Record], entries)

    def has_same_landmarks(self, document: Document[Entry, Extra]) -> bool:
        """Whether a new version of the file can be read in the scheme that was chosen."""
        return True

    def record_starts(self, document: Document[Entry, Extra]) -> Iterable[int]:
        """Return where each record starts. Override it if that is known without parsing."""
        for entries in document.entries.values():
            for record in self.parse(document, entries):
                yield record.span[0]

    def scan_patched(self, patch: Patch) -> Document[Entry, Extra]:
        """Index the file that a patch makes. Override it to reuse the present document."""
        return self.scan(patch.result)

    def export_folder(self, images: Collection[Path]) -> Path:
        """Return the folder that an export's names for these images are relative to."""
        return self.root

    def videos_to_list(self, named: list[str]) -> list[str]:
        """Given the videos of which a frame is named, return all that the set has, in order.

        It is asked only if the format `holds_frames`, and names its images by `FrameName`.
        """
        return named

    @property
    def image_folder(self) -> Path | None:
        """The folder that the file's names of images and videos are relative to, if not its own."""
        return self.options.images

    def read_text(self) -> Text:
        return Text.read(self.path, MAX_SET_FILE_BYTES)

    # What a format may ask

    @property
    def is_opening(self) -> bool:
        """Whether the file is being scanned for the first time."""
        return not hasattr(self, "document")

    def size_if_found(self, image: str) -> Size | None:
        """Return an image's width and height, or None if it cannot be read."""
        try:
            return self.reference(image).size()
        except StudioError:
            return None

    # The rest is machinery that all such formats share.

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        for suffix in cls.suffixes:
            for folder in listing.holding(suffix):
                names = folder.by_suffix[suffix]
                if len(names) > _FILES_PEEKED_AT:  # most are side files of images
                    names = [folder.stems(suffix)[stem] for stem in folder.unpaired(suffix, folder)]
                for name in sorted(even_sample(names, _FILES_PEEKED_AT)):
                    if cls.recognises(peek_text(folder.path / name)):
                        yield folder.path / name

    def load(self, listing: Listing | None) -> None:
        self.root = self.path.parent
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        new_stamp = file_stamp(self.path)
        if new_stamp and new_stamp == self._stamp:
            file_size = new_stamp[0]
            if file_size > _SLOW_TO_WRITE:
                return
        planned = self._planned
        self._planned = None
        if planned and file_holds(self.path, planned.data):
            self._use_document(planned.make_document())
        else:
            self._scan_if_changed(self.read_text())
        self._stamp = new_stamp

    def _scan_if_changed(self, text: Text) -> None:
        if self.is_opening:
            self._use_document(self.scan(text))
        elif text.string != self.document.text.string:
            document = self.scan(text)
            if not self.has_same_landmarks(document):
                raise SchemeChanged(self.path)
            self._use_document(document)

    def _use_document(self, document: Document[Entry, Extra]) -> None:
        is_first = self.is_opening
        self.document = document
        # Images are only ever added, so that one stays listed when its last instance goes.
        if is_first or not document.entries.keys() <= set(self.images):
            self.add_images(list(document.entries))

    def can_add_image(self, image: str) -> bool:
        return self.capacity(image) != 0

    def add_images(self, images: Sequence[str]) -> None:
        if images:  # a plain folder's first table has none, and the list may be long
            self.images = list(dict.fromkeys([*self.images, *images]))
        stills = self._list_frames() if self.holds_frames else self.images
        self._finder = ImageFinder(self.path, self.image_folder, stills)

    def _list_frames(self) -> Sequence[str]:
        """Make `images` the stills, and then all the frames of each video. Returns the stills."""
        named = frames_by_video(self.images)
        videos = self.videos_to_list(list(named))
        self._videos = VideoFinder(self.path, self.image_folder, videos)
        if not videos:
            return self.images
        stills = [image for image in self.images if not self.frame_of(image)]
        frames = []
        for video in videos:
            numbers = named.get(video, [])
            if self.asked_video in (None, video):
                frames += self._videos.frames(video, numbers)
            else:
                frames += [str(FrameName(video, number)) for number in sorted(numbers)]
        self.images = stills + frames
        return stills

    def image_path(self, image: str) -> Path:
        frame = self.frame_of(image)
        return self._videos.reference(frame).address if frame else self._finder.path(image)

    def reference(self, image: str) -> ImageFile:
        frame = self.frame_of(image)
        if frame and image not in self._export_images:
            return self._videos.reference(frame)
        return super().reference(image)

    def has_labels(self, image: str) -> bool:
        return bool(self.document.entries.get(image))

    def labelled_images(self) -> set[str]:
        return set(filter(self.has_labels, self.document.entries))  # few, of a video's frames

    def has_any_labels(self) -> bool:
        return any(map(self.has_labels, self.document.entries))  # none, of a plain folder's many

    def label_files(self, image: str) -> Sequence[Path]:
        return [self.path]

    def records(self, image: str) -> list[Record]:
        document = self.document
        records = self.parse(document, document.entries.get(image, []))
        for record in records:
            if len(record.cells) != len(self.scheme):
                cause = f"has {len(record.cells)} points where the set has {len(self.scheme)}"
                raise record.text.error(record.span[0], cause)
        return records

    def problems(self) -> list[str]:
        problems = super().problems() + self.lost_images()
        if self.holds_frames:
            problems += self._videos.problems(self.labelled_images())
        return problems

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        self.add(patches.of(self.document.text), change, shapes)

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        plan = super().finish(patches, changes)
        make_document = partial(self.scan_patched, patches[self.path])
        source = self.source_on_disk or self
        source._planned = _PlannedVersion(plan.files[self.path] or b"", make_document)
        return plan

    def item_list(self, image: str) -> ItemList:
        document = self.document
        if document.record_starts is None:
            document.record_starts = sorted(self.record_starts(document))
        return LineList(document.text, document.record_starts)

    def read_from_patches(self, patches: Patches) -> None:
        if self.path in patches:
            self.document = self.scan_patched(patches[self.path])

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        self.use_export_file()
        folder = self.export_folder(images)
        names = [relative_name(path, folder) for path in images]
        refuse_undecodable(names, images, self.title)
        self.images = names
        self._export_images = dict(zip(names, images.values(), strict=True))
        self._finder = ImageFinder(self.path, None if folder == self.root else folder, names)
        self._videos = VideoFinder(self.path, self.image_folder, frames_by_video(names))

        scheme = self.scheme
        text = Text(self.path, self.template())
        self.document = Document(text, {})  # ends `is_opening`, so the scan chooses no scheme
        self.document = self.scan(text)
        self.scheme = scheme
        return names, Plan({self.path: encoded(text.string)})
