"""Plain coordinates, home-made JSON and odd tables: what is read, and what is left alone."""

import json
import pickle
from unicodedata import normalize

import numpy as np
import pytest
from format_kit import add, mark, move, points, save, write

from landmark_studio import Edit, Instance, OpenOptions, StudioError, Workspace
from landmark_studio.formats import AmbiguousTable, Change, open_source
from landmark_studio.formats.point_table import read_rows

SHAPE = [[10, 20], [30, 40], [50, 25]]
LINES = "10 20\n30 40\n50 25\n"


def by_path(json_path, **more):
    return OpenOptions(layout={"json_path": json_path, **more})


@pytest.mark.parametrize(
    ("name", "text", "new_name"),
    [
        ("a.txt", LINES, "b.txt"),
        ("a.lm", "3\n" + LINES.replace(" ", "\t"), "b.lm"),
        ("a.csv", LINES.replace(" ", ","), "b.csv"),
        ("a.png.cat", "3 10 20 30 40 50 25\n", "b.png.cat"),
        ("a_points.txt", LINES, "b_points.txt"),
        ("a.pts", LINES, "b.pts"),
    ],
)
def test_plain_coordinates_are_edited_and_a_new_file_is_like_them(tmp_path, name, text, new_name):
    source = open_source(write(tmp_path, {"a.png": None, "b.png": None, name: text}))
    assert (source.images, points(source), source.problems()) == (["a.png", "b.png"], SHAPE, [])
    assert open_source(tmp_path / name).asked_image == "a.png"
    save(source, move(source, "a.png", 1, (31, 40)), add(source, "b.png", SHAPE))
    assert (tmp_path / name).read_text() == text.replace("30", "31")
    assert (tmp_path / new_name).read_text() == text


def test_plain_files_in_a_folder_of_their_own_keep_the_classes_after_their_points(tmp_path):
    files = {"images/a.png": None, "doctor/a.txt": LINES + "1\n3\n", "notes/path.txt": "1 2\n3 9\n"}
    source = open_source(write(tmp_path, files))
    assert (source.images, points(source)) == (["images/a.png"], SHAPE)
    assert "one number follow" in source.problems()[0]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "a cat on 2 mats\n"),
        ("a.txt", "640 480\n"),
        ("a.txt", "2 0.5 0.5 0.2 0.2\n"),
        ("a.txt", "10 20 30 40\n"),
        ("a.pgw", "0.5\n0\n0\n-0.5\n1000\n2000\n"),
        ("a.hist", "".join(f"{level} {level % 7}\n" for level in range(50))),
        ("a.dat", "400 0.1\n500 0.7\n600 0.3\n"),
        ("a.csv", "x,y,width,height\n1,2,3,4\n5,6,7,8\n"),
        ("other.txt", LINES),
        ("a.json", '{"size": [80, 60], "bbox": [1, 2, 30, 40], "embedding": [3, 4, 5, 6, 7, 8]}'),
        ("a.json", '{"K": [[50, 0, 40], [0, 50, 30], [0, 0, 1]]}'),
        ("boxes.json", '[{"image": "a.png", "faces": [{"x": 1, "y": 2, "w": 3, "h": 4}]}]'),
        ("features.csv", ",0,1,2,3\na.png,0.1,0.4,0.0,2.3\n"),
    ],
)
def test_other_side_files_are_not_taken_for_labels(tmp_path, name, text):
    source = open_source(write(tmp_path, {"a.png": None, name: text}))
    assert (source.path.name, source.alternatives) == ("landmarks.csv", [])


@pytest.mark.parametrize("header", ["", "X,Y\n"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, header):
    write(tmp_path, {"a.png": None, "a.csv": header + "#DIV/0!,20\n30,40\n50,25\n"})
    with pytest.raises(StudioError, match="'#DIV/0!' is not a number"):
        open_source(tmp_path / "a.csv", OpenOptions("imagej" if header else "plain"))


def test_plain_fractions_are_asked_about(tmp_path):
    write(tmp_path, {"a.png": None, "a.txt": "0.5 0.5\n0.25 0.75\n"})
    with pytest.raises(AmbiguousTable, match="--units"):
        open_source(tmp_path)
    source = open_source(tmp_path, OpenOptions(layout={"units": "fractions"}))
    assert points(source) == [[40, 30], [20, 45]]


def test_a_table_whose_headings_count_its_columns_is_offered(tmp_path):
    write(tmp_path, {"test/a.png": None, "points.csv": ",0,1,2,3,4,5\na.png,10,20,30,40,50,25\n"})
    with pytest.raises(AmbiguousTable) as asked:
        open_source(tmp_path)
    assert points(open_source(tmp_path, OpenOptions(layout=asked.value.layout))) == SHAPE


FLAT = [number for point in SHAPE for number in point]
FLAGGED = [number for point in SHAPE for number in (*point, 2)]
NAMED = dict(zip(("eye", "fin", "tail"), SHAPE, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "json_path"),
    [
        ("all.json", {"a.png": SHAPE, "b.png": None}, "*"),
        ("all.json", {"a.png": [{"kps": FLAGGED}], "b.png": []}, "*/*/kps"),
        ("all.json", {"rows": [{"file": "a", "landmarks": FLAT}]}, "rows/*/landmarks"),
        ("all.json", [{"img": "a.png", "parts": NAMED}], "*/parts"),
        ("all.json", {"img_01": {"pts": SHAPE}, "b.png": {"pts": []}}, "*/pts"),
        ("a.json", SHAPE, "."),
        ("a.json", {"image": "a.png", "shape": {"x": FLAT[::2], "y": FLAT[1::2]}}, "shape"),
        ("a.json", {"age": 3, "shape": {"xy": SHAPE}}, "shape/xy"),
        ("a.png.json", {"faces": [{"score": 1, "keypoints": NAMED}]}, "faces/*/keypoints"),
    ],
)
def test_home_made_json_is_offered_and_edited_by_its_path(tmp_path, name, content, json_path):
    text = json.dumps(content)
    first = "img_01.png" if "img_01" in text else "a.png"
    write(tmp_path, {first: None, "b.png": None, name: text})
    with pytest.raises(AmbiguousTable) as asked:
        open_source(tmp_path)
    assert pickle.loads(pickle.dumps(asked.value)).json_paths == [json_path]
    source = open_source(tmp_path / name, by_path(json_path))
    image = source.images[0]
    assert points(source) == SHAPE
    save(source, move(source, image, 1, (31, 40)))
    assert (tmp_path / name).read_text() == text.replace("30", "31")
    save(source, mark(source, image, 0), add(source, "b.png", SHAPE))
    source = open_source(tmp_path, by_path(json_path))
    assert source.read(image)[0].present.tolist() == [False, True, True]
    assert points(source, "b.png") == SHAPE


def test_a_flat_list_may_have_all_x_before_all_y(tmp_path):
    write(tmp_path, {"a.png": None, "b.png": None, "a.json": '{"pts": [10, 30, 50, 20, 40, 25]}'})
    source = open_source(tmp_path, by_path("pts", columns="xxyy"))
    save(source, add(source, "b.png", SHAPE))
    assert points(source, "a.png") == points(source, "b.png") == SHAPE


def test_undo_brings_back_points_that_were_blanked_in_their_fixed_place(tmp_path, opened):
    text = json.dumps({"age": 3, "marks": SHAPE}, indent=1)
    workspace = opened(write(tmp_path, {"a.png": None, "a.json": text}), by_path("marks"))
    workspace.apply(Edit("Remove", {"a.png": ()}))
    workspace.save()
    assert json.loads((tmp_path / "a.json").read_text()) == {"age": 3, "marks": [[None] * 2] * 3}
    workspace.undo()
    workspace.save()
    assert (tmp_path / "a.json").read_text() == text


def test_unsaved_labels_of_a_folder_still_open_beside_files_that_are_now_read(tmp_path, opened):
    workspace = opened(write(tmp_path, {"a.png": None}))
    shape = Instance.of([(3, 4)] * len(workspace.scheme))
    workspace.apply(Edit("Add", {"a.png": (shape,)}))
    workspace.close()
    write(tmp_path, {"a.txt": LINES, "a.json": json.dumps(SHAPE)})
    (found,) = opened(tmp_path).instances("a.png")
    assert np.array_equal(found.points, shape.points)


WIDE = OpenOptions("wide")
PIXELS = " ".join(map(str, range(100)))
KAGGLE = f"nose_x,nose_y,chin_x,chin_y,Image\n4.5,5,,,{PIXELS}\n,,,,{PIXELS}\n"


def test_a_table_shows_its_own_pixels_and_keeps_them_when_points_go(tmp_path):
    source = open_source(write(tmp_path, {"training.csv": KAGGLE}))
    first, second = source.images
    assert source.reference(second).pixels().tolist() == np.arange(100).reshape(10, 10).tolist()
    assert (points(source)[0], source.read(second), source.problems()) == ([4.5, 5], (), [])
    save(source, Change(first, (None,)), add(source, second, [[1, 2], [3, 4]]))
    rows = (tmp_path / "training.csv").read_text().splitlines()
    assert rows[1:] == [f",,,,{PIXELS}", f"1,2,3,4,{PIXELS}"]


def test_no_message_quotes_the_pixels(tmp_path):
    write(tmp_path, {"training.csv": KAGGLE.replace(PIXELS, " ".join([PIXELS] * 5))})
    source = open_source(tmp_path)
    for attempt in source.reference("row 1.png").pixels, lambda: open_source(source.path, WIDE):
        with pytest.raises(StudioError) as error:
            attempt()
        assert len(str(error.value)) < len(str(tmp_path)) + 150


def test_sleaps_analysis_table_is_named_as_frames_of_a_video(tmp_path):
    text = "track,frame_idx,instance.score,head.x,head.y,head.score\ntrack_0,0,0.9,10.5,20.5,0.9\n"
    write(tmp_path, {"v.analysis.csv": text})
    for path in tmp_path, tmp_path / "v.analysis.csv":
        with pytest.raises(StudioError, match="frames of a video"):
            open_source(path)


@pytest.mark.parametrize(("first", "other"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_is_one_name_however_its_accents_are_stored(tmp_path, first, other):
    rows = [
        normalize(first, "é.png,tête,1,2\n"),
        normalize(other, "é.png,épaule,3,4\nb.png,tête,5,6\n"),
        normalize(first, "b.png,épaule,7,8\n"),
    ]
    text = "image,landmark,x,y\n" + "".join(rows)
    write(tmp_path, {normalize(other, "é.png"): None, "b.png": None, "landmarks.csv": text})
    source = open_source(tmp_path)
    image = normalize(first, "é.png")
    assert source.images == ["b.png", image] and source.has_image(image)
    assert [points(source, each) for each in source.images] == [[[5, 6], [7, 8]], [[1, 2], [3, 4]]]
    assert len({(row.image, row.landmark) for row in read_rows(source.path)}) == 4
    assert len({row.landmark for row in read_rows(source.path)}) == 2
    save(source, move(source, image, 1, (9, 4)))
    assert source.path.read_text() == text.replace("3,4", "9,4")


def two_lists(folder):
    content = [{"image": "a.png", "guess": SHAPE, "checked": SHAPE}]
    return write(folder, {"a.png": None, "set.json": json.dumps(content)})


def test_an_unsaved_edit_stays_with_the_list_that_it_was_made_in(tmp_path):
    with Workspace.open(two_lists(tmp_path), by_path("*/guess")) as workspace:
        (instance,) = workspace.instances("a.png")
        workspace.apply(Edit("Move", {"a.png": (instance.placed([0], [(11, 21)]),)}))
    with Workspace.open(tmp_path, OpenOptions(category="*/checked")) as workspace:
        assert workspace.source.category == "*/checked"
        assert not workspace.save().files
    with Workspace.open(tmp_path, by_path("*/guess")) as workspace:
        workspace.save()
    (saved,) = json.loads((tmp_path / "set.json").read_text())
    assert (saved["guess"][0], saved["checked"]) == ([11, 21], SHAPE)


def test_a_mistyped_path_is_named(tmp_path):
    with pytest.raises(StudioError, match=r"no points at \*/cheked; give .*'\*/checked'"):
        open_source(two_lists(tmp_path), by_path("*/cheked"))
