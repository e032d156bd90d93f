"""What `predict` finds in each image: stills one by one, and the frames of a video by tracking."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import batched
from typing import NamedTuple

from landmark_studio.assist.proposing import Proposer
from landmark_studio.assist.waiting_boxes import joined, results_in_boxes
from landmark_studio.formats.source import Source
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.boxes import Box
from landmark_studio.locate import Model, Result
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.tracking.tracker import Track, Tracker, is_always_in_view, stretches
from landmark_studio.media.reference import ImageReference
from landmark_studio.media.video.names import runs_of_frames
from landmark_studio.support.errors import StudioError
from landmark_studio.support.memory import keep_freed_memory
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress

STAGE = "Predicting"

_NETWORK_SECONDS = 0.1  # for a frame, at the least
_MOST_STRETCHES = 100  # that wait for a core, so that a long video takes no more memory


class PredictedObject(NamedTuple):
    instance: Instance
    confidence: list[float]  # NaN where the method gives none
    track: str | None = None


class ImagePrediction(NamedTuple):
    objects: list[PredictedObject]
    problem: str | None = None  # why the image could not be read
    # What a run needs in order to go on after this image, or None if none can.
    tracks: Sequence[Track] | None = ()


class Part(NamedTuple):
    """Images that follow each other in a set's list, by their places there."""

    places: range
    is_video: bool  # they are consecutive frames of one


class _ImageJob(NamedTuple):
    reference: ImageReference
    instances: Instances = ()  # in the label file; needed only if there are `boxes`
    boxes: dict[int, Box] | None = None  # that wait for points, by the key of their instance


def parts_of(images: Sequence[str]) -> list[Part]:
    """Divide the images into runs of consecutive frames, and what lies between those."""
    parts: list[Part] = []
    for run in runs_of_frames(images):
        if len(run) == 1 and parts and not parts[-1].is_video:
            parts[-1] = Part(range(parts[-1].places.start, run.stop), is_video=False)
        else:
            parts.append(Part(run, is_video=len(run) > 1))
    return parts


@dataclass(frozen=True)
class Predictions:
    """Runs a model on a set's `images`."""

    source: Source
    images: Sequence[str]
    model: Model
    proposer: Proposer
    scheduler: str | None
    progress: Progress

    def after(
        self, done: int, tracks: Sequence[Track], parts: Sequence[Part]
    ) -> Generator[ImagePrediction]:
        """Yield one for each image but the `done` first, the last of which has left `tracks`."""
        for places, is_video in parts:
            rest = range(max(done, places.start), places.stop)
            if not rest:
                continue
            if not is_video:
                yield from self._of_stills(rest)
            elif is_always_in_view(self.model):
                for jobs in batched(stretches(rest), _MOST_STRETCHES, strict=False):
                    yield from self._of_separate_stretches(jobs)
            else:
                yield from self._of_video(rest, tracks if done > places.start else ())

    def _of_stills(self, places: range) -> Iterator[ImagePrediction]:
        def report(stage: str, done: int, total: int) -> None:
            self._report(places.start + done)

        jobs = [_job_for(self.source, self.images[place]) for place in places]
        locate = partial(_predict_image, self.model, self.proposer)
        yield from parallel_map(locate, jobs, STAGE, report, scheduler=self.scheduler)

    def _of_video(self, places: range, tracks: Sequence[Track]) -> Iterator[ImagePrediction]:
        for stretch in stretches(places):
            before = self.source.reference(self.images[stretch.start - 1]) if tracks else None
            found = _track(self.model, self.proposer, self._frames(stretch), tracks, before)
            for place, prediction in zip(stretch, found, strict=True):
                yield prediction
                self._report(place + 1)
            tracks = prediction.tracks or ()

    def _of_separate_stretches(self, jobs: Sequence[range]) -> Iterator[ImagePrediction]:
        """Track on all cores, as no stretch needs the one before."""

        def report(stage: str, done: int, total: int) -> None:
            self._report(jobs[done].start if done < total else jobs[-1].stop)

        found = parallel_map(
            partial(_track_alone, self.model, self.proposer),
            [self._frames(stretch) for stretch in jobs],
            STAGE,
            report,
            scheduler=self.scheduler,
            seconds_each=_NETWORK_SECONDS * len(jobs[0]),
        )
        with closing(found):
            for predictions in found:
                yield from predictions

    def _frames(self, places: range) -> list[ImageReference]:
        return [self.source.reference(self.images[place]) for place in places]

    def _report(self, done: int) -> None:
        self.progress(STAGE, done, len(self.images))


def _job_for(source: Source, image: str) -> _ImageJob:
    with suppress(StudioError):  # an image whose labels are broken can still be searched
        if boxes := source.waiting_boxes(image):
            return _ImageJob(source.reference(image), source.read(image), boxes)
    return _ImageJob(source.reference(image))


def _predict_image(model: Model, proposer: Proposer, job: _ImageJob) -> ImagePrediction:
    keep_freed_memory()
    method = proposer.method
    try:
        pixels = job.reference.pixels()
    except StudioError as error:
        return ImagePrediction([], str(error))
    found = model.locate(pixels, [method])
    in_boxes = results_in_boxes(
        model, pixels, found, job.instances, job.boxes or {}, methods=[method]
    )
    return ImagePrediction([_found(proposer, result) for result in joined(found, in_boxes)])


def _track(
    model: Model,
    proposer: Proposer,
    frames: Sequence[ImageReference],
    tracks: Sequence[Track] = (),
    before: ImageReference | None = None,
) -> Iterator[ImagePrediction]:
    """Track through one stretch, from the `tracks` in the frame `before` it."""
    keep_freed_memory()
    picture = None
    with suppress(StudioError):  # the finder then takes up the tracks
        picture = Picture(before.pixels()) if before else None
    tracker = Tracker(model, proposer.method, tracks, picture)
    for frame in frames:
        try:
            picture = Picture(frame.pixels())
        except StudioError as error:
            prediction = ImagePrediction([], str(error))
        else:
            sightings = tracker.step(picture).items()
            prediction = ImagePrediction(
                [_found(proposer, each.result, str(identity + 1)) for identity, each in sightings]
            )
        yield prediction._replace(tracks=tracker.tracks if frame is frames[-1] else None)


def _track_alone(
    model: Model, proposer: Proposer, frames: Sequence[ImageReference]
) -> list[ImagePrediction]:
    return list(_track(model, proposer, frames))


def _found(proposer: Proposer, result: Result, track: str | None = None) -> PredictedObject:
    return PredictedObject(proposer.proposal(result), proposer.confidence(result).tolist(), track)
