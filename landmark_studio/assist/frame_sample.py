"""Sampling a set's images so that those in a long video are quick to decode."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.names import FrameName, frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.workspace import Workspace


def quick_sample(
    workspace: Workspace, images: Sequence[str], most: int, shift: int, progress: Progress = silent
) -> list[str]:
    """As `even_sample`, but a frame gives way to a key frame between it and the one before.

    Any other takes the decoding of all frames since the key frame, which are often hundreds.
    """
    rows = even_sample(range(len(images)), most, shift)
    return [
        _key_frame_in(workspace, images[before + 1 : row + 1])
        for before, row in with_progress(list(pairwise([-1, *rows])), "Sampling", progress)
    ]


def _key_frame_in(workspace: Workspace, images: Sequence[str]) -> str:
    """Return the last key frame among these images, or else the last of them."""
    last = images[-1]
    name = frame_named(last)
    with suppress(StudioError):  # the video is lost or damaged, or only some frames were stored
        if name and isinstance(frame := workspace.source.reference(last), VideoFrame):
            key = str(FrameName(name.video, frame.key_frame()))
            if key in images:
                return key
    return last
