"""Writing one image's change into patches, through the hooks of its format."""

from dataclasses import replace

import numpy as np

from landmark_studio.formats.boxes import box_after_edit
from landmark_studio.formats.interface import LabelFormat
from landmark_studio.formats.patching.fitting import fit_change
from landmark_studio.formats.record import Frame, Point, Record, Shape, Style
from landmark_studio.formats.source import Change
from landmark_studio.formats.syntax.patch import Patch, Patches
from landmark_studio.labels import Instance, State
from landmark_studio.support.errors import StudioError

_STATE_BY_VALUE = tuple(State)  # much faster than calling State


def write_change(source: LabelFormat, patches: Patches, change: Change) -> Change:
    """Fit a change to the format and add it to `patches`. Returns the change as it was fitted."""
    records = source.records(change.image)
    if len(records) != len(change.kept):
        raise StudioError(f"{source.path}: the labels of {change.image} changed meanwhile")
    change, _ = fit_change(source, change, records)
    # The real coordinate frame may need the image, which is not required just to remove labels.
    only_removes = not (change.added or any(change.kept))
    coordinate_frame = Frame((0, 0)) if only_removes else source.frame(change.image)

    may_vacate = bool(records) and change.empty_entry is not None
    if may_vacate and source.vacate(patches.of(records[0].text), change, records):
        return change
    for place in change.edited_places:
        record = records[place]
        new = change.kept[place]
        if new is None:
            source.remove(patches.of(record.text), record)
            continue
        if new.track != record.values.track:
            source.write_track(patches.of(record.text), record, new.track)
            record = replace(record, values=replace(record.values, track=new.track))  # for new rows
        if new != coordinate_frame.instance_of(record):
            _write_edit(source, patches.of(record.text), record, new, coordinate_frame)
        if new.specimen.edited_fields(record.values.specimen):
            source.write_specimen(patches.of(record.text), record, new.specimen)
    if change.added:
        shapes = [_shape_of(source, new, coordinate_frame) for new in change.added]
        source.add_all(patches, change, shapes)
    return change


def _write_edit(
    source: LabelFormat, patch: Patch, record: Record, new: Instance, coordinate_frame: Frame
) -> None:
    """Write the points of a record that differ in `new`, and let its box follow them."""
    old = coordinate_frame.instance_of(record)
    points = _spell_points(
        old, new, coordinate_frame, source.style_of(record), source.missing_point
    )
    changed = np.flatnonzero(new.differs_from(old)).tolist()
    source.write_points(patch, record, {index: points[index] for index in changed})

    box = source.box_cells(record)
    if box is None:
        return
    # Boxes are compared along the file's own axes, but in pixels.
    pixels = coordinate_frame.pixels
    old_edges = box.edges() * pixels
    if np.isfinite(old_edges).all():
        old_points = coordinate_frame.to_file(old.points) * pixels
        new_points = coordinate_frame.to_file(new.points) * pixels
        new_edges = box_after_edit(old_edges, old_points, new_points)
        if (new_edges != old_edges).any():
            source.write_box(patch, record, box, new_edges / pixels)


def _shape_of(source: LabelFormat, new: Instance, coordinate_frame: Frame) -> Shape:
    nothing = Instance.empty(len(new))
    points = _spell_points(nothing, new, coordinate_frame, source.style, source.missing_point)
    in_file = coordinate_frame.to_file(new.points)
    values = Instance.of(in_file, new.states, key=0, track=new.track, specimen=new.specimen)
    return Shape(points, values, coordinate_frame.pixels)


def _spell_points(
    old: Instance, new: Instance, coordinate_frame: Frame, style: Style, missing: Point
) -> list[Point]:
    """Spell the points of `new` for the file, with None for each coordinate that is as in `old`."""
    values = coordinate_frame.to_file(new.points).tolist()
    moved = (new.points != old.points).tolist()
    points = []
    for (x, y), (x_moved, y_moved), value in zip(values, moved, new.states.tolist(), strict=True):
        state = _STATE_BY_VALUE[value]
        if state is State.MISSING:
            points.append(missing)
        else:
            x_word = style.spell(x) if x_moved else None
            y_word = style.spell(y) if y_moved else None
            points.append(Point(x_word, y_word, state))
    return points
