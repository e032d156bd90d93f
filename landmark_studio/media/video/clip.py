"""An open video, which keeps the frames near the last one so that stepping back is quick."""

import threading
from functools import lru_cache
from pathlib import Path

import av

from landmark_studio.media.reference import Pixels, Size
from landmark_studio.media.video.container import pixels_of
from landmark_studio.media.video.decoder import Decoder
from landmark_studio.media.video.index import index_of
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import file_stamp

KEPT_BYTES = 128 * 2**20  # of decoded frames, while the user steps back through a clip
NEAR = 4  # frames: so many are kept otherwise
LONGEST_STEP = 30  # frames; a key that is held down goes on while a step back is decoded
OPEN_CLIPS = 4


class Clip:
    """One video file. Any number of threads may use it.

    Attributes:
        size: The width and height of its frames, as shown.
        rate: Frames a second, on average.
        is_cut_short: Whether the file ends before all the frames that it announces.
    """

    def __init__(self, path: Path) -> None:
        index = index_of(path)
        self.path = path
        self.size: Size = (int(index.size[0]), int(index.size[1]))
        self.rate = float(index.rate)
        self.is_cut_short = bool(index.is_cut_short)
        self._turns = int(index.turns)
        self._count = len(index.packets)
        self._decoder = Decoder(path, index)
        self._lock = threading.Lock()
        self._kept: dict[int, av.VideoFrame] = {}
        self._last_asked = 0
        bytes_per_frame = 1.5 * self.size[0] * self.size[1]  # as most codecs store colour
        self._most_kept = max(NEAR, int(KEPT_BYTES / bytes_per_frame))

    def __len__(self) -> int:
        return self._count

    def require(self, frame: int) -> None:
        """Raise if the clip has no such frame."""
        if not 0 <= frame < len(self):
            cause = "is cut short after" if self.is_cut_short else "has only"
            raise StudioError(f"{self.path}: {cause} {len(self):,} frames, so no frame {frame}")

    def key_before(self, frame: int) -> int:
        """Return the key frame from which a frame is decoded."""
        return self._decoder.key_before(frame)

    def pixels(self, frame: int) -> Pixels:
        """Return a frame, counted from 0."""
        self.require(frame)
        with self._lock:
            if frame not in self._kept:
                self._decode(frame)
            self._last_asked = frame
            return pixels_of(self._kept[frame], self.size, self._turns)

    def _decode(self, frame: int) -> None:
        # Going back costs a decode from the key frame, so keep the frames on the way for later.
        is_step_back = 0 < self._last_asked - frame <= LONGEST_STEP
        first = frame + 1 - (self._most_kept if is_step_back else NEAR)
        # A window fetches ahead of what it shows, and may yet ask for frames that were passed.
        reach = max(NEAR, self._most_kept // 4) if is_step_back else NEAR
        self._kept = {n: kept for n, kept in self._kept.items() if abs(n - frame) <= reach}
        self._kept |= self._decoder.frames(max(first, self._decoder.key_before(frame)), frame)


def open_clip(path: Path) -> Clip:
    """Return the clip for a file. The last few stay open, unless their file changes."""
    with _opening.setdefault(path, threading.Lock()):
        return _open_clip(path, file_stamp(path))


# So that two threads do not both index a new file, and the other files need not wait for that.
_opening: dict[Path, threading.Lock] = {}


@lru_cache(OPEN_CLIPS)
def _open_clip(path: Path, stamp: object) -> Clip:
    return Clip(path)
