"""A TIFF file whose pages are the frames of a video, as microscopes record them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, file_stamp

_PAGE_PER_FRAME = ("multi_page", "THW", "THWC", None)  # among SLEAP's names for the order of axes


class TiffStack(NamedTuple):
    file: Path
    video_length: int
    stamp: object  # it stands for the pixels

    @classmethod
    def read(cls, path: Path, backend: dict[str, Any]) -> TiffStack:
        """`backend` is what the .slp file says of the stack."""
        if (axes := backend.get("format")) not in _PAGE_PER_FRAME:
            raise StudioError(
                f"{path}: SLEAP takes its axes as {axes}, and not each page as a frame"
            )
        with _opened(path) as tiff:
            return cls(path, len(tiff.pages), file_stamp(path))

    def pixels(self, row: int) -> Pixels:
        from landmark_studio.media.tiff import TiffImage

        with _opened(self.file) as tiff:
            return TiffImage(tiff.pages[row], tiff.filehandle).decode()


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from tifffile import TiffFile

    try:
        with TiffFile(path) as tiff:
            yield tiff
    except Exception as error:  # damage shows as any kind of error
        raise StudioError(f"{path}: cannot be decoded: {cause_of(error)}") from error
