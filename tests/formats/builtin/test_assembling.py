"""Instances whose points and boxes are separate shapes, as labelme, CVAT and dlib have them."""

import json

import numpy as np
import pytest
from box_sets import (
    IMAGES,
    LEFT_BOX,
    RIGHT_BOX,
    box_set,
    cvat_box,
    cvat_file,
    cvat_points,
    dot,
    labelme_file,
    labelme_shape,
    rectangle,
)
from format_kit import add, mark, move, points, save, write

from landmark_studio.formats import OpenOptions, open_source

CLICKS = dot("p", 10, 20), dot("p", 50, 20), dot("q", 70, 40), dot("q", 30, 40)
BY_BOX = [[[10, 20], [30, 40]], [[50, 20], [70, 40]]]
DIALS = rectangle("dial", LEFT_BOX), rectangle("dial", RIGHT_BOX)


def labelme(folder, *shapes):
    return open_source(write(folder, {"a.png": None, "a.json": labelme_file(*shapes)}))


def cvat(folder, *images):
    return open_source(write(folder, IMAGES | {"l.xml": cvat_file(*images)}))


def shapes_in(source):
    return [instance.points.tolist() for instance in source.read("a.png")]


def test_ungrouped_points_belong_to_the_rectangle_round_them(tmp_path):
    source = labelme(tmp_path, *DIALS, *CLICKS)
    assert shapes_in(source) == BY_BOX
    assert "the box round them" in source.problems()[0]
    before = (tmp_path / "a.json").read_text()
    save(source, move(source, "a.png", 0, (11, 20)))
    assert (tmp_path / "a.json").read_text() == before.replace("10.5", "11.5")


def test_a_rectangle_round_several_objects_is_none_of_them(tmp_path):
    source = labelme(tmp_path, rectangle("tray", (0, 0, 80, 60)), *DIALS, *CLICKS)
    assert shapes_in(source) == BY_BOX
    assert "labelled tray" in source.problems()[-1]


def test_a_point_just_outside_its_rectangle_stays_with_it(tmp_path):
    source = labelme(tmp_path, *DIALS, *CLICKS[:3], dot("q", 30, 57))
    assert shapes_in(source) == [[[10, 20], [30, 57]], BY_BOX[1]]


def test_rectangles_round_parts_do_not_split_an_object(tmp_path):
    parts = rectangle("head", LEFT_BOX), rectangle("tail", RIGHT_BOX)
    assert shapes_in(labelme(tmp_path, *parts, CLICKS[0], CLICKS[2])) == [[[10, 20], [70, 40]]]


def test_turned_boxes_without_a_group_hold_points_too(tmp_path):
    corners = np.array([(20, 4), (38, 30), (20, 56), (2, 30)])
    boxes = [labelme_shape("rotation", "dial", np.add(corners, (x, 0)).tolist()) for x in (0, 40)]
    assert shapes_in(labelme(tmp_path, *boxes, *CLICKS)) == BY_BOX


def test_a_new_instance_gets_a_rectangle_where_groups_have_one(tmp_path):
    source = open_source(write(box_set(tmp_path, "labelme grouped"), {"c.png": None}))
    save(source, add(source, "c.png", [[20, 20], [30, 40]]))
    box, *dots = json.loads((tmp_path / "c.json").read_text())["shapes"]
    assert box | {"description": ""} == rectangle("cat", [19.5, 18.5, 31.5, 42.5], 0) | {
        "description": ""
    }
    assert [shape["group_id"] for shape in dots] == [0, 0]


def test_a_set_of_rectangles_takes_its_landmarks_from_the_pose_file(tmp_path):
    source = labelme(write(tmp_path, {"pose.yaml": "classes:\n  dial: [tip, hub]\n"}), *DIALS)
    assert source.scheme.names == ("tip", "hub")
    assert list(source.waiting_boxes("a.png")) == [0, 1]


@pytest.mark.parametrize(("named", "shown"), [("b.png", "b.png"), ("renamed.png", "a.png")])
def test_labelme_goes_by_image_path_unless_that_is_out_of_date(tmp_path, named, shown):
    source = open_source(write(tmp_path, IMAGES | {"a.json": labelme_file(*CLICKS, image=named)}))
    assert source.image_path("a.png") == tmp_path / shown
    assert named in source.problems()[0]


def test_points_of_another_shape_type_are_named(tmp_path):
    source = labelme(tmp_path, CLICKS[0], labelme_shape("points", "q", [[1, 2], [3, 4]]))
    assert "type 'points' are not shown" in source.problems()[0]


def test_dlib_names_ignored_boxes_and_parts_with_decimals(tmp_path):
    boxes = "<box ignore='1'/><box><part name='0' x='10.5' y='3'/></box>"
    xml = f"<dataset><images><image file='a.png'>{boxes}</image></images></dataset>"
    source = open_source(write(tmp_path, IMAGES | {"l.xml": xml}))
    assert points(source) == [[10.5, 3]]
    assert "ignore" in source.problems()[0] and "decimals" in source.problems()[1]


def test_cvat_points_with_a_label_each_are_one_instance(tmp_path):
    clicks = [("p", 10, 20, 1), ("p", 50, 20, 2), ("q", 70, 40, 2), ("q", 30, 40, 1)]
    source = cvat(tmp_path, [cvat_points(name, [(x, y)], group) for name, x, y, group in clicks])
    assert source.scheme.names == ("p", "q")
    assert shapes_in(source) == BY_BOX
    save(source, mark(source, "a.png", 1))
    assert source.read("a.png")[0].present.tolist() == [True, False]
    save(source, move(source, "a.png", 1, (30, 40)))
    assert shapes_in(source) == BY_BOX
    assert points(open_source(tmp_path, OpenOptions(category="q")), number=1) == [[70, 40]]


def test_cvat_points_that_count_things_are_not_joined(tmp_path):
    cells = [cvat_points(label, [(x, 5)]) for x, label in enumerate(["live"] * 5 + ["dead"] * 2)]
    source = cvat(tmp_path, cells)
    assert (source.category, len(source.read("a.png"))) == ("live", 5)


def test_cvat_boxes_of_other_things_are_named_and_left_alone(tmp_path):
    cat = [cvat_box("cat", LEFT_BOX), cvat_points("pose", BY_BOX[0])]
    source = cvat(tmp_path, cat, [cvat_box("car", RIGHT_BOX)])
    assert source.read("b.png") == ()
    assert "labelled car" in source.problems()[-1]
