"""The labels and proposals along one video as arrays, for the timeline."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from landmark_studio.assist.propagation.stored import confidences_in
from landmark_studio.labels import Instance, Instances
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.media.video.names import FrameName
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace

if TYPE_CHECKING:
    from landmark_studio.assist.refining.machine_labels import MachineLabels

USUAL_RATE = 25.0  # frames a second, if the video cannot tell

type Frames = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class ClipLabels:
    """A row for each instance, in the order of their frames."""

    frames: Frames
    tracks: NDArray[np.str_]  # empty for an instance that is nobody's
    is_proposed: NDArray[np.bool_]  # whether any of its points is unconfirmed
    points: NDArray[np.float32]  # (rows, landmarks, 2)

    @classmethod
    def of(cls, by_frame: Mapping[int, Instances], landmarks: int) -> ClipLabels:
        rows = [
            (frame, each)
            for frame in sorted(by_frame)
            for each in by_frame[frame]
            if _is_placed(each)
        ]
        return cls(
            np.array([frame for frame, _ in rows], np.int64),
            np.array([each.track or "" for _, each in rows], np.str_),
            np.array([each.proposed.any() for _, each in rows], bool),
            np.array([each.points for _, each in rows], np.float32).reshape(
                len(rows), landmarks, 2
            ),
        )

    @classmethod
    def unread(cls, frames: Frames, landmarks: int) -> ClipLabels:
        """Stand in for the labels of these frames while they are being read."""
        count = len(frames)
        points = np.broadcast_to(np.float32(np.nan), (count, landmarks, 2))
        return cls(frames, np.full(count, ""), np.zeros(count, bool), points)

    def replaced(self, new: ClipLabels, emptied: Collection[int] = ()) -> ClipLabels:
        """Return a copy with the rows of `new` in their frames, and no others in `emptied`."""
        staying = ~np.isin(self.frames, np.append(new.frames, list(emptied)).astype(np.int64))
        frames = np.append(self.frames, new.frames)
        rows = np.flatnonzero(np.append(staying, np.ones(len(new.frames), bool)))
        rows = rows[frames[rows].argsort(kind="stable")]
        return ClipLabels(
            frames[rows],
            np.append(self.tracks, new.tracks)[rows],
            np.append(self.is_proposed, new.is_proposed)[rows],
            np.concatenate([self.points, new.points]).take(rows, axis=0),
        )

    @cached_property
    def names(self) -> list[str]:
        """The tracks, with the most frequent first."""
        names, counts = np.unique(self.tracks, return_counts=True)
        return names[np.argsort(-counts, kind="stable")].tolist()

    @cached_property
    def labelled_frames(self) -> Frames:
        return _distinct(self.frames[~self.is_proposed])

    @cached_property
    def proposed_frames(self) -> Frames:
        return _distinct(self.frames[self.is_proposed])

    @cached_property
    def ends_of_tracks(self) -> Frames:
        """Where a run of one individual's labels, or of its proposals, begins or ends."""
        lanes = 2 * np.unique(self.tracks, return_inverse=True)[1] + self.is_proposed
        stride = self.frames.max(initial=0) + 2  # lays the lanes end to end, with a gap between
        return np.unique(ends_of_runs(np.unique(lanes * stride + self.frames)) % stride)

    @cached_property
    def centres(self) -> NDArray[np.float32]:
        """The mean of each row's points."""
        counts = np.isfinite(self.points[..., :1]).sum(axis=1, dtype=np.float32)
        return np.einsum("rlc->rc", np.nan_to_num(self.points)) / np.where(counts, counts, np.nan)

    def rows_between(self, first: float, last: float) -> slice:
        return slice(*self.frames.searchsorted([np.ceil(first), np.floor(last) + 1]).tolist())


class ClipSurvey(NamedTuple):
    """What is known of a video without reading its labels."""

    frames: Frames  # all that the set lists
    rate: float
    labelled: Frames  # or edited
    rejected: list[int]  # where the user has turned a machine label down
    proposals: ClipLabels  # the machine labels
    confidences: NDArray[np.float64]  # for each of `frames`: their least sure point's, or NaN


def survey_clip(
    workspace: Workspace, video: str, machine: MachineLabels | None, progress: Progress = silent
) -> ClipSurvey:
    listed = frames_among(workspace.images, video)
    frames = np.sort(list(listed.values()))
    touched = set(workspace.touched)
    has_labels = workspace.source.has_labels
    names = with_progress(list(listed), "Listing frames", progress)
    labelled = [listed[name] for name in names if name in touched or has_labels(name)]
    rejected = frames_among(workspace.marks(MarkKind.REJECTED), video)
    proposals = ClipLabels.of({}, len(workspace.scheme))
    confidences = np.full(len(frames), np.nan)
    if machine is not None:
        stack = machine.stack
        numbers = np.array([listed.get(name, -1) for name in stack.images], np.int64)
        of_rows = numbers[stack.image_of_row]
        rows = of_rows.argsort(kind="stable")[(of_rows < 0).sum() :]
        edited = list(stack.tracks)
        for image in frames_among(workspace.marks(MarkKind.TRACKS), video):
            own = stack.rows(image)
            edited[own.start : own.stop] = machine.tracks_in(workspace, image)
        tracks = np.array([track or "" for track in edited], np.str_)
        points = stack.points[rows].astype(np.float32)
        proposals = ClipLabels(of_rows[rows], tracks[rows], np.ones(len(rows), bool), points)
        lowest = np.fmin.reduce(machine.confidences[rows], axis=1)
        np.fmin.at(confidences, frames.searchsorted(proposals.frames), lowest)
    for name, frame in frames_among(workspace.marks(MarkKind.CARRIED), video).items():
        if name in listed:
            confidences[frames.searchsorted(frame)] = carried_confidence(workspace, name)
    rate = USUAL_RATE
    with suppress(StudioError):
        if isinstance(reference := workspace.source.reference(next(iter(listed))), VideoFrame):
            rate = reference.clip.rate
    labelled_frames = np.sort(np.array(labelled, np.int64))
    return ClipSurvey(
        frames, rate, labelled_frames, list(rejected.values()), proposals, confidences
    )


def read_clip_labels(
    workspace: Workspace, video: str, frames: Frames, progress: Progress = silent
) -> ClipLabels:
    """Read these frames, with their unsaved edits. Broken labels are passed over."""
    by_frame = {}
    for frame in with_progress(frames.tolist(), "Reading labels", progress):
        image = str(FrameName(video, frame))
        with suppress(StudioError):
            read = workspace.instances if image in workspace.touched else workspace.source.read
            by_frame[frame] = read(image)
    return ClipLabels.of(by_frame, len(workspace.scheme))


def carried_confidence(workspace: Workspace, image: str) -> float:
    """Return that of the least sure point that was carried into an image, or NaN."""
    return least_of(confidences_in(workspace, image).values())


def least_of(confidences: Iterable[NDArray[np.float64]]) -> float:
    return float(np.fmin.reduce(np.concatenate([[np.nan], *confidences])))


def frames_among(images: Collection[str], video: str) -> dict[str, int]:
    """Return the number of each of these images that is a frame of this video."""
    prefix = f"{video}#"
    endings = ((image, image[len(prefix) :]) for image in images if image.startswith(prefix))
    return {image: int(ending) for image, ending in endings if ending.isdecimal()}


def ends_of_runs(frames: ArrayLike) -> Frames:
    """Return those of these ascending frames that lack a neighbour on either side."""
    frames = np.asarray(frames, np.int64)
    is_gap = np.diff(frames, prepend=-2, append=-2) != 1
    return frames[is_gap[:-1] | is_gap[1:]]


def _distinct(ascending: Frames) -> Frames:
    return ascending[np.diff(ascending, prepend=-1) > 0]


def _is_placed(instance: Instance) -> bool:
    return bool(instance.states.any())
