"""The starter's points give those of the other built-in face schemes."""

import json
from importlib.resources import files

import numpy as np
import pytest

from landmark_studio.labels import Scheme, builtin_scheme
from landmark_studio.labels.derive import match_schemes, select_points
from landmark_studio.labels.landmark_map import LandmarkMap
from landmark_studio.labels.starter_recipes import starter_serves

STARTER = builtin_scheme("starter-face")
MEANS = json.loads((files("landmark_studio.resources") / "mean_shapes.json").read_bytes())
FACE = np.array(MEANS["starter-face"])
EYE_DISTANCE = np.linalg.norm(FACE[0] - FACE[1])
SERVED = ["bioid-eyes", "paper-4", "face-5", "bioid-20", "ibug-68", "muct-76", "wflw-98"]


@pytest.mark.parametrize("name", SERVED)
def test_a_face_scheme_follows_at_any_place_size_and_angle(name):
    scheme = builtin_scheme(name)
    assert starter_serves(scheme)
    convert = LandmarkMap.between(STARTER, scheme).points
    turn = np.array([[30, 40], [-40, 30]])
    np.testing.assert_allclose(convert(FACE @ turn + 900), convert(FACE) @ turn + 900)
    if name in MEANS:
        assert np.abs(convert(FACE) - MEANS[name]).max() < 0.03 * EYE_DISTANCE


@pytest.mark.parametrize("name", SERVED)
def test_an_evaluation_compares_the_points_that_are_proposed(name):
    scheme = builtin_scheme(name)
    _, from_model = match_schemes(select_points(scheme, None), STARTER)
    assert from_model.scheme.names[: len(scheme)] == scheme.names
    proposed = LandmarkMap.between(STARTER, scheme).points(FACE)
    np.testing.assert_allclose(from_model.points(FACE)[: len(scheme)], proposed)


def test_a_part_of_a_face_scheme_is_served_but_no_other_object():
    assert starter_serves(Scheme.named(["chin", "nose_tip", "right_contour_3"]))
    for scheme in Scheme.named(["nose_tip", "tail"]), Scheme.numbered(68), Scheme.named([]):
        assert not starter_serves(scheme)
    assert not starter_serves(builtin_scheme("facelab-189"))
