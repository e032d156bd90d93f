"""The window's audit of a data set, which is cached so that a review goes on after a restart.

`seals` tells whether it is still valid. A second file beside it has the further suspects,
below the threshold, that the review has gone on to.
"""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from landmark_studio.analysis.audit.report import (
    Audit,
    Convention,
    Finding,
    FindingKind,
    Suspect,
    UnlabelledObject,
)
from landmark_studio.assist.review.decisions import InstanceId, Status, id_of, status_of
from landmark_studio.assist.review.progress import AuditProgress
from landmark_studio.assist.review.seals import Seals, image_time, seals_hold, seals_of
from landmark_studio.assist.review.suspects import AuditInput, find_suspects, read_for_audit
from landmark_studio.labels import Dataset
from landmark_studio.labels.differences import by_key
from landmark_studio.support.directories import cache_directory, hashed_name
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.identity import FIRST_KEY
from landmark_studio.workspace.workspace import Workspace

VERSION = 2
_ARRAY_FIELDS = ("keys", "numbers", "scores", "point_scores", "mean")
_JSON_FIELDS = ("suspects", "findings", "images", "conventions", "unlabelled")

type Statuses = Mapping[InstanceId, Status]
"""The review status of suspects, by image and instance key. One that is not listed is open."""


class _SealedAudit(NamedTuple):
    audit: Audit
    seals: Seals | str  # version 1 has one hash for all labels


def audit_for_review(
    address: WorkspaceAddress, afresh: bool, progress: Progress = silent
) -> Iterator[tuple[Audit, Statuses]]:
    """Yield the audit to review, with the status of its suspects.

    The cached audit is used if it is still valid and `afresh` is false. Its further suspects then
    follow its own. Otherwise a new one is made, and its preliminary stages are yielded before it.
    """
    progress = AuditProgress(progress)
    with address.open() as workspace:
        audit_input = read_for_audit(workspace, progress)
        cached = None if afresh else _valid_cached_audit(workspace, audit_input)
        if cached is not None:
            yield cached, {id_of(one): status_of(workspace, one) for one in cached.suspects}
            return
        for audit in find_suspects(workspace, audit_input, progress):
            if audit.is_complete:
                _store(workspace, audit, audit_input.labels)
            yield audit, {}


def store_further_suspects(workspace: Workspace, suspects: Sequence[Suspect]) -> None:
    """Note all the suspects below the threshold that the review of the cached audit has."""
    with suppress(StudioError):  # a full disk costs only the cache
        replace_file(_further_file(workspace), json.dumps(suspects).encode())


def _audit_file(workspace: Workspace) -> Path:
    return cache_directory() / "audits" / f"{hashed_name(workspace.source.path)}.npz"


def _further_file(workspace: Workspace) -> Path:
    return _audit_file(workspace).with_suffix(".further.json")


def _valid_cached_audit(workspace: Workspace, audit_input: AuditInput) -> Audit | None:
    """Load the cached audit if its seals hold, and bring its file problems up to date."""
    stored = _load(_audit_file(workspace))
    if stored is None:
        return None
    audit, seals = stored
    labels = audit_input.labels
    further: list[Suspect] = []
    if isinstance(seals, str):
        audit = _with_record_keys(audit, workspace)
        if seals != _seal(labels, audit):
            return None
        _store(workspace, audit, labels)  # so that it outlasts corrections below the threshold
    else:
        further = _load_further_suspects(_further_file(workspace))
        if not seals_hold(seals, labels, audit, set(map(id_of, further))):
            return None
    other_findings = [
        finding for finding in audit.findings if finding.kind != FindingKind.BROKEN_FILE
    ]
    findings = [*audit_input.file_problems, *other_findings]
    return replace(audit, suspects=[*audit.suspects, *further], findings=findings)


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
    """Hash the scheme, the images' times and all labels but the suspects', as version 1 did."""
    suspects = set(map(id_of, audit.suspects))
    digest = hashlib.sha256(repr((1, dataset.scheme)).encode())
    for sample in dataset.samples:
        others = [one for one in sample.instances if (sample.image, one.key) not in suspects]
        if others:
            digest.update(repr((sample.image, sample.reference, image_time(sample))).encode())
            digest.update(b"".join(one.points.tobytes() for one in others))
    return digest.hexdigest()


def _store(workspace: Workspace, audit: Audit, labels: Dataset) -> None:
    fields = {name: getattr(audit, name) for name in _JSON_FIELDS}
    # NumPy's numbers and arrays are stored as plain ones.
    text = json.dumps({"version": VERSION, **fields}, default=lambda value: value.tolist())
    arrays = {name: getattr(audit, name) for name in _ARRAY_FIELDS}
    buffer = io.BytesIO()
    text_bytes = np.frombuffer(text.encode(), np.uint8)
    np.savez(buffer, text=text_bytes, seals=seals_of(labels, audit), **arrays)
    with suppress(StudioError, OSError):  # a full disk costs only the cache
        _further_file(workspace).unlink(missing_ok=True)
        replace_file(_audit_file(workspace), buffer.getvalue())


def _load(file: Path) -> _SealedAudit | None:
    """Read what `_store` wrote. Return None if the file is absent, damaged or too new."""
    try:
        with np.load(file) as stored:
            fields = json.loads(stored["text"].tobytes())
            arrays = {name: stored[name] for name in _ARRAY_FIELDS}
            if isinstance(fields, list):  # version 1
                seals, suspects, findings, images = fields
                fields = {"suspects": suspects, "findings": findings, "images": images}
            elif fields["version"] == VERSION:
                seals = stored["seals"]
            else:
                return None
        audit = Audit(
            suspects=[Suspect(*row) for row in fields["suspects"]],
            findings=[Finding(*row) for row in fields["findings"]],
            images=fields["images"],
            conventions=[
                Convention(text, [(image, key) for image, key in members])
                for text, members in fields.get("conventions", ())
            ],
            unlabelled=[UnlabelledObject(*row) for row in fields.get("unlabelled", ())],
            is_complete=True,
            **arrays,
        )
        return _SealedAudit(audit, seals)
    except OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile:
        return None


def _load_further_suspects(file: Path) -> list[Suspect]:
    try:
        return [Suspect(*row) for row in json.loads(file.read_bytes())]
    except OSError, ValueError, TypeError:
        return []
