"""Going through a video from a labelled frame, until each label is lost or meets another."""

import time
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from landmark_studio.assist.propagation.carrier import Carrier
from landmark_studio.assist.propagation.stored import Carried, has_label_of
from landmark_studio.assist.proposing import Proposer
from landmark_studio.labels import Instances
from landmark_studio.locate import Model
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.media.video.names import FrameName, frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.workspace import Workspace

FORWARDS = 1
BACKWARDS = -1

# Frames in one direction, before the other goes on. Each change costs a seek, but the nearest
# frames on both sides are the ones that the user waits for.
_FIRST_TURN = 3
_LONGEST_TURN = 50
_BATCH_FRAMES = 10
_BATCH_SECONDS = 0.3


class StopCause(Enum):
    """Why a label was carried no farther."""

    LABEL = auto()
    LOST = auto()
    END = auto()
    UNREADABLE = auto()


class Stop(NamedTuple):
    """Where one label was carried to, in one direction."""

    key: int  # of the label
    direction: int
    last: int  # the frame with its last proposal, or else its own
    cause: StopCause  # which lies in the next frame


class Batch(NamedTuple):
    """What has been done since the last batch."""

    proposals: dict[str, list[Carried]]  # by image
    stops: list[Stop]


def carry(
    address: WorkspaceAddress,
    image: str,
    labels: Instances,
    model: Model | None,
    progress: Progress = silent,
) -> Iterator[Batch]:
    """Carry `labels` both ways from the frame `image`. Without a model, the flow alone does."""
    with address.open() as workspace:
        runs = [_Run(workspace, image, labels, model, way) for way in (FORWARDS, BACKWARDS)]
        batch = Batch({}, [])
        due = time.monotonic() + _BATCH_SECONDS
        done = 0
        turn = _FIRST_TURN
        while runs := [run for run in runs if run.carriers]:
            for run in runs:
                for _ in range(turn):
                    if not run.carriers:
                        break
                    progress(f"Frame {run.frame.number}", done, 0)
                    run.step(batch)
                    done += 1
                    if len(batch.proposals) >= _BATCH_FRAMES or time.monotonic() > due:
                        yield batch
                        batch = Batch({}, [])
                        due = time.monotonic() + _BATCH_SECONDS
            turn = min(2 * turn, _LONGEST_TURN)
        yield batch


class _Run:
    """The labels that are still being carried in one direction."""

    def __init__(
        self,
        workspace: Workspace,
        image: str,
        labels: Instances,
        model: Model | None,
        direction: int,
    ) -> None:
        frame = frame_named(image)
        assert frame is not None
        self.frame = frame
        self._workspace = workspace
        self._listed = set(workspace.images)
        self._direction = direction
        picture = self._picture(image)
        proposer = Proposer.of(model, workspace.source) if model else None
        self.carriers = {one.key: Carrier(one, picture, model, proposer) for one in labels}

    def step(self, batch: Batch) -> None:
        """Go on by one frame, and add what comes of it to the batch."""
        frame = FrameName(self.frame.video, self.frame.number + self._direction)
        image = str(frame)
        causes = dict.fromkeys(self.carriers, StopCause.END)
        if image in self._listed:
            try:
                causes = self._carry_into(image, batch)
            except StudioError:
                causes = dict.fromkeys(self.carriers, StopCause.UNREADABLE)
        for key, cause in causes.items():
            del self.carriers[key]
            batch.stops.append(Stop(key, self._direction, self.frame.number, cause))
        self.frame = frame

    def _carry_into(self, image: str, batch: Batch) -> dict[int, StopCause]:
        instances = self._workspace.instances(image)
        picture = self._picture(image)
        causes = {}
        for key, carrier in self.carriers.items():
            carried = carrier.step(picture)
            if has_label_of(carried.proposal if carried else carrier.label, instances):
                causes[key] = StopCause.LABEL
            elif carried is None:
                causes[key] = StopCause.LOST
            else:
                batch.proposals.setdefault(image, []).append(carried)
        return causes

    def _picture(self, image: str) -> Picture:
        return Picture(self._workspace.source.reference(image).pixels())
