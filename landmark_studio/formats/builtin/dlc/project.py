"""Finding and opening the files of a DeepLabCut project, and laying out a new one for an export.

    project/config.yaml
    project/labeled-data/VIDEO/CollectedData_SCORER.csv, .h5, and the images

A scorer is a person who labels. A lone CSV outside any project opens too.
"""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.builtin.dlc.config import (
    CONFIG_NAME,
    UNIQUE,
    columns_of,
    new_config,
    skeleton_edges,
)
from landmark_studio.formats.builtin.dlc.grid import CoordinateGrid
from landmark_studio.formats.builtin.dlc.table import NEW_KEY_WIDTH, DlcTable
from landmark_studio.formats.builtin.dlc.twins import TwinFiles
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.source import Change, Plan, SchemeChanged
from landmark_studio.formats.syntax.delimited import Row, is_formula
from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.formats.syntax.yaml_config import config_data, read_config
from landmark_studio.media.images import ImageFile
from landmark_studio.media.listing import (
    Folder,
    Listing,
    in_natural_order,
    prefix_of,
    refuse_undecodable,
)
from landmark_studio.media.search import ImageFinder
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text

_DATA_FOLDER = "labeled-data"
_FILE_PREFIX = "CollectedData_"
_HEADER_START = re.compile(r"(?i)(?<![^\r\n])\W{0,3}(scorer|bodyparts)\b")
_FILES_PEEKED_AT = 50  # in one folder


class ImageRow(NamedTuple):
    """Where an image's labels are. `row` is None if its table does not list it yet."""

    twins: TwinFiles
    row: Row | None


class DlcProject(PatchingSource):
    """The half of the DeepLabCut format that knows the files. `DeepLabCut` edits their records."""

    image_rows: dict[str, ImageRow]
    body_parts: Sequence[str] = ()  # the scheme's names as the files have them
    _shows_unique = False  # whether those are the unique parts, which belong to no animal

    @classmethod
    def recognises(cls, sample: str) -> bool:
        row_starts = {word.lower() for word in _HEADER_START.findall(sample)}
        is_hdf5 = sample.startswith("HDF\r\n")  # its signature, less a first byte that is no text
        return is_hdf5 or len(row_starts) == 2

    @classmethod
    def is_report(cls, path: Path) -> bool:
        return "likelihood" in peek_text(path)

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        found = []
        for folder in listing.folders:
            if folder.path.parent.name == _DATA_FOLDER:
                project = folder.path.parents[1]
                if _files_by_scorer(folder) or (project / CONFIG_NAME).is_file():
                    # The user may have opened only a part of the project.
                    found.append(project if project.is_relative_to(listing.path) else listing.path)
            else:
                for name in folder.by_suffix.get(".csv", [])[:_FILES_PEEKED_AT]:
                    path = folder.path / name
                    if not name.startswith("machinelabels") and cls.recognises(peek_text(path)):
                        found.append(path)
        return list(dict.fromkeys(found))

    def load(self, listing: Listing | None) -> None:
        opened = self.path
        folder = opened.parent if opened.is_file() else opened
        suffix = opened.suffix.lower()
        named_table = opened if suffix in self.suffixes else None
        self._preferred_suffix = suffix if named_table else None
        self.root = _project_root(folder)
        config_file = self.root / CONFIG_NAME
        self._config = read_config(config_file) if config_file.is_file() else {}

        is_in_project = folder.parent.name == _DATA_FOLDER and opened.name.startswith(_FILE_PREFIX)
        if named_table and not is_in_project:
            self._csv_files = [opened if suffix == ".csv" else opened.with_suffix(".csv")]
        else:
            self._csv_files = self._find_tables(folder, named_table)
        self.refresh()
        self._choose_scheme()

    def _find_tables(self, folder: Path, named_table: Path | None) -> list[Path]:
        """Return one scorer's CSV for each video that was opened, and offer those of others."""
        data = Folder.read(self.root / _DATA_FOLDER)
        all_videos = [data.path / name for name in data.subfolders if not name.endswith("_labeled")]
        videos = [folder] if folder.parent.name == _DATA_FOLDER else all_videos
        self.path = self.root if videos == all_videos else folder
        files = {video: _files_by_scorer(Folder.read(video)) for video in videos}

        scorer = str(self._config.get("scorer", ""))
        scorers_found = [name for by_scorer in files.values() for name in by_scorer]
        if scorers_found and scorer not in scorers_found:
            scorer = scorers_found[0]
        if named_table and named_table.stem != _FILE_PREFIX + scorer:
            self.path = named_table
            scorer = named_table.stem.removeprefix(_FILE_PREFIX)
        if not scorer or not videos or "/" in scorer or "\\" in scorer:
            raise StudioError(f"{folder}: holds no {_DATA_FOLDER}/*/{_FILE_PREFIX}*.csv")

        tables = []
        for video, by_scorer in files.items():
            name = by_scorer.get(scorer, "")
            is_csv = name.lower().endswith(".csv")
            tables.append(video / (name if is_csv else _csv_name(scorer)))
            for other_scorer, other_name in by_scorer.items():
                if other_scorer != scorer:
                    self.offer(f"{video.name}/{other_name}", video / other_name)
        return tables

    def _choose_scheme(self) -> None:
        for twins in self._twins:
            if twins.disagreement:
                for file in (twins.csv, twins.hdf):
                    self.offer(f"{file.parent.name}/{file.name}, as the copy that is right", file)
        parts = {
            "animals": _body_parts(self._twins, unique=False),
            "unique": _body_parts(self._twins, unique=True),
        }
        category = self.use_category([name for name in parts if parts[name]])
        self._shows_unique = category == "unique"
        self.body_parts = parts[category]
        self.use_names(self.body_parts)
        self.use_edges(skeleton_edges(self._config, self.body_parts))

        tables = [twins.table for twins in self._twins]
        individuals = [name for table in tables for name in self.columns_by_individual(table)]
        self.tracks = list(dict.fromkeys(filter(track_of, individuals)))
        self.holds_tracks = bool(self.tracks)
        self.style = replace(self.style, comma=any(table.has_decimal_commas for table in tables))

    def refresh(self) -> None:
        super().refresh()
        twins = {
            path: TwinFiles(path, self._preferred_suffix)
            for path in self._csv_files
            if path.exists() or path.with_suffix(".h5").exists()
        }
        for path in self._csv_files:
            if path not in twins:
                twins[path] = self._new_twins(path, like=next(iter(twins.values()), None))
        parts = _body_parts(twins.values(), self._shows_unique)
        if self.body_parts and set(self.body_parts) != set(parts):
            raise SchemeChanged(self.path)
        self._use_twins([twins[path] for path in self._csv_files])

    def read_from_patches(self, patches: Patches) -> None:
        copies = [copy.copy(twins) for twins in self._twins]
        for twins in copies:
            if text := self.texts_in_memory.get(twins.csv):
                twins.table = DlcTable(text)
        self._use_twins(copies)

    def _use_twins(self, all_twins: list[TwinFiles]) -> None:
        image_rows = {}
        for twins in all_twins:
            names = twins.table.image_names()
            for image, row in zip(names, twins.table.rows, strict=True):
                image_rows[image] = ImageRow(twins, row)
            for image in self._unlisted_images(twins.csv.parent, names):
                image_rows[image] = ImageRow(twins, None)
        self._twins = all_twins
        self.image_rows = image_rows
        if set(self.images) != image_rows.keys():
            self.images = in_natural_order(list(image_rows))
            self._finder = ImageFinder(self.root / CONFIG_NAME, self.options.images, self.images)

    def _unlisted_images(self, folder: Path, listed: list[str]) -> list[str]:
        """Return the images in a video's folder that are yet to be labelled."""
        if folder.parent != self.root / _DATA_FOLDER:
            return []
        listed_files = {image.rpartition("/")[2] for image in listed}
        prefix = prefix_of(folder, self.root)
        return [prefix + name for name in Folder.read(folder).images if name not in listed_files]

    def _new_twins(self, csv: Path, like: TwinFiles | None) -> TwinFiles:
        """Begin the table of a folder without labels, with another's columns or the project's."""
        columns = like.table.grid.columns if like else columns_of(self._config)
        key_width = like.table.key_width if like else NEW_KEY_WIDTH
        if not columns:
            raise StudioError(f"{self.root / CONFIG_NAME}: names no body parts")
        grid = CoordinateGrid([], columns, np.empty((0, len(columns))))
        return TwinFiles(csv, table=DlcTable.of(csv, grid, key_width))

    def table_of(self, image: str) -> DlcTable:
        if image not in self.image_rows:
            raise StudioError(f"{self.path}: has no image {image}")
        return self.image_rows[image].twins.table

    def columns_by_individual(self, table: DlcTable) -> dict[str, list[list[int]]]:
        """For each individual that is shown, return the columns of each point: x and y, or none."""
        return {
            individual: [columns.get(part, []) for part in self.body_parts]
            for individual, columns in table.individuals.items()
            if (individual == UNIQUE) == self._shows_unique
        }

    def image_path(self, image: str) -> Path:
        return self._finder.path(image)

    def label_files(self, image: str) -> Sequence[Path]:
        if image not in self.image_rows:
            return []
        twins = self.image_rows[image].twins
        return [twins.csv, twins.hdf]

    def problems(self) -> list[str]:
        disagreements = filter(None, (twins.problem() for twins in self._twins))
        return [*super().problems(), *disagreements, *self.lost_images()]

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        files: dict[Path, bytes | None] = {}
        for twins in self._twins:
            if twins.csv in patches:
                files |= twins.new_contents(patches[twins.csv])
        return Plan(files, notes=("In DeepLabCut, create the training data set again.",))

    def begin_export(
        self, images: Mapping[Path, ImageFile], most_untracked: int
    ) -> tuple[list[str], Plan]:
        self.root = self.path
        self.body_parts = list(self.scheme.names)
        if self.tracks or most_untracked > 1:  # then every instance must be some individual
            numbered = (f"individual{number}" for number in count(1))
            unused = (name for name in numbered if name not in self.tracks)
            self.tracks = [*self.tracks, *islice(unused, most_untracked)]
        self.holds_tracks = bool(self.tracks)
        for name in [*self.body_parts, *self.tracks]:
            if is_formula(name):
                raise StudioError(
                    f"{self.path}: a spreadsheet would run the name {name!r} as a formula, "
                    "and DeepLabCut's table cannot mark it as text; rename it"
                )
        self._config = new_config(self.path, self.scheme, self.tracks)

        names = self._export_names(list(images))
        twins: dict[Path, TwinFiles] = {}
        self.image_rows = {}
        for name in names:
            csv = (self.root / name).with_name(_csv_name(self._config["scorer"]))
            if csv not in twins:
                twins[csv] = self._new_twins(csv, like=None)
            self.image_rows[name] = ImageRow(twins[csv], None)
        self._twins = list(twins.values())
        self.images = names
        self._export_images = dict(zip(names, images.values(), strict=True))

        # DeepLabCut reads only the folders that are named after one of the project's videos.
        self._config["video_sets"] = {f"videos/{csv.parent.name}.mp4": {} for csv in sorted(twins)}
        copies = {self.root / name: path for name, path in zip(names, images, strict=True)}
        return names, Plan({self.root / CONFIG_NAME: config_data(self._config)}, copies=copies)

    def _export_names(self, images: list[Path]) -> list[str]:
        """Name the images' copies, so that each of their folders becomes one video."""
        base = common_folder(path.parent for path in images).parent
        names = []
        for path in images:
            video = prefix_of(path.parent, base).strip("/").replace("/", "_") or "video"
            names.append(f"{_DATA_FOLDER}/{video}/{path.name}")
        refuse_undecodable(names, images, self.title)
        if len(set(names)) < len(names):
            raise StudioError(f"{base}: two of its folders would get one name in {_DATA_FOLDER}")
        return names


def track_of(individual: str) -> str | None:
    """Return the track for a table's name of an individual, unless that names no animal."""
    return None if individual in ("", UNIQUE) else individual


def _project_root(folder: Path) -> Path:
    for inner in (folder, folder.parent):
        if inner.name == _DATA_FOLDER:
            return inner.parent
    return folder


def _csv_name(scorer: str) -> str:
    return f"{_FILE_PREFIX}{scorer}.csv"


def _files_by_scorer(folder: Folder) -> dict[str, str]:
    """Return the name of each scorer's label file in a folder: the CSV, or else the HDF5."""
    names = [*folder.by_suffix.get(".h5", []), *folder.by_suffix.get(".csv", [])]
    by_scorer = {
        Path(name).stem.removeprefix(_FILE_PREFIX): name
        for name in names
        if name.startswith(_FILE_PREFIX)
    }
    return dict(sorted(by_scorer.items()))


def _body_parts(all_twins: Iterable[TwinFiles], unique: bool) -> list[str]:
    """Return the body parts of the animals, or with `unique` those of which an image has one."""
    parts: list[str] = []
    for twins in all_twins:
        for individual, columns in twins.table.individuals.items():
            if (individual == UNIQUE) == unique:
                parts += columns
    return list(dict.fromkeys(parts))
