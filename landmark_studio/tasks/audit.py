"""Finding the labels that are probably wrong, and writing them to a table."""

from pathlib import Path

from landmark_studio.analysis.audit.report import Audit
from landmark_studio.assist.review.suspects import find_suspects, read_for_audit
from landmark_studio.formats import OpenOptions
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, PathOrWorkspace, as_workspace
from landmark_studio.tasks.audit_table import audit_table
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import DEFAULT_OPTIONS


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
            row, with neither reason nor proposal. The objects without a label come last.
        top: How many instances the table lists. By default it lists all.
        scheduler: The address of a Dask cluster to run on.
        force: Whether `out` may replace a file that is not an earlier, untouched output.
        options: Overrides of what is assumed about the data set, such as its format.
        progress: Called with (stage, done, total). It may raise `Cancelled` to stop.

    Returns:
        The audit, whose `suspects` are the doubtful instances, and whose `findings` are faults
        of files or of the whole set. Its `conventions` group the suspects that differ from the
        rest in one way, and `unlabelled` has the objects without a label.
    """
    with as_workspace(dataset, options) as workspace:
        if out is not None:
            check_output(workspace.source, Path(out), force)
        audit_input = read_for_audit(workspace, progress)
        [result] = find_suspects(workspace, audit_input, progress, scheduler, streaming=False)
        if out is not None:
            table = audit_table(result, audit_input.labels, Path(out).parent, top)
            write_output(workspace.source, Path(out), table, force)
        return result
