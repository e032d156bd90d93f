"""The window's audit of a data set, which is cached so that a review goes on after a restart.

A cached audit comes with a seal: a hash of what it was made from. The seal leaves out the
suspects, so correcting them does not invalidate the audit, but any other change does.
"""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Finding, Suspect
from landmark_studio.assist.decisions import Status, status_of
from landmark_studio.assist.suspects import FILE_PROBLEM, AuditInput, find_suspects, read_for_audit
from landmark_studio.labels import Dataset
from landmark_studio.labels.differences import by_key
from landmark_studio.support.directories import cache_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.identity import FIRST_KEY
from landmark_studio.workspace.workspace import Workspace

VERSION = 1  # part of the seal, so raising it discards every cached audit
_ARRAY_FIELDS = ("keys", "numbers", "scores", "point_scores", "mean")  # the rest is stored as JSON

type Statuses = Mapping[tuple[str, int], Status]
"""The review status of suspects, by image and instance key. One that is not listed is open."""


class _SealedAudit(NamedTuple):
    audit: Audit
    seal: str


def audit_for_review(
    address: WorkspaceAddress, afresh: bool, progress: Progress = silent
) -> Iterator[tuple[Audit, Statuses]]:
    """Yield the audit to review, with the status of its suspects.

    The cached audit is used if it is still valid and `afresh` is false. Otherwise a new one is
    made, and its preliminary stages are yielded before it.
    """
    with address.open() as workspace:
        audit_input = read_for_audit(workspace, progress)
        file = cache_directory() / "audits" / f"{hashed_name(workspace.source.path)}.npz"
        cached = None if afresh else _valid_cached_audit(file, workspace, audit_input)
        if cached is not None:
            statuses = {(one.image, one.key): status_of(workspace, one) for one in cached.suspects}
            yield cached, statuses
            return
        for audit in find_suspects(workspace, audit_input, progress):
            if audit.is_complete:
                with suppress(StudioError):  # a full disk costs only the cache
                    _store(file, audit, _seal(audit_input.labels, audit))
            yield audit, {}


def _valid_cached_audit(file: Path, workspace: Workspace, audit_input: AuditInput) -> Audit | None:
    """Load the cached audit if its seal holds, and bring its file problems up to date."""
    stored = _load(file)
    if stored is None:
        return None
    audit = _with_record_keys(stored.audit, workspace)
    if stored.seal != _seal(audit_input.labels, audit):
        return None
    other_findings = [finding for finding in audit.findings if finding.kind != FILE_PROBLEM]
    return replace(audit, findings=[*audit_input.file_problems, *other_findings])


def _with_record_keys(audit: Audit, workspace: Workspace) -> Audit:
    """Convert the keys of release 0.1.0, which for unedited instances were places in the file."""

    def current_key(image: str, key: int) -> int:
        if key < FIRST_KEY and image not in workspace.touched:
            with suppress(StudioError, IndexError):
                saved = workspace.saved_instances(image)
                return key if key in by_key(saved) else saved[key].key
        return key

    suspects = [each._replace(key=current_key(each.image, each.key)) for each in audit.suspects]
    rows = zip(audit.images, audit.keys.tolist(), strict=True)
    keys = [current_key(image, key) for image, key in rows]
    return replace(audit, suspects=suspects, keys=np.array(keys, np.int64))


def _seal(dataset: Dataset, audit: Audit) -> str:
    """Hash the scheme, the images' times, and the labels of all instances but the suspects."""
    suspects = {(suspect.image, suspect.key) for suspect in audit.suspects}
    digest = hashlib.sha256(repr((VERSION, dataset.scheme)).encode())
    for sample in dataset.samples:
        others = [one for one in sample.instances if (sample.image, one.key) not in suspects]
        if not others:
            continue
        # Not the reference's fingerprint: the seals that earlier releases stored must still match.
        modified = None
        with suppress(OSError):
            modified = sample.path.stat().st_mtime_ns
        digest.update(repr((sample.image, sample.reference, modified)).encode())
        digest.update(b"".join(one.points.tobytes() for one in others))
    return digest.hexdigest()


def _store(file: Path, audit: Audit, seal: str) -> None:
    text = json.dumps([seal, audit.suspects, audit.findings, audit.images]).encode()
    arrays = {name: getattr(audit, name) for name in _ARRAY_FIELDS}
    buffer = io.BytesIO()
    np.savez(buffer, text=np.frombuffer(text, np.uint8), **arrays)
    replace_file(file, buffer.getvalue())


def _load(file: Path) -> _SealedAudit | None:
    """Read what `_store` wrote. Return None if the file is absent or damaged."""
    try:
        with np.load(file) as stored:
            seal, suspect_rows, finding_rows, images = json.loads(stored["text"].tobytes())
            arrays = {name: stored[name] for name in _ARRAY_FIELDS}
        suspects = [Suspect(*row) for row in suspect_rows]
        findings = [Finding(*row) for row in finding_rows]
        return _SealedAudit(Audit(suspects, findings, images, **arrays, is_complete=True), seal)
    except OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile:
        return None
