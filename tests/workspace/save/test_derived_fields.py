"""Boxes, areas and visibility flags after an edit or an export."""

import json
import re

import numpy as np
import pytest
from small_sets import change, contents, move, write_image

import landmark_studio as studio
from landmark_studio import Edit, Instance, OpenOptions, State

WIDTH, HEIGHT = 160, 48
POINTS = (20, 10), (40, 30), (30, 20)


def coco(box):
    left, top, right, bottom = box
    annotation = {"id": 1, "image_id": 1, "keypoints": [v for xy in POINTS for v in (*xy, 2)]}
    size = right - left, bottom - top
    annotation |= {"bbox": [left, top, *size], "area": size[0] * size[1]}
    images, kinds = [{"id": 1, "file_name": "a.png"}], [{"id": 1, "keypoints": ["a", "b", "c"]}]
    return json.dumps({"images": images, "categories": kinds, "annotations": [annotation]})


def coco_box(text):
    annotation = json.loads(text)["annotations"][0]
    left, top, width, height = annotation["bbox"]
    assert annotation["area"] == pytest.approx(width * height)
    return left, top, left + width, top + height


def yolo(box):
    low, high = np.reshape(box, (2, 2)) / (WIDTH, HEIGHT)
    points = " ".join(f"{x / WIDTH:.6f} {y / HEIGHT:.6f} 2" for x, y in POINTS)
    return (
        "0 "
        + " ".join(f"{value:.6f}" for value in (*(low + high) / 2, *high - low))
        + f" {points}\n"
    )


def yolo_box(text):
    centre, size = np.reshape([float(w) for w in text.split()[1:5]], (2, 2)) * (WIDTH, HEIGHT)
    return *(centre - size / 2), *(centre + size / 2)


def labelme(box):
    shapes = [{"label": "it", "shape_type": "rectangle", "points": [box[:2], box[2:]]}]
    shapes += [{"label": f"p{x}", "shape_type": "point", "points": [[x, y]]} for x, y in POINTS]
    return json.dumps({"shapes": [shape | {"group_id": 4} for shape in shapes]})


def cvat(box):
    edges = " ".join(f'{n}="{v}"' for n, v in zip(("xtl", "ytl", "xbr", "ybr"), box, strict=True))
    points = ";".join(f"{x},{y}" for x, y in POINTS)
    shapes = f'<box {edges} group_id="1"/><points label="it" points="{points}" group_id="1"/>'
    return f'<annotations><image name="a.png">{shapes}</image></annotations>'


def wide(box):
    values = ",".join(str(value) for value in (*box, *np.ravel(POINTS)))
    return f"image,xmin,ymin,xmax,ymax,a_x,a_y,b_x,b_y,c_x,c_y\na.png,{values}\n"


def wflw(box):
    return " ".join(map(str, [*np.ravel(POINTS), *POINTS[2] * 95, *box, *[0] * 6, "a.png\n"]))


FORMATS = {
    "l.json": (coco, coco_box),
    "a.txt": (yolo, yolo_box),
    "a.json": (labelme, lambda text: np.ravel(json.loads(text)["shapes"][0]["points"])),
    "l.xml": (cvat, lambda text: re.findall(r'[xy][tb][lr]="(.*?)"', text)),
    "l.csv": (wide, lambda text: text.split()[1].split(",")[1:5]),
    "list.txt": (wflw, lambda text: text.split()[196:200]),
}
TIGHT, LOOSE, PARTIAL = (20, 10, 40, 30), (10, 5, 50, 40), (25, 5, 50, 40)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("box", "start", "goal", "expected"),
    [
        (TIGHT, (40, 30), (90, 25), (20, 10, 90, 25)),
        (TIGHT, (30, 20), (31, 21), TIGHT),
        (LOOSE, (40, 30), (22, 12), LOOSE),
        (LOOSE, (40, 30), (90, 2), (10, 2, 90, 40)),
        (PARTIAL, (20, 10), (3, 3), PARTIAL),
    ],
)
def test_a_tight_box_follows_and_another_only_keeps_what_it_held(
    tmp_path, opened, name, box, start, goal, expected
):
    write, read = FORMATS[name]
    write_image(tmp_path / "a.png")
    (tmp_path / name).write_text(write(box))
    before, workspace = contents(tmp_path), opened(tmp_path, OpenOptions(origin=0))
    index = np.abs(workspace.instances("a.png")[0].points - start).sum(axis=1).argmin()
    move(workspace, "a.png", index, goal)
    workspace.save()
    found = np.array(read((tmp_path / name).read_text()), float)
    np.testing.assert_allclose(found, expected, atol=1e-3)
    workspace.undo()
    workspace.save()
    assert contents(tmp_path) == before


def test_dlibs_box_never_changes(tmp_path, opened):
    write_image(tmp_path / "a.png")
    box = "<box top='10' left='20' width='11' height='1'>"
    parts = "<part name='0' x='20' y='10'/><part name='1' x='30' y='10'/></box>"
    file = tmp_path / "l.xml"
    file.write_text(f"<dataset><images><image file='a.png'>{box}{parts}</image></images></dataset>")
    workspace = opened(tmp_path)
    move(workspace, "a.png", 0, (99, 40))
    workspace.save()
    assert box + "<part name='0' x='99' y='40'/>" in file.read_text()


def test_an_area_that_is_not_the_boxs_stays(tmp_path, opened):
    write_image(tmp_path / "a.png")
    (tmp_path / "l.json").write_text(coco(TIGHT).replace('"area": 400', '"area": 250'))
    workspace = opened(tmp_path)
    move(workspace, "a.png", 1, (90, 30))
    workspace.save()
    assert '"bbox": [20, 10, 70, 20], "area": 250' in (tmp_path / "l.json").read_text()


@pytest.mark.parametrize("second", ["90,20", "30,20", ","])
def test_no_exported_box_lacks_an_area(tmp_path, second):
    write_image(tmp_path / "set/a.png")
    (tmp_path / "set/landmarks.csv").write_text(
        f"image,landmark,x,y\na.png,l,30,20\na.png,r,{second}\n"
    )
    studio.export(tmp_path / "set", tmp_path / "out.json")
    studio.export(tmp_path / "set", tmp_path / "yolo", "yolo")
    texts = (tmp_path / "out.json").read_text(), (tmp_path / "yolo/labels/a.txt").read_text()
    for left, top, right, bottom in coco_box(texts[0]), yolo_box(texts[1]):
        assert min(right - left, bottom - top) > 0.99 and left <= 30.5 and top <= 20.5


def test_a_box_that_was_saved_halfway_takes_in_the_later_points(tmp_path, opened):
    write_image(tmp_path / "a.png")
    (tmp_path / "l.json").write_text(coco(TIGHT))
    workspace = opened(tmp_path)
    workspace.apply(Edit("Add", {"a.png": (Instance.of([(60, 10), (70, 20), (np.nan,) * 2]),)}))
    workspace.save()
    move(workspace, "a.png", 2, (110, 40))
    workspace.save()
    assert coco_box((tmp_path / "l.json").read_text()) == (55, 7, 115, 43)


def test_68_occluded_points_stay_occluded_in_a_coco_export(tmp_path):
    write_image(tmp_path / "set/a.png")
    rows = "".join(f"a.png,p{index},{index},9,occluded\n" for index in range(68))
    (tmp_path / "set/landmarks.csv").write_text("image,landmark,x,y,state\n" + rows)
    studio.export(tmp_path / "set", tmp_path / "out/l.json")
    assert studio.info(tmp_path / "out")["counts"]["occluded_points"] == 68


FLAGGED = {
    "l.json": coco(TIGHT).replace(', "keypoints": ["a", "b", "c"]', ""),
    "l.csv": "image,a_x,a_y,a_v,b_x,b_y,b_v,c_x,c_y,c_v\na.png,9,9,2,19,9,2,29,9,2\n",
}


@pytest.mark.parametrize("name", FLAGGED)
def test_occluding_the_last_visible_point_does_not_turn_all_visible(tmp_path, opened, name):
    write_image(tmp_path / "a.png")
    (tmp_path / name).write_text(FLAGGED[name])
    workspace = opened(tmp_path)
    workspace.apply(change(workspace, "a.png", lambda one: one.marked([0, 1, 2], State.OCCLUDED)))
    workspace.save()
    facts = studio.info(tmp_path)
    assert facts["counts"]["occluded_points"] == 3 and not facts["problems"]


def test_flags_that_are_read_as_visible_are_told_of(tmp_path):
    write_image(tmp_path / "a.png")
    (tmp_path / "l.json").write_text(
        FLAGGED["l.json"].replace("0, 2,", "0, 1,").replace("0, 2]", "0, 1]")
    )
    facts = studio.info(tmp_path)
    assert (
        facts["counts"]["visible_points"] == 3 and "v=1 is read as visible" in facts["problems"][0]
    )


def test_a_move_leaves_num_keypoints_alone(tmp_path, opened):
    write_image(tmp_path / "a.png")
    (tmp_path / "l.json").write_text(coco(LOOSE).replace('"area"', '"num_keypoints": 2, "area"'))
    workspace = opened(tmp_path)
    move(workspace, "a.png", 0, (21, 11))
    workspace.save()
    assert '"num_keypoints": 2' in (tmp_path / "l.json").read_text()
