"""The window's audit of a data set. It is cached, so that a review goes on after a restart."""

import hashlib
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Finding, Suspect
from landmark_studio.assist.review import Status, status_of
from landmark_studio.assist.suspects import audits_of, labels_and_problems
from landmark_studio.labels import Dataset
from landmark_studio.labels.differences import by_key
from landmark_studio.support.directories import cache_directory, name_for
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import replace_file
from landmark_studio.support.progress import Progress, silent
from landmark_studio.workspace.address import WorkspaceAddress
from landmark_studio.workspace.identity import FIRST_KEY
from landmark_studio.workspace.workspace import Workspace

VERSION = 1
_ARRAYS = "keys", "numbers", "scores", "point_scores", "mean"

Statuses = Mapping[tuple[str, int], Status]
"""By image and key. A suspect that is not listed is open."""


def audit_for_review(
    reference: WorkspaceAddress, afresh: bool, progress: Progress = silent
) -> Iterator[tuple[Audit, Statuses]]:
    """The last audit if only its suspects have changed since; else a new one, as it streams in."""
    with reference.open() as workspace:
        dataset, problems = labels_and_problems(workspace, progress)
        file = cache_directory() / "audits" / f"{name_for(workspace.source.path)}.npz"
        audit, seal = (None, "") if afresh else _load(file)
        audit = audit and _with_record_keys(audit, workspace)
        if audit and seal == _seal(dataset, audit):
            others = [finding for finding in audit.findings if finding.kind != "file"]
            audit = replace(audit, findings=[*problems, *others])
            yield audit, {(s.image, s.key): status_of(workspace, s) for s in audit.suspects}
            return
        for audit in audits_of(workspace, dataset, problems, progress):
            if audit.is_complete:
                with suppress(StudioError):  # a full disk costs only the cache
                    _store(file, audit, _seal(dataset, audit))
            yield audit, {}


def _with_record_keys(audit: Audit, workspace: Workspace) -> Audit:
    """Release 0.1.0 knew an instance that was never edited by its place in the file."""

    def key_of(image: str, key: int) -> int:
        if key < FIRST_KEY and image not in workspace.touched:
            with suppress(StudioError, IndexError):
                stored = workspace.saved_instances(image)
                return key if key in by_key(stored) else stored[key].key
        return key

    suspects = [each._replace(key=key_of(each.image, each.key)) for each in audit.suspects]
    keys = [key_of(*each) for each in zip(audit.images, audit.keys.tolist(), strict=True)]
    return replace(audit, suspects=suspects, keys=np.array(keys, np.int64))


def _seal(dataset: Dataset, audit: Audit) -> str:
    """Stands for the image files, and for the labels of all but the suspects."""
    suspects = {(suspect.image, suspect.key) for suspect in audit.suspects}
    digest = hashlib.sha256(repr((VERSION, dataset.scheme)).encode())
    for sample in dataset.samples:
        stamp = None
        with suppress(OSError):
            stamp = sample.path.stat().st_mtime_ns
        if others := [one for one in sample.instances if (sample.image, one.key) not in suspects]:
            digest.update(repr((sample.image, sample.reference, stamp)).encode())
            digest.update(b"".join(one.points.tobytes() for one in others))
    return digest.hexdigest()


def _store(file: Path, audit: Audit, seal: str) -> None:
    text = json.dumps([seal, audit.suspects, audit.findings, audit.images]).encode()
    arrays = {name: getattr(audit, name) for name in _ARRAYS}
    np.savez(data := io.BytesIO(), text=np.frombuffer(text, np.uint8), **arrays)
    replace_file(file, data.getvalue())


def _load(file: Path) -> tuple[Audit | None, str]:
    try:
        with np.load(file) as stored:
            seal, suspects, findings, images = json.loads(stored["text"].tobytes())
            arrays = {name: stored[name] for name in _ARRAYS}
        lists = [Suspect(*each) for each in suspects], [Finding(*each) for each in findings]
        return Audit(*lists, images, **arrays, is_complete=True), seal
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile):
        return None, ""
