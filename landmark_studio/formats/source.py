"""What every label format offers to the rest of the program."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from landmark_studio.labels import Instance, Instances, Pixels, Scheme


@dataclass(frozen=True)
class OpenOptions:
    """Overrides of what is assumed about a data set. None leaves the assumption."""

    format: str | None = None
    origin: float | None = None  # the file's coordinate for the centre of the first pixel
    images: Path | None = None  # the folder to find images in
    exif: bool | None = None  # whether labels refer to the image as EXIF turns it
    category: str | None = None  # which scheme to show, of a set that holds several
    scheme: Scheme | None = None  # for files that name no points, and for plain folders


@dataclass(frozen=True)
class Change:
    """What one image's labels are to become."""

    image: str
    kept: tuple[Instance | None, ...]  # one for each instance now in the file; None removes it
    added: Instances = ()


@dataclass(frozen=True)
class Plan:
    """The files that a save writes. None removes a file."""

    files: dict[Path, bytes | None]
    notes: tuple[str, ...] = ()  # what the user has to do next, such as rebuild a training set


class Source(ABC):
    """The labels of one data set as they are on disk. A source never writes."""

    format: str  # as `--format` takes it
    title: str  # of the format, for people
    path: Path  # the label file, or the folder of label files
    root: Path  # the folder that image names are relative to, and that holds the journal
    scheme: Scheme
    images: Sequence[str]  # labelled or not, with forward slashes, in display order
    origin: float
    exif: bool
    alternatives: Sequence[tuple[str, Path, OpenOptions]] = ()  # other labels here: title, how

    @abstractmethod
    def image_path(self, image: str) -> Path: ...

    @abstractmethod
    def loader(self, image: str) -> Callable[[], Pixels]:
        """A picklable call that decodes the image as the labels see it."""

    @abstractmethod
    def has_labels(self, image: str) -> bool:
        """Answered without opening a file."""

    @abstractmethod
    def read(self, image: str) -> Instances:
        """The image's instances in file order, keyed 0, 1, ... Raises `StudioError` if broken."""

    @abstractmethod
    def refresh(self) -> None:
        """Catch up with files that changed on disk, so that `read` and `plan` see them."""

    @abstractmethod
    def fit(self, change: Change) -> tuple[Change, list[str]]:
        """The part of `change` that the format can hold, and a sentence on each thing it cannot.

        Rounding to the file's precision is no loss, and gets no sentence.
        """

    @abstractmethod
    def plan(self, changes: Sequence[Change]) -> Plan:
        """New contents for the files that fitted changes touch, differing only where edited.

        Read back, an image has its kept instances in their order, then the added ones.
        """

    @abstractmethod
    def label_files(self, image: str) -> Sequence[Path]:
        """The files that hold the image's labels, or would."""

    def problems(self) -> list[str]:
        """What is wrong with the set as a whole, such as labels without images."""
        return []
