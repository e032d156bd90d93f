"""Finding the labels that are probably wrong, and writing them to a table."""

import io
from pathlib import Path

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.suspects import find_suspects, read_for_audit
from landmark_studio.formats import OpenOptions
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.labels import Dataset
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS

EXTRA_COLUMNS = ("score", "reason", "proposed_x", "proposed_y")
_SCORE_DECIMALS = 2
_POSITION_DECIMALS = 3


def audit(
    dataset: PathOrWorkspace,
    out: AnyPath | None = None,
    *,
    top: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    options: OpenOptions = DEFAULT_OPTIONS,
    progress: Progress = silent,
) -> Audit:
    """Rank the labelled instances by how likely they are to be wrong.

    A label that the user has kept in a review is not raised again until it changes.

    Args:
        dataset: The path of a data set, or an open `Workspace`.
        out: A point table to write, most suspect instance first. A suspect has a row for each
            doubtful point, which `apply(..., proposed=True)` takes. Any other instance has one
            row, with neither reason nor proposal.
        top: How many instances the table lists. By default it lists all.
        scheduler: The address of a Dask cluster to run on.
        force: Whether `out` may replace a file that is not an earlier, untouched output.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The audit, whose `suspects` are the doubtful instances, and whose `findings` are faults
        of files or of the whole set.
    """
    with as_workspace(dataset, options) as workspace:
        if out is not None:
            check_output(workspace.source, Path(out), force)
        audit_input = read_for_audit(workspace, progress)
        [result] = find_suspects(workspace, audit_input, progress, scheduler, streaming=False)
        if out is not None:
            table = _table(result, audit_input.labels, Path(out).parent, top)
            write_output(workspace.source, Path(out), table, force)
        return result


def _table(result: Audit, labels: Dataset, folder: Path, top: int | None) -> bytes:
    """Make the contents of a point table that will lie in `folder`."""
    samples = {sample.image: sample for sample in labels.samples}
    suspects = {(suspect.image, suspect.number): suspect for suspect in result.suspects}
    stream = io.StringIO(newline="")
    writer = PointWriter(stream, folder, labels.scheme, EXTRA_COLUMNS)
    most_suspect_first = np.argsort(-result.scores, kind="stable")
    for row in most_suspect_first[:top].tolist():
        sample = samples[result.images[row]]
        number = int(result.numbers[row])
        instance = sample.instances[number]
        score = round(float(result.scores[row]), _SCORE_DECIMALS)
        suspect = suspects.get((sample.image, number))
        if suspect is None:
            worst_landmark = int(np.nanargmax(result.point_scores[row]))
            cells_by_landmark: dict[int, dict[str, object]] = {worst_landmark: {}}
        else:
            cells_by_landmark = _suspect_cells(suspect)
        for index, cells in cells_by_landmark.items():
            position = instance.points[index]
            state = instance.states[index]
            writer.write_point(sample.path, number, index, position, state, score=score, **cells)
    return stream.getvalue().encode(errors="surrogateescape")


def _suspect_cells(suspect: Suspect) -> dict[int, dict[str, object]]:
    """For each doubtful landmark, give the reason and any proposal, by column name."""
    cells_by_landmark = {}
    for rank, index in enumerate(suspect.landmarks):
        cells: dict[str, object] = {"reason": suspect.reason}
        if suspect.proposed:
            x, y = np.round(suspect.proposed[rank], _POSITION_DECIMALS).tolist()
            cells.update(proposed_x=x, proposed_y=y)
        cells_by_landmark[index] = cells
    return cells_by_landmark
