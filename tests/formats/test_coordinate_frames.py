"""Each format's frame and number style, from files spelled out here."""

import json

import numpy as np
import pytest
from format_kit import ANIMAL, carry_out, move, points, save, write
from PIL import Image

from landmark_studio.formats import OpenOptions, open_source, plan_export, read_dataset

LABELME = {"shapes": [{"label": "a", "points": [[10, 20]], "shape_type": "point"}]}
COCO = {
    "images": [{"id": 1, "file_name": "a.png"}],
    "annotations": [{"image_id": 1, "category_id": 1, "keypoints": [10, 20, 2]}],
}
IMGLAB = "<dataset><images><image file='a.png'><box><part name='0' x='10' y='20'/></box></image></images></dataset>"  # noqa: E501
CVAT = '<annotations><image name="a.png"><points label="p" points="10,20"/></image></annotations>'
MUCT = "name,tag,x00,y00,x01,y01\na,0,-10,20,0,0\n"

# The image is 80 by 60.
FRAMES = {
    "pts": ("a.pts", "{\n10 20\n}", (10, 20)),
    "pts of 68": ("a.pts", "{\n" + "10 20\n" * 68 + "}", (9, 19)),
    "eye": ("a.eye", "#LX LY RX RY\n10 20 1 2\n", (10, 20)),
    "tem": ("a.tem", "1\n10\t20\n0\n", (10, 20)),
    "asf": ("a.asf", "1\n0 4 0.125 0.5 0 0 0\na.png\n", (10, 30)),
    "tps": ("a.tps", "LM=1\n10. 20.\nIMAGE=a.png\nSCALE=0.5\n", (10, 40)),
    "yolo": ("a.txt", "0 0.5 0.5 1 1 0.125 0.5 2\n", (9.5, 29.5)),
    "labelme": ("a.json", json.dumps(LABELME), (9.5, 19.5)),
    "coco": ("c.json", json.dumps(COCO), (10, 20)),
    "ljson 1": ("a.ljson", '{"groups": [{"landmarks": [{"point": [10, 20]}]}]}', (20, 10)),
    "ljson 2": ("a.ljson", '{"landmarks": {"points": [[10, 20]]}}', (20, 10)),
    "ljson 3": ("a.ljson", '{"groups": {"g": {"landmarks": {"points": [[10, 20]]}}}}', (20, 10)),
    "imglab": ("d.xml", IMGLAB, (10, 20)),
    "cvat": ("d.xml", CVAT, (9.5, 19.5)),
    "dlc": ("d.csv", "scorer,s,s\nbodyparts,p,p\ncoords,x,y\na.png,10,20\n", (10, 20)),
    "muct": ("muct76.csv", MUCT, (30, 9)),
    "muct opencv": ("muct76-opencv.csv", MUCT, (-10, 20)),
}


@pytest.mark.parametrize("case", FRAMES)
def test_a_point_lands_where_its_owner_means_it(tmp_path, case):
    name, content, expected = FRAMES[case]
    source = open_source(write(tmp_path, {"a.png": None, name: content}))
    assert source.format == case.split()[0]
    assert tuple(points(source)[0]) == expected
    shifted = open_source(tmp_path, OpenOptions(origin=source.origin + 1))
    assert tuple(np.add(points(shifted)[0], 1)) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("10 20", "1.235 20"),
        ("10. 20.", "1.235 20."),
        ("10.50 20.25", "1.23 20.25"),
        ("10.500000 20.250000", "1.234560 20.250000"),
        ("10.5 2.0e1", "1.235 2.0e1"),
        ("10,5\t20,25", "1,235\t20,25"),
        ("10.5,20.25", "1.235,20.25"),
        ("10.5; 20.25", "1.235; 20.25"),
    ],
)
def test_an_edit_follows_the_number_style_but_keeps_sub_pixel_precision(tmp_path, old, new):
    source = open_source(write(tmp_path, {"a.png": None, "a.pts": f"{{\n{old}\n{old}\n}}"}))
    save(source, move(source, "a.png", 1, (1.23456, points(source)[1][1])))
    assert (tmp_path / "a.pts").read_text() == f"{{\n{old}\n{new}\n}}"


def test_a_table_s_rounding_is_no_edit(tmp_path):
    source = open_source(write(tmp_path, {"a.png": None, "a.pts": "{\n250.05599999999998 1\n}"}))
    assert source.plan([move(source, "a.png", 0, (250.056, 1))]).files == {}


def turned_photo(path):
    """Stored 80 by 60 with one bright pixel at (10, 20), and to be shown a quarter turn on."""
    pixels, tags = np.zeros((60, 80), np.uint8), Image.Exif()
    pixels[20, 10], tags[0x0112] = 255, 6
    Image.fromarray(pixels).save(path, exif=tags)


@pytest.mark.parametrize(
    ("case", "is_turned"),
    [("pts", 0), ("imglab", 0), ("dlc", 0), ("tps", 0), ("labelme", 1), ("yolo", 1), ("cvat", 1)],
)
def test_exif_follows_the_owner_unless_overridden(tmp_path, case, is_turned):
    turned_photo(write(tmp_path, {FRAMES[case][0]: FRAMES[case][1]}) / "a.png")
    for options, turned in [
        (OpenOptions(), is_turned),
        (OpenOptions(exif=not is_turned), not is_turned),
    ]:
        assert open_source(tmp_path, options).reference("a.png").pixels().shape[0] == (
            80 if turned else 60
        )


def test_a_size_in_the_label_file_outranks_the_rule(tmp_path):
    content = json.dumps(LABELME | {"imageWidth": 80, "imageHeight": 60})
    turned_photo(write(tmp_path, {"a.json": content}) / "a.png")
    assert open_source(tmp_path).reference("a.png").pixels().shape == (60, 80)


@pytest.mark.parametrize("name", ["csv", "coco", "yolo", "labelme", "tps", "wide", "cvat"])
def test_an_export_keeps_a_point_on_its_pixel_of_a_turned_photo(tmp_path, name):
    turned_photo(write(tmp_path / "in", {"a.pts": "{\n" + "10 20\n" * len(ANIMAL) + "}"}) / "a.png")
    carry_out(plan_export(read_dataset(open_source(tmp_path / "in")), tmp_path / "out", name)[0])
    (sample,) = read_dataset(open_source(tmp_path / "out")).samples
    x, y = sample.instances[0].points[0].round().astype(int)
    assert sample.load()[y, x] == 255
