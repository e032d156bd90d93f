"""Write resources/mean_shapes.json, by which unnamed points are recognised as a face's.

    python scripts/make_mean_shapes.py ../shared/data/facelab

Every shape is read off the mean of the Face Research Lab's faces, whose licence allows that.
"""

import json
import sys
from pathlib import Path

import numpy as np

from landmark_studio.formats import OpenOptions, open_source, read_dataset
from landmark_studio.labels import Points, builtin_scheme

OUT = Path(__file__).parents[1] / "resources" / "mean_shapes.json"
FACELAB = builtin_scheme("facelab-189")
SCHEMES = ("bioid-20", "starter-face", "ibug-68", "muct-76", "wflw-98", "facelab-189")

# Landmarks that the lab's scheme lacks, each as the mean of some that it has. A name without a
# side stands for the right one and the left one.
STAND_INS = {
    "temple": "ear_base_1",
    "nostril": "nostril_top",
    "nose_top": "nose_side_1",
    "nose_middle": "nose_side_3",
    "nose_base_outer": "nostril_outer",
    "nose_base_inner": "columella",
    "brow_2": "brow_top_1",
    "brow_3": "brow_top_2",
    "brow_4": "brow_top_3 brow_top_4",
    "brow_upper_outer": "brow_top_1",
    "brow_upper_middle": "brow_top_2",
    "brow_upper_inner": "brow_top_3 brow_top_4",
    "brow_lower_outer": "brow_bottom_1",
    "brow_lower_middle": "brow_bottom_1 brow_bottom_2",
    "brow_lower_inner": "brow_bottom_2",
    "brow_lower_end": "brow_inner",
    "upper_lip_side": "upper_lip",
    "upper_lip_middle": "lip_peak",
    "lower_lip_side": "lower_lip_1",
    "lower_lip_middle": "lower_lip_2",
    "inner_mouth_corner": "mouth_corner upper_lip_inner_1",
    "inner_upper_lip": "upper_lip_inner_2",
    "inner_lower_lip": "lower_lip_inner_2",
}
OUTLINE = ("ear_base_1", "ear_base_3", "ear_base_5", "jaw_1", "jaw_2", "jaw_3", "jaw_4")
BRIDGE_NAMES = (
    ("nose_bridge_1", "nose_bridge_2", "nose_bridge_3"),
    ("nose_bridge_top", "nose_bridge_upper", "nose_bridge_lower"),
)


def mean_face(folder: Path) -> dict[str, Points]:
    """Return the mean position of each landmark, once the faces have one centre and size."""
    dataset = read_dataset(open_source(folder, OpenOptions(scheme=FACELAB)))
    faces = np.array([each.points for sample in dataset.samples for each in sample.instances])
    faces -= faces.mean(axis=1, keepdims=True)
    faces /= faces.std(axis=(1, 2), keepdims=True)
    return dict(zip(FACELAB.names, faces.mean(axis=0), strict=True))


def spread_along(line: list[Points], count: int) -> Points:
    """Return points at equal distances on a line, from its start to just before its end."""
    distances = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=1)])
    wanted = np.linspace(0, distances[-1], count, endpoint=False)
    return np.column_stack([np.interp(wanted, distances, axis) for axis in np.transpose(line)])


def add_other_landmarks(face: dict[str, Points]) -> None:
    for side in ("right", "left"):
        for name, parts in STAND_INS.items():
            points = [face[f"{side}_{part}"] for part in parts.split()]
            face[f"{side}_{name}"] = np.mean(points, axis=0)
        outline = [*(face[f"{side}_{name}"] for name in OUTLINE), face["chin"]]
        for name, points in {
            "contour": spread_along(outline, 8),
            "outline": spread_along(outline, 16),
            "jawline": spread_along(outline, 7)[1:],  # after the temple
        }.items():
            face |= {f"{side}_{name}_{number}": point for number, point in enumerate(points, 1)}
    face["nose_base"] = face["nose_bottom"]
    face["nose_tip"] = (face["right_nose_wing_top"] + face["left_nose_wing_top"]) / 2
    face["mouth_opening"] = (face["upper_lip_bottom"] + face["lower_lip_top"]) / 2
    between_eyes = (face["right_pupil"] + face["left_pupil"]) / 2
    for names in BRIDGE_NAMES:
        face |= dict(zip(names, spread_along([between_eyes, face["nose_tip"]], 3), strict=True))


def main() -> None:
    face = mean_face(Path(sys.argv[1]))
    add_other_landmarks(face)
    lines = []
    for stem in SCHEMES:
        shape = np.round([face[name] for name in builtin_scheme(stem).names], 2)
        lines.append(f'  "{stem}": {json.dumps(shape.tolist())}')
    OUT.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
