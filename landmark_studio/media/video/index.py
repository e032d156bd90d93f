"""Which packet of a video holds which frame.

Packets are numbered as they lie in the file, and frames as they are shown. Times play no part after
this, so a variable frame rate or a late start cannot shift a frame.
"""

import io
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from landmark_studio.media.video.container import (
    all_packets_of,
    open_container,
    packets_of,
    reading,
    video_of,
)
from landmark_studio.support.directories import cache_directory
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_stamp, replace_file

VERSION = 2
_USUAL_RATE = 30  # frames a second, for a file that states none

# With these, each packet is one frame. Others may hold none or half of one.
ONE_FRAME_CODECS = {"h264", "hevc", "vp9", "av1", "mjpeg", "ffv1", "prores", "rawvideo", "png"}
_TIMED_CONTAINERS = ("mov", "matroska")  # these state when each packet is shown

type Numbers = NDArray[np.int64]


class ClipIndex(NamedTuple):
    """The frames of one video."""

    packets: Numbers  # for each frame, its packet
    # For each key frame: its frame, and its packet's time to seek to and place in the file.
    keys: Numbers
    key_times: Numbers
    key_places: Numbers
    size: Numbers  # width and height, as shown
    turns: Numbers  # how many quarter turns to the left the file's rotation tag asks for
    rate: NDArray[np.float64]  # frames a second, on average
    is_cut_short: NDArray[np.bool_]


class _Packet(NamedTuple):
    shown_at: int | None
    seek_time: int
    place: int
    is_key: bool
    is_shown: bool
    is_whole: bool


def index_of(path: Path) -> ClipIndex:
    """Return a video's index, from the cache if the file is unchanged."""
    name = sha256(ascii((VERSION, av.__version__, path, file_stamp(path))).encode()).hexdigest()
    cached = cache_directory() / "videos" / f"{name[:32]}.npz"
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(cached) as arrays:
        return ClipIndex(**arrays)
    index = _build(path)
    data = io.BytesIO()
    np.savez_compressed(data, **index._asdict())
    with suppress(OSError, StudioError):  # a full disk costs only the cache
        cached.parent.mkdir(exist_ok=True)
        replace_file(cached, data.getvalue())
    return index


def _build(path: Path) -> ClipIndex:
    with reading(path), open_container(path) as container:
        stream = video_of(container)
        packets = list(_list_packets(container))
        rate = float(stream.average_rate or _USUAL_RATE)
        has_all = len(packets) >= stream.frames or container.format.name == "avi"  # it counts drops
        is_cut_short = not (has_all and all(packet.is_whole for packet in packets[-1:]))
        order = None if is_cut_short else _stated_order(container, packets)
    with reading(path), open_container(path) as container:
        frames = _decode_all(container)
        first = next(frames, None)
        if first is None or first.pts is None:
            raise StudioError(f"{path}: has no frame that can be decoded")
        # As in OpenCV, only the file's tag counts: one in a frame would turn that frame alone.
        has_tag = "display_matrix" in video_of(container).codec_context.coded_side_data
        turns = round(first.rotation / 90) if has_tag else 0
        if order is None or order[:1] != [first.pts]:  # as when a file begins between key frames
            order = [first.pts, *(frame.pts for frame in frames if frame.pts is not None)]
    keys = [
        (frame, packets[number]) for frame, number in enumerate(order) if packets[number].is_key
    ]
    return ClipIndex(
        packets=np.array(order, np.int64),
        keys=np.array([frame for frame, _ in keys], np.int64),
        key_times=np.array([packet.seek_time for _, packet in keys], np.int64),
        key_places=np.array([packet.place for _, packet in keys], np.int64),
        size=np.array([first.height, first.width] if turns % 2 else [first.width, first.height]),
        turns=np.array(turns),
        rate=np.array(rate),
        is_cut_short=np.array(is_cut_short),
    )


def _list_packets(container: InputContainer) -> Iterator[_Packet]:
    for packet in all_packets_of(container):
        yield _Packet(
            shown_at=packet.pts,
            seek_time=(packet.dts if packet.pts is None else packet.pts) or 0,
            place=-1 if packet.pos is None else packet.pos,
            is_key=packet.is_keyframe,
            is_shown=not packet.is_discard,
            is_whole=not packet.is_corrupt,
        )


def _stated_order(container: InputContainer, packets: list[_Packet]) -> list[int] | None:
    """Return the packets in the order of their frames, or None if only decoding can tell."""
    codec = video_of(container).codec_context
    if codec.codec.canonical_name not in ONE_FRAME_CODECS:
        return None
    shown = [number for number, packet in enumerate(packets) if packet.is_shown]
    if container.format.name == "avi" and not codec.has_b_frames:
        return shown
    times = {packets[number].shown_at for number in shown} - {None}
    if container.format.name.startswith(_TIMED_CONTAINERS) and len(times) == len(shown):
        return sorted(shown, key=lambda number: packets[number].shown_at or 0)
    return None


def _decode_all(container: InputContainer) -> Iterator[av.VideoFrame]:
    codec = video_of(container).codec_context
    for number, packet in enumerate(packets_of(container)):
        yield from decoded(codec, packet, number)
    yield from decoded(codec, None)


def decoded(
    codec: av.VideoCodecContext, packet: av.Packet | None, number: int = 0
) -> list[av.VideoFrame]:
    """Feed the decoder a packet, or None at the end. A frame's `pts` is its packet's number."""
    if packet is not None:
        packet.pts = packet.dts = number
    try:
        return codec.decode(packet)
    except av.InvalidDataError:  # the packet is damaged, and the next may be sound
        return []
