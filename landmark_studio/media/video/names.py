"""The name under which a data set lists a frame, such as "videos/run.mp4#17"."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from landmark_studio.media.listing import VIDEO_SUFFIXES

NEAR_FRAMES = 5  # frames no farther apart than this show nearly the same

# As in run/img017.png, run/frame_000017.png and run_frame_000017.png.
_EXTRACTED_FRAME = re.compile(r"(?:(.+)[/\\_])?(?:img|frame_)([0-9]{1,9})\.\w+")


class FrameName(NamedTuple):
    """A video's name in the data set, and a frame's number from 0."""

    video: str
    number: int

    def __str__(self) -> str:
        return f"{self.video}#{self.number}"


@lru_cache  # it is asked for each frame of a video
def is_video(name: str | os.PathLike[str]) -> bool:
    return os.path.splitext(name)[1].lower() in VIDEO_SUFFIXES


def frame_named(image: str) -> FrameName | None:
    """Return the video and frame that an image's name stands for, or None if it is a still."""
    video, _, number = image.rpartition("#")
    if video and number.isascii() and number.isdigit():
        return FrameName(video, int(number))
    return None


def video_frame_named(image: str) -> FrameName | None:
    """As `frame_named`, but only for a file with a video's suffix: "specimen#3" may be a still."""
    frame = frame_named(image) if "#" in image else None
    return frame if frame and is_video(frame.video) else None


def short_name(image: str) -> str:
    """Return an image's name without folders and suffix, such as run_17 for videos/run.mp4#17."""
    frame = video_frame_named(image)
    if frame:
        return f"{PurePosixPath(frame.video).stem}_{frame.number}"
    return PurePosixPath(image).stem


def frame_shown_by(image: str) -> FrameName | None:
    """As `video_frame_named`, but also for a frame that a tool has written to an image file.

    The video of such a one is what comes before its number, which has no suffix.
    """
    if extracted := _EXTRACTED_FRAME.fullmatch(image):
        return FrameName(extracted[1] or "", int(extracted[2]))
    return video_frame_named(image)


def file_of(address: Path) -> Path:
    """Return the file that holds an image: the video for /run.mp4#17, and else the path itself."""
    frame = video_frame_named(address.name)
    return address.with_name(frame.video) if frame else address


def runs_of_frames(images: Sequence[str]) -> Iterator[range]:
    """Yield the places in the list of each run of consecutive frames. A still is a run of one."""

    def run_of(place: int) -> tuple[str, int] | int:
        frame = video_frame_named(images[place])
        return (frame.video, frame.number - place) if frame else place

    first = 0
    for _, places in groupby(range(len(images)), run_of):
        run = range(first, first + sum(1 for _ in places))
        yield run
        first = run.stop


def with_frame_ranges(images: Sequence[str]) -> Iterator[str]:
    """Yield the images' names, with one such as "run.mp4#17 to 40" for consecutive frames."""
    for run in runs_of_frames(images):
        first, last = images[run[0]], images[run[-1]]
        yield first if len(run) == 1 else f"{first} to {last.rpartition('#')[2]}"
