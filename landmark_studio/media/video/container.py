"""Opening a video file, and turning its frames into pixels."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from landmark_studio.media.images import ImagesNotFound
from landmark_studio.media.reference import Pixels
from landmark_studio.support.errors import StudioError
from landmark_studio.support.limits import MAX_PIXELS

# FFmpeg goes by a file's content, and a playlist may name other files or network addresses.
_CONTAINERS = "mov,matroska,avi,mpeg,mpegts,asf,h264"
_MOST_THREADS = 8


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the decoder's errors into ones that name the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise StudioError(
            f"{path}: cannot be read as a video, and may be damaged or cut short ({error.strerror})"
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
    codec = container.streams.video[0].codec_context if container.streams.video else None
    if codec is None or codec.width * codec.height > MAX_PIXELS:
        container.close()
        raise StudioError(f"{path}: has no video that can be decoded")
    codec.thread_type = "AUTO"
    # More threads than cores, since those that skip a frame in a seek are soon idle.
    codec.thread_count = min(2 * (os.process_cpu_count() or 1), _MOST_THREADS)
    return container


def packets_of(container: InputContainer) -> Iterator[av.Packet]:
    """Yield the video's packets from where the container stands, without the empty ones."""
    return (packet for packet in container.demux(container.streams.video[0]) if packet.size)


def pixels_of(frame: av.VideoFrame) -> Pixels:
    """Return a frame as grey or RGB pixels, turned as its rotation tag says."""
    layout = "rgb24"
    if frame.format.name.startswith("gray"):
        layout = "gray" if frame.format.name == "gray" else "gray16le"
    pixels = frame.to_ndarray(format=layout)
    if layout == frame.format.name:  # these are the decoder's own, from which it makes the next
        pixels = pixels.copy()
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
