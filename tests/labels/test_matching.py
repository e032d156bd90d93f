import numpy as np
import pytest

from landmark_studio.labels import Scheme, builtin_scheme
from landmark_studio.labels.matching import match_shapes, ruler_length

FACE = np.array([[30.0, 40], [70, 40], [50, 60], [50, 80]])


def without(points, *indices):
    points = points.copy()
    points[list(indices)] = np.nan
    return points


def test_each_label_gets_its_own_object_in_any_order():
    found = [FACE + 200, FACE + 3, FACE + 1]
    assert match_shapes([FACE, FACE + 199, FACE + 4], found) == [2, 0, 1]


def test_a_neighbouring_face_matches_no_label():
    assert match_shapes([FACE], [FACE + np.array([75, 0])]) == [None]
    assert match_shapes([FACE], []) == [None]


def test_a_bad_fit_is_still_the_same_object():
    assert match_shapes([FACE], [FACE + np.array([0, 20])]) == [0]


def test_one_object_serves_one_label():
    assert match_shapes([FACE + 5, FACE], [FACE + 1]) == [None, 0]


def test_partial_shapes_match_by_the_points_they_have():
    assert match_shapes([without(FACE, 0, 1, 2)], [FACE + 100, FACE + 2]) == [1]
    assert match_shapes([without(FACE, 0, 3)], [without(FACE, 1, 2)]) == [0]
    assert match_shapes([without(FACE, 0, 1, 2, 3)], [FACE]) == [None]


def test_the_ruler_falls_back_to_the_size_of_the_shape():
    scheme = builtin_scheme("paper-4")
    assert ruler_length(scheme, FACE) == 40
    assert ruler_length(scheme, without(FACE, 0, 1)) == pytest.approx(20)
    assert ruler_length(Scheme.numbered(2), FACE[:2]) == pytest.approx(40)
    assert np.isnan(ruler_length(scheme, without(FACE, 0, 1, 2)))
