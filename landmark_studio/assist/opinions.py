"""Opening another label source beside an open data set, as the user once said to read it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.analysis.opinions.comparison import Comparison, compare_labels
from landmark_studio.analysis.opinions.disagreements import TOLERANCE
from landmark_studio.analysis.opinions.history import History, possible_mappings, unchanged
from landmark_studio.analysis.opinions.landmarks import NameMapping
from landmark_studio.analysis.opinions.matching import (
    MatchedOpinion,
    best_mapping,
    match_opinion,
    propose_mapping,
)
from landmark_studio.analysis.opinions.opinion import Opinion, read_opinion
from landmark_studio.formats import AmbiguousTable, OpenOptions, Source
from landmark_studio.formats.hand_over import header_for_opening
from landmark_studio.formats.predictions.source import open_predictions
from landmark_studio.labels import Dataset, Sample
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.sampling import even_sample
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.opinion_choices import OpinionChoice, choice_for
from landmark_studio.workspace.remembered.choices import open_as_chosen
from landmark_studio.workspace.shown_copy import ShownCopy, as_shown

# In place of a mapping of landmarks.
BY_NAME = "names"
SUGGESTED = "suggested"

_IMAGES_SAMPLED = 50


class AmbiguousOther(StudioError):
    """The other source is a table that can be read in several ways. `table` has the question.

    `images` is the folder of our images, which it was opened with.
    """

    def __init__(self, table: AmbiguousTable, images: Path | None = None) -> None:
        super().__init__(table, images)
        self.table = table
        self.images = images

    def __str__(self) -> str:
        question, _, options = str(self.table).rpartition("; ")
        return f"{question}; {options.replace('--', '--other-')}"


def open_other(
    choice: OpinionChoice, beside: Source | None = None, *, predicted: bool = False
) -> Source:
    """Open another source as its own window shows it, with its unsaved edits. That writes nothing.

    Labels that came without their images get those of `beside`, as some formats need their size.
    Of several categories, the one that `beside` shows is taken. Of a file with both labels
    and predictions, the labels are, unless it is that of `beside` or `predicted` asks for these.
    """
    path = choice.path.absolute()
    options = choice.options
    if not options.format and (predictions := open_predictions(path, options)):
        if beside is not None:
            predictions.suit_images(map(beside.reference, beside.images))
        return predictions
    source = open_labels(choice, beside)
    is_same_file = beside is not None and source.path == beside.path
    wants_predictions = predicted or is_same_file or not source.has_any_labels()
    if wants_predictions and (within := source.predictions()):
        return within
    return as_shown(source, with_edits=not is_same_file)


def open_labels(choice: OpinionChoice, beside: Source | None) -> Source:
    """As `open_other`, but always the labels, and just as the files have them."""
    path = choice.path.absolute()
    options = choice.options
    if beside is not None and beside.format == "coco":  # a model's results go by its image ids
        options = replace(options, truth=beside.path)
    source = _open_with_images(path, options, beside)
    category = beside.category if beside else None
    if category and category in [each.options.category for each in source.alternatives]:
        source = _open_with_images(path, replace(options, category=category), beside)
    return source


def _open_with_images(path: Path, options: OpenOptions, beside: Source | None) -> Source:
    folder = _image_folder(beside) if beside and beside.images else None
    if folder is None or not folder.is_dir():
        return _open(path, options)
    with suppress(StudioError):  # any other fault than missing images comes again below
        source, _ = open_as_chosen(path, options)
        source.require_images()
        return source
    return _open(path, replace(options, images=folder))


def _open(path: Path, options: OpenOptions) -> Source:
    try:
        return open_as_chosen(path, options)[0]
    except AmbiguousTable as error:
        raise AmbiguousOther(error, options.images) from None


def _image_folder(source: Source) -> Path:
    images = even_sample(source.images, _IMAGES_SAMPLED)
    return Path(os.path.commonpath([source.image_path(image).parent for image in images]))


def choice_with(
    workspace: Workspace,
    path: Path,
    options: OpenOptions,
    mapping: Mapping[str, str] | str | None,
    progress: Progress = silent,
) -> OpinionChoice:
    """Return what is remembered about another source, overridden by what is given."""
    choice = choice_for(workspace.source, path)
    given = {name: getattr(options, name) for name in ("format", "origin", "layout")}
    choice = replace(choice, **{name: value for name, value in given.items() if value is not None})
    if mapping == SUGGESTED:
        opinion = read_opinion(open_other(choice, workspace.source), progress)
        mapping = propose_mapping(workspace.dataset(progress), opinion)
    if mapping == BY_NAME:
        return replace(choice, mapping=None, our_names=())
    if isinstance(mapping, str):
        raise StudioError(f"{mapping!r} is no mapping; give a dict, {SUGGESTED!r} or {BY_NAME!r}")
    if mapping is None:
        return choice
    return replace(choice, mapping=dict(mapping), our_names=workspace.scheme.names)


def current_mapping(workspace: Workspace, choice: OpinionChoice) -> NameMapping | None:
    """Return the user's mapping as our changes of scheme since then have left it."""
    earlier, now = choice.our_names, workspace.scheme.names
    if choice.mapping is None or earlier in ((), now):
        return choice.mapping
    pairs = zip(workspace.indices_among(earlier), now, strict=True)
    name_now = {earlier[index]: name for index, name in pairs if index >= 0}
    return {their: name_now[our] for their, our in choice.mapping.items() if our in name_now}


def mapping_for(
    workspace: Workspace, choice: OpinionChoice, opinion: Opinion, their_history: History
) -> NameMapping | None:
    """Return the user's mapping, or else the one that either side's changes of scheme call for.

    Raises `UnmatchedLandmarks` if they leave several, and the points do not tell which is right.
    """
    if choice.mapping is not None:
        return current_mapping(workspace, choice)
    our_history = workspace.landmark_history()
    if choice.our_names:  # another program may have changed them
        our_history.setdefault(choice.our_names, workspace.indices_among(choice.our_names))
    hand_over = header_for_opening(choice.path)
    start = hand_over.scheme.names if hand_over else None
    mappings = possible_mappings(our_history, their_history, start)
    if len(mappings) > 1:
        return best_mapping(workspace.dataset(), opinion, mappings)
    has_changed = len(our_history) > 1 or len(their_history) > 1
    return mappings[0] if mappings and has_changed else None


def history_of(source: Source) -> History:
    """Return the lists of names that a source from `open_other` has had."""
    return source.landmark_history if isinstance(source, ShownCopy) else unchanged(source.scheme)


def load_opinion(
    workspace: Workspace, ours: Dataset, other: OpinionChoice | Path, progress: Progress = silent
) -> MatchedOpinion:
    """Read another source, and match it to `ours`, which is the workspace's `dataset`.

    For a mere path, the mapping and origin that are remembered for it apply.
    """
    choice = choice_for(workspace.source, other) if isinstance(other, Path) else other
    source = open_other(choice, workspace.source)
    return match_source(workspace, ours, source, choice, progress)


def match_source(
    workspace: Workspace,
    ours: Dataset,
    source: Source,
    choice: OpinionChoice,
    progress: Progress = silent,
) -> MatchedOpinion:
    """As `load_opinion`, for a source that is open."""
    opinion = read_opinion(source, progress, name=choice.path.name)
    is_own = (
        source.format == workspace.source.format
        and source.path.resolve() == workspace.source.path.resolve()
    )
    # Our own files change their order with us.
    if is_own:
        mapping = current_mapping(workspace, choice)
    else:
        mapping = mapping_for(workspace, choice, opinion, history_of(source))
    matched = match_opinion(ours, opinion, mapping, progress)
    unsaved = len(source.edited) if isinstance(source, ShownCopy) else 0
    matched = replace(matched, is_own=is_own, unsaved=unsaved)
    return _with_record_ids(matched, source, workspace, ours)


def compare_with(
    workspace: Workspace,
    ours: Dataset,
    other: OpinionChoice | Path,
    progress: Progress = silent,
    tolerance: float = TOLERANCE,
) -> Comparison:
    """As `load_opinion`, and then pair the instances."""
    opinion = load_opinion(workspace, ours, other, progress)
    holds_occluded = workspace.source.holds_occluded
    return compare_labels(ours, opinion, tolerance=tolerance, holds_occluded=holds_occluded)


def _with_record_ids(
    opinion: MatchedOpinion, source: Source, workspace: Workspace, ours: Dataset
) -> MatchedOpinion:
    """Note which of our instances has the id of each of theirs, where a copy keeps such ids."""
    if source.format != workspace.source.format:
        return opinion
    stack = opinion.as_given
    our_keys: NDArray[np.int64] = np.full(len(stack), -1)
    for sample in ours.samples:
        rows = stack.rows(sample.image)
        if rows and max(len(rows), len(sample.instances)) > 1:
            their_ids = source.record_ids(opinion.their_images[sample.image])
            if their_ids:
                key_of = _keys_by_id(workspace, sample)
                for row in rows:
                    our_keys[row] = key_of.get(their_ids[stack.keys[row]], -1)
    return replace(opinion, as_given=replace(stack, our_keys=our_keys))


def _keys_by_id(workspace: Workspace, sample: Sample) -> dict[str | None, int]:
    ids = workspace.source.record_ids(sample.image)
    in_file = sample.instances
    if len(in_file) != len(ids) or sample.image in workspace.touched:
        in_file = workspace.saved_instances(sample.image)
    pairs = zip(ids, in_file, strict=False)
    return {id: instance.key for id, instance in pairs if id is not None}
