"""The rows of a merge's preview: its conflicts, and then what goes in without a question."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from landmark_studio.labels import Instance, State
from landmark_studio.labels.differences import changed_points, edited_fields, field_text
from landmark_studio.labels.merge import Conflict
from landmark_studio.labels.specimen import FIELD_TITLES
from landmark_studio.support.wording import counted, listed
from landmark_studio.tasks.sharing.plan import ImageMerge, Merge


class PreviewRow(NamedTuple):
    """Two versions of an instance: mine and theirs in a conflict, or else before and after."""

    image: str
    what: str
    left: Instance | None
    right: Instance | None
    landmarks: Sequence[int] = ()  # those that differ; none if it concerns the whole instance
    conflict: Conflict | None = None


def preview_rows(merge: Merge, names: Sequence[str]) -> list[PreviewRow]:
    conflicts = []
    changes: list[PreviewRow] = []
    for each in merge.images:
        for instance in each.instances:
            for conflict in instance.conflicts:
                landmarks = [] if conflict.index is None else [conflict.index]
                what = _subject(conflict, names, has_start=merge.hand_over is not None)
                conflicts.append(
                    PreviewRow(
                        each.image, what, instance.mine, instance.theirs, landmarks, conflict
                    )
                )
            changes += _change(each.image, instance.mine, instance.merged, names)
        changes += _notes(each)
    return conflicts + changes


def _subject(conflict: Conflict, names: Sequence[str], has_start: bool) -> str:
    if conflict.field:
        return f"The {FIELD_TITLES[conflict.field]}"
    if conflict.index is not None:
        return f"Point {names[conflict.index]}"
    if (conflict.mine is None) == (conflict.theirs is None):
        return "An instance"
    holder, other = ("you", "they") if conflict.mine else ("they", "you")
    if has_start:
        return f"An instance that {holder} edited and {other} removed"
    return f"An instance that only {holder} have"


def _change(
    image: str, before: Instance | None, after: Instance | None, names: Sequence[str]
) -> list[PreviewRow]:
    if before is after:
        return []
    if before is None or after is None:
        what = "An instance is added" if before is None else "An instance is removed"
        return [PreviewRow(image, what, before, after)]
    landmarks = np.flatnonzero(changed_points(before.confirmed(), after.confirmed())).tolist()
    what = f"Point{'s' if len(landmarks) > 1 else ''} {listed([names[i] for i in landmarks])}"
    rows = [PreviewRow(image, what, before, after, landmarks)] if landmarks else []
    for field in edited_fields(after, before):
        what = f"The {FIELD_TITLES[field]} becomes {field_text(after, field)}"
        rows.append(PreviewRow(image, what, before, after))
    return rows


def _notes(merged: ImageMerge) -> list[PreviewRow]:
    rows = []
    for key in {**merged.notes_before, **merged.notes}:
        note = merged.notes.get(key)
        if note != merged.notes_before.get(key):
            what = "A note or flag is removed"
            if note:
                what = note.summary if note.is_flagged else f"Note: {note.summary}"
            rows.append(PreviewRow(merged.image, what, None, None))
    return rows


def describe_side(row: PreviewRow, instance: Instance | None) -> str:
    """Say what one side has, where the picture alone might not tell."""
    if instance is None:
        return "" if row.left is row.right else "no instance"
    if row.conflict and row.conflict.field:
        return f"{FIELD_TITLES[row.conflict.field]} {field_text(instance, row.conflict.field)}"
    if len(row.landmarks) != 1:
        return counted(int(instance.confirmed().present.sum()), "point")
    label = instance.confirmed()
    state = State(label.states[row.landmarks[0]])
    x, y = label.points[row.landmarks[0]]
    return "missing" if state is State.MISSING else f"{x:.1f}, {y:.1f}, {state.name.lower()}"
