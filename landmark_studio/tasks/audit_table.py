"""The point table that `audit` writes, and whose fixes `apply --proposed` makes."""

import io
from collections import Counter
from pathlib import Path

import numpy as np

from landmark_studio.analysis.audit.report import Audit, Suspect
from landmark_studio.assist.review.decisions import InstanceId, id_of
from landmark_studio.assist.review.fixes import moving_points, proposed_states
from landmark_studio.formats.point_table import PointWriter, frame_column
from landmark_studio.labels import Dataset, Instance, Sample, State

EXTRA_COLUMNS = ("score", "reason", "proposed_x", "proposed_y", "proposed_state")
# Besides the name of a state, `proposed_state` may say what becomes of the whole instance.
REMOVED = "removed"
ADDED = "added"

_UNLABELLED = "object without a label"
_SCORE_DECIMALS = 2
_POSITION_DECIMALS = 3

type _CellsByLandmark = dict[int, dict[str, object]]
"""For each landmark that gets a row, the values of its further columns by heading."""


def audit_table(audit: Audit, labels: Dataset, folder: Path, top: int | None) -> bytes:
    """Make the contents of a table that will lie in `folder`, of the `top` instances or of all."""
    samples = {sample.image: sample for sample in labels.samples}
    suspects = {id_of(suspect): suspect for suspect in audit.suspects}
    stream = io.StringIO(newline="")
    writer = PointWriter(stream, folder, labels.scheme, [*EXTRA_COLUMNS, *frame_column(samples)])
    for row in _listed_rows(audit, suspects, top):
        sample = samples[audit.images[row]]
        number = int(audit.numbers[row])
        instance = sample.instances[number]
        score = round(float(audit.scores[row]), _SCORE_DECIMALS)
        suspect = suspects.get((sample.image, instance.key))
        if suspect is None:
            cells_by_landmark: _CellsByLandmark = {int(np.nanargmax(audit.point_scores[row])): {}}
        else:
            cells_by_landmark = _suspect_cells(suspect, instance)
            if len(sample.instances) > 1:
                cells_by_landmark |= _anchor(suspect, instance)
        for index, cells in cells_by_landmark.items():
            position = instance.points[index]
            state = instance.states[index]
            writer.write_point(sample.path, number, index, position, state, score=score, **cells)
    _write_unlabelled(writer, audit, samples)
    return stream.getvalue().encode(errors="surrogateescape")


def _listed_rows(audit: Audit, suspects: dict[InstanceId, Suspect], top: int | None) -> list[int]:
    """Return the audit's rows to list, most suspect first. `top` never parts two partners."""
    order = np.argsort(-audit.scores, kind="stable").tolist()
    if top is None:
        return order
    ids = list(zip(audit.images, audit.keys.tolist(), strict=True))
    listed = (suspects[ids[row]] for row in order[:top] if ids[row] in suspects)
    partners = {(suspect.image, suspect.partner) for suspect in listed}
    return order[:top] + [row for row in order[top:] if ids[row] in partners]


def _suspect_cells(suspect: Suspect, instance: Instance) -> _CellsByLandmark:
    if suspect.removes:
        removal: dict[str, object] = {"reason": suspect.verdict, "proposed_state": REMOVED}
        return dict.fromkeys(np.flatnonzero(instance.present).tolist(), removal)
    cells: _CellsByLandmark = {index: {"reason": suspect.verdict} for index in suspect.landmarks}
    if not suspect.proposed:
        return cells
    # A point that only gets another state is not rounded, which would move it.
    rounded = np.round(suspect.proposed, _POSITION_DECIMALS)
    positions = np.where(moving_points(suspect)[:, None], rounded, suspect.proposed).tolist()
    states = proposed_states(suspect, instance)
    for index, (x, y), state in zip(suspect.landmarks, positions, states, strict=True):
        if state != State.MISSING:
            cells[index].update(proposed_x=x, proposed_y=y)
        if state != instance.states[index]:
            cells[index].update(proposed_state=State(state).name.lower())
    return cells


def _anchor(suspect: Suspect, instance: Instance) -> _CellsByLandmark:
    """Add a row for a sound point, where the doubtful ones could not tell the instance for sure."""
    is_any_placed = instance.present[list(suspect.landmarks)].any()
    if suspect.removes or (is_any_placed and suspect.partner is None):
        return {}
    placed = np.flatnonzero(instance.present).tolist()
    sound = [index for index in placed if index not in suspect.landmarks]
    return {index: {} for index in sound[:1]}


def _write_unlabelled(writer: PointWriter, audit: Audit, samples: dict[str, Sample]) -> None:
    """List each object under its image's next free number, with missing points for its label."""
    added: Counter[str] = Counter()
    for found in audit.unlabelled:
        sample = samples[found.image]
        number = len(sample.instances) + added[found.image]
        added[found.image] += 1
        score = round(found.score, _SCORE_DECIMALS)
        shared = {"score": score, "reason": _UNLABELLED, "proposed_state": ADDED}
        for index, (x, y) in enumerate(np.round(found.points, _POSITION_DECIMALS).tolist()):
            if not np.isnan(x):
                cells = shared | {"proposed_x": x, "proposed_y": y}
                writer.write_point(sample.path, number, index, (x, y), State.MISSING, **cells)
