"""The files of Label Studio, VIA, ImageJ, 3D Slicer, OpenPose and MPII, by their owners' rules."""

import json

import numpy as np
import pytest
from dialects import DIALECTS, Animal
from format_kit import add, mark, move, points, save, write
from other_program import Files
from PIL import Image

from landmark_studio import Edit, OpenOptions, State, StudioError, change_scheme
from landmark_studio.formats import Change, open_source

SHAPE = [[10, 20], [30, 40]]


def opened_with(folder, name, content, image="a.png"):
    text = content if isinstance(content, str) else json.dumps(content)
    return open_source(write(folder, {image: None, name: text}))


def keypoint(name, x, y, **more):
    value = {"x": x, "y": y, "width": 0.3, "keypointlabels": [name]}
    return {"type": "keypointlabels", "from_name": "kp", "to_name": "img", "value": value} | more


def task(results, address="/data/upload/3/0a1b2c3d-a.png", **more):
    return {"data": {"img": address}, "annotations": [{"result": results}]} | more


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/3/0a1b2c3d-a b.png",
        "/data/local-files/?d=wings/a%20b.png",
        "https://example.org/wings/a%20b.png?signature=1",
        "s3://bucket/a b.png",
    ],
)
def test_label_studio_counts_per_cent_from_the_corner_of_the_served_image(tmp_path, address):
    source = opened_with(tmp_path, "p.json", [task([keypoint("tip", 25, 50)], address)], "a b.png")
    assert points(source) == [[19.5, 29.5]]
    assert source.image_path(source.images[0]) == tmp_path / "a b.png"


def test_label_studio_follows_exif_as_a_browser_does(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (80, 60)).save(tmp_path / "a.jpg", exif=exif)
    write(tmp_path, {"p.json": json.dumps([task([keypoint("tip", 50, 50)], "a.jpg")])})
    assert points(open_source(tmp_path)) == [[29.5, 39.5]]


def test_label_studio_groups_by_parent_and_a_new_instance_joins_its_rectangle(tmp_path):
    box = {"x": 0, "y": 0, "width": 90, "height": 90}
    results = [
        {"id": "free", "type": "rectanglelabels", "value": box},
        keypoint("tip", 10, 10, parentID="one"),
        keypoint("end", 20, 20, parentID="two"),
        keypoint("end", 30, 30, parentID="one"),
    ]
    source = opened_with(tmp_path, "p.json", [task(results)])
    (image,) = source.images
    assert [each.present.tolist() for each in source.read(image)] == [[True, True], [False, True]]
    save(source, add(source, image, SHAPE))
    new = json.loads(source.path.read_text())[0]["annotations"][0]["result"][-1]
    assert (new["parentID"], new["from_name"], new["original_width"]) == ("free", "kp", 80)


def test_label_studio_names_what_it_does_not_show(tmp_path):
    ghost = {"type": "keypointlabels", "value": {"keypointlabels": ["tip"]}}
    annotations = [
        {"result": [ghost, keypoint("tip", 25, 50)]},
        {"result": [keypoint("tip", 1, 1)], "was_cancelled": True},
    ]
    source = opened_with(tmp_path, "p.json", [task([], annotations=annotations)])
    assert points(source) == [[19.5, 29.5]]
    skipped, several = source.problems()
    assert "1 point with no position" in skipped and "several annotations" in several


def test_label_studio_changes_the_landmarks_of_what_it_does_not_show_too(tmp_path):
    def tasks(*names):
        results = [keypoint(name, 10, 20) for name in names]
        others = [{"result": results}]
        return [
            task(results, annotations=[{"result": results, "prediction": others[0]}, *others]),
            task(results, predictions=others, drafts=others),
            task([*results, keypoint(names[0], None, None)], "b.png", predictions=[7]),
        ]

    write(
        tmp_path, {"a.png": None, "b.png": None, "t.json": json.dumps(tasks("eye", "ear", "toe"))}
    )
    change_scheme(tmp_path / "t.json", lambda scheme: scheme.remove("ear").rename({"eye": "ear"}))
    assert (tmp_path / "t.json").read_text() == json.dumps(tasks("ear", "toe"))


def test_label_studios_short_export_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(StudioError, match="not as JSON-MIN"):
        opened_with(tmp_path, "p.json", [{"img": "a.png", "kp": [keypoint("tip", 1, 2)["value"]]}])


def region(x, y, **attributes):
    shape = {"name": "point", "cx": x, "cy": y}
    return {"shape_attributes": shape, "region_attributes": attributes}


REGIONS = [region(10, 20, kind="bee", spot="head"), region(30, 40, kind="bee", spot="sting")]


@pytest.mark.parametrize("is_project", [False, True])
@pytest.mark.parametrize("regions", [REGIONS, dict(enumerate(REGIONS))], ids=["via-2", "via-1"])
def test_via_is_read_in_each_of_its_layouts(tmp_path, is_project, regions):
    files = {"a.png99": {"filename": "a.png", "size": 99, "regions": regions}}
    text = json.dumps({"_via_settings": {}, "_via_img_metadata": files} if is_project else files)
    source = opened_with(tmp_path, "via.json", text)
    assert (source.scheme.names, points(source)) == (("head", "sting"), [[9.5, 19.5], [29.5, 39.5]])
    save(source, move(source, "a.png", 1, (30.5, 39.5)))
    assert source.path.read_text() == text.replace("30", "31")


def test_via_1_says_that_its_points_can_only_be_moved(tmp_path):
    files = {"a": {"filename": "a.png", "regions": dict(enumerate(REGIONS))}}
    source = opened_with(tmp_path, "via.json", files)
    with pytest.raises(StudioError, match="VIA 2"):
        save(source, mark(source, "a.png", 0))


def test_vias_headings_may_be_in_capitals(tmp_path):
    text = 'FILENAME,REGION_SHAPE_ATTRIBUTES\na.png,"{""name"":""point"",""cx"":10,""cy"":20}"\n'
    assert points(opened_with(tmp_path, "via.csv", text)) == [[9.5, 19.5]]


def test_vias_unnamed_rows_go_by_order_and_a_new_one_keeps_its_files_size(tmp_path):
    text = (
        "#filename,file_size,file_attributes,region_count,region_id,region_shape_attributes,"
        "region_attributes\n"
        'a.png,99,"{}",2,0,"{""name"":""point"",""cx"":10,""cy"":20}","{}"\n'
        'a.png,99,"{}",2,1,"{""name"":""point"",""cx"":30,""cy"":40}","{}"\n'
        'b.png,77,"{}",0,0,"{}","{}"\n'
    )
    source = opened_with(tmp_path, "via.csv", text)
    save(source, add(source, "b.png", points(source)))
    last_row = 'b.png,77,{},2,1,"{""name"":""point"",""cx"":30,""cy"":40}",{}\n'
    assert source.path.read_text().startswith(text) and source.path.read_text().endswith(last_row)


@pytest.mark.parametrize(
    ("name", "text", "format"),
    [
        ("a.csv", " ,X,Y\n1,10,20\n2,30,40\n", "imagej"),
        ("a.xls", " \tLabel\tX\tY\n1\ta.png\t10\t20\n2\ta.png\t30\t40\n", "imagej"),
        ("a.csv", " ,Label,X,Y\n1,,10,20\n2,,30,40\n3,Mean,20,30\n4,SD,14,14\n", "imagej"),
        ("a.csv", "Y,Area,X\npx,,px\n20,0,10\n40,0,30\n", "imagej"),
        ("a.txt", "x y\n10 20\n30 40\n", "imagej"),
        ("R.csv", " ,Label,Area,Mean,X,Y\n1,a.png,0,9,10,20\n2,a.png,0,9,30,40\n", "imagej-table"),
        ("R.csv", "Label;X;Y;Slice\na.png:1-2;10,0;20,0;1\na.png:3-4;30;40;1\n", "imagej-table"),
    ],
)
def test_imagej_results_give_x_and_y_alone(tmp_path, name, text, format):
    source = opened_with(tmp_path, name, text)
    assert (source.format, source.images, points(source)) == (format, ["a.png"], SHAPE)
    assert source.alternatives == []


def fcsv(system, rows):
    lines = [
        f"{n},{xyz},0,0,0,1,1,1,0,{label},,{more}\n" for n, (label, xyz, more) in enumerate(rows)
    ]
    return f"# Markups fiducial file version = 5.4\n# CoordinateSystem = {system}\n" + "".join(
        lines
    )


@pytest.mark.parametrize(("system", "sign"), [("LPS", ""), ("1", ""), ("RAS", "-"), ("0", "-")])
def test_slicers_ras_is_negated_and_its_two_unlisted_columns_say_what_is_placed(
    tmp_path, system, sign
):
    rows = [("F-1", f"{sign}10,{sign}20,0", ",2,0"), ("F-2", "0,0,0", ",0,0")]
    source = opened_with(tmp_path, "a.fcsv", fcsv(system, rows))
    assert source.read("a.png")[0].present.tolist() == [True, False]
    save(source, move(source, "a.png", 1, (30, 40)))
    rows[1] = "F-2", f"{sign}30,{sign}40,0", ",2,0"
    assert (points(source), (tmp_path / "a.fcsv").read_text()) == (SHAPE, fcsv(system, rows))


@pytest.mark.parametrize("image", ["a.jpg", "a.tif"])
def test_slicers_millimetres_go_by_the_images_resolution(tmp_path, image):
    Image.new("L", (80, 60)).save(tmp_path / image, dpi=(254, 254))
    write(tmp_path, {"a.fcsv": fcsv("LPS", [("F-1", "1,2,0", ""), ("F-2", "3,4,0", "")])})
    source = open_source(tmp_path)
    assert np.allclose(points(source), SHAPE) and "0.1 mm" in source.problems()[0]
    in_pixels = open_source(tmp_path, OpenOptions(layout={"units": "pixels"}))
    assert points(in_pixels) == [[1, 2], [3, 4]]


def markups(**positions):
    listed = [{"label": label, "position": xyz} for label, xyz in positions.items()]
    return json.dumps({"markups": [{"coordinateSystem": "LPS", "controlPoints": listed}]})


def test_slicers_points_are_matched_by_label_and_3d_is_refused(tmp_path):
    files = {
        "a.mrk.json": markups(eye=[10, 20, 0], fin=[30, 40, 0]),
        "b.mrk.json": markups(fin=[30, 40, 0], eye=[10, 20, 0]),
        "c.mrk.json": markups(eye=[10, 20, 0], fin=[30, 40, 25]),
    }
    source = open_source(write(tmp_path, files | dict.fromkeys(["a.png", "b.png", "c.png"])))
    assert points(source, "a.png") == points(source, "b.png") == SHAPE
    with pytest.raises(StudioError, match="3D"):
        source.read("c.png")


def test_openpose_shows_body_and_hand_together_and_keeps_confidences(tmp_path):
    person = {
        "pose_keypoints_2d": [10, 20, 0.8] * 24 + [0, 0, 0],
        "face_keypoints_2d": [],
        "hand_left_keypoints_2d": [30, 40, 0.5] * 21,
    }
    source = opened_with(tmp_path, "a_keypoints.json", {"version": 1.3, "people": [person]})
    assert source.scheme.names[23:26] == ("right_small_toe", "right_heel", "hand_left_0")
    assert np.flatnonzero(~source.read("a.png")[0].present).tolist() == [24]
    save(source, move(source, "a.png", 24, (5, 6)))
    save(source, move(source, "a.png", 25, (7, 8)))
    (saved,) = json.loads((tmp_path / "a_keypoints.json").read_text())["people"]
    assert saved["pose_keypoints_2d"][-3:] == [5, 6, 1]
    assert saved["hand_left_keypoints_2d"][:3] == [7, 8, 0.5]


def test_openpose_files_without_their_frames_are_still_listed(tmp_path):
    text = json.dumps({"people": [{"pose_keypoints_2d": [10, 20, 1, 30, 40, 1]}]})
    source = open_source(write(tmp_path, {"v_0001_keypoints.json": text}))
    assert points(source, "v_0001.jpg") == SHAPE


def test_mpii_counts_from_1_and_tells_hidden_joints_from_absent_ones(tmp_path):
    joints = [[11, 21]] * 15 + [[-1, -1]]
    person = {"joints_vis": [1] * 14 + [0, 0], "joints": joints, "image": "a.png", "scale": 1}
    source = opened_with(tmp_path, "train.json", [person, {"image": "a.png", "scale": 2}])
    (found,) = source.read("a.png")
    assert (source.scheme.names[0], found.points[0].tolist()) == ("right_ankle", [10, 20])
    assert found.states[13:].tolist() == [State.VISIBLE, State.OCCLUDED, State.MISSING]
    assert "1 record without joints" in source.problems()[0]
    save(source, Change("a.png", (found,), (found,)))
    assert json.loads(source.path.read_text())[-1].keys() >= {*person, "center"}


@pytest.mark.parametrize(
    "format",
    [
        "label-studio",
        "via",
        "via-csv",
        "imagej-table",
        "mpii",
        "openpose",
        "json",
        "json-files",
        "fcsv",
    ],
)
def test_a_set_whose_last_label_went_opens_again_and_undo_brings_it_back(tmp_path, opened, format):
    files = Files(tmp_path, DIALECTS[format])
    files.create([Animal(0, "a.png", 0, [(100 + i, 200) for i in range(5)])], ["a.png"])
    before = files.texts()
    workspace = opened(tmp_path)
    workspace.apply(Edit("Remove", {"a.png": ()}))
    workspace.save()
    workspace.close()
    workspace = opened(tmp_path)
    assert workspace.source.format == format
    workspace.undo()
    workspace.save()
    assert files.records() and files.texts().keys() == before.keys()
    assert "".join(files.texts().values()).split() == "".join(before.values()).split()
