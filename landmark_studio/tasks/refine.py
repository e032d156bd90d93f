"""The `refine` function: ranking machine labels, and accepting those that are sure enough."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

from landmark_studio.assist.opinions import choice_with
from landmark_studio.assist.refining.machine_labels import Proposal
from landmark_studio.assist.refining.reading import read_machine_labels, scheme_of
from landmark_studio.formats.source import OpenOptions
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath
from landmark_studio.workspace.options import Mode
from landmark_studio.workspace.remembered.machine_labels import loaded_predictions
from landmark_studio.workspace.save.outcomes import SaveReport
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS, Workspace


@dataclasses.dataclass(frozen=True)
class RefineReport:
    """What `refine` has accepted, or after a dry run would accept, and what is left."""

    source: str  # the name of the predictions
    scheme: Scheme
    accepted: Sequence[Proposal]
    waiting: Sequence[Proposal]  # least confident first
    notes: Sequence[str]  # a sentence on each thing that was passed over, or cannot be saved
    saved: SaveReport | None  # None if nothing was to be written


def refine(
    dataset: AnyPath,
    predictions: AnyPath | None = None,
    *,
    accept_above: float | None = None,
    drop_doubtful: bool = False,
    mapping: Mapping[str, str] | str | None = None,
    dry_run: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> RefineReport:
    """List a model's predictions for the objects that have no label, least confident first.

    The predictions' files are never written, and no label is replaced.

    Args:
        dataset: The path of a data set.
        predictions: The path of another program's predictions. They default to those loaded in
            the window, or else to the machine labels of a DeepLabCut project.
        accept_above: If given, each proposal whose points all have at least this confidence is
            saved as a label. `restore` takes that back.
        drop_doubtful: Whether to leave out doubtful points first, as missing ones.
        mapping: Which of the predictions' landmarks is which of the set's, as for `compare`.
        dry_run: Whether only to work out what would be accepted.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.
    """
    if accept_above is not None and not 0 <= accept_above <= 1:
        raise StudioError(f"A confidence lies between 0 and 1, and {accept_above:g} does not")
    if predictions is None and mapping:
        raise StudioError("Name the predictions whose landmarks are to be mapped")
    saves = accept_above is not None and not dry_run
    mode = Mode.EDIT if saves else Mode.LOOK  # with what a window did to them, such as a swap
    with Workspace.open(dataset, options, Mode.LOOK) as workspace:
        path = loaded_predictions(workspace.source) if predictions is None else Path(predictions)
        choice = choice_with(workspace, path, OpenOptions(), mapping, progress) if path else None
        if choice and workspace.assumes_faces():  # a folder without labels takes their points
            options = dataclasses.replace(options, scheme=scheme_of(workspace, choice))
        unsaved = set(workspace.unsaved)
        touched = set(workspace.touched)
    with Workspace.open(dataset, options, mode, remembers=False) as workspace:
        # In these, someone may be correcting the very object, or a window is still open.
        held_back = unsaved | touched.difference(workspace.touched)
        if drop_doubtful and not workspace.source.holds_missing:
            raise StudioError(f"{workspace.source.path}: its format cannot leave points out")
        queue = read_machine_labels(workspace, choice, progress)
        notes = list(queue.labels.notes)
        accepted: list[Proposal] = []
        waiting: list[Proposal] = []
        for proposal in queue.ranked(workspace):
            judged = queue.without_doubtful(proposal) if drop_doubtful else proposal
            is_sure = accept_above is not None and judged.is_surer_than(accept_above)
            (accepted if is_sure and proposal.image not in held_back else waiting).append(proposal)
        saved = None
        if accepted:
            edit = queue.acceptance(workspace, accepted, drop_doubtful=drop_doubtful)
            if losses := workspace.unsupported(edit):
                raise StudioError(f"Nothing was accepted. {losses[0]}")
            if saves:
                workspace.apply(edit)
                saved = workspace.save(progress, only=edit.images)
        return RefineReport(queue.labels.name, workspace.scheme, accepted, waiting, notes, saved)
