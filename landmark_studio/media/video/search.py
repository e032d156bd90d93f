"""Finding the videos that a label file names, and listing their frames."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from landmark_studio.media.listing import Folder, folded
from landmark_studio.media.search import LEVELS_SEARCHED, ImageFinder, clean_name, folders_below
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.names import FrameName, video_frame_named
from landmark_studio.support.errors import StudioError

_VIDEO_FOLDER = re.compile(r"(?<![a-z])(videos?|vids?|clips?|movies?|recordings?)(?![a-z])", re.I)


class VideoFinder(ImageFinder):
    """Finds the videos that one label file names, if need be by their file names alone.

    `image_folder` is the folder that the user gave, if any. `names` are all the file's videos.
    Whatever a name looks like, it is taken for a local path.
    """

    def __init__(self, label_file: Path, image_folder: Path | None, names: Collection[str]) -> None:
        self.videos = list(names)
        self._paths: dict[str, Path] = {}
        super().__init__(label_file, image_folder, list(map(local_name, names)))
        # The user may have given the folder for just the one video that was lost.
        self._without_folder = VideoFinder(label_file, None, names) if image_folder else None

    def path(self, name: str) -> Path:
        """Return where the video is, or else where it should be."""
        if name not in self._paths:
            path = super().path(local_name(name))
            if self._without_folder and not os.path.isfile(path):
                path = self._without_folder.path(name)
            self._paths[name] = path
        return self._paths[name]

    def reference(self, frame: FrameName) -> VideoFrame:
        """Return a frame. Its `address` is what `Source.image_path` is to return."""
        return VideoFrame(self.path(frame.video), number=frame.number)

    def frames(self, video: str, named: Iterable[int] = ()) -> list[str]:
        """Return the names of all of a video's frames, in order.

        The `named` ones are among them even if the video is lost, unreadable or too short.
        """
        count = 0
        with suppress(StudioError):  # `problems` tells of it
            count = self.reference(FrameName(video, 0)).video_length
        beyond = sorted({number for number in named if number >= count})
        return [f"{video}#{number}" for number in (*range(count), *beyond)]

    def problems(self, labelled: Iterable[str]) -> list[str]:
        """Return a sentence on each video that is lost, damaged or shorter than these images."""
        if not self.videos:  # a large set of stills takes a while to go through
            return []
        numbers = frames_by_video(labelled)
        sentences = (self._problem(video, numbers.get(video, [])) for video in self.videos)
        return list(filter(None, sentences))

    def _problem(self, video: str, labelled: Collection[int]) -> str | None:
        kept = " Its labels are kept." if labelled else ""
        if not os.path.isfile(self.path(video)):
            return f"The video {video} was not found; name its folder with --images.{kept}"
        try:
            count, is_cut_short = self.reference(FrameName(video, 0)).clip_length
        except StudioError as error:
            return f"{error}.{kept}"
        length = f"{'is cut short after' if is_cut_short else 'has only'} {count:,} frames"
        if max(labelled, default=0) >= count:
            return (
                f"{video} {length}, but has labels up to frame {max(labelled)}. "
                "They are kept; check that this is the video that was labelled."
            )
        return f"{video} {length}." if is_cut_short else None

    def _folders_by_distance(self) -> Iterator[list[Folder]]:
        labels = self._label_file.parent
        yield folders_below(labels)
        for outer in labels.parents[:LEVELS_SEARCHED]:
            folder = Folder.read(outer)
            neighbours = filter(_VIDEO_FOLDER.search, folder.subfolders)
            yield [folder, *(each for name in neighbours for each in folders_below(outer / name))]

    def _files_in(self, folder: Folder) -> dict[str, str]:
        return {folded(name): name for name in folder.videos}


def frames_by_video(images: Iterable[str]) -> dict[str, list[int]]:
    """Return the numbers of the frames among these images, by their video."""
    numbers = defaultdict(list)
    for frame in filter(None, map(video_frame_named, images)):
        numbers[frame.video].append(frame.number)
    return dict(numbers)


def local_name(name: str) -> str:
    """Windows would take //host/run.mp4 for a network address, merely to see if it exists."""
    name = clean_name(name)
    return name.lstrip("/") if name.startswith("//") else name
