"""Opening a video file, and turning its frames into pixels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from landmark_studio.media.images import ImagesNotFound
from landmark_studio.media.reference import Pixels, Size
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_PIXELS

# FFmpeg goes by a file's content, and a playlist may name other files or network addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,flv,ogg,h264,hevc"
_MOST_THREADS = 8


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the decoder's errors into ones that name the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise StudioError(
            f"{path}: cannot be read as a video; it may be damaged, cut short or of an unknown "
            f"kind ({error.strerror})"
        ) from error


def open_container(path: Path) -> InputContainer:
    """Open a local file that has a video stream."""
    if not os.path.isfile(path):
        raise ImagesNotFound(f"{path}: video not found; name its folder with --images")
    options = {"protocol_whitelist": "file", "format_whitelist": _CONTAINERS}
    with reading(path):
        container = av.open(
            f"file:{os.path.abspath(path)}",
            "r",
            container_options=options,
        )
    codec = video_of(container).codec_context if _films_in(container) else None
    if codec is None or codec.width * codec.height > MAX_PIXELS:
        container.close()
        raise StudioError(f"{path}: has no video that can be decoded")
    codec.thread_type = "AUTO"
    # More threads than cores, since those that skip a frame in a seek are soon idle.
    codec.thread_count = min(2 * (os.process_cpu_count() or 1), _MOST_THREADS)
    return container


def video_of(container: InputContainer) -> av.VideoStream:
    """Return the first video stream that is not cover art."""
    return _films_in(container)[0]


def _films_in(container: InputContainer) -> list[av.VideoStream]:
    streams = container.streams.video
    return [stream for stream in streams if Disposition.attached_pic not in stream.disposition]


def all_packets_of(container: InputContainer) -> Iterator[av.Packet]:
    """Yield the video's packets from where the container stands, without the empty ones."""
    while True:
        # FFmpeg asks to try again in a long blank stretch, as a camcorder leaves if it loses power.
        with suppress(av.error.BlockingIOError):
            yield from (packet for packet in container.demux(video_of(container)) if packet.size)
            return


def packets_of(container: InputContainer) -> Iterator[av.Packet]:
    """As `all_packets_of`, but without one in which the file breaks off.

    That would give half a picture at best, and its error would cost the frames still to come out.
    """
    damaged: list[av.Packet] = []
    for packet in all_packets_of(container):
        yield from damaged
        damaged = [packet] if packet.is_corrupt else []
        if not damaged:
            yield packet


def pixels_of(frame: av.VideoFrame, size: Size, turns: int) -> Pixels:
    """Return a frame as grey or RGB pixels of this size, after so many quarter turns to the left.

    Where a recording changes its size midway, OpenCV too scales the frames to that of the first.
    """
    width, height = size[::-1] if turns % 2 else size
    layout = "rgb24"
    if frame.format.name.startswith("gray"):
        layout = "gray" if frame.format.name == "gray" else "gray16le"
    pixels = frame.to_ndarray(format=layout, width=width, height=height)
    if layout == frame.format.name:  # these are the decoder's own, from which it makes the next
        pixels = pixels.copy()
    return np.ascontiguousarray(np.rot90(pixels, turns))
