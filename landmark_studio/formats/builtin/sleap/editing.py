"""Making the content that edited frames, or a change of scheme, lead to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.sleap.content import (
    NONE,
    POINT_TABLES,
    USER,
    Content,
    FrameKey,
    limits_of,
    rows_between,
    whole,
)
from landmark_studio.formats.builtin.sleap.lines import POINT_COLUMNS, Line
from landmark_studio.formats.builtin.sleap.skeletons import with_scheme
from landmark_studio.formats.builtin.sleap.storage import Table, as_json
from landmark_studio.labels.scheme_change import NEW, SchemeChange


def with_lines(
    content: Content, frames: Mapping[FrameKey, Sequence[Line]], skeletons: Sequence[int]
) -> Content:
    """Give each of these frames just these user's instances of the `skeletons`."""
    editor = _Editor(content, skeletons)
    for frame, lines in frames.items():
        editor.set_frame(frame, lines)
    return editor.result()


def with_tracks(content: Content, tracks: Sequence[tuple[FrameKey, int, str | None]]) -> Content:
    """Give the instances in these frames and rows these tracks."""
    listed = _TrackList(content)
    instances = content.instances.copy()
    for frame, row, track in tracks:
        instances["track"][row] = listed.index_of(track, frame)
    return replace(content, instances=instances, track_rows=listed.rows)


class _TrackList:
    """The file's tracks, which a new name is added to."""

    def __init__(self, content: Content) -> None:
        self.rows = list(content.track_rows)
        self._indices = {name: index for index, name in enumerate(content.tracks)}

    def index_of(self, track: str | None, frame: FrameKey) -> int:
        if not track:
            return NONE
        if track not in self._indices:
            self._indices[track] = len(self.rows)
            self.rows.append(as_json([frame.number, track]))  # the frame where it begins
        return self._indices[track]


class _Editor:
    """Collects new rows at the ends of the tables, and sorts them into place for the `result`."""

    def __init__(self, content: Content, skeletons: Sequence[int]) -> None:
        self._content = content
        self._skeleton = skeletons[0]
        self._is_shown = content.choose(USER, skeletons)
        self._tracks = _TrackList(content)
        self._instances = content.instances.copy()
        self._removed: list[int] = []
        self._new_frames: list[FrameKey] = []
        self._new_instances: list[Table] = []
        self._new_places: list[tuple[int, float]] = []  # the frame's row, and a rank within it
        self._new_points: list[Table] = []
        self._point_count = len(content.points)

    def set_frame(self, frame: FrameKey, lines: Sequence[Line]) -> None:
        content = self._content
        staying = {line.row for line in lines}
        rows = content.instance_rows(frame)
        self._removed += [row for row in rows if self._is_shown[row] and row not in staying]
        predictions = content.predictions_in(frame)
        for index, line in enumerate(lines):
            if line.row != NONE:
                self._edit(frame, line, predictions)
                continue
            follower = next((each.row for each in lines[index:] if each.row != NONE), None)
            if follower is None:
                self._new_places.append((self._last_row_of(frame), np.inf))
            else:
                self._new_places.append((content.frame_of_instance[follower], follower - 0.5))
            instance = np.zeros(1, content.instances.dtype)
            instance["skeleton"] = self._skeleton
            self._set_details(instance, frame, line, predictions)
            self._set_points(instance, line, np.zeros(len(line.points), content.points.dtype))
            self._new_instances.append(instance)

    def _edit(self, frame: FrameKey, line: Line, predictions: list[int]) -> None:
        old = Line.of(self._content, line.row, predictions)
        instance = self._instances[line.row : line.row + 1]
        if line.points != old.points:
            self._set_points(instance, line, self._content.points_of(line.row).copy())
        if str(line.details) != str(old.details):
            made_from = instance["from_predicted"].copy()
            self._set_details(instance, frame, line, predictions)
            if line.details.prediction == old.details.prediction:  # it may be in another frame
                instance["from_predicted"] = made_from

    def _last_row_of(self, frame: FrameKey) -> int:
        """A new frame goes to the end, because sessions refer to frames by their rows."""
        if frame in self._content.frame_rows:
            return self._content.frame_rows[frame][-1]
        if self._new_frames[-1:] != [frame]:
            self._new_frames.append(frame)
        return len(self._content.frames) + len(self._new_frames) - 1

    def _set_points(self, instance: Table, line: Line, points: Table) -> None:
        for column, values in zip(POINT_COLUMNS, np.array(line.points, float).T, strict=True):
            points[column] = values
        self._new_points.append(points)
        instance["point_id_start"] = self._point_count
        self._point_count += len(points)
        instance["point_id_end"] = self._point_count

    def _set_details(
        self, instance: Table, frame: FrameKey, line: Line, predictions: list[int]
    ) -> None:
        track, prediction, score, tracking_score = line.details
        instance["track"] = self._tracks.index_of(track, frame)
        is_linked = prediction is not None and prediction < len(predictions)
        instance["from_predicted"] = predictions[prediction or 0] if is_linked else NONE
        instance["score"] = score
        if "tracking_score" in (instance.dtype.names or ()):
            instance["tracking_score"] = tracking_score

    def result(self) -> Content:
        content = self._content
        frames = self._all_frames()
        instances = _joined([self._instances, *self._new_instances])
        new_frame_rows, new_ranks = np.reshape(self._new_places, (-1, 2)).T
        old_frame_rows = content.frame_of_instance
        old_frame_rows = np.where(old_frame_rows < len(content.frames), old_frame_rows, len(frames))
        frame_rows = np.concatenate([old_frame_rows, whole(new_frame_rows)])
        added = np.arange(len(content.instances), len(instances))
        instances["frame_id"][added] = frames["frame_id"][frame_rows[added]]

        order = np.lexsort([np.append(np.arange(len(content.instances)), new_ranks), frame_rows])
        order = order[~np.isin(order, self._removed)]
        new_rows = inverse(order, len(instances))
        instances = instances[order]
        instances["instance_id"] = np.arange(len(instances))
        instances["from_predicted"] = new_rows[whole(instances["from_predicted"])]
        for column, side in ("instance_id_start", "left"), ("instance_id_end", "right"):
            frames[column] = frame_rows[order].searchsorted(np.arange(len(frames)), side)  # type: ignore[call-overload]
        return replace(
            content,
            track_rows=self._tracks.rows,
            frames=frames,
            instances=instances,
            points=_gathered(instances, USER, _joined([content.points, *self._new_points])),
            rows_on_disk=np.append(content.rows_on_disk, np.full(len(added), NONE))[order],
        )

    def _all_frames(self) -> Table:
        content = self._content
        frames = np.zeros(len(self._new_frames), content.frames.dtype)
        first_id = whole(content.frames["frame_id"]).max(initial=-1) + 1
        frames["frame_id"] = first_id + np.arange(len(frames))
        frames["video"] = [content.video_ids[frame.video] for frame in self._new_frames]
        frames["frame_idx"] = [frame.number for frame in self._new_frames]
        return _joined([content.frames, frames])


def with_changed_scheme(
    content: Content, skeletons: Sequence[int], change: SchemeChange
) -> Content:
    """Change these skeletons, and the points of their labels and predictions."""
    content = replace(content, metadata=with_scheme(content.metadata, skeletons, change))
    if not change.moves_points:
        return content
    instances = content.instances.copy()
    order = np.array(change.order)
    tables: dict[str, Any] = {}
    for kind, name in POINT_TABLES.items():
        table = getattr(content, name)
        chosen = content.choose(kind, skeletons)
        starts, ends = limits_of(instances[chosen], "point")
        if (ends - starts != len(change.old)).any():
            raise ValueError("an instance has another number of points than its skeleton")
        absent = np.zeros(1, table.dtype)
        absent["x"] = absent["y"] = np.nan
        rows = np.where(order == NEW, len(table), starts[:, None] + order)
        new_starts = len(table) + len(order) * np.arange(len(starts))
        instances["point_id_start"][chosen] = new_starts
        instances["point_id_end"][chosen] = new_starts + len(order)
        rearranged = _joined([table, absent])[rows.ravel()]
        tables[name] = _gathered(instances, kind, _joined([table, rearranged]))
    return replace(content, instances=instances, **tables)


def inverse(old_rows: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    """Return the new row of each of `count` old ones, or `NONE`. Index `NONE` gives `NONE` too."""
    new_rows = np.full(count + 1, NONE)
    new_rows[old_rows] = np.arange(len(old_rows))
    new_rows[NONE] = NONE
    return new_rows


def _gathered(instances: Table, kind: int, points: Table) -> Table:
    """Return just the points of the instances of one kind, in their order, and renumber those."""
    chosen = instances["instance_type"] == kind
    starts, ends = limits_of(instances[chosen], "point")
    new_ends = (ends - starts).cumsum()
    instances["point_id_start"][chosen] = new_ends - (ends - starts)
    instances["point_id_end"][chosen] = new_ends
    return points.take(rows_between(starts, ends))


def _joined(tables: Sequence[Table]) -> Table:
    """Join tables as bytes, which is ten times as fast as column by column."""
    dtype = tables[0].dtype
    return np.concatenate([np.ascontiguousarray(each).view(np.uint8) for each in tables]).view(
        dtype
    )
