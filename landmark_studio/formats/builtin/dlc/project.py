"""Finding and opening the files of a DeepLabCut project, and laying out a new one for an export.

    project/config.yaml
    project/labeled-data/VIDEO/CollectedData_SCORER.csv, .h5, and the images

A scorer is a person who labels. A lone CSV outside any project opens too, such as that of
Lightning Pose. Tables and config.yaml may differ in their body parts: all of them are shown.
"""

import copy
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from landmark_studio.formats.builtin.dlc.config import (
    UNIQUE,
    columns_of,
    new_config,
    skeleton_edges,
    track_of,
)
from landmark_studio.formats.builtin.dlc.files import (
    CONFIG_NAME,
    DATA_FOLDER,
    FILE_PREFIX,
    csv_name,
    files_by_scorer,
    is_project_table,
    project_root,
)
from landmark_studio.formats.builtin.dlc.grid import CoordinateGrid, Key
from landmark_studio.formats.builtin.dlc.machine_labels import (
    MACHINE_PREFIX,
    cutoffs_of,
    machine_label_files,
)
from landmark_studio.formats.builtin.dlc.new_project import (
    frame_file_name,
    image_names,
    plan_upright_copies,
    video_sets,
)
from landmark_studio.formats.builtin.dlc.remarks import (
    NOT_FOR_TRAINING,
    hidden_row_remarks,
    table_remarks,
)
from landmark_studio.formats.builtin.dlc.table import NEW_KEY_WIDTH, DlcTable, refuse_formulas
from landmark_studio.formats.builtin.dlc.twins import TwinFiles
from landmark_studio.formats.patching.source import PatchingSource
from landmark_studio.formats.source import Plan, SchemeChanged
from landmark_studio.formats.syntax.delimited import Row
from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.formats.syntax.text import as_in_file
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
from landmark_studio.media.video.frame import VideoFrame
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import peek_text
from landmark_studio.support.sampling import even_sample
from landmark_studio.support.wording import printable

_ROW_TITLE = re.compile(  # at the start of a line, or in a mirrored table at its end
    r'(?im)(?:^|\r)\W{0,3}(scorer|bodyparts)\b|[,;\t]"?(scorer|bodyparts)"?\r?$'
)
_CONFIG_KEY = re.compile(r"(?m)^(multianimal)?bodyparts\s*:")
_PHOTOS_CHECKED = 20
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
    _machine_label_files: Sequence[Path] = ()

    @classmethod
    def recognises(cls, sample: str) -> bool:
        row_starts = {"".join(words).lower() for words in _ROW_TITLE.findall(sample)}
        is_hdf5 = sample.startswith("HDF\r\n")  # its signature, less a first byte that is no text
        return is_hdf5 or len(row_starts) == 2

    @classmethod
    def is_report(cls, path: Path) -> bool:
        return "likelihood" in peek_text(path)

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        found = []
        for folder in listing.folders:
            if folder.path.parent.name == DATA_FOLDER:
                project = folder.path.parents[1]
                if files_by_scorer(folder) or _CONFIG_KEY.search(peek_text(project / CONFIG_NAME)):
                    # The user may have opened only a part of the project.
                    found.append(project if project.is_relative_to(listing.path) else listing.path)
            else:
                for name in folder.by_suffix.get(".csv", [])[:_FILES_PEEKED_AT]:
                    path = folder.path / name
                    if not name.startswith(MACHINE_PREFIX) and cls.recognises(peek_text(path)):
                        found.append(path)
        return list(dict.fromkeys(found))

    def load(self, listing: Listing | None) -> None:
        opened = self.path
        folder = opened.parent if opened.is_file() else opened
        suffix = opened.suffix.lower()
        named_table = opened if suffix in self.suffixes else None
        self._preferred_suffix = suffix if named_table else None
        self.root = project_root(folder)
        config_file = self.root / CONFIG_NAME
        self._config = read_config(config_file) if config_file.is_file() else {}
        self.cutoffs = cutoffs_of(self._config)

        self._is_project = not named_table or is_project_table(named_table)
        if self._is_project:
            self._csv_files = self._find_tables(folder, named_table)
        else:
            self._csv_files = [opened if suffix == ".csv" else opened.with_suffix(".csv")]
        if self._holds_machine_labels and folder.parent.name == DATA_FOLDER and self._config:
            self.refined_in = folder
        self.refresh()
        self._choose_scheme()

    def _find_tables(self, folder: Path, named_table: Path | None) -> list[Path]:
        """Return one scorer's CSV for each video that was opened, and offer those of others."""
        data = Folder.read(self.root / DATA_FOLDER)
        all_videos = [data.path / name for name in data.subfolders if not name.endswith("_labeled")]
        videos = [folder] if folder.parent.name == DATA_FOLDER else all_videos
        self.path = self.root if videos == all_videos else folder
        folders = list(map(Folder.read, videos))
        files = {folder.path: files_by_scorer(folder) for folder in folders}
        self._machine_label_files = [file for each in folders for file in machine_label_files(each)]

        scorer = str(self._config.get("scorer", ""))
        scorers_found = [name for by_scorer in files.values() for name in by_scorer]
        if scorers_found and scorer not in scorers_found:
            scorer = scorers_found[0]
        if named_table and named_table.stem != FILE_PREFIX + scorer:
            self.path = named_table
            scorer = named_table.stem.removeprefix(FILE_PREFIX)
        if not scorer or not videos or "/" in scorer or "\\" in scorer:
            raise StudioError(f"{folder}: holds no {DATA_FOLDER}/*/{FILE_PREFIX}*.csv")

        tables = []
        for video, by_scorer in files.items():
            name = by_scorer.get(scorer, "")
            is_csv = name.lower().endswith(".csv")
            tables.append(video / (name if is_csv else csv_name(scorer)))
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
            "animals": self._parts_in(self._twins, unique=False),
            "unique": self._parts_in(self._twins, unique=True),
        }
        category = self.use_category([name for name in parts if parts[name]])
        self._shows_unique = category == "unique"
        self.body_parts = parts[category]
        self.use_names(self.body_parts)
        self.use_edges(skeleton_edges(self._config, self.body_parts))
        self.holds_edges = self._has_config

        tables = [twins.table for twins in self._twins]
        individuals = [name for table in tables for name in table.individuals]
        individuals += [
            printable(column[1]) for column in self._config_columns(self._twins) if len(column) == 4
        ]
        if self._shows_unique:
            individuals = []
        self.tracks = list(dict.fromkeys(filter(track_of, individuals)))
        self.holds_tracks = bool(self.tracks)
        self.style = replace(self.style, comma=any(table.has_decimal_commas for table in tables))

    def _config_columns(self, all_twins: Iterable[TwinFiles]) -> list[Key]:
        """Return the columns that config.yaml asks for, unless it is for another kind of table."""
        levels = {len(twins.table.header.rows) for twins in all_twins}
        columns = columns_of(self._config) if self._is_project else []
        return [column for column in columns if len(column) in levels]

    def _parts_in(self, all_twins: Collection[TwinFiles], unique: bool) -> list[str]:
        """Return the body parts of the animals, or with `unique` those that belong to none."""
        parts: list[str] = []
        for twins in all_twins:
            for individual, columns in twins.table.individuals.items():
                if (individual == UNIQUE) == unique:
                    parts += columns
        for _, *owner, part, _ in self._config_columns(all_twins):
            if (owner == [UNIQUE]) == unique:
                parts.append(printable(part))
        return list(dict.fromkeys(parts))

    def wanted_columns(self) -> list[Key]:
        """Return the columns that a table needs for all that is shown, with no scorer's name."""
        individuals = [UNIQUE] if self._shows_unique else self.tracks
        owners = [(), *((as_in_file(name),) for name in individuals)]
        return [
            ("", *owner, as_in_file(part), axis)
            for owner in owners
            if owner or not self._shows_unique
            for part in self.body_parts
            for axis in "xy"
        ]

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
        parts = self._parts_in(twins.values(), self._shows_unique)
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
        image_rows: dict[str, ImageRow] = {}
        for twins in all_twins:
            names = twins.table.image_names()
            for image, row in zip(names, twins.table.rows, strict=True):
                # A copy of a folder has rows for the images of the original.
                has_row = image in image_rows and image_rows[image].row is not None
                if not has_row or (self.root / image).parent == twins.csv.parent:
                    image_rows[image] = ImageRow(twins, row)
            for image in self._unlisted_images(twins.csv.parent, names):
                image_rows.setdefault(image, ImageRow(twins, None))
        self._twins = all_twins
        self.image_rows = image_rows
        if set(self.images) != image_rows.keys():
            self.images = in_natural_order(list(image_rows))
            self._finder = ImageFinder(self.root / CONFIG_NAME, self.options.images, self.images)

    def _unlisted_images(self, folder: Path, listed: list[str]) -> list[str]:
        """Return the images in a video's folder that are yet to be labelled."""
        if folder.parent != self.root / DATA_FOLDER:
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
        shown = [name for name in table.individuals if (name == UNIQUE) == self._shows_unique]
        if "" not in table.individuals:  # it has a header row of individuals, so it can take more
            shown += [UNIQUE] if self._shows_unique else self.tracks
        return {
            name: [table.individuals.get(name, {}).get(part, []) for part in self.body_parts]
            for name in shown
        }

    def image_path(self, image: str) -> Path:
        return self._finder.path(image)

    def label_files(self, image: str) -> Sequence[Path]:
        if image not in self.image_rows:
            return []
        return self.image_rows[image].twins.files

    def machine_label_files(self) -> list[Path]:
        return list(self._machine_label_files)

    def problems(self) -> list[str]:
        disagreements = filter(None, (twins.problem() for twins in self._twins))
        tables = [twins.table for twins in self._twins if twins.table.rows]
        config = self._config if self._is_project else {}
        return [
            *super().problems(),
            *disagreements,
            *([NOT_FOR_TRAINING] if self._holds_machine_labels else []),
            *table_remarks(tables, self.wanted_columns(), config),
            *hidden_row_remarks(tables, self.table_of),
            *self._turned_photo_remarks(),
            *self.lost_images(),
        ]

    def _turned_photo_remarks(self) -> list[str]:
        for image in even_sample(self.images, _PHOTOS_CHECKED):
            if self.reference(image).ignores_a_turn():
                return [
                    f"Photos such as {image} have an EXIF turn, which DeepLabCut's trainer applies "
                    "and its labels ignore. An export as DeepLabCut makes upright copies."
                ]
        return []

    @property
    def _holds_machine_labels(self) -> bool:
        return self.path.is_file() and self.path.name.startswith(MACHINE_PREFIX)

    @property
    def _has_config(self) -> bool:
        return self._is_project and bool(columns_of(self._config))

    @classmethod
    def frame_file_name(cls, frame: VideoFrame) -> str:
        return frame_file_name(frame)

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
        refuse_formulas(self.path, [*self.body_parts, *self.tracks])
        self._config = new_config(self.path, self.scheme, self.tracks)

        names = image_names(images)
        refuse_undecodable(names, images, self.title)
        twins: dict[Path, TwinFiles] = {}
        self.image_rows = {}
        for name in names:
            csv = (self.root / name).with_name(csv_name(self._config["scorer"]))
            if csv not in twins:
                twins[csv] = self._new_twins(csv, like=None)
            self.image_rows[name] = ImageRow(twins[csv], None)
        self._twins = list(twins.values())
        self.images = names
        self._export_images = {
            name: image.by_rule(True) for name, image in zip(names, images.values(), strict=True)
        }

        self._config["video_sets"] = video_sets(self._export_images)
        plan = plan_upright_copies({self.root / name: self.reference(name) for name in names})
        plan.files[self.root / CONFIG_NAME] = config_data(self._config)
        return names, plan
