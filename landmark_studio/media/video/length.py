"""How many frames a video has, without indexing it where the file's own table can be trusted.

An index takes a read of the whole file, and a folder may hold many hours that nobody looks at.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from landmark_studio.media.video.container import all_packets_of, open_container, video_of
from landmark_studio.media.video.index import ONE_FRAME_CODECS, decoded, index_of
from landmark_studio.support.files import file_stamp

_KNOWN_VIDEOS = 10_000
_FIRST_PACKETS = 32  # more than a codec may reorder


class ClipLength(NamedTuple):
    frames: int
    is_cut_short: bool  # whether the file ends before all the frames that it announces


def length_of(path: Path) -> ClipLength:
    """Return what the video's index has, or will have once it is made."""
    return _length_of(path, file_stamp(path))


@lru_cache(_KNOWN_VIDEOS)
def _length_of(path: Path, stamp: object) -> ClipLength:
    with suppress(av.FFmpegError), open_container(path) as container:
        if _lists_its_frames(container) and _starts_cleanly(container) and _is_whole(container):
            return ClipLength(video_of(container).frames, is_cut_short=False)
    index = index_of(path)
    return ClipLength(len(index.packets), bool(index.is_cut_short))


def _lists_its_frames(container: InputContainer) -> bool:
    """Whether the file has a table of its packets, and each of those is a frame to be shown."""
    stream = video_of(container)
    codec = stream.codec_context
    kind = container.format.name
    return (
        (kind.startswith("mov") or (kind == "avi" and not codec.has_b_frames))
        and codec.codec.canonical_name in ONE_FRAME_CODECS
        and 0 < stream.frames == len(stream.index_entries)
        and all(entry.size and not entry.is_discard for entry in stream.index_entries)
    )


def _starts_cleanly(container: InputContainer) -> bool:
    """A file that was cut out of another may begin with frames that cannot be decoded."""
    codec = video_of(container).codec_context
    packets = list(islice(all_packets_of(container), _FIRST_PACKETS))
    times = [packet.pts or 0 for packet in packets]
    if not times or times[0] != min(times):
        return False
    codec.thread_count = 1  # more would each decode a frame before the first comes out
    for number, packet in enumerate([*packets, None]):
        if frames := decoded(codec, packet, number):
            return frames[0].pts == 0
    return False


def _is_whole(container: InputContainer) -> bool:
    """Whether the file ends with the last packet of its table. A fragmented one may go on."""
    stream = video_of(container)
    count = len(stream.index_entries)
    last = stream.index_entries[count - 1]
    place = last.pos
    container.seek(last.timestamp, stream=stream)
    has_last = False
    for packet in all_packets_of(container):
        has_last = (packet.pos or 0) >= place and not packet.is_corrupt
    return has_last and len(stream.index_entries) == count
