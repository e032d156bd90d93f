"""Frames that need no search of the whole image, since the frames around them vouch for them."""

from collections import Counter, defaultdict
from statistics import median

from landmark_studio.analysis.audit.over_time.paths import paths_in
from landmark_studio.labels import Dataset, Sample
from landmark_studio.media.video.names import frame_shown_by
from landmark_studio.support.progress import Progress

_SEARCHED_EVERY = 50  # labelled frames, for an object that has no label in any of them


def steady_frames(dataset: Dataset, progress: Progress) -> set[str]:
    """Return the frames with their video's usual number of labels, each in the midst of a path."""
    followed = Counter(
        sighting.image for path in paths_in(dataset, progress) for sighting in path.sightings[1:-1]
    )
    by_video: dict[str, list[Sample]] = defaultdict(list)
    for sample in dataset.samples:
        if frame := frame_shown_by(sample.image):
            by_video[frame.video].append(sample)
    steady = set()
    for samples in by_video.values():
        usual = median(len(sample.instances) for sample in samples)
        for number, sample in enumerate(samples):
            if (
                number % _SEARCHED_EVERY
                and followed[sample.image] == len(sample.instances) >= usual
            ):
                steady.add(sample.image)
    return steady
