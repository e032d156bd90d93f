"""Going to any frame of a video, exactly and with as little decoding as possible."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.video.frame import PictureType

from landmark_studio.media.video.container import open_container, packets_of, reading, video_of
from landmark_studio.media.video.index import ClipIndex, decoded
from landmark_studio.support.errors import StudioError

_NO_FRAME = -1
_PREDICTED = PictureType.P, PictureType.B
_KEYS_TRIED = 3  # before decoding from the file's start


class Decoder:
    """An open video and a place in it. Use it in one thread at a time."""

    def __init__(self, path: Path, index: ClipIndex) -> None:
        self._path = path
        self._index = index
        self._frame_of = np.full(index.packets.max() + 1, _NO_FRAME)  # for each packet
        self._frame_of[index.packets] = np.arange(len(index.packets))
        self._container = open_container(path)
        self._output: Iterator[tuple[int, av.VideoFrame]] | None = None
        self._next = 0  # from this frame on, the output has left none out
        self._first_wanted = 0
        # What only the first packet tells, such as a palette, the codec then keeps through seeks.
        with reading(path):
            first_packet = next(packets_of(self._container), None)
            decoded(video_of(self._container).codec_context, first_packet)

    def close(self) -> None:
        self._container.close()

    def key_before(self, frame: int) -> int:
        """Return the key frame from which a frame is decoded."""
        key = self._key_number(frame)
        return int(self._index.keys[key]) if key >= 0 else 0

    def frames(self, first: int, last: int) -> dict[int, av.VideoFrame]:
        """Decode the frames from `first` to `last`. Only the last is sure to be among them."""
        self._first_wanted = first
        key = self._key_number(first)
        with reading(self._path):
            if self._output is not None and self.key_before(last) <= self._next <= last:
                found = self._collect(first, last)
                if last in found:
                    return found
            # Some key frames are none to start from, and some seeks land late.
            for start in (*range(key, max(key - _KEYS_TRIED, 0), -1), None):
                self._output = self._decode_from(start)
                found = self._collect(first, last)
                if last in found:
                    return found
        raise StudioError(f"{self._path}: frame {last} is damaged, and cannot be decoded")

    def _key_number(self, frame: int) -> int:
        return int(np.searchsorted(self._index.keys, frame, "right")) - 1

    def _collect(self, first: int, last: int) -> dict[int, av.VideoFrame]:
        output, self._output = self._output, None  # so that it is given up after an error
        found = {}
        for number, frame in output or ():
            if number >= first:
                found[number] = frame
            if number == last:
                self._output = output
                self._next = last + 1
            if number >= last:
                break
        return found

    def _decode_from(self, key: int | None) -> Iterator[tuple[int, av.VideoFrame]]:
        """Yield frames with their numbers, from a key frame or with None from the file's start."""
        index = self._index
        if key is None:
            self._container.close()
            self._container = open_container(self._path)
            packets = enumerate(packets_of(self._container))
            start = 0
        else:
            start = int(index.keys[key])
            packets = enumerate(self._packets_from(key), int(index.packets[start]))
        codec = video_of(self._container).codec_context
        codec.flush_buffers()  # a seek that fails does not
        has_begun = key is None
        can_skip = codec.name != "mpeg4"  # Xvid and DivX pack a frame into the packet of another
        for number, packet in chain(packets, [(0, None)]):
            # No frame depends on one that is skipped, so the wanted ones come out the same.
            is_wanted = packet is None or self._frame_in(number) >= self._first_wanted
            codec.skip_frame = "NONREF" if can_skip and not is_wanted else "DEFAULT"
            for frame in decoded(codec, packet, number):
                # Those before the key frame may lean on frames that were not decoded.
                if frame.pts is None or (shown := self._frame_in(frame.pts)) < start:
                    continue
                # A gradual refresh is marked as a key frame too, but gives only nearly the picture.
                if not has_begun and (shown != start or frame.pict_type in _PREDICTED):
                    return
                has_begun = True
                yield shown, frame

    def _frame_in(self, packet: int) -> int:
        return int(self._frame_of[packet]) if packet < len(self._frame_of) else _NO_FRAME

    def _packets_from(self, key: int) -> Iterator[av.Packet]:
        """Yield the packets from a key frame's on, or none if the seek misses it."""
        place = self._index.key_places[key]
        stream = video_of(self._container)
        for earlier in range(key, max(key - _KEYS_TRIED, -1), -1):
            try:
                self._container.seek(int(self._index.key_times[earlier]), stream=stream)
            except av.FFmpegError:  # a bare stream has no times
                return
            packets = packets_of(self._container)
            reached = next((each for each in packets if (each.pos or 0) >= place), None)
            if reached is not None and reached.pos == place and reached.is_keyframe:
                yield reached
                yield from packets
                return
