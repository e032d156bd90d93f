"""Files that were misread until their owner's own rule was followed."""

import json

import pytest
import yaml
from format_kit import HEIGHT, WIDTH, carry_out, dataset_in, move, points, save, write
from PIL import Image

from landmark_studio.formats import open_source, plan_export
from landmark_studio.labels import Scheme

POSE_ROW = "0 0.5 0.5 0.8 0.8 0.25 0.5 2 0.5 0.5 2\n"
PTS = "version: 1\nn_points: 2\n{\n1 2\n3 4\n}\n"


@pytest.mark.parametrize(
    ("label_folder", "name", "text"), [("labels", "a.txt", POSE_ROW), ("points", "a.pts", PTS)]
)
def test_nested_labels_go_to_the_images_of_the_same_path(tmp_path, label_folder, name, text):
    images = {f"images/mouse_{m}/day_{d}/a.png": None for m in (1, 2) for d in (1, 2)}
    write(tmp_path, images | {f"{label_folder}/mouse_2/day_1/{name}": text})
    source = open_source(tmp_path)
    assert list(filter(source.has_labels, source.images)) == ["images/mouse_2/day_1/a.png"]


def test_yolo_labels_go_to_images_and_not_to_a_folder_of_copies(tmp_path):
    files = {f"{folder}/val/a.png": None for folder in ("copies_of_labels", "images")}
    source = open_source(write(tmp_path, files | {"labels/val/a.txt": POSE_ROW}))
    assert list(filter(source.has_labels, source.images)) == ["images/val/a.png"]


def coco(folder, category=(), annotation=()):
    keypoints = [20, 20, 2, 40, 30, 1, 60, 50, 2]
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "keypoints": list("abc"), **dict(category)}],
        "annotations": [{"id": 1, "image_id": 1, "keypoints": keypoints, **dict(annotation)}],
    }
    return open_source(write(folder, {"a.png": None, "l.json": json.dumps(content)}))


@pytest.mark.parametrize("skeleton", [[[0, 1], [1, 2]], [[1, 2], [2, 3]]])
def test_a_coco_skeleton_counts_from_0_if_it_mentions_0(tmp_path, skeleton):
    assert coco(tmp_path, category={"skeleton": skeleton}).scheme.edges == ((0, 1), (1, 2))


def test_a_move_leaves_num_keypoints_as_the_set_counted_it(tmp_path):
    source = coco(tmp_path, annotation={"num_keypoints": 2})
    save(source, move(source, "a.png", 0, (25, 25)))
    assert json.loads((tmp_path / "l.json").read_text())["annotations"][0]["num_keypoints"] == 2


def test_the_two_tables_of_muct_agree(tmp_path):
    header = "name,tag,x00,y00,x01,y01\n"
    shape = [[10, 20], [70, 45]]
    centred = [(x - WIDTH // 2, HEIGHT // 2 - y - 1) for x, y in shape]
    row = ",".join(str(value) for point in centred for value in point)
    write(tmp_path, {"i0.jpg": None, "muct76.csv": f"{header}i0,0000,{row}\n"})
    assert points(open_source(tmp_path / "muct76.csv")) == shape


def test_a_specimen_that_digitize2d_has_not_reached_is_unlabelled(tmp_path):
    text = "LM=2\n10 20\n30 40\nID=a.png\nLM=2\n0 0\n0 0\nID=b.png\n"
    source = open_source(write(tmp_path, {"a.png": None, "b.png": None, "s.tps": text}))
    assert not source.read("b.png")[0].present.any()
    save(source, move(source, "b.png", 1, (5, HEIGHT - 7)))
    assert source.read("b.png")[0].present.tolist() == [False, True]
    assert (tmp_path / "s.tps").read_text() == text.replace("0 0\n0 0", "NA NA\n5 7")


@pytest.mark.parametrize(("keys", "is_turned"), [({"difficult": False}, False), ({}, True)])
def test_labelme_follows_an_exif_turn_and_x_anylabeling_does_not(tmp_path, keys, is_turned):
    picture = Image.new("L", (WIDTH, HEIGHT))
    picture.putpixel((30, 20), 255)
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down, which the stated size cannot tell
    picture.save(tmp_path / "a.png", exif=exif)
    shape = {"label": "nose", "points": [[30.5, 20.5]], "shape_type": "point", **keys}
    content = {"shapes": [shape], "imagePath": "a.png", "imageWidth": WIDTH, "imageHeight": HEIGHT}
    source = open_source(write(tmp_path, {"a.json": json.dumps(content)}))
    assert source.reference("a.png").pixels()[20, 30] == (0 if is_turned else 255)


def export_to_deeplabcut(folder, names):
    dataset = dataset_in(folder / "originals", Scheme.named(names), counts=(1,))
    carry_out(plan_export(dataset, folder / "project", "dlc")[0])
    return folder / "project"


def test_names_that_look_like_numbers_are_quoted_for_deeplabcut(tmp_path):
    names = ["07", "08", "09", "1e3", "nose"]
    config = yaml.compose((export_to_deeplabcut(tmp_path, names) / "config.yaml").read_text())
    parts = next(value.value for key, value in config.value if key.value == "bodyparts")
    assert [part.value for part in parts if part.style] == names[:4]


def test_pandas_finds_no_names_on_the_rows_of_a_new_hdf5_file(tmp_path):
    pandas = pytest.importorskip("pandas")
    [file] = export_to_deeplabcut(tmp_path, ["nose", "tail"]).rglob("*.h5")
    assert list(pandas.read_hdf(file).index.names) == [None] * 3


def test_a_yolo_line_of_separators_alone_does_not_keep_the_set_from_opening(tmp_path):
    files = {"images/a.png": None, "images/b.png": None, "labels/b.txt": POSE_ROW + ";\n"}
    source = open_source(write(tmp_path, files | {"labels/a.txt": POSE_ROW}))
    assert points(source, "images/a.png")[1] == [WIDTH / 2 - 0.5, HEIGHT / 2 - 0.5]
