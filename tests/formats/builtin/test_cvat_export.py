"""CVAT must be able to match the images of an export with those of its task."""

import re

from small_sets import write_image, write_pts

from landmark_studio import export
from landmark_studio.formats import open_source


def test_names_are_those_in_the_image_folder_and_ids_follow_their_text_order(tmp_path):
    for number in (1, 2, 10):
        write_image(tmp_path / f"set/img{number}.png")
        write_pts(tmp_path / f"set/img{number}.pts", [(number, 5), (20, 20)])
    out = tmp_path / "elsewhere/out.xml"
    export(tmp_path / "set", out, "cvat")
    listed = re.findall(r'<image id="(\d)" name="(.*?)"', out.read_text())
    assert listed == [("0", "img1.png"), ("2", "img2.png"), ("1", "img10.png")]
    assert open_source(out).image_path("img2.png") == tmp_path / "set/img2.png"
