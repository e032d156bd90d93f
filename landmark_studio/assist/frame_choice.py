"""Choosing which frames of a video to label: varied ones, or those that a model doubts most.

Only an even sample of the frames is decoded, so a long clip costs no more than a short one.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from landmark_studio.analysis.duplicates import signature
from landmark_studio.assist.assessment import doubt_about
from landmark_studio.assist.frame_sample import quick_sample
from landmark_studio.labels import Sample
from landmark_studio.locate import Model
from landmark_studio.locate.basics.arrays import Floats
from landmark_studio.media.video.names import NEAR_FRAMES, FrameName, frame_named
from landmark_studio.support.parallel import parallel_map
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace.workspace import Workspace

_FEWEST_CANDIDATES = 100
_CANDIDATES_PER_CHOICE = 4
_MOST_COMPARED = 2000  # frames; each is compared with each other
_LARGEST_DISTANCE = 4.0  # squared, between two signatures


def varied_frames(
    workspace: Workspace,
    count: int,
    among: Sequence[str] | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Return unlabelled frames that differ from each other and from the labelled ones.

    Each in turn is the one that best stands for what those before it do not show.
    """
    candidates, labelled = _candidates(workspace, count, among, progress)
    if len(candidates) > _MOST_COMPARED:
        return list(even_sample(candidates, count))
    samples = _samples(workspace, [*candidates, *even_sample(labelled, _FEWEST_CANDIDATES)])
    signatures = np.array(list(parallel_map(signature, samples, "Comparing frames", progress)))
    own, known = np.split(signatures, [len(candidates)])
    return [candidates[index] for index in _most_typical(own, known, count)]


def doubted_frames(
    workspace: Workspace,
    model: Model,
    count: int,
    among: Sequence[str] | None = None,
    progress: Progress = silent,
) -> list[str]:
    """Return the unlabelled frames in which the model is least sure, in that order."""
    candidates, labelled = _candidates(workspace, count, among, progress)
    samples = _samples(workspace, candidates)
    doubts = parallel_map(partial(doubt_about, model), samples, "Trying the model", progress)
    return most_doubted(dict(zip(candidates, doubts, strict=True)), labelled)[:count]


def most_doubted(doubt: Mapping[str, float], taken: Collection[str]) -> list[str]:
    """Order images by doubt. The neighbours of a frame that is `taken` or chosen come last."""
    near = {neighbour for image in taken for neighbour in _neighbours(image)}
    first: list[str] = []
    last: list[str] = []
    for image in sorted(doubt, key=lambda image: -doubt[image]):
        if image in near:
            last.append(image)
        else:
            first.append(image)
            near.update(_neighbours(image))
    return first + last


def farthest_image(images: Sequence[str], taken: Collection[str]) -> str | None:
    """Return the image in the middle of the longest stretch without a `taken` one."""
    bounds = [-1, *(row for row, image in enumerate(images) if image in taken), len(images)]
    longest = int(np.diff(bounds).argmax())
    start, end = bounds[longest : longest + 2]
    return images[(start + end) // 2] if end - start > 1 else None


def _neighbours(image: str) -> Iterator[str]:
    if frame := frame_named(image):
        for number in range(frame.number - NEAR_FRAMES, frame.number + NEAR_FRAMES + 1):
            yield str(FrameName(frame.video, number))


def _candidates(
    workspace: Workspace, count: int, among: Sequence[str] | None, progress: Progress
) -> tuple[Sequence[str], list[str]]:
    """Return a sample of the unlabelled frames, and all the labelled ones."""
    labelled: list[str] = []
    unlabelled: list[str] = []
    with_labels = workspace.labelled_images()
    for image in filter(frame_named, workspace.images if among is None else among):
        (labelled if image in with_labels else unlabelled).append(image)
    wanted = max(_FEWEST_CANDIDATES, _CANDIDATES_PER_CHOICE * count)
    return quick_sample(workspace, unlabelled, wanted, len(labelled), progress), labelled


def _samples(workspace: Workspace, images: Sequence[str]) -> list[Sample]:
    return [Sample(image, workspace.source.reference(image)) for image in images]


def _most_typical(signatures: Floats, known: Floats, count: int) -> list[int]:
    """Choose greedily what most shortens the distances from all frames to their nearest choice.

    Unlike always taking the farthest frame, this does not go for flukes such as a flash.
    """
    if not len(signatures):
        return []
    distances = 2 - 2 * signatures @ signatures.T
    nearest = (2 - 2 * signatures @ known.T).min(axis=1, initial=_LARGEST_DISTANCE)
    is_blank = ~signatures.any(axis=1)  # or unreadable
    chosen: list[int] = []
    for _ in range(min(count, len(signatures))):
        gains = np.maximum(nearest - distances, 0).sum(axis=1)
        gains[is_blank] = -1
        gains[chosen] = -np.inf
        chosen.append(int(gains.argmax()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return chosen
