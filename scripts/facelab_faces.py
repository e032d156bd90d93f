"""The Face Research Lab's faces, with the landmarks of the other face schemes placed on them.

The places follow each scheme's definition, such as "evenly along the outline". No labels of
another data set have a part in them.
"""

from pathlib import Path

import numpy as np

from landmark_studio.formats import OpenOptions, open_source, read_dataset
from landmark_studio.labels import Points, builtin_scheme
from landmark_studio.labels.derive import STANDARD_RECIPES

FACELAB = builtin_scheme("facelab-189")

# Landmarks that the lab's scheme lacks, each as the mean of some that it has. A name without a
# side stands for the right one and the left one.
STAND_INS = {
    "temple": "ear_base_1",
    "nostril": "nostril_top nostril_outer nostril_inner",
    "nose_top": "nose_side_2",
    "nose_middle": "nose_side_4 nose_wing_top",
    "nose_base_outer": "nostril_outer nose_wing_bottom",
    "nose_base_inner": "columella nostril_outer",
    "brow_2": "brow_top_1",
    "brow_3": "brow_top_2",
    "brow_4": "brow_top_3 brow_top_3 brow_top_4",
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


def read_faces(folder: Path) -> np.ndarray:
    """Return the (faces, 189, 2) points, each face with the same centre and size."""
    dataset = read_dataset(open_source(folder, OpenOptions(scheme=FACELAB)))
    faces = np.array([each.points for sample in dataset.samples for each in sample.instances])
    faces -= faces.mean(axis=1, keepdims=True)
    return faces / faces.std(axis=(1, 2), keepdims=True)


def spread_along(line: list[Points], count: int) -> Points:
    """Return points at equal distances on a line, from its start to just before its end."""
    distances = np.cumsum([0, *np.linalg.norm(np.diff(line, axis=0), axis=1)])
    wanted = np.linspace(0, distances[-1], count, endpoint=False)
    return np.column_stack([np.interp(wanted, distances, axis) for axis in np.transpose(line)])


def in_scheme(points: Points, scheme: str) -> Points:
    """Return the landmarks of a built-in scheme for a face with the lab's 189 `points`."""
    face = dict(zip(FACELAB.names, points, strict=True))
    add_other_landmarks(face)
    if scheme == "ibug-68":
        divide_lids_in_three(face)
    return np.array([face[name] for name in builtin_scheme(scheme).names])


def divide_lids_in_three(face: dict[str, Points]) -> None:
    """The other schemes have three points on a lid, at its quarters."""
    for side in ("right", "left"):
        for lid in (f"{side}_upper_lid", f"{side}_lower_lid"):
            names = [f"{side}_eye_outer", f"{lid}_outer", lid, f"{lid}_inner", f"{side}_eye_inner"]
            _, outer, inner = spread_along([face[name] for name in names], 3)
            face |= {f"{lid}_outer": outer, f"{lid}_inner": inner}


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
    face["nose_tip"] = (face["right_nose_wing"] + face["left_nose_wing"]) / 2
    lips = STANDARD_RECIPES["mouth_centre"]
    face["mouth_centre"] = np.mean([face[name] for name in lips], axis=0)
    face["mouth_opening"] = (face["upper_lip_bottom"] + face["lower_lip_top"]) / 2
    between_eyes = (face["right_pupil"] + face["left_pupil"]) / 2
    for names in BRIDGE_NAMES:
        face |= dict(zip(names, spread_along([between_eyes, face["nose_tip"]], 3), strict=True))
