"""The config.yaml of a DeepLabCut project."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from landmark_studio.formats.builtin.dlc.grid import Key
from landmark_studio.formats.syntax.text import as_in_file
from landmark_studio.formats.syntax.yaml_config import strings
from landmark_studio.labels import Scheme

UNIQUE = "single"
"""DeepLabCut's name for the individual that owns the body parts of which an image has only one."""


def track_of(individual: str) -> str | None:
    """Return the track for a table's name of an individual, unless that names no animal."""
    return None if individual in ("", UNIQUE) else individual


def columns_of(config: Mapping[str, Any]) -> list[Key]:
    """Return the columns that a table of this project has."""
    parts: list[Key] = []
    if animal_parts := strings(config.get("multianimalbodyparts")):
        for individual in strings(config.get("individuals")):
            parts += [(individual, part) for part in animal_parts]
        parts += [(UNIQUE, part) for part in strings(config.get("uniquebodyparts"))]
    else:
        parts += [(part,) for part in strings(config.get("bodyparts"))]
    scorer = str(config.get("scorer"))
    return [(scorer, *map(as_in_file, part), axis) for part in parts for axis in "xy"]


def skeleton_edges(config: Mapping[str, Any], parts: Sequence[str]) -> list[list[int]]:
    """Return the project's skeleton as indices in `parts`, with -1 for a part that is not."""
    index_of = {part: index for index, part in enumerate(parts)}
    bones = map(strings, config.get("skeleton") or [])
    return [[index_of.get(part, -1) for part in bone] for bone in bones]


def new_config(root: Path, scheme: Scheme, individuals: Sequence[str]) -> dict[str, Any]:
    """Return the configuration of an export. Without `individuals` it is for a single animal."""
    config: dict[str, Any] = {
        "Task": root.name,
        "scorer": "studio",
        "date": "",
        "project_path": str(root),
        "multianimalproject": bool(individuals),
    }
    if individuals:
        config["individuals"] = list(individuals)
        config["uniquebodyparts"] = []
        config["multianimalbodyparts"] = list(scheme.names)
        config["bodyparts"] = "MULTI!"
    else:
        config["bodyparts"] = list(scheme.names)
    config["skeleton"] = [[scheme.names[start], scheme.names[end]] for start, end in scheme.edges]
    config["TrainingFraction"] = [0.95]
    config["iteration"] = 0
    return config
