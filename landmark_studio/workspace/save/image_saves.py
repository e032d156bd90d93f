"""What a save is to do to each image: the edits, merged with the files and fitted to the format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.source import Change, Source
from landmark_studio.labels import Instance, Instances
from landmark_studio.labels.differences import (
    Difference,
    by_key,
    count_edits,
    differences,
    is_same,
    is_unsaved,
    label_of,
)
from landmark_studio.labels.merge import ROUNDING, Conflict, Conflicts, Side
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.workspace.batches import batches
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.journal.saves import SavedRecord


@dataclass
class Job:
    """One image of a save. The later fields are filled in as the save is prepared."""

    image: str
    stored: Instances  # in the file
    edits: dict[int, Difference]  # from the file's instances to the labels that are wanted
    excerpts: dict[int, Excerpt]  # of those records, or of a returning one when it left
    rewritten: Instances | None = None  # in the file once earlier text is back, if any is
    change: Change | None = None
    records: list[SavedRecord] = field(default_factory=list)  # that will change
    rounded_away: list[SavedRecord] = field(default_factory=list)
    unsupported: int = 0
    notes: list[str] = field(default_factory=list)


def change_of(image: str, stored: Instances, labels: Mapping[int, Instance | None]) -> Change:
    """`labels` has, by key, the instances that are not to stay as `stored` has them."""
    kept, edited, outside = list[Instance | None](stored), [], dict(labels)
    for place, one in enumerate(stored):
        if one.key in outside:
            kept[place] = label_of(outside.pop(one.key), is_stored=True)
            edited.append(place)
    added = (label_of(one, is_stored=False) for one in outside.values())
    return Change(image, tuple(kept), tuple(filter(None, added)), edited)


def gather(
    draft: Draft, images: Sequence[str], choices: Mapping[Conflict, Side], progress: Progress
) -> tuple[list[Job], list[StudioError]]:
    """Merge the edits with the files as they are now. Also gives the errors of broken files."""
    jobs, broken, conflicts, has_step = [], [], [], False
    for batch in batches(images, "Comparing with the files", progress):
        with draft.writing():
            draft.forget(batch)
            for image in batch:
                try:
                    reading = draft.reading(image)
                except StudioError as error:
                    broken.append(error)
                    continue
                draft.show(image, draft.view.note(image, reading, is_latest=True))
                if overruled := _decide(draft, image, choices):
                    draft.record("Keep my version", {image: overruled}, amend=has_step)
                    has_step = True
                conflicts += draft.merged(image).conflicts
                jobs.append(_job(draft, image))
    if conflicts:
        raise Conflicts(conflicts)
    return jobs, broken


def _decide(draft: Draft, image: str, choices: Mapping[Conflict, Side]) -> list[Difference]:
    """Start the image's changes from the file. Returns where the choices overrule the file."""
    draft.yield_shared_removals(image)
    decided = [conflict for conflict in draft.merged(image).conflicts if conflict in choices]
    merged = draft.merged(image, {conflict: choices[conflict] for conflict in decided})
    yielding = draft.merged(image, {c: choices[c] if c.is_doubt else "theirs" for c in decided})
    held = draft.changes(image)
    draft.put(image, [each for key, each in merged.changes.items() if not _is_as(each, held[key])])
    for conflict in decided:
        if choices[conflict] == "theirs" and held[conflict.key].new is None:
            draft.store.steps.forget_removal(draft.number, image, conflict.key)
    draft.settle_doubts(image, (conflict.key for conflict in decided))
    return list(differences(yielding.instances, merged.instances))


def _is_as(one: Difference, other: Difference) -> bool:
    return is_same(one.old, other.old) and is_same(one.new, other.new)


def _job(draft: Draft, image: str) -> Job:
    reading, changes = draft.reading(image), draft.merged(image).changes.values()
    ordered = sorted(changes, key=lambda change: change.place)
    edits = {
        key: Difference(key, place, old, label_of(new, old is not None))
        for key, place, old, new in ordered
        if is_unsaved(old, new)
    }
    return Job(image, reading.instances, edits, draft.view.excerpts(image, reading, edits))


def fit(job: Job, source: Source, vacancy: str | None) -> None:
    """Work out what the format can hold of the job's edits, and what the file will then have."""
    stored = job.stored if job.rewritten is None else job.rewritten
    wanted = change_of(job.image, stored, {key: edit.new for key, edit in job.edits.items()})
    change, sentences = source.fit(wanted)
    is_emptied = not (change.added or any(change.kept))
    job.change = replace(change, vacancy=vacancy) if is_emptied else change
    job.notes += sentences
    held = by_key([*filter(None, change.kept), *change.added])
    for key, _, old, label in job.edits.values():
        new = held.get(key)
        asked = new and label and _as_asked(new, label, ROUNDING if sentences else np.inf)
        record = SavedRecord(key, old, new, asked, job.excerpts.get(key))
        is_written = count_edits(old, new) or (old is None and new is not None)
        (job.records if is_written else job.rounded_away).append(record)
        job.unsupported += count_edits(asked, label)


def _as_asked(held: Instance, label: Instance, reach: float) -> Instance:
    """What the file will have, but without its rounding. Beyond `reach` a point was refused."""
    is_rounded = (np.abs(held.points - label.points) <= reach).all(axis=1, keepdims=True)
    return replace(held, points=np.where(is_rounded, label.points, held.points))
