"""Formats with one label file for many images."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.record import Record, Shape
from landmark_studio.formats.source import Change, Plan, SchemeChanged
from landmark_studio.formats.syntax.items import Items, Lines
from landmark_studio.formats.syntax.text import Patch, Patches, Text, encoded
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import Listing, refuse_undecodable, relative_name
from landmark_studio.media.reference import Size
from landmark_studio.media.search import ImageFinder, clean_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_holds, peek, stamp
from landmark_studio.support.limits import MAX_SET_FILE_BYTES
from landmark_studio.support.sampling import spread
from landmark_studio.support.wording import readable


@dataclass
class Document:
    """A label file, and where in it each image's instances stand. Never changed once in use."""

    text: Text
    entries: dict[str, list[Any]]  # by image, whatever the format's `parse` takes
    extra: Any = None
    starts: Sequence[int] | None = None  # of all records, once `items` has asked

    def entries_for(self, name: str, position: int) -> list[Any]:
        """The list to fill for an image, by its name in the file."""
        name = clean_name(name)
        if name not in self.entries:
            if not name or "\0" in name:
                raise self.text.error(position, "the image has no usable name")
            if readable(name) != name and not os.path.isfile(self.text.path.parent / name):
                raise self.text.error(position, f"{readable(name)} is not UTF-8; save as UTF-8")
            self.entries[name] = []
        return self.entries[name]


class FilePerSet(PatchedSource):
    """Implement `scan`, `parse`, `template` and `add`."""

    export_name = "landmarks"  # the file's stem, when an export is given a folder
    document: Document
    _planned: tuple[Callable[[], Document], bytes] | None = None
    _stamp: tuple[int, ...] | None = None

    @abstractmethod
    def scan(self, text: Text) -> Document:
        """Check the file and index it. The first call also settles the scheme."""

    def parse(self, document: Document, entries: list[Any]) -> list[Record]:
        """One image's records. By default the entries are the records."""
        return entries

    @abstractmethod
    def template(self) -> str:
        """A file for `self.images` without instances."""

    @abstractmethod
    def add(self, patch: Patch, change: Change, shapes: list[Shape]) -> None: ...

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        for suffix in cls.suffixes:
            for folder in listing.holding(suffix):
                names = folder.by_suffix[suffix]
                if len(names) > 200:  # most are side files of images
                    names = [folder.stems(suffix)[stem] for stem in folder.unpaired(suffix, folder)]
                for name in sorted(spread(names, 200)):
                    if cls.recognises(peek(folder.path / name)):
                        yield folder.path / name

    @property
    def is_opening(self) -> bool:
        return not hasattr(self, "document")

    def load(self, listing: Listing | None) -> None:
        self.root = self.path.parent
        self.refresh()

    def read_text(self) -> Text:
        return Text.read(self.path, MAX_SET_FILE_BYTES)

    def refresh(self) -> None:
        super().refresh()
        now = stamp(self.path)
        # Two writes within one tick of the clock share a stamp, unless the file is large.
        if now and now == self._stamp and now[0] > 2**24:
            return
        planned, self._planned = self._planned, None
        if planned and file_holds(self.path, planned[1]):
            self._adopt(planned[0]())
        else:
            text = self.read_text()
            if self.is_opening or text.string != self.document.text.string:
                document = self.scan(text)
                if not (self.is_opening or self.has_same_landmarks(document)):
                    raise SchemeChanged(self.path)
                self._adopt(document)
        self._stamp = now

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        plan = super().finish(patches, changes)
        after = partial(self.after, patches[self.path])
        (self.underlying or self)._planned = after, plan.files[self.path] or b""
        return plan

    def can_add_image(self, image: str) -> bool:
        return self.capacity(image) != 0

    def has_same_landmarks(self, document: Document) -> bool:
        """Whether a new version of the file can be read in the scheme that was settled."""
        return True

    def items(self, image: str) -> Items:
        document = self.document
        if document.starts is None:
            document.starts = sorted(self.record_starts(document))
        return Lines(document.text, document.starts)

    def record_starts(self, document: Document) -> Iterable[int]:
        parsed = (self.parse(document, entries) for entries in document.entries.values())
        return (record.span[0] for records in parsed for record in records)

    def take_texts(self, patches: Patches) -> None:
        super().take_texts(patches)
        if self.path in patches:
            self.document = self.after(patches[self.path])

    def after(self, patch: Patch) -> Document:
        """The document once this patch of the present one has been saved."""
        return self.scan(patch.result)

    def _adopt(self, document: Document) -> None:
        is_first, self.document = self.is_opening, document
        # An image stays listed when its last instance goes.
        if is_first or not document.entries.keys() <= set(self.images):
            self.add_images(list(document.entries))

    def add_images(self, images: Sequence[str]) -> None:
        self.images = list(dict.fromkeys([*self.images, *images]))
        self._finder = ImageFinder(self.path, self.options.images, self.images)

    def image_path(self, image: str) -> Path:
        return self._finder.path(image)

    def has_labels(self, image: str) -> bool:
        return bool(self.document.entries.get(image))

    def label_files(self, image: str) -> Sequence[Path]:
        return [self.path]

    def records(self, image: str) -> list[Record]:
        document = self.document
        records = self.parse(document, document.entries.get(image, []))
        for record in records:
            if (size := len(record.cells)) != len(self.scheme):
                cause = f"has {size} points where the set has {len(self.scheme)}"
                raise record.text.error(record.span[0], cause)
        return records

    def problems(self) -> list[str]:
        return super().problems() + self.lost_images()

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        self.add(patches.of(self.document.text), change, shapes)

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        if self.path.suffix.lower() not in self.suffixes:
            self.path /= self.export_name + self.suffixes[0]
        self.root = self.path.parent
        self.images = names = [relative_name(path, self.root) for path in images]
        refuse_undecodable(names, images, self.title)
        self._exported = dict(zip(names, images.values(), strict=True))
        scheme, text = self.scheme, Text(self.path, self.template())
        self.document = Document(text, {})  # so that the scan leaves the scheme alone
        self.document, self.scheme = self.scan(text), scheme
        self._finder = ImageFinder(self.path, None, names)
        return names, Plan({self.path: encoded(text.string)})

    def size_if_found(self, image: str) -> Size | None:
        try:
            return self.reference(image).size()
        except StudioError:
            return None
