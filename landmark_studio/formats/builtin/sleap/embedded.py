"""Frames that an HDF5 file holds, as a package (.pkg.slp) does: encoded, or as plain arrays."""

from dataclasses import dataclass
from math import inf, prod
from pathlib import Path
from typing import Any, NamedTuple, NoReturn
from zlib import crc32

import numpy as np

from landmark_studio.formats.builtin.sleap.content import whole
from landmark_studio.formats.builtin.sleap.storage import opened
from landmark_studio.formats.builtin.sleap.tiff_stack import TiffStack
from landmark_studio.formats.syntax.hdf5 import holds_member, own_member
from landmark_studio.media.decoding import open_image
from landmark_studio.media.pixel_values import with_8_or_16_bits
from landmark_studio.media.reference import Pixels, Size
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_IMAGE_FILE_BYTES, MAX_SET_FILE_BYTES

_FIRST_RGB_VERSION = 1.4  # earlier ones gave their RGB frames to OpenCV, which took them for BGR
_MOST_FRAMES = MAX_SET_FILE_BYTES // 100


class FrameStore(NamedTuple):
    """The data set that has one video's frames, a row for each."""

    file: Path
    dataset: str
    video_length: int  # of the whole video, as far as the file tells
    is_encoded: bool
    swaps_colours: bool
    has_channels_first: bool
    checksum: int  # it stands for the pixels, and stays the same when only labels are saved

    def pixels(self, row: int) -> Pixels:
        with opened(self.file) as file:
            pixels = _row(own_member(file, self.dataset, inf), row)
        if self.is_encoded:
            with open_image(self.file / self.dataset / str(row), pixels.tobytes()) as image:
                pixels = image.decode()
        else:
            pixels = pixels.T if self.has_channels_first else pixels
            pixels = with_8_or_16_bits(pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0])
        is_swapped = self.swaps_colours and pixels.ndim == 3
        return np.ascontiguousarray(pixels[..., ::-1] if is_swapped else pixels)


@dataclass(frozen=True)
class EmbeddedFrame(VideoFrame):
    """A frame in a `store`. Its `path` is the video's name below that file, as if in a folder."""

    store: FrameStore | TiffStack = None  # type: ignore[assignment]
    row: int = 0

    @property
    def clip(self) -> NoReturn:
        raise StudioError(f"{self.store.file}: holds single frames, and not the whole video")

    @property
    def video_length(self) -> int:
        return self.store.video_length

    def why_missing(self) -> None:
        return None

    def fingerprint(self) -> str:
        return repr(self)

    def pixels(self) -> Pixels:
        return self.store.pixels(self.row)

    def size(self) -> Size:
        height, width = self.pixels().shape[:2]
        return width, height


def read_store(path: Path, file: Any, backend: dict[str, Any]) -> tuple[FrameStore, list[int]]:
    """Return where an open file has a video's frames, and the number of the frame in each row."""
    name = str(backend.get("dataset") or "video")
    if holds_member(file, f"{name}/video"):
        name += "/video"
    dataset = own_member(file, name, inf)
    if len(dataset) > _MOST_FRAMES:
        raise ValueError(f"{name} has more than the limit of {_MOST_FRAMES:,} frames")
    numbers = np.arange(len(dataset))
    if holds_member(file, listed := f"{name.rpartition('/')[0]}/frame_numbers"):
        numbers = whole(own_member(file, listed)[: len(dataset)])
    is_encoded = dataset.ndim != 4
    default_order = "BGR" if _version(file) < _FIRST_RGB_VERSION else "RGB"
    order = dataset.attrs.get("channel_order", default_order)
    first_row = _row(dataset, 0).tobytes() if len(dataset) else b""
    store = FrameStore(
        path,
        name,
        max(int(dataset.attrs.get("frames", 0)), int(numbers.max(initial=0)) + 1),
        is_encoded,
        swaps_colours=is_encoded and order in ("BGR", b"BGR"),
        has_channels_first=backend.get("input_format") == "channels_first",
        checksum=crc32(first_row + numbers.tobytes() + str(dataset.shape).encode()),
    )
    return store, numbers.tolist()


def _row(dataset: Any, index: int) -> Any:
    if prod(dataset.shape[1:]) * dataset.dtype.itemsize > MAX_IMAGE_FILE_BYTES:
        raise ValueError(f"a frame is beyond the limit of {MAX_IMAGE_FILE_BYTES >> 20} MB")
    return dataset[index]


def _version(file: Any) -> float:
    attributes = own_member(file, "metadata").attrs if holds_member(file, "metadata") else {}
    return float(attributes.get("format_id", _FIRST_RGB_VERSION))
