"""Letting the YAML files of a Lightning Pose project follow a change to its table's landmarks.

A trainer's configuration has them under `data`, by name and by index. The app's project.yaml has
only their names. The copies that trained models keep, in folders of their own, stay as they are.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.formats.syntax.yaml_config import read_config, strings, yaml_files
from landmark_studio.formats.syntax.yaml_editing import YamlEditor
from landmark_studio.labels.scheme_change import SchemeChange
from landmark_studio.media.listing import Folder
from landmark_studio.media.search import clean_name
from landmark_studio.support.errors import StudioError

NO_CONFIG = "If Lightning Pose trains on this table, give its configuration the new keypoints too."

_NAMES = "keypoint_names"
_COUNT = "num_keypoints"
_PCA_COLUMNS = "columns_for_singleview_pca"
_MIRRORED = "mirrored_column_matches"
_TOLERANCES = ("losses", "temporal", "epsilon")  # one number, or one for each keypoint

type _Config = Mapping[str, Any]


def write_configs(patches: Patches, table: Path, change: SchemeChange) -> None:
    """Change the files that describe the table, beside it or in the folder `configs` there."""
    if not (change.moves_points or change.renamed):
        return
    for path, config in _configs_near(table):
        if set(strings(config.get(_NAMES))) == set(change.old.names):
            YamlEditor(patches, path).set([_NAMES], change.new.names)
        elif _trains_on(config.get("data"), table, change):
            editor = YamlEditor(patches, path)
            for keys, value in _new_settings(config, change):
                editor.set(keys, value)


def _configs_near(table: Path) -> Iterator[tuple[Path, _Config]]:
    for folder in table.parent, table.parent / "configs":
        for path in yaml_files(Folder.read(folder)):
            with suppress(StudioError):  # it may be about anything
                yield path, read_config(path)


def _trains_on(data: Any, table: Path, change: SchemeChange) -> bool:
    """Several views have a table each. The first counts, so that no index is moved twice."""
    if not isinstance(data, dict):
        return False
    first_table, *_ = strings(data.get("csv_file")) or [str(data.get("csv_file"))]
    if Path(clean_name(first_table)).name != table.name:
        return False
    if names := strings(data.get(_NAMES)):
        return set(names) == set(change.old.names)
    return data.get(_COUNT) == str(len(change.old))


def _new_settings(config: _Config, change: SchemeChange) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield the keys and the new value of each setting that the file has and that changes."""
    data = config["data"]
    if strings(data.get(_NAMES)):
        yield ("data", _NAMES), change.new.names
    if _COUNT in data and len(change.new) != len(change.old):
        yield ("data", _COUNT), len(change.new)
    if not change.moves_points:
        return

    moved = {str(old): new for old, new in change.new_index.items()}
    for key in _PCA_COLUMNS, _MIRRORED:  # the second is flat where each view has its own table
        if indices := strings(data.get(key)):
            yield ("data", key), [moved[index] for index in indices if index in moved]
    match data.get(_MIRRORED):
        case [list(), *_] as views:  # a keypoint that one view loses has no match in the others
            matches = zip(*map(strings, views), strict=False)
            kept = [match for match in matches if set(match) <= moved.keys()]
            lists = [[moved[match[view]] for match in kept] for view in range(len(views))]
            yield ("data", _MIRRORED), lists
    match config:
        case {"losses": {"temporal": {"epsilon": list(values)}}} if len(values) == len(change.old):
            yield _TOLERANCES, change.carry(values)
