"""The config.yaml of a DeepLabCut project."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from landmark_studio.formats.syntax.text import as_in_file
from landmark_studio.formats.syntax.yaml_config import strings

UNIQUE = "single"  # the individual that owns the body parts of which an image has one


def columns_of(config: Mapping[str, Any]) -> list[tuple[str, ...]]:
    parts: list[tuple[str, ...]] = [(part,) for part in strings(config.get("bodyparts"))]
    if shared := strings(config.get("multianimalbodyparts")):
        parts = [(who, part) for who in strings(config.get("individuals")) for part in shared]
        parts += [(UNIQUE, part) for part in strings(config.get("uniquebodyparts"))]
    scorer = str(config.get("scorer"))
    return [(scorer, *map(as_in_file, part), axis) for part in parts for axis in "xy"]


def new_config(
    root: Path, parts: list[str], edges: Iterable[tuple[int, int]], individuals: Sequence[str]
) -> dict[str, Any]:
    config = {"Task": root.name, "scorer": "studio", "date": "", "project_path": str(root)}
    several = {
        "individuals": list(individuals),
        "uniquebodyparts": [],
        "multianimalbodyparts": parts,
        "bodyparts": "MULTI!",
    }
    return {
        **config,
        "multianimalproject": bool(individuals),
        **(several if individuals else {"bodyparts": parts}),
        "skeleton": [[parts[a], parts[b]] for a, b in edges],
        "TrainingFraction": [0.95],
        "iteration": 0,
    }
