"""Bringing another source's labels under the open set's names for images and landmarks."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.opinions.images import find_other_pictures, match_images
from landmark_studio.analysis.opinions.landmarks import (
    LandmarkMatch,
    NameMapping,
    UnmatchedLandmarks,
    match_landmarks,
    suggest_mapping,
)
from landmark_studio.analysis.opinions.likely_pairs import (
    by_centres,
    clearly_nearest,
    nearest_landmarks,
)
from landmark_studio.analysis.opinions.opinion import Opinion
from landmark_studio.analysis.opinions.stack import InstanceStack
from landmark_studio.labels import Dataset, Instance, Instances, Points, Sample, Scheme, State
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample

_IMAGES_CHECKED_FOR_TURNS = 500


@dataclass(frozen=True, eq=False)
class MatchedOpinion:
    """Another source's instances by our images. It stays valid while our labels are edited.

    Instances without any point are left out. The key of each is the one that it was read with.
    """

    name: str
    landmarks: LandmarkMatch
    as_given: InstanceStack  # in their scheme, for every one of our images that they list
    their_images: Mapping[str, str]  # their name for each of those images
    unmatched_images: Sequence[str]  # those of theirs that have points, and are none of ours
    given_confidences: NDArray[np.float64] | None  # (rows, their landmarks)
    problems: Sequence[str]  # these three are as in `Opinion`
    holds_occluded: bool
    origin: float
    is_own: bool = False  # whether it is the very files that the set was opened from
    unsaved: int = 0  # how many of its images were read with edits that its files lack

    @cached_property
    def stack(self) -> InstanceStack:
        """The rows of `as_given` in our scheme. Landmarks that they lack are missing."""
        return replace(
            self.as_given,
            points=self.landmarks.points(self.as_given.points),
            states=self.landmarks.values(self.as_given.states, State.MISSING.value),
        )

    @property
    def shared_points(self) -> Points:
        """The points of `as_given` in the scheme of the landmarks that both sides can give."""
        return self.landmarks.theirs.points(self.as_given.points)

    def instances(self, image: str) -> Instances:
        """Return what they have in one of our images, in our scheme."""
        return self.stack.instances(image)

    def confidences(self, image: str) -> NDArray[np.float64] | None:
        """Return (instances, our landmarks) confidences for `instances`, if the source has any.

        A point without one has NaN.
        """
        if self.given_confidences is None:
            return None
        return self.landmarks.values(self.given_confidences[self.as_given.rows(image)], np.nan)

    def all_confidences(self) -> NDArray[np.float64] | None:
        """Return the `confidences` of every row of `stack`."""
        given = self.given_confidences
        return None if given is None else self.landmarks.values(given, np.nan)

    def of_image(self, image: str) -> MatchedOpinion:
        """Return the part that is about one of our images, without its confidences."""
        return replace(self, as_given=self.as_given.of_image(image), given_confidences=None)


def match_opinion(
    ours: Dataset, opinion: Opinion, mapping: NameMapping | None = None, progress: Progress = silent
) -> MatchedOpinion:
    """Match the images and landmarks of an opinion to ours. Our instances play no part.

    Raises `StudioError` if it has points for none of our images, and `UnmatchedLandmarks`.
    """
    theirs = opinion.dataset.samples
    pairs = _image_pairs(ours, opinion, progress)
    given = _stack(pairs, len(opinion.dataset.scheme))
    has_points = given.states.any(axis=1)
    if not has_points.any():
        raise StudioError(_why_nothing_matches(ours, opinion))
    try:
        landmarks = match_landmarks(ours.scheme, opinion.dataset.scheme, mapping)
    except UnmatchedLandmarks as error:
        scheme = opinion.dataset.scheme
        suggestion = mapping_by_position(ours.scheme, InstanceStack.of_dataset(ours), scheme, given)
        raise UnmatchedLandmarks(f"{opinion.name}: {error}", scheme.names, suggestion) from None

    matched = {other.image for _, other in pairs}
    unmatched = (sample for sample in theirs if sample.image not in matched)
    confidences = _confidences(opinion, [other for _, other in pairs])
    return MatchedOpinion(
        name=opinion.name,
        landmarks=landmarks,
        as_given=given.only(has_points),
        their_images={own.image: other.image for own, other in pairs},
        unmatched_images=[sample.image for sample in unmatched if sample.is_labelled],
        given_confidences=None if confidences is None else confidences[has_points],
        problems=opinion.problems,
        holds_occluded=opinion.holds_occluded,
        origin=opinion.origin,
    )


def propose_mapping(ours: Dataset, opinion: Opinion) -> dict[str, str]:
    """Guess which of our landmarks each of theirs is, as `UnmatchedLandmarks` would suggest."""
    scheme = opinion.dataset.scheme
    given = _stack(_image_pairs(ours, opinion), len(scheme))
    return mapping_by_position(ours.scheme, InstanceStack.of_dataset(ours), scheme, given)


def best_mapping(ours: Dataset, opinion: Opinion, mappings: Sequence[NameMapping]) -> NameMapping:
    """Return the mapping that the points bear out, or raise `UnmatchedLandmarks` if in doubt."""
    scheme = opinion.dataset.scheme
    own = InstanceStack.of_dataset(ours)
    given = _stack(_image_pairs(ours, opinion), len(scheme))
    columns = [
        {scheme.names.index(their): ours.scheme.names.index(our) for their, our in each.items()}
        for each in mappings
    ]
    best = clearly_nearest(*by_centres(own, given), columns)
    if best is None:
        raise UnmatchedLandmarks(
            f"{opinion.name}: its points are numbered, and may be in their order from before or "
            "after a change of scheme",
            scheme.names,
            mapping_by_position(ours.scheme, own, scheme, given),
        )
    return mappings[best]


def mapping_by_position(
    our_scheme: Scheme, ours: InstanceStack, their_scheme: Scheme, theirs: InstanceStack
) -> dict[str, str]:
    """Guess a mapping from where the points lie, unless names or order match twice as many."""
    nearest = nearest_landmarks(*by_centres(ours, theirs)).items()
    by_position = {their_scheme.names[other]: our_scheme.names[own] for other, own in nearest}
    by_name = suggest_mapping(our_scheme, their_scheme)
    return by_name if len(by_name) > 2 * len(by_position) else by_position


def _image_pairs(
    ours: Dataset, opinion: Opinion, progress: Progress = silent
) -> list[tuple[Sample, Sample]]:
    theirs = opinion.dataset.samples
    matches = match_images(ours.samples, theirs, progress)
    pairs = [(ours.samples[own], theirs[other]) for own, other in matches.items()]
    if other_picture := find_other_pictures(pairs):
        raise StudioError(
            f"{opinion.name}: its images have the names of this set's, but show other pictures, "
            f"such as {other_picture.path}"
        )
    return pairs


def _stack(pairs: Sequence[tuple[Sample, Sample]], landmarks: int) -> InstanceStack:
    by_image = {own.image: other.instances for own, other in pairs}
    # Formats differ in whether labels follow a photo's EXIF turn. Few sets have turned photos,
    # and only an image's file tells, so a sample decides whether to look at them all.
    sample = even_sample(pairs, _IMAGES_CHECKED_FOR_TURNS)
    if any(_as_we_see_them(own, other) is not other.instances for own, other in sample):
        by_image = {own.image: _as_we_see_them(own, other) for own, other in pairs}
    return InstanceStack.of(by_image, landmarks)


def _as_we_see_them(own: Sample, other: Sample) -> Instances:
    """Return the instances of `other`, turned if its labels see the image another way up."""
    ours, theirs = own.reference, other.reference
    if not (isinstance(ours, ImageFile) and isinstance(theirs, ImageFile)):
        return other.instances
    if (ours.exif, ours.stated_size) != (theirs.exif, theirs.stated_size):
        their_view = replace(ours, exif=theirs.exif, stated_size=theirs.stated_size)
        with suppress(StudioError):
            if their_view.turn() != ours.turn():
                return tuple(_turned(each, their_view, ours) for each in other.instances)
    return other.instances


def _turned(instance: Instance, theirs: ImageFile, ours: ImageFile) -> Instance:
    return replace(instance, points=theirs.points_for(ours, instance.points))


def _confidences(opinion: Opinion, samples: Sequence[Sample]) -> NDArray[np.float64] | None:
    if not opinion.confidences:
        return None
    blocks = []
    for sample in samples:
        block = opinion.confidences.get(sample.image)
        if block is None:
            block = np.full((len(sample.instances), len(opinion.dataset.scheme)), np.nan)
        blocks.append(block)
    return np.concatenate(blocks)


def _why_nothing_matches(ours: Dataset, opinion: Opinion) -> str:
    labelled = next((sample for sample in opinion.dataset.samples if sample.is_labelled), None)
    if labelled is None:
        return opinion.problems[0] if opinion.problems else f"{opinion.name}: has no points"
    example = f", such as {ours.samples[0].image}" if ours.samples else ""
    return (
        f"{opinion.name}: its points are for none of the images of this set{example}. "
        f"Its own, such as {labelled.image}, match none by path, name or content"
    )
