"""What the timeline knows of the current video, which it reads in the background."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from functools import partial
from math import isnan
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from landmark_studio.assist.clip_labels import (
    USUAL_RATE,
    ClipLabels,
    ClipSurvey,
    Frames,
    carried_confidence,
    frames_among,
    least_of,
    read_clip_labels,
    survey_clip,
)
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.media.video.names import frame_named
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.options import MarkKind

FRAMES_AT_ONCE = 20  # that are read again on the UI thread after an edit
FRAMES_ON_A_THREAD = 500  # more are read in another process
LAG_MS = 100  # behind an edit

type _Patch = tuple[ClipLabels, dict[int, float]]
"""What some frames have now: their instances, and for each of them a confidence or NaN."""


class CurrentClip(QObject):
    """The video that the current image is a frame of.

    Attributes:
        video: Its name, or an empty string while the image is a still.
        frame: The number of the current frame.
        frames: Those that the set lists, which are mostly all.
        confidences: For each of `frames`, that of its least sure proposed point, or NaN.
        suspects: The frames that have an open suspect.
    """

    moved = Signal()  # to another frame
    changed = Signal()  # anything else

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        session = self._session = context.session
        self._workspace = session.workspace
        self._review = context.get(ReviewQueue)
        self._job: Job | None = None
        self._machine = session.document.machine_labels
        self._edited: set[str] = set()  # since their frames were read
        self._catch_up_later = DelayedCall(self, self._catch_up, LAG_MS)
        self._suspects_later = DelayedCall(self, self._find_suspects, LAG_MS)
        self._colours: dict[str, str] = {}  # that the user has chosen
        self.frame = 0
        self._begin("")
        session.viewer.image_changed.connect(self.follow_image)
        session.viewer.prediction_changed.connect(self._note_confidence)
        session.document.labels_changed.connect(self._labels_changed)
        session.document.files_changed.connect(self._read)
        self._review.listed.connect(self._suspects_later.request)
        self._review.decided.connect(self._suspects_later.request)
        context.closing.append(self._catch_up_later.stop)

    @property
    def is_settled(self) -> bool:
        is_waiting = self._catch_up_later.isActive() or self._suspects_later.isActive()
        return self._job is None and not is_waiting

    @property
    def length(self) -> int:
        return int(self.frames[-1]) + 1

    def marks(self) -> Frames:
        """Return where jumps stop: at suspects, and at the ends of each bar of a lane."""
        return np.union1d(self.suspects, self.labels.ends_of_tracks)

    def follow_image(self) -> None:
        video, frame = frame_named(self._session.scene.image) or ("", 0)
        if (video, frame) == (self.video, self.frame):
            return
        self.frame = frame
        if video != self.video:
            self._begin(video)
            self._read()
            self._find_suspects()
        self.moved.emit()
        self._note_confidence()

    def _begin(self, video: str) -> None:
        self.video = video
        self.frames: Frames = np.array([self.frame])
        self.rate = USUAL_RATE
        self.labels = ClipLabels.of({}, len(self._workspace.scheme))
        self.confidences = np.full(1, np.nan)
        self.suspects: Frames = np.empty(0, np.int64)

    # Reading the whole video

    def _read(self) -> None:
        if self._job:
            self._job.cancel()
            self._job = None
        self._edited.clear()
        self._machine = self._session.document.machine_labels
        if self.video:
            survey = partial(survey_clip, self._workspace, self.video, self._machine)
            self._start(survey, self._take_survey, own_process=False)

    def _start(
        self, function: Callable[..., Any], done: Callable[[Any], object], own_process: bool
    ) -> None:
        def ended() -> None:
            if self._job is job:
                self._job = None
                self._catch_up_later.request()

        job = self._job = self._session.jobs.start(
            "Reading the timeline",
            function,
            done=done,
            ended=ended,
            own_process=own_process,
            is_routine=True,
        )

    def _take_survey(self, survey: ClipSurvey) -> None:
        is_first = len(self.frames) != len(survey.frames)
        known = np.nan if is_first else self.confidences
        self.confidences = np.where(np.isnan(survey.confidences), known, survey.confidences)
        self.frames = survey.frames
        self.rate = survey.rate
        read = partial(read_clip_labels, video=self.video, frames=survey.labelled)
        take = partial(self._take_labels, survey)
        if is_first:
            take(ClipLabels.unread(survey.labelled, len(self._workspace.scheme)))
            self._note_confidence()
        if len(survey.labelled) <= FRAMES_ON_A_THREAD:
            self._start(partial(read, self._workspace), take, own_process=False)
        else:
            address = WorkspaceAddress.to(self._workspace)
            self._start(partial(address.run, read), take, own_process=True)

    def _take_labels(self, survey: ClipSurvey, own: ClipLabels) -> None:
        has_proposals = len(survey.proposals.frames)
        self.labels = survey.proposals.replaced(own, survey.rejected) if has_proposals else own
        self._session.viewer.colours.meet(self.labels.names)
        self.changed.emit()

    # Keeping up

    def _labels_changed(self, images: Collection[str]) -> None:
        self._edited.update(images)
        self._catch_up_later.request()

    def _catch_up(self) -> None:
        has_other_points = self.labels.points.shape[1] != len(self._workspace.scheme)
        if has_other_points:
            self._begin(self.video)
        if has_other_points or self._session.document.machine_labels is not self._machine:
            self._read()
        elif self._job is None:
            edited = frames_among(self._edited, self.video)
            self._edited.clear()
            if len(edited) > FRAMES_AT_ONCE:
                self._start(partial(self._read_again, edited), self._patch, own_process=False)
            elif edited:
                self._patch(self._read_again(edited))
            elif self._is_recoloured():
                self.changed.emit()

    def _is_recoloured(self) -> bool:
        before = self._colours
        self._colours = dict(self._workspace.marks(MarkKind.COLOURS))
        return self._colours != before

    def _read_again(self, images: Mapping[str, int], progress: Progress = silent) -> _Patch:
        by_frame = {}
        confidences = {}
        for image in with_progress(list(images), "Reading labels", progress):
            with suppress(StudioError):
                by_frame[images[image]] = self._session.document.shown_instances(image, None)
            confidences[images[image]] = carried_confidence(self._workspace, image)
        return ClipLabels.of(by_frame, len(self._workspace.scheme)), confidences

    def _patch(self, patch: _Patch) -> None:
        new, confidences = patch
        self.labels = self.labels.replaced(new, confidences)
        for frame, confidence in confidences.items():
            self._set_confidence(frame, confidence)
        self.changed.emit()

    def _set_confidence(self, frame: int, confidence: float) -> bool:
        """Returns whether that was news."""
        place = self.frames.searchsorted(frame)
        if isnan(confidence) or place == len(self.frames) or confidence == self.confidences[place]:
            return False
        self.confidences[place] = confidence
        return True

    def _find_suspects(self) -> None:
        images = {each.image for each in self._review.suspects if self._review.is_open(each)}
        self.suspects = np.array(sorted(frames_among(images, self.video).values()), np.int64)
        self.changed.emit()

    def _note_confidence(self) -> None:
        """Our own model's confidence is known only for the frames that the user has seen."""
        scene = self._session.scene
        if scene.has_all_results:
            lowest = least_of(map(scene.confidence_of, scene.instances))
            if self._set_confidence(self.frame, lowest):
                self.changed.emit()
