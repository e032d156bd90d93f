import numpy as np
import pytest

from landmark_studio.labels import Instance, Scheme, State, builtin_scheme
from landmark_studio.labels.derive import match_schemes, select_points
from landmark_studio.support.errors import StudioError

BIOID, IBUG, PAPER = map(builtin_scheme, ["bioid-20", "ibug-68", "paper-4"])
POINTS = np.random.default_rng(0).uniform(0, 100, (68, 2))


def test_the_papers_four_points_come_from_bioid():
    four = select_points(BIOID, "paper-4")
    expected = [POINTS[0], POINTS[1], POINTS[14], POINTS[[2, 3, 17, 18]].sum(axis=0) / 4]
    assert four.scheme == PAPER
    np.testing.assert_allclose(four.points(POINTS[:20]), expected)


def test_a_list_mixes_groups_points_and_means():
    scheme = select_points(BIOID, "eyes, nose_tip,lips = upper_lip_top + lower_lip_bottom").scheme
    assert scheme.names[-2:] == ("nose_tip", "lips")
    assert scheme.mirror == ((0, 1), (2, 5), (3, 4))
    assert scheme.edges == ((2, 0), (0, 3), (4, 1), (1, 5))
    assert (scheme.ruler, scheme.groups["mouth"]) == ((0, 1), (7,))


def test_a_one_sided_subset_has_no_mirror_pairs():
    assert select_points(BIOID, "right_pupil,left_pupil,left_temple").scheme.mirror == ()


@pytest.mark.parametrize("state", [State.OCCLUDED, State.MISSING])
def test_a_mean_has_the_worst_state_of_its_parts(state):
    instance = Instance.of(POINTS[:20]).marked([17], state)
    derived = select_points(BIOID, "paper-4").instance(instance)
    assert list(derived.states) == [State.VISIBLE] * 3 + [state]
    assert derived.key == instance.key


@pytest.mark.parametrize(
    ("text", "cause"),
    [("nose_top", "did you mean 'nose_tip'"), ("m=chin+", "no point"), (",", "A")],
)
def test_a_bad_list_names_its_cause(text, cause):
    with pytest.raises(StudioError, match=cause):
        select_points(BIOID, text)


@pytest.mark.parametrize(("labels", "other"), [(BIOID, PAPER), (PAPER, BIOID), (IBUG, PAPER)])
def test_a_point_that_one_side_lacks_is_derived_there(labels, other):
    ours, theirs = match_schemes(select_points(labels, None), other)
    assert set(ours.scheme.names) == set(PAPER.names)
    assert (ours.source, theirs.source, theirs.scheme) == (labels, other, ours.scheme)


def test_names_decide_the_order():
    ours, theirs = match_schemes(select_points(PAPER, None), Scheme("r", PAPER.names[::-1]))
    np.testing.assert_array_equal(theirs.points(POINTS[:4][::-1]), ours.points(POINTS[:4]))


def test_a_users_mean_is_taken_on_both_sides():
    chosen = select_points(BIOID, "m=right_mouth_corner+left_mouth_corner")
    assert match_schemes(chosen, IBUG)[1].parts == ((48, 54),)


def test_unnamed_points_match_in_order_only_if_as_many():
    _, theirs = match_schemes(select_points(BIOID, "nose"), Scheme.numbered(20))
    assert theirs.parts == ((14,), (15,), (16,))
    with pytest.raises(StudioError, match="no point names in common"):
        match_schemes(select_points(Scheme.numbered(12), None), Scheme.numbered(15))
