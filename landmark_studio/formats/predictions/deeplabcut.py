"""DeepLabCut's tables for an analysed video. Lightning Pose writes its own in the same way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.dlc.config import track_of
from landmark_studio.formats.builtin.dlc.grid import Key
from landmark_studio.formats.builtin.dlc.hdf import read_grid
from landmark_studio.formats.builtin.dlc.header import Header
from landmark_studio.formats.builtin.dlc.machine_labels import cutoffs_of
from landmark_studio.formats.predictions.deeplabcut_crop import recorded_crop
from landmark_studio.formats.predictions.table import PredictionTable, frames_in, numbers_in
from landmark_studio.formats.syntax.delimited import HEADER_ROWS_SEARCHED, DelimitedText, cell_at
from landmark_studio.support.errors import StudioError

_AXES = ("x", "y", "likelihood")
_SCORER = re.compile(r"(?:DLC|DeepCut)_|_superanimal_|DLC$")  # how its name starts


def read_csv(table: DelimitedText) -> PredictionTable | None:
    """Return None for any other table, such as one whose rows are images."""
    try:
        header = Header(table.text, list(islice(table.rows(), HEADER_ROWS_SEARCHED)))
    except StudioError:
        return None
    frame_column = header.key_columns[0]
    names = {column: key for column, key in header.names.items() if key[-1] in _AXES}
    if not _is_of_video(cell_at(header.first_row, frame_column), list(names.values())):
        return None
    rows = list(table.data_rows(header.rows[-1].span[1], None, frame_column))
    frames = frames_in(table, rows, frame_column)
    numbers = numbers_in(table, rows, list(names))
    return _table(table.text.path, frames, list(names.values()), numbers)


def read_hdf(path: Path) -> PredictionTable | None:
    grid = read_grid(path)
    if not (grid.rows and all(_is_of_video(row[0], grid.columns) for row in grid.rows)):
        return None
    frames = np.array([int(row[0]) for row in grid.rows])
    return _table(path, frames, grid.columns, grid.values)


def _is_of_video(row_name: str, columns: Sequence[Key]) -> bool:
    return row_name.isdecimal() and any(column[-1] == "likelihood" for column in columns)


def _table(
    path: Path, frames: NDArray[np.int64], columns: Sequence[Key], numbers: NDArray[np.float64]
) -> PredictionTable:
    keys = [(key[1] if len(key) == 4 else "", key[-2], key[-1]) for key in columns]
    if len(set(keys)) < len(keys):
        raise StudioError(f"{path}: has several columns for one point; keep those of one scorer")
    individuals = list(dict.fromkeys(individual for individual, _, _ in keys))
    parts = list(dict.fromkeys(part for _, part, _ in keys))
    values = np.full((len(frames), len(individuals), len(parts), len(_AXES)), np.nan)
    for (individual, part, axis), column in zip(keys, numbers.T, strict=True):
        if axis in _AXES:
            values[:, individuals.index(individual), parts.index(part), _AXES.index(axis)] = column
    values[values[..., 2] < 0] = np.nan  # DeepLabCut 3 gives -1 for an animal that it did not find
    tracks = list(map(track_of, individuals))
    video = _video_stem(path.stem, columns[0][0])
    table = PredictionTable.dense("DeepLabCut", video, parts, frames, tracks, values)
    return replace(table, cutoffs=cutoffs_of({}), crop=recorded_crop(path, video))


def _video_stem(stem: str, scorer: str) -> str:
    """DeepLabCut adds the scorer and more to the video's name. Lightning Pose adds nothing."""
    if _SCORER.match(scorer) and stem.find(scorer) > 0:
        return stem[: stem.find(scorer)]
    return _SCORER.split(stem)[0] or stem
