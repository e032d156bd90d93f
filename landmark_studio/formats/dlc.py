"""DeepLabCut projects, with one animal or several."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landmark_studio.errors import StudioError
from landmark_studio.formats.config import config_data, read_config, strings
from landmark_studio.formats.dlc_config import UNIQUE, columns_of, new_config
from landmark_studio.formats.dlc_hdf import Grid
from landmark_studio.formats.dlc_twins import Labels, Twins
from landmark_studio.formats.files import peek
from landmark_studio.formats.images import ImageFile
from landmark_studio.formats.listing import (
    Folder,
    Listing,
    in_natural_order,
    prefix_of,
    refuse_undecodable,
)
from landmark_studio.formats.pairing import common_folder
from landmark_studio.formats.patched import PatchedSource, Patches
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.search import ImageFinder
from landmark_studio.formats.sheet import Row, is_formula
from landmark_studio.formats.source import Change, Plan
from landmark_studio.formats.text import Patch
from landmark_studio.labels import Points

_DATA, _PREFIX = "labeled-data", "CollectedData_"
_HEADER = re.compile(r"(?i)(?<![^\r\n])\W{0,3}(scorer|bodyparts)\b")


class DeepLabCut(PatchedSource):
    format, title, suffixes = "dlc", "DeepLabCut", (".csv", ".h5")
    holds_missing = holds_names = True
    range_rule = "a body part that this folder's table has no column for"
    _shows_unique = False

    @classmethod
    def recognises(cls, sample: str) -> bool:
        starts = {word.lower() for word in _HEADER.findall(sample)}
        return sample.startswith("HDF\r\n") or len(starts) == 2

    @classmethod
    def is_report(cls, path: Path) -> bool:
        return "likelihood" in peek(path)

    @classmethod
    def find(cls, listing: Listing) -> Iterable[Path]:
        projects: dict[Path, None] = {}
        for folder in listing.folders:
            if folder.path.parent.name == _DATA:
                project = folder.path.parents[1]
                if _scorers(folder) or (project / "config.yaml").is_file():
                    projects[max(project, listing.path, key=lambda path: len(path.parts))] = None
                continue
            for name in folder.by_suffix.get(".csv", [])[:50]:
                if not name.startswith("machinelabels") and cls.recognises(
                    peek(folder.path / name)
                ):
                    projects[folder.path / name] = None
        return projects

    def load(self, listing: Listing | None) -> None:
        opened, is_file = self.path, self.path.is_file()
        folder = opened.parent if is_file else opened
        self._preferred = opened.suffix.lower() if opened.suffix.lower() in self.suffixes else None
        self.root = next((f.parent for f in (folder, folder.parent) if f.name == _DATA), folder)
        config = self.root / "config.yaml"
        self._config = read_config(config) if config.is_file() else {}
        self._scorer = str(self._config.get("scorer", ""))
        if self._preferred and not (
            folder.parent.name == _DATA and opened.name.startswith(_PREFIX)
        ):
            self._files = [opened if self._preferred == ".csv" else opened.with_suffix(".csv")]
        else:
            self._find_files(folder, opened if self._preferred else None)
        self.refresh()
        self._settle_scheme()

    def _find_files(self, folder: Path, named: Path | None) -> None:
        names = Folder.read(self.root / _DATA).subfolders
        videos = [self.root / _DATA / name for name in names if not name.endswith("_labeled")]
        chosen = [folder] if folder.parent.name == _DATA else videos
        self.path = self.root if chosen == videos else folder
        scorers = {video: _scorers(Folder.read(video)) for video in chosen}
        known = [scorer for found in scorers.values() for scorer in found]
        if known and self._scorer not in known:
            self._scorer = known[0]
        if named and named.stem != _PREFIX + self._scorer:
            self.path, self._scorer = named, named.stem.removeprefix(_PREFIX)
        if not self._scorer or not chosen or "/" in self._scorer or "\\" in self._scorer:
            raise StudioError(f"{folder}: holds no {_DATA}/*/{_PREFIX}*.csv")
        self._files = [
            video / (name if name.lower().endswith(".csv") else f"{_PREFIX}{self._scorer}.csv")
            for video in chosen
            for name in [scorers[video].get(self._scorer, "")]
        ]
        for video, found in scorers.items():
            for scorer, name in found.items():
                if scorer != self._scorer:
                    self.offer(f"{video.name}/{name}", video / name)

    def refresh(self) -> None:
        exist = [path for path in self._files if path.exists() or path.with_suffix(".h5").exists()]
        twins = {path: Twins(path, self._preferred) for path in exist}
        for path in self._files:
            if path not in twins:
                twins[path] = Twins(path, None, self._blank(path, [*twins.values()]))
        rows: dict[str, tuple[Twins, Row | None]] = {}
        for own in map(twins.__getitem__, self._files):
            rows |= {image: (own, row) for image, row in self._rows_of(own).items()}
        self._twins, self._rows = list(twins.values()), rows
        if set(self.images) != rows.keys():
            self.images = in_natural_order(list(rows))
            self._finder = ImageFinder(self.root / "config.yaml", self.options.images, self.images)

    def _rows_of(self, twins: Twins) -> dict[str, Row | None]:
        """By image. A project's frames that are yet to be labelled have none."""
        rows: dict[str, Row | None] = dict(zip(twins.image_names(), twins.labels.rows, strict=True))
        folder, listed = twins.csv.parent, {image.rpartition("/")[2] for image in rows}
        frames = Folder.read(folder).images if folder.parent == self.root / _DATA else []
        prefix = prefix_of(folder, self.root)
        return rows | {prefix + name: None for name in frames if name not in listed}

    def _blank(self, path: Path, others: list[Twins]) -> Labels:
        """The table of a folder that has no labels yet."""
        if others:
            columns, key_width = others[0].labels.grid.columns, others[0].labels.key_width
        else:
            columns, key_width = columns_of(self._config), 3
        if not columns:
            raise StudioError(f"{self.root / 'config.yaml'}: names no body parts")
        return Labels.of(path, Grid([], columns, np.empty((0, len(columns)))), key_width)

    def _settle_scheme(self) -> None:
        parts: dict[str, dict[str, Any]] = {"animals": {}, "unique": {}}
        for twins in self._twins:
            for individual, own in twins.labels.individuals.items():
                parts["unique" if individual == UNIQUE else "animals"].update(own)
            if twins.disagreement:
                for copy in (twins.csv, twins.hdf):
                    self.offer(f"{copy.parent.name}/{copy.name}, as the copy that is right", copy)
        category = self.use_category([name for name in parts if parts[name]])
        self._shows_unique, self._parts = category == "unique", list(parts[category])
        skeleton = self._config.get("skeleton")
        bones = [bone for bone in map(strings, skeleton or []) if len(bone) == 2]
        index = {name: number for number, name in enumerate(self._parts)}
        if any(name for twins in self._twins for name in twins.labels.individuals):
            self.extras = "names of individuals"
        self.use_names(self._parts)
        self.use_edges([(index.get(a, -1), index.get(b, -1)) for a, b in bones])
        self.style = replace(self.style, comma=self._twins[0].labels.style.comma)

    def problems(self) -> list[str]:
        problems = super().problems() + [p for twins in self._twins if (p := twins.problem())]
        return problems + self.lost_images()

    def image_path(self, image: str) -> Path:
        return self._finder.path(image)

    def label_files(self, image: str) -> Sequence[Path]:
        twins = self._rows[image][0] if image in self._rows else None
        return [twins.csv, twins.hdf] if twins else []

    def _slots(self, labels: Labels) -> list[list[list[int]]]:
        """For each individual that is shown, the columns of each point."""
        return [
            [parts.get(part, []) for part in self._parts]
            for individual, parts in labels.individuals.items()
            if (individual == UNIQUE) == self._shows_unique
        ]

    def has_labels(self, image: str) -> bool:
        return bool(self.records(image))

    def records(self, image: str) -> list[Record]:
        twins, row = self._rows.get(image, (None, None))
        if twins is None or row is None:
            return []
        labels = twins.labels
        cells = labels.sheet.cells(row.span, labels.width)
        records = [
            Record.of(
                labels.text, row.span, [[cells[c] for c in p] for p in slot], extra=(labels, slot)
            )
            for slot in self._slots(labels)
        ]
        return [record for record in records if record.values.present.any()]

    def _table_of(self, image: str) -> Labels:
        if image not in self._rows:
            raise StudioError(f"{self.path}: has no image {image}")
        return self._rows[image][0].labels

    def capacity(self, image: str) -> int | None:
        return len(self._slots(self._table_of(image)))

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        lacking = [
            not all(point) for point in zip(*self._slots(self._table_of(image)), strict=True)
        ]
        return super().out_of_range(image, values) | np.array(lacking or True)

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        labels, slot = record.extra
        labels.sheet.write(patch, record.span, _words([slot[index]], [point]))

    def remove(self, patch: Patch, record: Record) -> None:
        labels, slot = record.extra
        labels.sheet.write(patch, record.span, {column: "" for point in slot for column in point})

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        labels, row = self._table_of(change.image), self._rows[change.image][1]
        slots, records = self._slots(labels), self.records(change.image)
        kept = [slots.index(r.extra[1]) for r, new in zip(records, change.kept, strict=True) if new]
        free = [number for number in range(len(slots)) if number not in kept]
        free.sort(key=lambda number: number < max(kept, default=0))  # keep the order if it can be
        words: dict[int, str] = {}
        for number, shape in zip(free, shapes, strict=False):
            words |= _words(slots[number], shape.points)
        patch = patches.of(labels.text)
        if row:
            labels.sheet.write(patch, row.span, words)
        else:
            values = [words.get(column, "") for column in range(labels.key_width, labels.width)]
            patch.append_lines([labels.sheet.line([*labels.key_for(change.image), *values])])

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        files: dict[Path, bytes | None] = {}
        for twins in self._twins:
            if twins.csv in patches:
                files |= twins.files(patches[twins.csv])
        return Plan(files, ("In DeepLabCut, create the training data set again.",))

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        self.root, self._parts = self.path, list(self.scheme.names)
        for part in filter(is_formula, self._parts):
            raise StudioError(
                f"{self.path}: a spreadsheet would run the landmark name {part!r} as a formula, "
                "and DeepLabCut's table cannot mark it as text; rename the landmark"
            )
        config = new_config(self.path, self._parts, self.scheme.edges, most)
        self._config, base = config, common_folder(path.parent for path in images).parent
        videos = [prefix_of(path.parent, base).strip("/").replace("/", "_") for path in images]
        names = [
            f"{_DATA}/{v or 'video'}/{path.name}" for v, path in zip(videos, images, strict=True)
        ]
        refuse_undecodable(names, images, self.title)
        if len(set(names)) < len(names):
            raise StudioError(f"{base}: two of its folders would get one name in {_DATA}")
        files = [(self.root / name).with_name(f"{_PREFIX}{config['scorer']}.csv") for name in names]
        twins = {path: Twins(path, None, self._blank(path, [])) for path in set(files)}
        self._twins, self.images = list(twins.values()), names
        self._rows = {name: (twins[path], None) for name, path in zip(names, files, strict=True)}
        self._exported = dict(zip(names, images.values(), strict=True))
        # DeepLabCut reads only the folders that are named after one of the project's videos.
        config["video_sets"] = {f"videos/{path.parent.name}.mp4": {} for path in sorted(twins)}
        copies = {self.root / name: path for name, path in zip(names, images, strict=True)}
        return names, Plan({self.root / "config.yaml": config_data(config)}, copies=copies)


def _scorers(folder: Folder) -> dict[str, str]:
    """The names of a folder's label files, by scorer."""
    names = [name for suffix in (".h5", ".csv") for name in folder.by_suffix.get(suffix, [])]
    own = [name for name in names if name.startswith(_PREFIX)]
    return dict(sorted({Path(name).stem.removeprefix(_PREFIX): name for name in own}.items()))


def _words(slot: Sequence[Sequence[int]], points: Sequence[Point]) -> dict[int, str]:
    return {
        column: word
        for columns, point in zip(slot, points, strict=True)
        for column, word in zip(columns, point[:2], strict=False)
        if word is not None
    }
