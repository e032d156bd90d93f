"""Running the audit on an open data set, to find the labels that are probably wrong.

The audit itself is in `analysis.audit`. This module adds what only a workspace knows: its broken
files, the images that the user has excluded, and the labels that the user has decided to keep.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Finding, FindingKind, Suspect
from landmark_studio.assist.review.decisions import Status, id_of, status_of
from landmark_studio.assist.review.reviewable import reviewable
from landmark_studio.labels import Dataset, Points
from landmark_studio.locate.trace import ScoreMap
from landmark_studio.media.reference import Pixels
from landmark_studio.support.directories import cache_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.workspace import Workspace


class AuditInput(NamedTuple):
    """The images of a data set with their labels, and the problems met in reading them."""

    labels: Dataset
    file_problems: Sequence[Finding]  # such as labels without an image, or a wrong point count


def read_for_audit(workspace: Workspace, progress: Progress) -> AuditInput:
    """Read all the labels. Raises `StudioError` if there are none."""
    problems = workspace.source.problems()
    labels = workspace.dataset(progress, problems, empty=True)
    if not labels.labelled().samples:
        cause = problems[0] if problems else "label some images first"
        raise StudioError(f"{workspace.source.path}: has no labels to audit; {cause}")
    findings = [Finding(FindingKind.BROKEN_FILE, text) for text in dict.fromkeys(problems)]
    return AuditInput(labels, findings)


def find_suspects(
    workspace: Workspace,
    audit_input: AuditInput,
    progress: Progress,
    scheduler: str | None = None,
    streaming: bool = True,
) -> Iterator[Audit]:
    """Audit the labels, and yield the complete audit last. A kept label is never a suspect.

    With `streaming`, preliminary audits come first, so that a review can start early.
    """
    from landmark_studio.analysis.audit.memory import AuditMemory
    from landmark_studio.analysis.audit.run import audit_stages

    excluded = set(workspace.marks(MarkKind.EXCLUDED))
    stages = audit_stages(
        audit_input.labels,
        progress,
        exclude=excluded,
        scheduler=scheduler,
        streaming=streaming,
        memory=AuditMemory(_memory_folder(workspace.source.path)),
    )
    for stage in stages:
        findings = [*audit_input.file_problems, *stage.findings]
        audit = reviewable(_without_kept_labels(stage, workspace), audit_input.labels, workspace)
        yield replace(audit, findings=findings)


def audit_heatmaps(
    source_path: Path, pixels: Pixels, points: Points, suspect: Suspect
) -> list[ScoreMap] | None:
    """Return each landmark's heatmap from the model that raised the label with these `points`.

    It is None if that model is not at hand, or there are too few points to start it from.
    """
    from landmark_studio.analysis.audit.heatmaps import heatmaps
    from landmark_studio.analysis.audit.memory import AuditMemory
    from landmark_studio.analysis.duplicates import signature_of

    fitter = AuditMemory(_memory_folder(source_path)).fitter()
    if fitter and (model := fitter.model_for(suspect.image, signature_of(pixels))):
        mended = points.copy()
        if suspect.proposed:
            mended[list(suspect.landmarks)] = suspect.proposed
        with suppress(StudioError):
            return heatmaps(model, pixels, points, mended)
    return None


def _memory_folder(source_path: Path) -> Path:
    return cache_directory() / "audits" / hashed_name(source_path)


def _without_kept_labels(audit: Audit, workspace: Workspace) -> Audit:
    """Take the kept labels off the list of suspects, and give them the lowest score."""
    kept = {id_of(each) for each in audit.suspects if _is_kept(each, workspace)}
    suspects = [each for each in audit.suspects if id_of(each) not in kept]
    rows = zip(audit.images, audit.keys.tolist(), strict=True)
    is_kept = [(image, key) in kept for image, key in rows]
    scores = np.where(is_kept, audit.scores.min(), audit.scores)
    return replace(audit, suspects=suspects, scores=scores)


def _is_kept(suspect: Suspect, workspace: Workspace) -> bool:
    if suspect.image not in workspace.marks(MarkKind.KEPT):  # this saves reading its labels
        return False
    return status_of(workspace, suspect) is Status.KEPT
