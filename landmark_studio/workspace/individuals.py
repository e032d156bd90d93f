"""Edits that say which individual an instance is. The labels call an individual a track."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from landmark_studio.labels import Edit, Instance, Instances
from landmark_studio.media.video.names import FrameName, frame_named, frame_shown_by
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.workspace.notes import notes_passed_on
from landmark_studio.workspace.options import MarkKind
from landmark_studio.workspace.predicted_tracks import prediction_behind
from landmark_studio.workspace.workspace import Workspace

LONGEST_NAME = 100  # characters

type Shown = Callable[[str], Instances]
"""Gives an image's instances together with proposals that the journal lacks, or else none."""


def changed_images(edit: Edit) -> set[str]:
    """Return the images whose labels an edit changes, or the tracks of whose predictions."""
    return {*edit.images, *(image for kind, image in edit.marks if kind == MarkKind.TRACKS)}


def swap_edit(
    workspace: Workspace,
    one: str,
    other: str,
    start: str,
    progress: Progress = silent,
    shown: Shown | None = None,
) -> Edit:
    """Make the edit that exchanges two individuals from the image `start` on, in its video."""
    for name in (one, other):
        check_name(workspace, name)
    if one == other:
        raise StudioError(f"{one} cannot be swapped with itself")
    images = _images_from(workspace, start)
    edit = _renamed_in(workspace, images, {one: other, other: one}, progress, shown)
    if not changed_images(edit):
        raise StudioError(f"Neither {one} nor {other} is in {start} or after it")
    return replace(edit, title=f"Swap {one} and {other}")


def rename_edit(
    workspace: Workspace,
    old: str,
    new: str,
    progress: Progress = silent,
    shown: Shown | None = None,
) -> Edit:
    """A name that is in use joins the two, unless they are ever in one image."""
    check_name(workspace, new)
    edit = _renamed_in(workspace, workspace.images, {old: new}, progress, shown)
    for image in sorted(changed_images(edit)):
        present = [*_instances_in(workspace, image, shown), *workspace.predicted(image).values()]
        if any(each.track == new for each in present):
            raise StudioError(f"{old} and {new} are both in {image}, so they cannot be one")
    colours = workspace.marks(MarkKind.COLOURS)
    if not changed_images(edit) and old not in colours:
        raise StudioError(f"{workspace.source.path}: there is no individual {old}")
    marks = {**edit.marks, (MarkKind.COLOURS, old): None}
    if old in colours and new not in colours:
        marks[MarkKind.COLOURS, new] = colours[old]
    return Edit(f"Rename {old} to {new}", edit.images, marks)


def check_name(workspace: Workspace, name: str) -> None:
    """Raise `StudioError` unless the set's files can have an individual of this name."""
    source = workspace.source
    if not source.holds_tracks:
        raise StudioError(f"{source.path}: cannot hold the names of individuals")
    if source.tracks and name not in source.tracks:
        raise StudioError(
            f"{source.path}: has no individual {name}, only {', '.join(source.tracks)}"
        )
    if not (name.isprintable() and name == name.strip() and 0 < len(name) <= LONGEST_NAME):
        raise StudioError(f"An individual's name is one line of 1 to {LONGEST_NAME} characters")


def check_in_use(workspace: Workspace, name: str) -> None:
    """Raise `StudioError` unless the set has an individual of this name, which may be mistyped."""
    check_name(workspace, name)
    instances = (
        one
        for image in workspace.images
        for one in (*_instances_in(workspace, image, None), *workspace.predicted(image).values())
    )
    if not (workspace.source.tracks or any(one.track == name for one in instances)):
        raise StudioError(f"{workspace.source.path}: there is no individual {name}")


def assign_edit(
    workspace: Workspace, image: str, instances: Instances, tracks: Mapping[int, str | None]
) -> Edit:
    """Make the edit that gives an image's instances these `tracks`, which are by key.

    The predictions in the label file go along: those that the instances stand for, and those
    of their individuals.
    """
    changing = [one for one in instances if one.key in tracks]
    predicted = workspace.predicted(image)
    names = {one.track: tracks[one.key] for one in changing if one.track}
    of_predictions = _new_tracks(predicted, names)
    for instance in changing:
        if id := prediction_behind(instance.points[instance.proposed], predicted):
            of_predictions[id] = tracks[instance.key]
    edit = _assigned(workspace, image, instances, tracks)
    marks = workspace.track_edit({image: of_predictions} if of_predictions else {}).marks
    return replace(edit, marks={**edit.marks, **marks})


def _new_tracks(
    predicted: Mapping[str, Instance], names: Mapping[str, str | None]
) -> dict[str, str | None]:
    tracks = {id: one.track for id, one in predicted.items() if one.track}
    return {id: names[track] for id, track in tracks.items() if track in names}


def _assigned(
    workspace: Workspace, image: str, instances: Instances, tracks: Mapping[int, str | None]
) -> Edit:
    """Where a record cannot change its individual, a new one takes its place, and its note."""
    fixed_keys = set[int]()
    if not workspace.source.changes_tracks:
        # An unsaved label counts too, as it may have been saved by the time that this is undone.
        named = [one for one in instances if one.track and one.confirmed().present.any()]
        fixed_keys = {one.key for one in (*workspace.saved_instances(image), *named)}

    def changed(old: Instance) -> Instance:
        track = tracks.get(old.key, old.track)
        if track == old.track:
            return old
        if old.key in fixed_keys:
            return Instance.of(old.points, old.states, old.authors, None, track, old.specimen)
        return replace(old, track=track)

    after = tuple(map(changed, instances))
    return Edit("Assign", {image: after}, notes_passed_on(workspace, image, instances, after))


def _renamed_in(
    workspace: Workspace,
    images: Sequence[str],
    names: Mapping[str, str],
    progress: Progress,
    shown: Shown | None,
) -> Edit:
    changed: dict[str, Instances] = {}
    marks: dict[tuple[str, str], object] = {}
    of_predictions = {}
    for image in with_progress(images, "Reading labels", progress):
        if new_tracks := _new_tracks(workspace.predicted(image), names):
            of_predictions[image] = new_tracks
        instances = _instances_in(workspace, image, shown)
        tracks = {one.key: new for one in instances if (new := names.get(one.track or ""))}
        if tracks:
            edit = _assigned(workspace, image, instances, tracks)
            changed.update(edit.images)
            marks.update(edit.marks)
    return Edit("Rename", changed, {**marks, **workspace.track_edit(of_predictions).marks})


def _instances_in(workspace: Workspace, image: str, shown: Shown | None) -> Instances:
    if shown and (instances := shown(image)):
        return instances
    has_any = image in workspace.touched or workspace.source.has_labels(image)
    return workspace.instances(image) if has_any else ()


def _images_from(workspace: Workspace, start: str) -> list[str]:
    images = workspace.images
    if start not in images:
        raise StudioError(f"{workspace.source.path}: there is no image {start}")
    if first := _frame_of(start):
        frames = ((image, _frame_of(image)) for image in images)
        return [
            image
            for image, frame in frames
            if frame and frame.video == first.video and frame.number >= first.number
        ]
    folder = posixpath.dirname(start)
    return [image for image in images[images.index(start) :] if posixpath.dirname(image) == folder]


def _frame_of(image: str) -> FrameName | None:
    """One folder may hold the frames that were extracted from several videos."""
    return frame_named(image) or frame_shown_by(image)
