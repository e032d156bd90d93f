"""Bringing listed suspects up to date with labels that have changed since the audit."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from landmark_studio.analysis.audit.report import Suspect
from landmark_studio.assist.review.decisions import (
    InstanceId,
    Status,
    find_instance,
    id_of,
    raised_anew,
    status_of,
    with_present_keys,
)
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.workspace import Workspace


class Reread(NamedTuple):
    """One suspect as it was listed, and as it is now."""

    listed: Suspect
    now: Suspect
    status: Status
    is_raised_anew: bool


def reread(
    workspace: Workspace,
    by_image: Sequence[Sequence[Suspect]],
    undone: Collection[InstanceId],
    progress: Progress = silent,
) -> list[Reread]:
    """Follow suspects to their present records, and work out their statuses.

    Those that were open until they were `undone` stay open: undoing an edit from before the audit
    changes a label, but does not correct it.
    """
    results = []
    for suspects in with_progress(by_image, "Reading labels", progress):
        for listed, now in zip(suspects, with_present_keys(workspace, suspects), strict=True):
            status = status_of(workspace, now)
            is_undone = status is Status.CORRECTED and id_of(listed) in undone
            if is_undone and (instance := find_instance(workspace, *id_of(now))):
                anew = raised_anew(now, instance)
                results.append(Reread(listed, anew, status_of(workspace, anew), True))
            else:
                results.append(Reread(listed, now, status, False))
    return results
