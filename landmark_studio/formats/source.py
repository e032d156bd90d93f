"""What every label format offers to the rest of the program."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.labels import Instance, Instances, Scheme
from landmark_studio.media.images import ImageFile, ImagesNotFound
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import spread


@dataclass(frozen=True)
class OpenOptions:
    """Overrides of what is assumed about a data set. None leaves the assumption."""

    format: str | None = None
    origin: float | None = None  # the file's coordinate for the centre of the first pixel
    images: Path | None = None  # the folder to find images in
    exif: bool | None = None  # whether labels refer to the image as EXIF turns it
    category: str | None = None  # which scheme to show, of a set that holds several
    scheme: Scheme | None = None  # for files that name no points, and for plain folders
    layout: TableLayout | None = None  # how to read a table; a dict of its fields will do
    order: Sequence[str] | None = None  # the names of `scheme` as shown, if not as in the files
    # The format and path of the labels that an earlier opening chose, to get the same again.
    pinned: tuple[str, Path] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.layout, Mapping):
            object.__setattr__(self, "layout", TableLayout(**self.layout))


class Alternative(NamedTuple):
    """Another label source in the same folder, and the arguments that open it."""

    title: str
    path: Path
    options: OpenOptions


class SchemeChanged(StudioError):
    """Another program has renamed or reordered the landmarks. The set must be opened again."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: its landmarks were changed by another program; open it again")


class StoredInstance(NamedTuple):
    """An instance in a label file, with the means to know its record again."""

    instance: Instance
    id: str | None  # where the format has one
    digest: int  # of all the record's text
    shape: int  # a checksum of its coordinates alone, in any order and spelling; 0 without any


@dataclass(frozen=True)
class Change:
    """What one image's labels are to become."""

    image: str
    kept: tuple[Instance | None, ...]  # one for each instance now in the file; None removes it
    added: Instances = ()
    edited: Collection[int] | None = None  # if known, the places in `kept` that can differ
    vacancy: str | None = None  # see `Source.vacancy`; given when all that was added goes again


@dataclass(frozen=True)
class Rewrite:
    """Earlier text for the records of one image.

    A piece that has to be inserted goes before the item at its `place`. The fraction of that
    number orders several at one place.
    """

    image: str
    kept: Mapping[int, Excerpt | None]  # by the record's place in the image; None removes it
    returning: Sequence[Excerpt] = ()


@dataclass(frozen=True)
class Plan:
    """The files that a save writes. None removes a file."""

    files: dict[Path, bytes | None]
    notes: tuple[str, ...] = ()  # what the user has to do next, such as rebuild a training set
    copies: dict[Path, Path] = field(default_factory=dict)  # an export's images: to, from
    images: dict[str, list[Path]] = field(default_factory=dict)  # the new label files of each


class Source(ABC):
    """The labels of one data set as they are on disk. A source never writes."""

    format: str  # as `--format` takes it
    title: str  # of the format, for people
    path: Path  # the label file, or the folder of label files
    root: Path  # holds the journal. Images may lie elsewhere: ask `image_path`
    scheme: Scheme
    images: Sequence[str]  # labelled or not, with forward slashes, in display order
    origin: float
    exif: bool
    alternatives: Sequence[Alternative] = ()
    category: str | None = None  # the one shown, if the files hold several schemes
    extras = ""  # what else its files may hold, which an export leaves out
    asked_image: str | None = None  # if the set was opened by one of its images or their labels
    tracks: Sequence[str] = ()  # the individuals, if each instance has to be one of them
    has_firm_ids = False  # else other programs number the records anew
    has_file_per_instance = False
    holds_tracks = False
    holds_occluded = False

    @abstractmethod
    def image_path(self, image: str) -> Path: ...

    @abstractmethod
    def reference(self, image: str) -> ImageFile:
        """The image as these labels see it. Nothing is decoded until its pixels are asked for."""

    @abstractmethod
    def has_labels(self, image: str) -> bool:
        """Answered without opening a file."""

    @abstractmethod
    def read(self, image: str) -> Instances:
        """The image's instances in file order, keyed 0, 1, ... Raises `StudioError` if broken."""

    @abstractmethod
    def read_unplaced(self, image: str) -> Instances:
        """As `read`, but in the file's own frame, which never takes the image to work out."""

    @abstractmethod
    def read_stored(self, image: str) -> list[StoredInstance]:
        """As `read`, with what identifies each instance."""

    @abstractmethod
    def excerpts(self, image: str, places: Sequence[int]) -> list[Excerpt]:
        """The text of the records at these places in the image."""

    @abstractmethod
    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        """An earlier excerpt as the file would have it now, such as after a change of columns."""

    @abstractmethod
    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Source, list[list[int]]]:
        """A source in memory that has this text, and the digest of each returning record.

        Its plans include the rewritten files.
        """

    def vacancy(self, image: str) -> str | None:
        """How the file lists an image without instances, if adding one changes that."""
        return None

    def can_add_image(self, image: str) -> bool:
        """Whether instances can be saved for an image that the files do not list."""
        return False

    def add_images(self, images: Sequence[str]) -> None:  # noqa: B027
        """List these as well. Only for those that `can_add_image`."""

    def own_numbers(self, image: str) -> list[int] | None:
        """The numbers that the file itself gives the image's instances, if it does."""
        return None

    def trust_flags(self) -> None:  # noqa: B027
        """Take flags that could also mean visible for occluded, since they once did mean that."""

    @abstractmethod
    def refresh(self) -> None:
        """Catch up with files that changed on disk, so that `read` and `plan` see them.

        Raises `SchemeChanged` rather than give points to other landmarks.
        """

    @abstractmethod
    def fit(self, change: Change) -> tuple[Change, list[str]]:
        """The part of `change` that the format can hold, and a sentence on each thing it cannot.

        Rounding to the file's precision is no loss, and gets no sentence. The instances
        returned are rounded already: they equal what is read back after a save.
        """

    @abstractmethod
    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        """New contents for the files that fitted changes touch, differing only where edited.

        Read back, an image has its kept instances in their order, then the added ones.
        Only where a file has a column for each individual may an added one come earlier.
        """

    @abstractmethod
    def label_files(self, image: str) -> Sequence[Path]:
        """The files that hold the image's labels, or would."""

    def problems(self) -> list[str]:
        """What is wrong with the set as a whole, such as labels without images."""
        return []

    def first_labelled(self) -> str | None:
        """An image that has an instance, or a broken label file that may hold one."""
        for image in filter(self.has_labels, self.images):
            try:
                if self.read_unplaced(image):
                    return image
            except StudioError:
                return image
        return None

    def image_named(self, path: Path) -> str | None:
        """The name under which the set lists this image file, if it does."""
        stem, wanted = path.stem.lower(), os.path.realpath(path)
        alike = (image for image in self.images if stem in image.lower())
        return next((i for i in alike if os.path.realpath(self.image_path(i)) == wanted), None)

    def require_images(self) -> None:
        """Raise `ImagesNotFound` if a spread of the images holds none that can be found."""
        sample = spread(self.images, 20)
        if sample and not any(self.has_image(image) for image in sample):
            raise ImagesNotFound(
                f"{self.path}: its images, such as {sample[0]}, were not found; "
                "name their folder with --images"
            )

    def has_image(self, image: str) -> bool:
        return os.path.isfile(self.image_path(image))
