"""Small sets in each format that has boxes. In each, a.png is labelled and b.png has two boxes."""

import json

from format_kit import HEIGHT, WIDTH, write

LEFT_BOX = 4, 6, 36, 54
RIGHT_BOX = 44, 6, 76, 54
LABELLED = {"p": (10, 20), "q": (30, 40)}
IMAGES = {"a.png": None, "b.png": None}


def labelme_shape(kind, label, points, group=None):
    return {"label": label, "points": points, "group_id": group, "shape_type": kind, "flags": {}}


def rectangle(label, box, group=None):
    return labelme_shape("rectangle", label, [box[:2], box[2:]], group)


def dot(label, x, y, group=None):
    return labelme_shape("point", label, [[x + 0.5, y + 0.5]], group)


def labelme_file(*shapes, image=""):
    return json.dumps({"shapes": shapes, "imagePath": image, "imageData": None}, indent=2)


def cvat_box(label, box, group=0):
    edges = 'xtl="{}" ytl="{}" xbr="{}" ybr="{}"'.format(*box)
    return f'<box label="{label}" {edges} group_id="{group}">\n    </box>'


def cvat_points(label, points, group=0):
    pairs = ";".join(f"{x + 0.5},{y + 0.5}" for x, y in points)
    return f'<points label="{label}" occluded="0" points="{pairs}" group_id="{group}"></points>'


def cvat_file(*images):
    lines = ["<annotations>"]
    for name, shapes in zip(IMAGES, images, strict=False):
        lines += [f'  <image name="{name}">', *(f"    {shape}" for shape in shapes), "  </image>"]
    return "\n".join([*lines, "</annotations>\n"])


def coco_file(annotations, categories=({"id": 1, "keypoints": ["p", "q"]},), ids=(1, 2)):
    images = [{"id": id, "file_name": name} for id, name in zip(ids, IMAGES, strict=True)]
    return json.dumps({"images": images, "categories": categories, "annotations": annotations})


def _coco(**no_points):
    annotations = [
        {"id": 1, "image_id": 1, "category_id": 1, "keypoints": [10, 20, 2, 30, 40, 2]},
        {"id": 5, "image_id": 2, "category_id": 1, "bbox": [4, 6, 32, 48], **no_points},
        {"id": 7, "image_id": 2, "category_id": 2, "bbox": [44, 6, 32, 48], **no_points},
    ]
    categories = [{"id": id, "keypoints": ["p", "q"]} for id in (1, 2)]
    return {"l.json": coco_file(annotations, categories)}


def _yolo():
    labelled = f"0 0.25 0.5 0.4 0.8 {10.5 / WIDTH} {20.5 / HEIGHT} 2 0.38125 0.675 2\n"
    return {
        "data.yaml": "names: [cat, dog]\nkpt_shape: [2, 3]\nkpt_names: {0: [p, q], 1: [p, q]}\n",
        "a.txt": labelled,
        "b.txt": "0 0.25 0.5 0.4 0.8\n1 0.75 0.5 0.4 0.8\n",
    }


def _labelme(first, second):
    points = [dot(name, *xy, first) for name, xy in LABELLED.items()]
    boxes = rectangle("cat", LEFT_BOX, first), rectangle("cat", RIGHT_BOX, second)
    return {"a.json": labelme_file(boxes[0], *points), "b.json": labelme_file(*boxes)}


def _cvat(kind, first, second):
    shapes = [cvat_points(name, [xy], first) for name, xy in LABELLED.items()]
    if kind == "skeleton":
        shapes = [f'<skeleton label="pose" group_id="{first}">{"".join(shapes)}</skeleton>']
    if kind == "list":
        shapes = [cvat_points("pose", LABELLED.values(), first)]
    boxes = cvat_box("cat", LEFT_BOX, first), cvat_box("cat", RIGHT_BOX, second)
    return {"l.xml": cvat_file([boxes[0], *shapes], boxes)}


def _imglab():
    box = "<box top='6' left='{}' width='32' height='48'"
    parts = "".join(f"<part name='{name}' x='{x}' y='{y}'/>" for name, (x, y) in LABELLED.items())
    return {
        "l.xml": f"<dataset><images>\n<image file='a.png'>{box.format(4)}>{parts}</box></image>\n"
        f"<image file='b.png'>\n  {box.format(4)}/>\n  {box.format(44)}/>\n</image>\n"
        "</images></dataset>\n"
    }


BOX_SETS = {
    "coco without keypoints": _coco(),
    "coco with an empty list": _coco(keypoints=[]),
    "coco with zeros": _coco(keypoints=[0] * 6, num_keypoints=0),
    "yolo": _yolo(),
    "labelme grouped": _labelme(3, 7),
    "labelme ungrouped": _labelme(None, None),
    "imglab": _imglab(),
    **{f"cvat {kind} grouped": _cvat(kind, 3, 7) for kind in ("skeleton", "list", "separate")},
    **{f"cvat {kind} ungrouped": _cvat(kind, 0, 0) for kind in ("skeleton", "list", "separate")},
}


def box_set(folder, name):
    return write(folder, IMAGES | BOX_SETS[name])
