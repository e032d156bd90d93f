"""DeepLabCut projects, with one animal or several."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count, islice
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from landmark_studio.formats.builtin.dlc.config import UNIQUE, columns_of, new_config
from landmark_studio.formats.builtin.dlc.hdf import Grid
from landmark_studio.formats.builtin.dlc.twins import Labels, Twins
from landmark_studio.formats.excerpts import Excerpt
from landmark_studio.formats.patching.pairing import common_folder
from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.formats.record import Point, Record, Shape
from landmark_studio.formats.source import Change, Plan, Rewrite, SchemeChanged
from landmark_studio.formats.syntax.delimited import Row, is_formula
from landmark_studio.formats.syntax.items import Items, Lines
from landmark_studio.formats.syntax.text import Patch, Patches, Span
from landmark_studio.formats.syntax.yaml_config import config_data, read_config, strings
from landmark_studio.labels import Instances, Points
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
from landmark_studio.support.files import peek

_DATA, _PREFIX = "labeled-data", "CollectedData_"
_HEADER = re.compile(r"(?i)(?<![^\r\n])\W{0,3}(scorer|bodyparts)\b")


T = TypeVar("T")


class _Slot(NamedTuple):
    """The columns of one individual in a table: x and y for each body part."""

    labels: Labels
    individual: str
    columns: list[list[int]]


class DeepLabCut(PatchedSource):
    format, title, suffixes = "dlc", "DeepLabCut", (".csv", ".h5")
    has_firm_ids = holds_missing = holds_names = True
    range_rule = "a body part that this folder's table has no column for"
    _shows_unique = False
    _parts: Sequence[str] = ()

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
        super().refresh()
        exist = [path for path in self._files if path.exists() or path.with_suffix(".h5").exists()]
        twins = {path: Twins(path, self._preferred) for path in exist}
        for path in self._files:
            if path not in twins:
                twins[path] = Twins(path, None, self._blank(path, [*twins.values()]))
        if self._parts and set(self._parts) != set(_parts_in(twins.values(), self._shows_unique)):
            raise SchemeChanged(self.path)
        self._adopt([twins[path] for path in self._files])

    def take_texts(self, patches: Patches) -> None:
        super().take_texts(patches)
        twins = list(map(copy.copy, self._twins))
        for own in twins:
            if text := self.texts_in_memory.get(own.csv):
                own.labels = Labels(text)
        self._adopt(twins)

    def _adopt(self, twins: list[Twins]) -> None:
        rows: dict[str, tuple[Twins, Row | None]] = {}
        for own in twins:
            rows |= {image: (own, row) for image, row in self._rows_of(own).items()}
        self._twins, self._rows = twins, rows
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
        parts = {"animals": _parts_in(self._twins, False), "unique": _parts_in(self._twins, True)}
        for twins in self._twins:
            if twins.disagreement:
                for file in (twins.csv, twins.hdf):
                    self.offer(f"{file.parent.name}/{file.name}, as the copy that is right", file)
        category = self.use_category([name for name in parts if parts[name]])
        self._shows_unique, self._parts = category == "unique", list(parts[category])
        skeleton = self._config.get("skeleton")
        bones = [bone for bone in map(strings, skeleton or []) if len(bone) == 2]
        index = {name: number for number, name in enumerate(self._parts)}
        named = (self._track(name) for twins in self._twins for name in self._slots(twins.labels))
        self.tracks = list(dict.fromkeys(filter(None, named)))
        self.holds_tracks = bool(self.tracks)
        self.use_names(self._parts)
        self.use_edges([(index.get(a, -1), index.get(b, -1)) for a, b in bones])
        self.style = replace(self.style, comma=any(t.labels.style.comma for t in self._twins))

    def problems(self) -> list[str]:
        problems = super().problems() + [p for twins in self._twins if (p := twins.problem())]
        return problems + self.lost_images()

    def image_path(self, image: str) -> Path:
        return self._finder.path(image)

    def label_files(self, image: str) -> Sequence[Path]:
        twins = self._rows[image][0] if image in self._rows else None
        return [twins.csv, twins.hdf] if twins else []

    def _slots(self, labels: Labels) -> dict[str, list[list[int]]]:
        """For each individual that is shown, the columns of each point."""
        return {
            individual: [parts.get(part, []) for part in self._parts]
            for individual, parts in labels.individuals.items()
            if (individual == UNIQUE) == self._shows_unique
        }

    def _track(self, individual: str) -> str | None:
        return None if individual in ("", UNIQUE) else individual

    def has_labels(self, image: str) -> bool:
        return bool(self.records(image))

    def records(self, image: str) -> list[Record]:
        twins, row = self._rows.get(image, (None, None))
        if twins is None or row is None:
            return []
        labels = twins.labels
        cells = labels.sheet.cells(row.span, labels.width)
        records = []
        for individual, slot in self._slots(labels).items():
            own = [[cells[column] for column in point] for point in slot]
            record = Record.of(labels.text, row.span, own, extra=_Slot(labels, individual, slot))
            if record.values.present.any():
                record.values = replace(record.values, track=self._track(individual))
                records.append(record)
        return records

    def id_of(self, image: str, record: Record) -> str | None:
        return record.extra.individual

    def own_numbers(self, image: str) -> list[int] | None:
        individuals = list(self._slots(self._table_of(image)))
        return [individuals.index(record.extra.individual) for record in self.records(image)]

    def _table_of(self, image: str) -> Labels:
        if image not in self._rows:
            raise StudioError(f"{self.path}: has no image {image}")
        return self._rows[image][0].labels

    def capacity(self, image: str) -> int | None:
        return len(self._slots(self._table_of(image)))

    def out_of_range(self, image: str, values: Points) -> NDArray[np.bool_]:
        slots = self._slots(self._table_of(image)).values()
        lacking = [not all(point) for point in zip(*slots, strict=True)]
        return super().out_of_range(image, values) | np.array(lacking or True)

    def with_tracks(
        self, change: Change, records: list[Record], unsupported: list[str]
    ) -> Instances:
        """An instance that names no individual is taken only if just one is left."""
        taken = {r.extra.individual for r, new in zip(records, change.kept, strict=False) if new}
        free = [name for name in self._slots(self._table_of(change.image)) if name not in taken]
        if not self.holds_tracks:
            return super().with_tracks(change, records, unsupported)
        added = []
        for one in sorted(change.added, key=lambda one: one.track is None):
            is_last = one.track is None and len(free) == 1
            if (track := free[0] if is_last else one.track) in free:
                free.remove(track)
                added.append(replace(one, track=track))
            elif track is None:
                unsupported.append("an instance until you say which individual it is")
            else:
                unsupported.append(f"{track}, who is in the image already or has no columns")
        return tuple(added)

    def write_point(self, patch: Patch, record: Record, index: int, point: Point) -> None:
        labels, _, columns = record.extra
        labels.sheet.write(patch, record.span, _words([columns[index]], [point]))

    def remove(self, patch: Patch, record: Record) -> None:
        labels, _, columns = record.extra
        labels.sheet.write(patch, record.span, dict.fromkeys(chain(*columns), ""))

    def add_all(self, patches: Patches, change: Change, shapes: list[Shape]) -> None:
        slots, words = self._slots(self._table_of(change.image)), dict[int, str]()
        for shape in shapes:
            words |= _words(slots[shape.values.track or next(iter(slots))], shape.points)
        self._write_cells(patches, change.image, words)

    def _write_cells(self, patches: Patches, image: str, words: dict[int, str]) -> None:
        """The image gets a row if it has none."""
        labels, row = self._table_of(image), self._rows[image][1]
        patch = patches.of(labels.text)
        if row:
            labels.sheet.write(patch, row.span, words)
            return

        def new_row() -> dict[int, str]:
            cells = dict(enumerate(labels.key_for(image)))
            line = (cells.get(column, "") for column in range(labels.width))
            patch.last_steps.append(lambda: patch.append_lines([labels.sheet.line(line)]))
            return cells

        patch.shared(image, new_row).update(words)

    def vacancy(self, image: str) -> str | None:
        return "" if image in self._rows and self._rows[image][1] is None else None

    def vacate(self, patch: Patch, change: Change, records: list[Record]) -> bool:
        """The row goes, unless it holds more or is the last: HDF5 cannot hold a table of none."""
        labels, row = self._table_of(change.image), self._rows[change.image][1]
        own = {column for record in records for column in chain(*record.extra.columns)}
        gone = patch.shared("vacated", list[str])
        if row is None or len(gone) + 1 == len(labels.rows):
            return False
        if any(row.values[c] for c in range(labels.key_width, len(row.values)) if c not in own):
            return False
        gone.append(change.image)
        patch.delete(row.span)
        return True

    def pieces(self, record: Record) -> dict[str, Span]:
        cells = (record.cells[index] for index in range(len(self._parts)))
        return self._by_piece(record.extra.individual, cells)

    def items(self, image: str) -> Items:
        return Lines(self._table_of(image).text, [])  # its cells are only ever overwritten

    def context(self, image: str, record: Record) -> dict[str, object]:
        return {"individual": record.extra.individual}

    def revert(self, patches: Patches, image: str, record: Record, excerpt: Excerpt) -> None:
        self._write_excerpt(patches, image, record.extra.individual, excerpt)

    def put_back(self, patches: Patches, rewrite: Rewrite, excerpt: Excerpt) -> None:
        individual = excerpt.context["individual"]
        if any(record.extra.individual == individual for record in self.staying(rewrite)):
            raise StudioError(f"{rewrite.image}: the columns of {individual} are taken")
        self._write_excerpt(patches, rewrite.image, individual, excerpt)

    def _write_excerpt(self, patches: Patches, image: str, who: str, excerpt: Excerpt) -> None:
        columns = self._by_piece(who, self._slots(self._table_of(image)).get(who, ()))
        pieces = excerpt.pieces
        words = {at: pieces[name].text if name in pieces else "" for name, at in columns.items()}
        self._write_cells(patches, image, words)

    def _by_piece(self, individual: str, points: Iterable[Sequence[T]]) -> dict[str, T]:
        return {
            f"{individual}/{part}/{axis}": value
            for part, point in zip(self._parts, points, strict=False)
            for axis, value in zip("xy", point, strict=False)
        }

    def finish(self, patches: Patches, changes: Sequence[Change]) -> Plan:
        files: dict[Path, bytes | None] = {}
        for twins in self._twins:
            if twins.csv in patches:
                files |= twins.files(patches[twins.csv])
        return Plan(files, ("In DeepLabCut, create the training data set again.",))

    def begin(self, images: Mapping[Path, ImageFile], most: int) -> tuple[list[str], Plan]:
        self.root, self._parts = self.path, list(self.scheme.names)
        if self.tracks or most > 1:
            numbered = (f"individual{number}" for number in count(1))
            spare = (name for name in numbered if name not in self.tracks)
            self.tracks = [*self.tracks, *islice(spare, most)]
        for name in filter(is_formula, [*self._parts, *self.tracks]):
            raise StudioError(
                f"{self.path}: a spreadsheet would run the name {name!r} as a formula, "
                "and DeepLabCut's table cannot mark it as text; rename it"
            )
        self.holds_tracks = bool(self.tracks)
        config = new_config(self.path, list(self._parts), self.scheme.edges, self.tracks)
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


def _parts_in(tables: Iterable[Twins], unique: bool) -> list[str]:
    """The body parts of the animals, or those of which an image has one."""
    owners = (item for twins in tables for item in twins.labels.individuals.items())
    parts = (part for who, own in owners if (who == UNIQUE) == unique for part in own)
    return list(dict.fromkeys(parts))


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
