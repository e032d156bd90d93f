"""SLEAP's analysis files, as HDF5 and as CSV."""

import json
import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from landmark_studio.formats.predictions.table import PredictionTable, frames_in, numbers_in
from landmark_studio.formats.syntax.delimited import (
    HEADER_ROWS_SEARCHED,
    DelimitedText,
    cell_at,
    holds_data,
)
from landmark_studio.formats.syntax.hdf5 import open_hdf5, own_member
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of
from landmark_studio.support.wording import printable

_TITLE = "SLEAP"
_AXES = ["frame", "track", "node", "xy"]
_USUAL_AXES = ["track", "xy", "node", "frame"]  # for MATLAB, which reads them in reverse
# SLEAP names an export like labels.v001.000_run.analysis.csv, for the video run.mp4.
_EXPORT_NAME = re.compile(r"(?:.*?\.\d{3}_)?(.+?)(?:\.predictions|\.slp|\.analysis)*")


def read_csv(table: DelimitedText) -> PredictionTable | None:
    """Return None for any other table."""
    for header in islice(table.rows(), HEADER_ROWS_SEARCHED):
        columns = {word.lower(): column for column, word in enumerate(header.values)}
        if {"frame_idx", "instance.score"} <= columns.keys():
            break
    else:
        return None
    nodes = [word[:-2] for word in header.values if word.lower().endswith(".x")]
    wanted = [f"{node}.{axis}" for node in nodes for axis in ("x", "y", "score")]
    if lacking := [name for name in wanted or ["a point"] if name.lower() not in columns]:
        raise table.text.error(header.span[0], f"there is no column for {printable(lacking[0])}")
    # Two nodes may differ only in case, as the teeth M1 and m1 do.
    exact = {word: column for column, word in enumerate(header.values)}
    point_columns = [exact.get(name, columns[name.lower()]) for name in wanted]
    rows = [
        row
        for row in table.rows(header.span[1])
        if cell_at(row.values, columns["frame_idx"]).isdecimal()  # its track may be called #1
        or holds_data(row, header, 0)
    ]
    frames = frames_in(table, rows, columns["frame_idx"])
    values = numbers_in(table, rows, point_columns).reshape(-1, len(nodes), 3)
    names = (cell_at(row.values, columns["track"]) if "track" in columns else "" for row in rows)
    tracks = [printable(name) or None for name in names]
    return PredictionTable(_TITLE, _video_stem(table.text.path), nodes, frames, tracks, values)


def read_hdf(path: Path) -> PredictionTable | None:
    """Return None for any other HDF5 file."""
    try:
        with open_hdf5(path) as file:
            return _read_file(path, file) if {"tracks", "node_names"} <= set(file) else None
    except Exception as error:  # damage shows as any kind of error
        raise StudioError(f"{path}: cannot be read as a table: {cause_of(error)}") from error


def _read_file(path: Path, file: Any) -> PredictionTable:
    stored = own_member(file, "tracks")
    axes = _USUAL_AXES if file.attrs.get("transpose", True) else ["frame", "node", "xy", "track"]
    if "dims" in stored.attrs:
        axes = json.loads(stored.attrs["dims"])
    points = stored[()].transpose([axes.index(axis) for axis in _AXES])
    nodes = _names(file, "node_names")
    if points.shape[2:] != (len(nodes), 2):
        raise ValueError("its tracks do not have an x and a y for each node")
    values = np.full((*points.shape[:3], 3), np.nan)
    values[..., :2] = points
    if "point_scores" in file:
        axes = [axis for axis in axes if axis != "xy"]
        order = [axes.index(axis) for axis in _AXES[:3]]
        values[..., 2] = own_member(file, "point_scores")[()].transpose(order)
    tracks = [*_names(file, "track_names"), *[None] * points.shape[1]]  # it has none if untracked
    video = "".join(_names(file, "video_path")) or _video_stem(path)
    return PredictionTable.dense(_TITLE, video, nodes, np.arange(len(points)), tracks, values)


def _names(file: Any, member: str) -> list[str]:
    names = np.ravel(own_member(file, member)[()]) if member in file else ()
    return [name.decode(errors="replace") for name in names]


def _video_stem(path: Path) -> str:
    name = _EXPORT_NAME.fullmatch(path.stem)
    return name[1] if name else path.stem
