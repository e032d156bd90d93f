"""COCO files as converters, other data sets and models write them."""

import json

import pytest
from box_sets import IMAGES, coco_file
from format_kit import add, move, points, save, write
from small_sets import change, contents

from landmark_studio import Edit, State, Workspace, change_scheme, info
from landmark_studio.formats import OpenOptions, open_source

SHAPE = [[10, 20], [30, 40]]


def annotation(flag=2, **members):
    keypoints = [10, 20, flag, 30, 40, flag]
    return {"id": 1, "image_id": 1, "category_id": 1, "keypoints": keypoints, **members}


def coco(folder, *annotations, **parts):
    return open_source(write(folder, IMAGES | {"l.json": coco_file(annotations, **parts)}))


def saved(folder):
    return json.loads((folder / "l.json").read_text())["annotations"]


def test_v1_is_visible_in_a_set_without_v2(tmp_path):
    source = coco(tmp_path, annotation(1))
    assert source.read("a.png")[0].states.tolist() == [State.VISIBLE] * 2
    assert "v=1 is read as visible" in source.problems()[0]


def test_v1_is_occluded_in_an_export_of_the_first_release(tmp_path):
    category = {"id": 1, "name": "object", "keypoints": ["p", "q"], "skeleton": []}
    source = coco(tmp_path, annotation(1), categories=[category])
    assert source.read("a.png")[0].states.tolist() == [State.OCCLUDED] * 2


def test_a_set_without_placed_points_gets_the_usual_flags(tmp_path):
    source = coco(tmp_path, annotation(0), categories=[{"id": 1}])
    save(source, move(source, "a.png", 0, (5, 6)))
    assert saved(tmp_path)[0]["keypoints"][:3] == [5, 6, 2]


def test_a_new_annotation_has_the_members_of_its_neighbours(tmp_path):
    source = coco(tmp_path, annotation(center=[1, 1], scale=0.5, segmentation=[[1, 2]]))
    save(source, add(source, "b.png", SHAPE))
    new = saved(tmp_path)[1]
    assert (new["center"], new["scale"], new["segmentation"]) == ([20, 30], 0.12, [])


@pytest.mark.parametrize("ids", [(1, 2), ("1", "2")])
def test_ids_match_as_text_or_as_numbers_and_new_ones_are_alike(tmp_path, ids):
    source = coco(tmp_path, annotation(id="41", image_id="1", category_id="1"), ids=ids)
    assert points(source) == SHAPE
    assert bool(source.problems()) == (ids == (1, 2))
    save(source, add(source, "b.png", SHAPE))
    assert (saved(tmp_path)[1]["id"], saved(tmp_path)[1]["image_id"]) == ("42", ids[1])


def test_skipped_annotations_are_counted(tmp_path):
    source = coco(tmp_path, annotation(), annotation(iscrowd=1), {"image_id": 1, "category_id": 9})
    assert len(source.read("a.png")) == 1
    assert [sentence[-2:] for sentence in source.problems()] == ["1.", "1."]


def test_images_by_id_and_a_list_for_each_point(tmp_path):
    content = {
        "images": {"1": "a.png", "2": "b.png"},
        "annotations": [{"image_id": 1, "keypoints": [[10, 20, 1], [30, 40, 1]]}],
    }
    source = open_source(write(tmp_path, IMAGES | {"l.json": json.dumps(content)}))
    save(source, move(source, "a.png", 1, (31, 41)), add(source, "b.png", SHAPE))
    assert [each["keypoints"][1] for each in saved(tmp_path)] == [[31, 41, 1], [30, 40, 1]]


@pytest.fixture
def whole_body(tmp_path):
    hands = {"lefthand_kpts": [7, 8, 1.0] * 21, "lefthand_valid": True}
    hands |= {"righthand_kpts": [0.0] * 63, "righthand_valid": False, "righthand_box": [0] * 4}
    coco(tmp_path, annotation(**hands), categories=[{"id": 1, "name": "person"}])
    return tmp_path


def test_a_new_whole_body_has_blank_parts(whole_body):
    source = open_source(whole_body)
    save(source, add(source, "b.png", SHAPE))
    new = saved(whole_body)[1]
    assert (new["lefthand_kpts"], new["lefthand_valid"]) == ([0] * 63, False)


def test_a_hand_is_edited_in_place_and_removed_without_its_person(whole_body):
    original = contents(whole_body)
    with Workspace.open(whole_body, OpenOptions(category="person lefthand")) as workspace:
        assert workspace.instances("a.png")[0].states.tolist() == [State.VISIBLE] * 21
        workspace.apply(change(workspace, "a.png", lambda hand: hand.placed([0], [9, 10])))
        workspace.save()
        assert saved(whole_body)[0]["lefthand_kpts"][:4] == [9, 10, 1, 7]
        workspace.apply(Edit("Remove", {"a.png": ()}))
        workspace.save()
        [person] = saved(whole_body)
        assert (person["keypoints"], person["lefthand_valid"]) == (annotation()["keypoints"], False)
        while workspace.undo():
            workspace.save()
    assert contents(whole_body) == original


def test_a_hand_that_gets_points_becomes_valid_and_gets_a_box(whole_body):
    source = open_source(whole_body, OpenOptions(category="person righthand"))
    save(source, move(source, "a.png", 0, (20, 30)))
    [person] = saved(whole_body)
    assert (person["righthand_valid"], person["righthand_box"]) == (True, [19.5, 29.5, 1, 1])


def results(image_id):
    keypoints = [10, 20, 0.9, 30, 40, 0.2]
    return json.dumps(
        [{"image_id": image_id, "category_id": 1, "keypoints": keypoints, "score": 2}]
    )


@pytest.mark.parametrize("image_id", [139, "139", "000139.png"])
def test_results_find_their_images_by_name_or_number(tmp_path, image_id):
    source = open_source(write(tmp_path, {"000139.png": None, "r.json": results(image_id)}))
    assert source.images == ["000139.png"] and points(source) == SHAPE
    save(source, move(source, "000139.png", 0, (11, 20)))
    assert (tmp_path / "r.json").read_text() == results(image_id).replace("[10", "[11")


def test_results_take_images_and_names_from_the_annotations_beside_them(tmp_path):
    assert coco(write(tmp_path, {"r.json": results(2)}), annotation()).path.name == "l.json"
    source = open_source(tmp_path / "r.json")
    assert source.scheme.names == ("p", "q") and points(source, "b.png") == SHAPE


def test_an_absurd_area_stays_when_the_box_follows(tmp_path):
    source = coco(tmp_path, annotation(bbox=[10, 20, 20, 20], area=10**400))
    save(source, move(source, "a.png", 1, (35, 40)))
    assert (saved(tmp_path)[0]["bbox"], saved(tmp_path)[0]["area"]) == ([10, 20, 25, 20], 10**400)


def test_info_does_not_call_the_open_classes_other_labels(tmp_path):
    categories = [
        {"id": number, "name": name, "keypoints": list(names)}
        for number, name, names in [(1, "male", "pq"), (2, "female", "pq"), (3, "egg", "rs")]
    ]
    annotations = [annotation(id=number, category_id=number) for number in (1, 2, 3)]
    coco(tmp_path, *annotations, categories=categories)
    assert info(tmp_path)["other_labels"] == ["l.json: egg"]


def test_a_crowd_follows_a_change_of_its_categorys_scheme(tmp_path):
    crowds = [annotation(0, id=id, category_id=id - 1, iscrowd=1) for id in (2, 3)]
    change_scheme(coco(tmp_path, annotation(), *crowds).path, lambda scheme: scheme.add("r"))
    assert [len(each["keypoints"]) for each in saved(tmp_path)] == [9, 9, 6]
