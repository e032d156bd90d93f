"""Reading labels that have no common start with the set, to find the images that differ."""

from dataclasses import replace

import numpy as np

from landmark_studio.analysis.opinions.comparison import compare_labels
from landmark_studio.analysis.opinions.landmarks import UnmatchedLandmarks
from landmark_studio.analysis.opinions.matching import match_opinion
from landmark_studio.analysis.opinions.misreading import find_misreading
from landmark_studio.analysis.opinions.opinion import Opinion
from landmark_studio.assist.opinions import mapping_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.tasks.sharing.landmarks import landmark_order, other_scheme
from landmark_studio.tasks.sharing.other_copy import (
    OtherCopy,
    TheirImage,
    remarks_on_unsaved,
    rounding_of,
)
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.notes import notes_on
from landmark_studio.workspace.opinion_choices import OpinionChoice


def read_unrelated(
    workspace: Workspace,
    copy: Workspace,
    choice: OpinionChoice,
    progress: Progress,
) -> OtherCopy:
    """Match the labels that are open as `copy` to the set, as `compare` does.

    An image in which they have no points says nothing against ours, and is left alone.
    """
    name = choice.path.name
    if not (copy.source.has_any_labels() or copy.has_unsaved_labels) and copy.source.predictions():
        raise StudioError(f"{name}: has only predictions, which are not merged; `refine` them")
    problems: list[str] = []
    ours = workspace.dataset(progress, problems, only=workspace.images)
    theirs = copy.dataset(progress, problems)
    if problems:
        raise StudioError(problems[0])
    source = copy.source
    opinion = Opinion(name, theirs, holds_occluded=source.holds_occluded, origin=source.origin)
    try:
        mapping = mapping_for(workspace, choice, opinion, copy.landmark_history())
    except UnmatchedLandmarks as error:
        raise StudioError(
            f"{error}; say which once, with `compare --map` or in the window"
        ) from None
    order = landmark_order(workspace.scheme, copy.scheme, name, mapping)
    leaves_out = -1 in order if mapping is None else len(mapping) < len(copy.scheme)
    if leaves_out and choice.mapping is None:
        raise other_scheme(workspace.scheme, copy.scheme, name)
    matched = match_opinion(ours, opinion, mapping, progress)
    comparison = compare_labels(
        ours, matched, tolerance=0, holds_occluded=workspace.source.holds_occluded
    )

    other = OtherCopy(name, None, comparison.rule, unmatched=list(matched.unmatched_images))
    image, their_name = next(iter(matched.their_images.items()))
    rounding = max(rounding_of(workspace.source, image), rounding_of(source, their_name))
    is_near = np.abs(comparison.their_points - comparison.ours.points) <= rounding
    mostly_agrees = 2 * is_near.all(axis=-1).sum() > np.isfinite(comparison.distances).sum()
    if not mostly_agrees and (misreading := find_misreading(comparison)):
        other.doubts.append(misreading)
    other.lacking = [index for index, source in enumerate(order) if source < 0]
    other.compares_states = comparison.compares_states
    differing = {each.image for each in comparison.disagreements()}
    differing.update(comparison.only_theirs.images)
    as_read = {sample.image: sample.instances for sample in theirs.samples}
    for image, their_name in matched.their_images.items():
        notes = notes_on(copy, their_name)
        specimens = {each.key: each.specimen for each in as_read[their_name]}
        has_specimens = source.holds_specimens and workspace.source.holds_specimens
        if image in differing or notes or has_specimens:
            reference = source.reference(their_name)
            rounding = rounding_of(source, their_name)
            instances = tuple(
                replace(each, specimen=specimens[each.key]) for each in matched.instances(image)
            )
            other.images.append(TheirImage(image, reference, instances, notes, rounding, None))
    other.remarks += remarks_on_unsaved(copy, name)
    other.remarks.append(f"{name} is no hand-over, so every difference is a conflict.")
    return other
