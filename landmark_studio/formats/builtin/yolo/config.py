"""The YAML file that describes a YOLO data set: its classes, and the number and names of points."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from landmark_studio.formats.syntax.text import is_small_number
from landmark_studio.formats.syntax.yaml_config import config_data, read_config, strings, yaml_files
from landmark_studio.labels import Scheme
from landmark_studio.media.listing import Folder
from landmark_studio.support.errors import StudioError

type YoloConfig = Mapping[str, Any]

KEYPOINT_SHAPE_KEY = re.compile(r"(?m)^kpt_shape\s*:")

_LEVELS_SEARCHED = 3
_MOST_CLASSES = 10_000


class YoloClass(NamedTuple):
    name: str
    point_names: list[str]  # empty if the file does not name them


def configs_near(label_folder: Path, listed: Mapping[Path, Folder]) -> dict[Path, YoloConfig]:
    """Return the readable YAML files in a folder and those above it, nearest first.

    `listed` has folders that need not be listed again.
    """
    configs: dict[Path, YoloConfig] = {}
    for folder in [label_folder, *label_folder.parents[:_LEVELS_SEARCHED]]:
        for path in yaml_files(listed.get(folder) or Folder.read(folder)):
            with suppress(StudioError):
                configs[path] = read_config(path)
    return configs


def files_like(config: YoloConfig, files: Mapping[Path, YoloConfig]) -> list[Path]:
    """Return the file that has this content, and those beside it that are for the same data."""
    own = next((path for path in files if config and files[path] == config), None)
    keys = "path", "train", "kpt_shape", "classes"
    return [
        path
        for path, other in files.items()
        if own and path.parent == own.parent
        if all(other.get(key) == config.get(key) for key in keys)
    ]


def scheme_statements(configs: Iterable[YoloConfig]) -> list[object]:
    """Collect all that the files say about the points, in order to notice when that changes."""
    keys = "kpt_shape", "kpt_names", "classes"
    return [config[key] for config in configs for key in keys if key in config]


def keypoint_shape(config: YoloConfig) -> tuple[str, ...]:
    """Return `kpt_shape` as it is spelled: the number of points, and of values for each."""
    return tuple(strings(config.get("kpt_shape")))


def read_classes(config: YoloConfig) -> dict[int, YoloClass]:
    """Return the classes by their number."""
    if isinstance(config.get("classes"), dict):  # as X-AnyLabeling lists them
        listed = [YoloClass(name, strings(points)) for name, points in config["classes"].items()]
        return dict(enumerate(listed))

    # Ultralytics has `names` as a list or by number, and `kpt_names` by number or by name.
    names = config.get("names")
    if not isinstance(names, dict):
        names = {str(number): name for number, name in enumerate(strings(names))}
    point_names = config.get("kpt_names")
    if not isinstance(point_names, dict):
        point_names = {}
    classes = {}
    for number, name in islice(names.items(), _MOST_CLASSES):
        if is_small_number(number) and isinstance(name, str):
            points = point_names.get(number) or point_names.get(name)
            classes[int(number)] = YoloClass(name, strings(points))
    return classes


def pose_classes(configs: Iterable[YoloConfig]) -> dict[str, list[str]]:
    """Return each class with the names of its points, from X-AnyLabeling's file among these."""
    for config in configs:
        if isinstance(config.get("classes"), dict):
            return {name: points for name, points in read_classes(config).values() if points}
    return {}


def mirror_pairs(config: YoloConfig, count: int) -> tuple[tuple[int, int], ...] | None:
    """Return the pairs of points that `flip_idx` swaps, or None unless it orders `count` points."""
    flipped = [int(word) for word in strings(config.get("flip_idx")) if word.isdecimal()]
    if sorted(flipped) != list(range(count)):
        return None
    return tuple(
        (index, other)
        for index, other in enumerate(flipped)
        if index < other and flipped[other] == index
    )


def new_config_data(scheme: Scheme) -> bytes:
    """Return the data.yaml of an export."""
    config = {
        "train": "images",
        "val": "images",
        "names": {0: "object"},
        "kpt_shape": [len(scheme), 3],
        "kpt_names": {0: list(scheme.names)},
    }
    if scheme.mirror:
        config["flip_idx"] = scheme.mirrored_order().tolist()
    return config_data(config)
