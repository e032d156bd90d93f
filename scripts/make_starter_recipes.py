"""Write resources/starter_recipes.json, which gives other face schemes from the starter's points.

    python scripts/make_starter_recipes.py ../shared/data/facelab

Each landmark that the starter lacks becomes a weighted sum of the starter's points on the same part
of the face. The weights are fitted on the Face Research Lab's faces alone.
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
from facelab_faces import FACELAB, in_scheme, read_faces

from landmark_studio.labels import builtin_scheme
from landmark_studio.labels.derive import STANDARD_RECIPES

OUT = Path(__file__).parents[1] / "resources" / "starter_recipes.json"
STARTER = builtin_scheme("starter-face")
SCHEMES = ("paper-4", "face-5", "bioid-20", "ibug-68", "muct-76", "wflw-98")

# The starter's points that a landmark is made of, by the first pattern that its name matches.
# A * stands for the landmark's own side, and a + for both. No lip or lid leans on the opposite
# one, because the lab's mouths are all shut and its eyes all open.
PARTS = {
    "temple|contour|outline|jawline": "+ear_base_5 *jaw_1 *jaw_3 chin *eye_outer *brow_outer",
    "brow": "*brow_outer *brow_top_2 *brow_inner",
    "upper_lid": "*eye_outer *upper_lid *eye_inner",
    "lower_lid": "*eye_outer *lower_lid *eye_inner",
    "bridge|nose_top": "+eye_inner +nose_side_3 nose_bottom",
    "nos": "+nose_side_3 +nose_wing +nostril_top nose_bottom",
    "inner_mouth_corner": "+mouth_corner",
    "upper_lip": "*mouth_corner +upper_lip upper_lip_top",
    "lower_lip": "*mouth_corner +lower_lip_2 lower_lip_bottom",
    "mouth_opening": "upper_lip_bottom lower_lip_top",
}
# Shut mouths cannot show how the inner lips curve. These lie on a parabola through the corners.
FIXED = {
    f"{near}_inner_{lip}_lip": {
        centre: 0.9,
        f"{near}_mouth_corner": 0.21,
        f"{far}_mouth_corner": -0.11,
    }
    for near, far in (("right", "left"), ("left", "right"))
    for lip, centre in (("upper", "upper_lip_bottom"), ("lower", "lower_lip_top"))
}
FIXED["nose_base"] = {"nose_bottom": 1.0}
FIXED["mouth_centre"] = dict.fromkeys(STANDARD_RECIPES["mouth_centre"], 0.25)

# These are in eye distances.
NOISE = 0.03  # the starter's own error, which large weights would amplify
STRAIN = 0.15  # for each eye distance between two points: how freely one moves without the other
TURN = 0.12, 0.08  # how far the middle of a turned face typically moves, across and down
MEAN_WEIGHT = 100  # of the error on the mean face, which every face would share
DECIMALS = 3


def parts_of(name: str) -> list[str]:
    words = next(words for pattern, words in PARTS.items() if re.search(pattern, name))
    words = re.sub(r"\+(\w+)", r"right_\1 left_\1", words)
    return words.replace("*", name.partition("_")[0] + "_").split()


def upright(faces: np.ndarray) -> np.ndarray:
    """Return the faces and their mirror images as x + iy, with the pupils at -0.5 and 0.5."""
    z = faces @ (1, 1j)
    z = np.concatenate([z, -z[:, FACELAB.mirrored_order()].conj()])
    right, left = z[:, :1], z[:, 1:2]
    return (z - right) / (left - right) - 0.5


def turned(z: np.ndarray, tip: complex, random: np.random.Generator) -> np.ndarray:
    """Turn the head a little: the face moves within its outline, and the nose moves more."""

    def bump(width: float, height: float) -> np.ndarray:
        return np.exp(-0.5 * (((z - tip).real / width) ** 2 + ((z - tip).imag / height) ** 2))

    return z + complex(*random.normal(0, TURN)) * (bump(0.8, 1.2) + 0.5 * bump(0.2, 0.3))


def fit_weights(parts: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return weights that add up to 1, and give (faces,) `target` from (faces, k) `parts`."""
    offsets = parts - target[:, None]
    mean = offsets.mean(axis=0, keepdims=True)
    cost = (offsets.conj().T @ offsets / len(offsets) + MEAN_WEIGHT * mean.conj().T @ mean).real
    cost += np.diag(NOISE**2 + (STRAIN * np.abs(mean[0])) ** 2)
    weights = np.linalg.solve(cost, np.ones(len(cost)))
    weights = np.round(weights / weights.sum(), DECIMALS)
    weights[weights.argmax()] += 1 - weights.sum()
    return np.round(weights, DECIMALS)


def recipes_for(scheme: str, faces: np.ndarray) -> dict[str, dict[str, float]]:
    random = np.random.default_rng(0)
    names = builtin_scheme(scheme).names
    shapes = []
    for face in faces:
        points = np.column_stack([face.real, face.imag])
        z = np.vstack([in_scheme(points, "starter-face"), in_scheme(points, scheme)]) @ (1, 1j)
        shapes.append(turned(z, in_scheme(points, "face-5")[2] @ (1, 1j), random))
    given, targets = np.split(np.array(shapes), [len(STARTER)], axis=1)

    recipes = {}
    for name, target in zip(names, targets.T, strict=True):
        if name in STARTER.names:
            continue
        if name in FIXED:
            recipes[name] = FIXED[name]
        else:
            parts = parts_of(name)
            weights = fit_weights(given[:, list(map(STARTER.names.index, parts))], target)
            recipes[name] = {
                part: weight for part, weight in zip(parts, weights.tolist(), strict=True) if weight
            }
    return recipes


def main() -> None:
    faces = upright(read_faces(Path(sys.argv[1])))
    blocks = []
    for scheme in SCHEMES:
        recipes = recipes_for(scheme, faces)
        lines = [f'    "{name}": {json.dumps(recipe)}' for name, recipe in recipes.items()]
        blocks.append(f'  "{scheme}": {{\n' + ",\n".join(lines) + "\n  }")
    OUT.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main()
