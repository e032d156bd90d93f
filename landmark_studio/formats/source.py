"""`Source`, through which the rest of the program reads and changes a data set's label files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.capabilities import Capabilities
from landmark_studio.formats.cutoffs import Cutoffs
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.record import Record
from landmark_studio.formats.table_layout import TableLayout
from landmark_studio.labels import Instance, Instances, Scheme
from landmark_studio.labels.boxes import Box
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.labels.specimen import UNSTATED, Specimen
from landmark_studio.media.images import ImageFile, ImagesNotFound
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.names import FrameName, file_of, frame_named, video_frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample

JOURNAL_FOLDER = ".landmark-studio"
EXPORT_NOTES = "exports"  # a folder in that one
"""The folder in a set's `root` that has its unsaved edits and its history."""

_IMAGES_CHECKED = 20

type Original = Path | VideoFrame | bytes
"""What an export makes an image file from: another file, a frame, or the file's content."""


@dataclass(frozen=True)
class OpenOptions:
    """Overrides of what is assumed about a data set when it is opened. None overrides nothing."""

    format: str | None = None
    origin: float | None = None  # the file's coordinate for the centre of the first pixel
    images: Path | None = None  # the folder to find images in
    exif: bool | None = None  # whether labels refer to the image as EXIF turns it
    category: str | None = None  # which scheme to show, of a set that holds several
    scheme: Scheme | None = None  # for files that name no points, and for plain folders
    layout: TableLayout | None = None  # how to read a table; a dict of its fields will do
    order: Sequence[str] | None = None  # the names of `scheme` as shown, if not as in the files
    # For results that give only the ids of images: the label file that has those ids.
    truth: Path | None = field(default=None, compare=False)
    # The format and path of the labels that an earlier opening chose, to get the same again.
    pinned: tuple[str, Path] | None = field(default=None, compare=False)
    # The one video whose frames are all to be listed, if the set was opened by it.
    clip: Path | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        if isinstance(self.layout, Mapping):
            object.__setattr__(self, "layout", TableLayout(**self.layout))


class Alternative(NamedTuple):
    """Another source or category in the same folder, with the arguments that open it."""

    title: str
    path: Path
    options: OpenOptions

    @property
    def may_go_stale(self) -> bool:
        """Whether it is other label files, rather than a category or images without any labels."""
        return self.options.category is None and self.options.format is not None


class NarrowerCategory(NamedTuple):
    """A category of the same records with only their first points, as TPS without its curves."""

    name: str
    point_count: int


type Tracks = Mapping[str, str | None]
"""A track, or none, for some of an image's predictions, by their ids in `Source.predicted`."""

type PredictedTracks = Mapping[str, Tracks]
"""The same for many images."""


class SchemeChanged(StudioError):
    """Another program has renamed or reordered the landmarks. The set must be opened again."""

    def __init__(self, path: Path) -> None:
        super().__init__(f"{path}: its landmarks were changed by another program; open it again")


class StoredInstance(NamedTuple):
    """An instance in a label file, with the means to recognise its record later."""

    instance: Instance
    id: str | None  # the record's id, where the format has one
    digest: int  # a checksum of all the record's text
    shape: int  # a checksum of its coordinates alone, in any order and spelling; 0 without any


@dataclass(frozen=True)
class Change:
    """What one image's labels are to become in a save."""

    image: str
    kept: tuple[Instance | None, ...]  # one for each instance now in the file; None removes it
    added: Instances = ()
    edited: Collection[int] | None = None  # if known, the indices in `kept` that can differ
    # See `Source.empty_entry`. It is given when all that was added goes again.
    empty_entry: str | None = None

    @property
    def edited_places(self) -> Collection[int]:
        """The indices in `kept` of the instances that may differ from the file."""
        return range(len(self.kept)) if self.edited is None else self.edited

    def kept_of[T](self, records: Sequence[T]) -> list[T]:
        """Given the image's records, return those that this change does not remove."""
        return [record for record, kept in zip(records, self.kept, strict=False) if kept]


@dataclass(frozen=True)
class Rewrite:
    """The earlier text that an undo gives back to the records of one image.

    `kept` is for records that are in the file, by their index in the image. None removes one.
    `returning` is for records that were removed from the file and are to come back.
    `tracks` are the records' individuals after the whole save, whose edits follow the rewrite.
    """

    image: str
    kept: Mapping[int, Excerpt | None]
    returning: Sequence[Excerpt] = ()
    tracks: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """What a save or an export is to write. Nothing has been written yet."""

    files: dict[Path, bytes | None]  # the new content of each file; None removes it
    notes: tuple[str, ...] = ()  # what the user has to do next, such as rebuild a training set
    copies: dict[Path, Original] = field(default_factory=dict)  # an export's images: to, from
    images: dict[str, list[Path]] = field(default_factory=dict)  # the new label files of each
    image_paths: dict[str, Path] = field(default_factory=dict)  # where an export has each image


class Source(Capabilities, ABC):
    """The label files of one data set, in any format.

    A source reads the files, and plans new contents for them. It never writes. Unless a method
    says otherwise, points are in image coordinates, and an image is named as in `images`.
    """

    format: str  # the format's name, as `--format` takes it
    title: str  # the format's name for people
    path: Path  # the label file, or the folder of label files
    root: Path  # the folder that holds the journal. Images may lie elsewhere: ask `image_path`
    scheme: Scheme
    images: Sequence[str]  # labelled or not, with forward slashes, in display order
    origin: float  # the files' coordinate for the centre of the first pixel
    exif: bool  # whether the labels refer to the images as EXIF turns them
    alternatives: Sequence[Alternative] = ()
    category: str | None = None  # the one shown, if the files hold several schemes
    narrower_category: NarrowerCategory | None = None
    # What `category` may have been before a change of scheme, with "" for None.
    earlier_categories: Sequence[str] = ()
    joined_categories: Sequence[str] = ()  # those shown together, as they have the same scheme
    asked_image: str | None = None  # if the set was opened by one of its images or their labels
    asked_video: str | None = None  # if the set was opened by one of its videos
    labelled_part: Path | None = None  # what `path` would be without the unlabelled folders
    tracks: Sequence[str] = ()  # the individuals, if each instance has to be one of them
    refined_in: Path | None = None  # for a tool's machine labels, the set that they are meant for
    cutoffs = Cutoffs()  # for files that hold a model's predictions

    # Images

    @abstractmethod
    def image_path(self, image: str) -> Path:
        """Return where the image's file is, or else where it should be.

        For a frame it is the `address`, such as /videos/run.mp4#17, so that each image has its own.
        """

    @abstractmethod
    def reference(self, image: str) -> ImageFile:
        """Return the image as these labels see it. Nothing is decoded until it is asked for."""

    def frame_of(self, image: str) -> FrameName | None:
        """Return the video and frame that an image is, or None for a still."""
        return video_frame_named(image) if self.holds_frames else None

    def image_files(self) -> Iterator[Path]:
        """Yield the files that hold the images: each still, and each video once."""
        seen = set()
        for image in self.images:
            frame = self.frame_of(image)
            name = frame.video if frame else image
            if name not in seen:
                seen.add(name)
                yield file_of(self.image_path(image))

    def has_image(self, image: str) -> bool:
        """Whether the image can be found."""
        return os.path.isfile(file_of(self.image_path(image)))

    def image_named(self, path: Path) -> str | None:
        """Return the name under which the set lists this image file, if it does."""
        stem = (path.name if video_frame_named(path.name) else path.stem).lower()
        wanted = os.path.realpath(path)
        for image in self.images:
            if stem in image.lower() and os.path.realpath(self.image_path(image)) == wanted:
                return image
        return None

    def require_images(self) -> None:
        """Raise `ImagesNotFound` if not one of a sample of the images can be found."""
        sample = even_sample(self.images, _IMAGES_CHECKED)
        if not sample or any(self.has_image(image) for image in sample):
            return
        frame = frame_named(sample[0])
        lost = f"videos, such as {frame.video}" if frame else f"images, such as {sample[0]}"
        raise ImagesNotFound(
            f"{self.path}: its {lost}, were not found; name their folder with --images"
        )

    def adopt_scheme(self, scheme: Scheme) -> bool:
        """Take a scheme for files that have no points yet, and return whether that was possible.

        It saves opening the set again with `OpenOptions.scheme`, which is slow in a large folder.
        """
        return False

    def can_add_image(self, image: str) -> bool:
        """Whether instances can be saved for an image that the files do not list."""
        return False

    def add_images(self, images: Sequence[str]) -> None:
        """Add to `images` some for which `can_add_image` is true."""

    # Reading

    @abstractmethod
    def label_files(self, image: str) -> Sequence[Path]:
        """Return the files that hold the image's labels, or that would hold them."""

    @abstractmethod
    def has_labels(self, image: str) -> bool:
        """Whether the image seems to have labels. This is quick, and opens no file."""

    def labelled_images(self) -> set[str]:
        """Return the images that seem to have labels."""
        return set(filter(self.has_labels, self.images))

    def has_any_labels(self) -> bool:
        """Whether any image seems to have labels."""
        return any(map(self.has_labels, self.images))

    @abstractmethod
    def read(self, image: str) -> Instances:
        """Return the image's instances in file order, with the keys 0, 1, 2 and so on.

        Raises `StudioError` if its labels are broken.
        """

    @abstractmethod
    def read_unplaced(self, image: str) -> Instances:
        """Return the instances in the file's own coordinate frame, which never needs the image."""

    @abstractmethod
    def read_stored(self, image: str) -> list[StoredInstance]:
        """Return the instances as `read` does, each with what identifies its record."""

    @abstractmethod
    def read_with_confidences(self, image: str) -> tuple[Instances, NDArray[np.float64] | None]:
        """Return what `read` does, and a model's (instances, landmarks) confidences if it has any.

        They run from 0 to 1. A point without one has NaN.
        """

    def waiting_boxes(self, image: str) -> dict[int, Box]:
        """Return the boxes of the instances that have no points yet, by their index in `read`."""
        return {}

    def stated_areas(self, image: str) -> dict[int, float]:
        """Return the areas that the file gives its instances, by their index in `read`."""
        return {}

    def new_specimen(self, image: str) -> Specimen:
        """Return the ID and scale that a new instance in this image starts with."""
        return UNSTATED

    def machine_label_files(self) -> list[Path]:
        """Return the predictions that the set's own tool has left to be refined, newest first."""
        return []

    def predictions(self, *, waiting: bool = False) -> Source | None:
        """Return a source, only to read, of the predictions that the files hold beside labels.

        With `waiting`, it lacks those that the files say a label was made from.
        """
        return None

    def predicted(self, image: str) -> dict[str, Instance]:
        """Return the predictions that the files hold for an image, each by a lasting id."""
        return {}

    def with_predicted_tracks(self, tracks: PredictedTracks) -> Source:
        """Return a copy whose plans also give those predictions these tracks."""
        return self

    def first_labelled(self) -> str | None:
        """Return the first image that has an instance, or a broken file that may hold one."""
        for image in filter(self.has_labels, self.images):
            try:
                if self.read_unplaced(image):
                    return image
            except StudioError:
                return image
        return None

    def record_ids(self, image: str) -> list[str | None]:
        """Return each instance's id, if the format has ids that a copy of the set would keep."""
        return []

    def own_numbers(self, image: str) -> list[int] | None:
        """Return the numbers that the file itself gives the image's instances, if it does."""
        return None

    def trust_flags(self) -> None:
        """Read the visibility flag 1 as occluded, even if the file has no 2 left to prove it."""

    def problems(self) -> list[str]:
        """Return a sentence on each fault of the set as a whole, such as labels without images."""
        return []

    @abstractmethod
    def refresh(self) -> None:
        """Catch up with files that changed on disk, so that `read` and `plan` see them.

        Raises `SchemeChanged` rather than give points to other landmarks.
        """

    # Saving

    def capacity(self, image: str) -> int | None:
        """Return the most instances that this image can have, or None for any number."""
        return self.instance_limit

    def holds_empty_record(self, record: Record) -> bool:
        """Whether this record stays in the file when it loses all its points."""
        return self.holds_empty

    @abstractmethod
    def fit(self, change: Change) -> tuple[Change, list[str]]:
        """Return the part of `change` that the format can hold, and a sentence on each loss.

        Rounding to the file's precision is no loss, and gets no sentence. The instances
        returned are rounded already: they equal what is read back after a save.
        """

    @abstractmethod
    def plan(self, changes: Sequence[Change], progress: Progress = silent) -> Plan:
        """Return new contents for the files that these changes touch, differing only where edited.

        Read back, an image has its kept instances in their order, then the added ones.
        Only where a file has a column or track for each individual does its order prevail.
        """

    # Changing the scheme

    @abstractmethod
    def check_scheme(self, change: SchemeChange) -> None:
        """Raise `StudioError` if the files cannot hold this change. It says why."""

    @classmethod
    def export_order(cls, scheme: Scheme) -> Sequence[int]:
        """Return the order in which new files are to list a scheme's points."""
        return range(len(scheme))

    def order_in_files(self, change: SchemeChange) -> Sequence[str]:
        """Return the new landmarks' names in the order in which the files are to have them.

        Override it if the files cannot have every order. The user still sees the one they chose.
        """
        return change.new.names

    @abstractmethod
    def plan_scheme(
        self, change: SchemeChange, placed: Mapping[str, Instances], progress: Progress = silent
    ) -> Plan:
        """Return new contents for the files, in the new scheme. Raises if they cannot hold it.

        The landmarks that are added are missing, unless `placed` has the image: then they are as
        in those instances, which are in the new scheme, and in the order of `read`.
        """

    @abstractmethod
    def rounded(self, image: str, instances: Instances) -> Instances:
        """Round instances, one for each that the image has, to the precision of their records."""

    # Undoing a save, so that the file gets back its very bytes

    @abstractmethod
    def excerpts(self, image: str, places: Sequence[int]) -> list[Excerpt]:
        """Copy the text of the image's records that have these indices."""

    def adapted(self, image: str, excerpt: Excerpt) -> Excerpt:
        """Bring an earlier excerpt in line with the file as it is now, such as its new columns."""
        return excerpt

    @abstractmethod
    def rewritten(self, rewrites: Sequence[Rewrite]) -> tuple[Source, list[list[int]]]:
        """Return a copy of this source whose files, in memory only, have been given earlier text.

        That source's plans include the rewritten files. The second result has, for each rewrite,
        the digest of each returning record.
        """

    def empty_entry(self, image: str) -> str | None:
        """Return the text that lists an image without instances, if adding one replaces it.

        An example is LM=0 in TPS. `Change.empty_entry` hands it back when the addition is undone.
        """
        return None
