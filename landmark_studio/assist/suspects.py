"""Auditing an open data set, with regard to what the user has kept or excluded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Finding, Suspect
from landmark_studio.assist.review import Status, status_of
from landmark_studio.labels import Dataset
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace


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
        has_mark = suspect.image in workspace.marks(MarkKind.KEPT)
        return has_mark and status_of(workspace, suspect) is Status.KEPT

    exclude = set(workspace.marks(MarkKind.EXCLUDED))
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
