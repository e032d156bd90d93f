"""The `merge` function: from another copy of the labels to one edit, and from there to a save."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import cast

from landmark_studio.assist.opinions import AmbiguousOther, current_mapping, open_labels
from landmark_studio.formats import OpenOptions
from landmark_studio.formats.hand_over import RECORD, find_header
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.labels import Scheme
from landmark_studio.labels.merge import Conflict, Side
from landmark_studio.labels.specimen import FIELD_TITLES
from landmark_studio.media.listing import absolute
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.wording import counted, listed
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace, for_editing
from landmark_studio.tasks.sharing.checks import is_same_picture
from landmark_studio.tasks.sharing.other_copy import OtherCopy
from landmark_studio.tasks.sharing.plan import Merge
from landmark_studio.tasks.sharing.planning import merge_image
from landmark_studio.tasks.sharing.returned import ReturnedHandOver
from landmark_studio.tasks.sharing.unrelated import read_unrelated
from landmark_studio.workspace import Correction, SaveReport
from landmark_studio.workspace.opinion_choices import choice_for
from landmark_studio.workspace.pending import unsaved_change
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


class DoubtfulMerge(StudioError):
    """The other copy seems misread, or has work in images that the set lacks. See `anyway`."""

    def __init__(self, doubts: str, may_be_misread: bool = True) -> None:
        super().__init__(doubts, may_be_misread)

    def __str__(self) -> str:
        advice = "--anyway merges the rest"
        if self.args[1]:
            advice = (
                "--other-origin and --origin say how to read each side, and --anyway goes ahead"
            )
        return f"{self.doubts} Nothing was merged; {advice}"

    @property
    def doubts(self) -> str:
        return str(self.args[0])


@dataclass(frozen=True)
class MergeReport:
    """What `merge` has changed, or after a dry run what it would change."""

    corrections: Sequence[Correction]  # one for each point that changes
    conflicts: Sequence[Conflict]  # all of them; the first has the number 1
    choices: Mapping[Conflict, Side]  # for those that are settled
    images: Sequence[str]  # those whose labels change, be it only in an individual, ID or scale
    noted_images: Sequence[str]  # those whose notes or flags change
    remarks: Sequence[str]
    landmarks: Sequence[str]  # the names that the indices of points stand for
    saved: SaveReport | None  # None if there was no save


def merge(
    dataset: PathOrWorkspace,
    other: AnyPath,
    *,
    prefer: Side | None = None,
    choices: Mapping[int, Side] | None = None,
    dry_run: bool = False,
    anyway: bool = False,
    other_origin: float | None = None,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> MergeReport:
    """Bring a hand-over's work, or any other labels, into the set as one undo step.

    What only they changed goes in. Without a hand-over's record of the start, every difference is
    a conflict. While a conflict is not settled, this raises `StudioError` and changes nothing.

    Args:
        dataset: The path of a data set, whose merged images are saved unless they have unsaved
            edits of yours. Or an open `Workspace`, which is left for you to save.
        other: The hand-over's folder, or other labels. It is only read, with its unsaved edits.
        prefer: The side that wins a conflict: "mine" or "theirs".
        choices: The side that wins single conflicts, by their numbers from 1.
        dry_run: Whether only to work out the changes and conflicts.
        anyway: Whether to go ahead where this would raise `DoubtfulMerge`. Work in images that
            the set lacks is then left out.
        other_origin: The coordinate that their files give the centre of the first pixel.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
    """
    with (as_workspace if dry_run else for_editing)(dataset, options) as workspace:
        plan = prepare_merge(
            workspace,
            other,
            anyway=anyway,
            other_origin=other_origin,
            progress=progress,
        )
        settled = _settled(plan.conflicts, prefer, choices or {})
        corrections = list(plan.corrections(settled))
        remarks = list(plan.remarks)
        edit = plan.edit(workspace, settled)
        saved = None
        if dry_run:
            remarks += workspace.unsupported(edit)
        else:
            _require_settled(plan, settled, workspace.scheme)
            waiting = _with_own_edits(workspace, edit.images)
            remarks += workspace.apply(edit)
            if not isinstance(dataset, Workspace):
                saved = _save(workspace, edit.images.keys(), waiting, remarks, progress)
        names = workspace.scheme.names
    return MergeReport(
        corrections,
        plan.conflicts,
        settled,
        list(edit.images),
        plan.noted_images,
        remarks,
        names,
        saved,
    )


def prepare_merge(
    workspace: Workspace,
    other: AnyPath,
    *,
    anyway: bool = False,
    other_origin: float | None = None,
    progress: Progress = silent,
) -> Merge:
    """Work out a merge without changing anything. The arguments are those of `merge`."""
    copy = _read(workspace, _unpacked(absolute(other)), other_origin, progress)
    images = []
    unmatched = list(copy.unmatched)
    for theirs in with_progress(copy.images, "Merging", progress):
        merged = merge_image(workspace, copy, theirs)
        if merged.is_idle:
            continue
        if is_same_picture(workspace.source.reference(theirs.image), theirs.reference):
            images.append(merged)
        else:
            unmatched.append(f"{theirs.image} (another picture there)")
    doubts = list(copy.doubts)
    if unmatched:
        which = f"{counted(len(unmatched), 'image')} that this set lacks: {listed(unmatched)}"
        doubts.append(f"{copy.name} has work in {which}. That work cannot be merged.")
    if doubts and not anyway:
        raise DoubtfulMerge(" ".join(doubts), may_be_misread=bool(copy.doubts))
    return Merge(copy.name, copy.hand_over, images, [*doubts, *copy.remarks])


def describe_conflict(conflict: Conflict, landmarks: Sequence[str]) -> str:
    """Say on one line where a conflict is, and what each side has there."""
    if conflict.field:
        what = f"{conflict.image}, the {FIELD_TITLES[conflict.field]}"
        return f"{what}: mine {conflict.values[0]}, theirs {conflict.values[1]}"
    if conflict.index is None and (conflict.mine is None) != (conflict.theirs is None):
        x, y = conflict.mine or conflict.theirs or (0, 0)
        sides = "mine has and theirs lacks" if conflict.mine else "theirs has and mine lacks"
        return f"{conflict.image}, an instance near ({x:.0f}, {y:.0f}) that {sides}"
    mine, theirs = (
        "none" if point is None else f"({point[0]:.2f}, {point[1]:.2f})"
        for point in (conflict.mine, conflict.theirs)
    )
    what = "an instance" if conflict.index is None else f"point {landmarks[conflict.index]}"
    states = ", in another state" if mine == theirs else ""
    return f"{conflict.image}, {what}: mine {mine}, theirs {theirs}{states}"


def _unpacked(path: Path) -> Path:
    """Unpacking an archive often puts a folder of its name around the hand-over."""
    if path.suffix.lower() == ".zip" and path.is_file():
        raise StudioError(f"{path}: unpack it, and merge the folder")
    if path.is_dir():
        inner = list(islice((each for each in path.iterdir() if each.name[0] not in "._"), 2))
        if len(inner) == 1 and (inner[0] / RECORD).is_file():
            return inner[0]
    return path


def _read(workspace: Workspace, path: Path, origin: float | None, progress: Progress) -> OtherCopy:
    choice = choice_for(workspace.source, path)
    origin = choice.origin if origin is None else origin
    header = find_header(path)
    path = header.label_path if header else path
    try:
        source = open_labels(replace(choice, path=path, origin=origin), workspace.source)
    except AmbiguousOther:
        advice = "say how once, with `compare` or by adding it as a source in the window"
        raise StudioError(f"{path}: can be read in several ways; {advice}") from None
    # A workspace shows their unsaved edits and notes too.
    with Workspace.looking_at(cast(PatchingSource, source)) as copy:
        ours, theirs = workspace.source, copy.source
        if ours.path.resolve() == theirs.path.resolve() and ours.format == theirs.format:
            raise StudioError(f"{path}: is this very set; name the other copy")
        if header is None:
            return read_unrelated(workspace, copy, choice, progress)
        returned = ReturnedHandOver(workspace, copy, header, current_mapping(workspace, choice))
        return returned.read(progress)


def _settled(
    conflicts: Sequence[Conflict], prefer: Side | None, choices: Mapping[int, Side]
) -> dict[Conflict, Side]:
    for side in {prefer, *choices.values()} - {None, "mine", "theirs"}:
        raise StudioError(f"There is no side {side!r}; choose mine or theirs")
    settled = dict.fromkeys(conflicts, prefer) if prefer else {}
    for number, side in choices.items():
        if not 1 <= number <= len(conflicts):
            has = counted(len(conflicts), "conflict")
            raise StudioError(f"There is no conflict {number}; this merge has {has}")
        settled[conflicts[number - 1]] = side
    return settled


def _require_settled(plan: Merge, settled: Mapping[Conflict, Side], scheme: Scheme) -> None:
    if unsettled := [conflict for conflict in plan.conflicts if conflict not in settled]:
        raise StudioError(
            f"{plan.name}: nothing was merged, with {counted(len(unsettled), 'conflict')} open, "
            f"first {describe_conflict(unsettled[0], scheme.names)}. --dry-run lists them; "
            "settle them with --prefer, --mine or --theirs, or in the window"
        )


def _with_own_edits(workspace: Workspace, images: Iterable[str]) -> set[str]:
    """Return those of the images in which a save would write something already."""
    edited = set()
    for image in set(workspace.unsaved).intersection(images):
        change, _ = workspace.source.fit(unsaved_change(workspace, image))
        if change.added or change.kept != workspace.saved_instances(image):
            edited.add(image)
    return edited


def _save(
    workspace: Workspace,
    images: Set[str],
    waiting: set[str],
    remarks: list[str],
    progress: Progress,
) -> SaveReport | None:
    """Save the merged images, but for those `waiting` with edits that nobody asked to save."""
    if waiting:
        remarks.append(
            f"You have unsaved edits to {listed(sorted(waiting))}, so what was merged there is "
            "unsaved too. Save in the window."
        )
    return workspace.save(progress, only=images - waiting) if images - waiting else None
