"""Auditing a data set, and the table of its suspects."""

import io
from pathlib import Path

import numpy as np

from landmark_studio.analysis.audit.report import Audit
from landmark_studio.assist.suspects import audits_of, labels_and_problems
from landmark_studio.formats import OpenOptions
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.labels import Dataset
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.arguments import AnyPath, Openable, opened
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import ASSUMED

COLUMNS = "score", "reason", "proposed_x", "proposed_y"


def audit(
    dataset: Openable,
    out: AnyPath | None = None,
    *,
    top: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    options: OpenOptions = ASSUMED,
    progress: Progress = silent,
) -> Audit:
    """Rank the labelled instances by how likely they are wrong. Kept labels are not raised.

    `out` gets a point table of the `top` instances, or of all, most suspect first. A suspect has
    a row for each doubtful point. Any other has one row, with neither reason nor proposal.
    """
    with opened(dataset, options) as workspace:
        if out is not None:
            check_output(workspace.source, Path(out), force)
        labels, problems = labels_and_problems(workspace, progress)
        [result] = audits_of(workspace, labels, problems, progress, scheduler, streaming=False)
        if out is not None:
            table = _table(result, labels, Path(out).parent, top)
            write_output(workspace.source, Path(out), table, force)
        return result


def _table(result: Audit, dataset: Dataset, folder: Path, top: int | None) -> bytes:
    samples = {sample.image: sample for sample in dataset.samples}
    suspects = {(suspect.image, suspect.number): suspect for suspect in result.suspects}
    writer = PointWriter(stream := io.StringIO(newline=""), folder, dataset.scheme, COLUMNS)
    for row in np.argsort(-result.scores, kind="stable")[:top].tolist():
        sample, number = samples[result.images[row]], int(result.numbers[row])
        instance, suspect = sample.instances[number], suspects.get((sample.image, number))
        worst = [int(np.nanargmax(result.point_scores[row]))]
        for place, index in enumerate(suspect.landmarks if suspect else worst):
            cells: list = [round(float(result.scores[row]), 2), suspect and suspect.reason]
            if suspect and suspect.proposed:
                cells += np.round(suspect.proposed[place], 3).tolist()
            point = index, instance.points[index], instance.states[index]
            writer.write_point(
                sample.path, number, *point, **dict(zip(COLUMNS, cells, strict=False))
            )
    return stream.getvalue().encode(errors="surrogateescape")
