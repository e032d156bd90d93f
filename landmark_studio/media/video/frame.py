"""The reference to one frame of a video."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.media.encoding import encode_image
from landmark_studio.media.exif import NO_TURN, ExifTurn
from landmark_studio.media.images import ImageFile
from landmark_studio.media.reference import Pixels, Size
from landmark_studio.media.video.names import FrameName
from landmark_studio.support.errors import StudioError

if TYPE_CHECKING:
    from landmark_studio.media.video.clip import Clip
    from landmark_studio.media.video.length import ClipLength


@dataclass(frozen=True)
class VideoFrame(ImageFile):
    """Frame `number`, counted from 0, of the video at `path`. Its rotation tag always applies."""

    number: int = 0

    @property
    def address(self) -> Path:
        return self.path.with_name(str(FrameName(self.path.name, self.number)))

    @property
    def clip(self) -> Clip:
        from landmark_studio.media.video.clip import open_clip  # PyAV is slow to import

        return open_clip(self.path)

    @property
    def clip_length(self) -> ClipLength:
        from landmark_studio.media.video.length import length_of

        return length_of(self.path)

    @property
    def video_length(self) -> int:
        return self.clip_length.frames

    def key_frame(self) -> int:
        """Return the number of the last frame up to this one that is decoded without others."""
        return self.clip.key_before(self.number)

    def pixels(self) -> Pixels:
        return self.clip.pixels(self.number)

    def why_missing(self) -> str | None:
        """Say why there is no such frame, if its video is lost, unreadable or too short."""
        try:
            self.clip.require(self.number)
        except StudioError as error:
            return str(error)
        return None

    def png(self) -> bytes:
        """Return the frame as the content of an image file."""
        return encode_image(self.pixels())

    def size(self) -> Size:
        return self.clip.size

    def by_rule(self, exif: bool) -> VideoFrame:
        return self

    def turn(self) -> ExifTurn:
        return NO_TURN

    def ignores_a_turn(self) -> bool:
        return False
