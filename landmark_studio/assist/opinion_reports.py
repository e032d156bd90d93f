"""Comparing a data set with another source for the window, in a background process."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from landmark_studio.analysis.opinions import summary
from landmark_studio.analysis.opinions.comparison import Comparison, compare_labels
from landmark_studio.analysis.opinions.disagreements import Disagreements
from landmark_studio.analysis.opinions.matching import (
    MatchedOpinion,
    mapping_by_position,
    match_opinion,
)
from landmark_studio.analysis.opinions.misreading import likely_origin
from landmark_studio.analysis.opinions.opinion import read_opinion
from landmark_studio.analysis.opinions.pairing import PairingRule
from landmark_studio.assist.opinions import history_of, match_source, open_other
from landmark_studio.formats import Source
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.predictions.source import VideoPredictions
from landmark_studio.labels import Dataset
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.opinion_choices import OpinionChoice
from landmark_studio.workspace.remembered.choices import open_as_chosen

LARGE_SET = 2000  # images
_FIRST_INSTANCES = 100


@dataclass(frozen=True, eq=False)
class OpinionReport:
    """What the window needs of a comparison. It has our labels already."""

    opinion: MatchedOpinion
    rule: PairingRule
    disagreements: Disagreements
    headline: str
    warnings: Sequence[str]
    likely_origin: float | None  # where the warnings say that it seems to have another
    leftovers: Sequence[summary.Leftover]
    suggestion: Mapping[str, str]  # a mapping of the landmarks by where they lie
    is_table: bool  # whether the user can say which way its y counts
    is_complete: bool  # or else it covers only the first images


class FirstLabels(NamedTuple):
    """A few of a large set's labels, which can be compared before the set is even opened."""

    dataset: Dataset
    all_images: Sequence[str]

    @classmethod
    def of(cls, workspace: Workspace) -> FirstLabels | None:
        """Read them, which is quick. A small set needs none.

        After a change of scheme, it takes the open set to match the landmarks.
        """
        if len(workspace.images) <= LARGE_SET or len(workspace.landmark_history()) > 1:
            return None
        samples = []
        instances = 0
        for image in filter(workspace.has_labels, islice(workspace.images, LARGE_SET)):
            if instances >= _FIRST_INSTANCES:
                break
            instances += 1
            with suppress(StudioError):
                samples.append(workspace.sample(image))
                instances += len(samples[-1].instances) - 1
        return cls(Dataset(workspace.scheme, samples), workspace.images)


def report_on(
    address: WorkspaceAddress,
    choice: OpinionChoice,
    first: FirstLabels | None = None,
    progress: Progress = silent,
) -> Iterator[OpinionReport]:
    """Yield the comparison with another source, after that of the `first` labels."""
    # Only the open set can tell where a mapping leads after a change of scheme.
    if first is not None and choice.our_names in ((), first.dataset.scheme.names):
        with suppress(StudioError):  # they need not be among theirs, and any fault shows below
            yield _first_report(first, choice)
    with address.open() as workspace:
        source = open_other(choice, workspace.source)
        ours = workspace.dataset(progress, only=workspace.images)
        opinion = match_source(workspace, ours, source, choice, progress)
        holds_occluded = workspace.source.holds_occluded
    progress("Comparing", 0, 0)
    comparison = compare_labels(ours, opinion, holds_occluded=holds_occluded)
    yield _report(comparison, source, is_complete=True)


def _first_report(first: FirstLabels, choice: OpinionChoice) -> OpinionReport:
    """Use only images that will match in the whole set as they do among these few."""
    try:
        source = open_other(choice)
    except StudioError:  # some formats are known only by being named after images
        files = [sample.path for sample in first.dataset.samples]
        if not files:
            raise
        images = common_folder(file.parent for file in files)
        source, _ = open_as_chosen(choice.path, replace(choice.options, images=images))
    if isinstance(source, VideoPredictions):
        source.suit_images(sample.reference for sample in first.dataset.samples)
    if len(history_of(source)) > 1:
        raise StudioError(f"{choice.path}: has changed its scheme")
    their_images = set(source.images)
    samples = [sample for sample in first.dataset.samples if sample.image in their_images]
    only = [sample.image for sample in samples]
    if not samples:
        counts = Counter(map(_stem, first.all_images))
        samples = [each for each in first.dataset.samples if counts[_stem(each.image)] == 1]
        stems = {_stem(sample.image) for sample in samples}
        only = [image for image in source.images if _stem(image) in stems]
    ours = Dataset(first.dataset.scheme, samples)
    theirs = read_opinion(source, name=choice.path.name, only=only)
    opinion = match_opinion(ours, theirs, choice.mapping)
    return _report(compare_labels(ours, opinion, holds_occluded=False), source, is_complete=False)


def _report(comparison: Comparison, source: Source, *, is_complete: bool) -> OpinionReport:
    opinion = comparison.opinion
    their_scheme = opinion.landmarks.theirs.source
    warnings = summary.warnings(comparison)
    return OpinionReport(
        opinion,
        comparison.rule,
        comparison.disagreements(),
        summary.headline(comparison),
        warnings,
        likely_origin(comparison) if warnings else None,
        summary.leftovers(comparison) if is_complete else [],
        mapping_by_position(comparison.scheme, comparison.ours, their_scheme, opinion.as_given),
        is_table=getattr(source, "is_table", False),
        is_complete=is_complete,
    )


def _stem(image: str) -> str:
    return image.rpartition("/")[2].partition(".")[0].casefold()
