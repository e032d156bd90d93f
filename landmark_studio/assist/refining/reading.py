"""Reading another program's predictions as machine labels for an open set."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from landmark_studio.analysis.opinions.matching import MatchedOpinion, match_opinion
from landmark_studio.analysis.opinions.opinion import read_opinion
from landmark_studio.assist.opinions import history_of, mapping_for, open_other
from landmark_studio.assist.refining.machine_labels import MachineLabels, Proposal
from landmark_studio.assist.refining.queue import ProposalQueue
from landmark_studio.formats import OpenOptions, Source, open_source
from landmark_studio.formats.cutoffs import Cutoffs
from landmark_studio.labels import Author, Dataset, Instance, Sample, Scheme, State
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.support.wording import counted, listed
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.opinion_choices import OpinionChoice


def read_machine_labels(
    workspace: Workspace, choice: OpinionChoice | None = None, progress: Progress = silent
) -> ProposalQueue:
    """Read the chosen predictions, or without a choice those that the set's own tool has left."""
    if choice is None:
        labels = _read_own(workspace.source, progress)
    else:
        labels = _read_chosen(workspace, choice, progress)
    return ProposalQueue.of(labels, workspace, progress)


def scheme_of(workspace: Workspace, choice: OpinionChoice, progress: Progress = silent) -> Scheme:
    """Return the landmarks of some predictions, for a folder that has none of its own yet."""
    scheme = open_other(choice, workspace.source).scheme
    if not scheme:
        raise StudioError(f"{choice.path}: has no points")
    return scheme


def _read_chosen(workspace: Workspace, choice: OpinionChoice, progress: Progress) -> MachineLabels:
    source = workspace.source
    if choice.path.absolute() in source.machine_label_files() and source.predictions():
        return _read_own(source, progress)
    other = open_other(choice, source, predicted=True)
    if (other.format, other.path) == (source.format, source.path):
        raise StudioError(
            f"{choice.path}: opens as this set's own labels, not as predictions; open the labels "
            "to add to, or the images without any (--format csv)"
        )
    # A folder of predictions is often called just "labels".
    name = "/".join(other.path.parts[-2:]) if other.path.is_dir() else other.path.name
    opinion = read_opinion(other, progress, name=name)
    mapping = mapping_for(workspace, choice, opinion, history_of(other))
    matched = match_opinion(_images(source, source.images), opinion, mapping, progress)
    proposals = list(_proposals(matched, source, other.cutoffs))
    doubtful_below = other.cutoffs.doubtful_below
    notes = list(_passed_over(matched))
    return MachineLabels.of(matched.name, proposals, len(source.scheme), doubtful_below, notes)


def _read_own(source: Source, progress: Progress) -> MachineLabels:
    """Of several files for one image the newest counts. A broken one spoils no other."""
    files = source.machine_label_files()
    if not files:
        raise StudioError(f"{source.path}: has no machine labels of its own; name the predictions")
    # A file speaks only of its own folder: every video has an img001.png.
    images_in: dict[Path, list[str]] = {}
    for image in source.images:
        images_in.setdefault(source.label_files(image)[0].parent, []).append(image)
    proposals: list[Proposal] = []
    names = []
    notes: list[str] = []
    for file in files:
        name = f"{file.parent.name}/{file.name}"
        try:
            matched = _match_file(source, file, images_in.get(file.parent, ()), progress)
        except StudioError as error:
            notes.append(f"{name} is passed over. {error}")
            continue
        taken = {proposal.image for proposal in proposals}
        found = [
            one for one in _proposals(matched, source, source.cutoffs) if one.image not in taken
        ]
        if found:
            proposals += found
            names.append(file.name)
            notes += _passed_over(matched)
    title = listed(list(dict.fromkeys(names)) or [files[0].name])
    doubtful_below = source.cutoffs.doubtful_below
    return MachineLabels.of(title, proposals, len(source.scheme), doubtful_below, notes)


def _match_file(
    source: Source, file: Path, images: Sequence[str], progress: Progress
) -> MatchedOpinion:
    if within := source.predictions(waiting=True):  # they are in the label file itself
        images = list(filter(within.has_labels, images))
        opinion = read_opinion(within, progress, only=images)
    else:
        options = OpenOptions(source.format, source.origin, category=source.category)
        opinion = read_opinion(open_source(file, options), progress)
    return match_opinion(_images(source, images), opinion, progress=progress)


def _images(source: Source, images: Sequence[str]) -> Dataset:
    """Return images to match others with. Their labels play no part, and so are not read."""
    return Dataset(source.scheme, [Sample(image, source.reference(image)) for image in images])


def _proposals(matched: MatchedOpinion, source: Source, cutoffs: Cutoffs) -> Iterator[Proposal]:
    """Yield the predictions in a form that the set's own files can hold."""
    stack = matched.stack
    confidences = np.full(stack.states.shape, np.nan)
    if matched.given_confidences is not None:
        confidences = matched.landmarks.values(matched.given_confidences, np.nan)
    states = stack.states.copy()
    if not source.holds_occluded:
        states[states == State.OCCLUDED] = State.VISIBLE
    # Some models put a point that they did not find into the corner, whatever its confidence.
    is_lost = (np.abs(stack.points + matched.origin) < 1e-6).all(axis=2) & (confidences < 0.5)
    states[is_lost] = State.MISSING
    is_low = confidences < cutoffs.left_out_below
    is_shown = ((states != State.MISSING) & ~is_low).any(axis=1)
    if source.holds_missing:  # otherwise a shape with gaps could never be saved
        states[is_low] = State.MISSING
    for row in np.flatnonzero(is_shown).tolist():
        track = stack.tracks[row]
        is_known = track in source.tracks if source.tracks else source.holds_tracks
        instance = Instance.of(
            stack.points[row], states[row], Author.PROPOSAL, track=track if is_known else None
        )
        image, _ = stack.place(row)
        yield Proposal(image, instance, np.where(instance.present, confidences[row], np.nan))


def _passed_over(matched: MatchedOpinion) -> Iterator[str]:
    name = matched.name
    if images := matched.unmatched_images:
        lacking = counted(len(images), "image")
        yield f"{name} has points for {lacking} that this set lacks: {listed(images)}."
    if landmarks := matched.landmarks.only_theirs:
        yield f"{name} has landmarks that this set lacks: {listed(landmarks)}."
    if landmarks := matched.landmarks.only_ours:
        yield f"{name} does not predict {listed(landmarks)}."
    if problems := matched.problems:
        yield f"Predictions for {counted(len(problems), 'image')} cannot be read: {problems[0]}"
