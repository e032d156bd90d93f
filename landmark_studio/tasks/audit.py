"""Auditing a data set, and the table of its suspects."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Finding, Suspect
from landmark_studio.assist.review import KEPT, Status, status_of
from landmark_studio.formats import OpenOptions
from landmark_studio.formats.point_table import PointWriter
from landmark_studio.labels import Dataset
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent
from landmark_studio.tasks.common import AnyPath, Openable, opened
from landmark_studio.workspace.outputs.guard import check_output, write_output
from landmark_studio.workspace.workspace import ASSUMED, Workspace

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


def labels_and_problems(workspace: Workspace, progress: Progress) -> tuple[Dataset, list[Finding]]:
    """Problems are such as labels without images, and label files with a wrong point count."""
    problems = workspace.source.problems()
    dataset = workspace.dataset(progress, problems, empty=True).labelled()
    if not len(dataset):
        cause = problems[0] if problems else "label some images first"
        raise StudioError(f"{workspace.source.path}: has no labels to audit; {cause}")
    return dataset, [Finding("file", text) for text in dict.fromkeys(problems)]


def audits_of(
    workspace: Workspace,
    dataset: Dataset,
    problems: Sequence[Finding],
    progress: Progress,
    scheduler: str | None = None,
    streaming: bool = True,
) -> Iterator[Audit]:
    """As `audit_stages`, without the labels that the user has kept."""
    from landmark_studio.analysis.audit.run import audit_stages

    def is_kept(suspect: Suspect) -> bool:
        has_mark = suspect.image in workspace.marks(KEPT)
        return has_mark and status_of(workspace, suspect) is Status.KEPT

    exclude = set(workspace.marks("excluded"))
    for stage in audit_stages(
        dataset, progress, exclude=exclude, scheduler=scheduler, streaming=streaming
    ):
        kept = {(suspect.image, suspect.key) for suspect in stage.suspects if is_kept(suspect)}
        cleared = [place in kept for place in zip(stage.images, stage.keys.tolist(), strict=True)]
        yield replace(
            stage,
            suspects=[each for each in stage.suspects if (each.image, each.key) not in kept],
            findings=[*problems, *stage.findings],
            scores=np.where(cleared, stage.scores.min(), stage.scores),
        )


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
            assert sample.path is not None
            point = index, instance.points[index], instance.states[index]
            writer.write_point(
                sample.path, number, *point, **dict(zip(COLUMNS, cells, strict=False))
            )
    return stream.getvalue().encode(errors="surrogateescape")
