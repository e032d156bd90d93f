"""A correction must reach the trainer: saved files are read with their owners' readers."""

import json
import pickle
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from format_kit import add, exported, mark, move, points, save, write

from landmark_studio.formats import Change, OpenOptions, open_source
from landmark_studio.labels import State
from landmark_studio.support.errors import StudioError

# PyTables warns of its own attributes when pandas writes these tests' files.
pytestmark = pytest.mark.filterwarnings("ignore:.*pickle")


def test_pycocotools_reads_each_kind_of_edit(tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    source, _ = exported(tmp_path, "coco")
    first, second, third = source.images
    before = coco.COCO(source.path).anns
    save(source, move(source, first, 0, (1.5, 2)), Change(second, (None, source.read(second)[1])))
    save(source, mark(source, first, 1), add(source, third, [[1, 2], [3, 9], [5, 6], [np.nan] * 2]))
    save(source, mark(source, first, 2, State.OCCLUDED))
    after = coco.COCO(source.path).anns
    assert list(after) == [1, 3, 4, 5]
    assert after[1]["keypoints"][:9] == [1.5, 2, 2, 0, 0, 0, *before[1]["keypoints"][6:8], 1]
    assert [after[key]["num_keypoints"] for key in (1, 5)] == [3, 3]
    assert (after[1]["bbox"], after[1]["area"]) == (before[1]["bbox"], before[1]["area"])
    assert after[5]["image_id"] == 3 and after[5]["area"] > 0


def test_dlib_reads_whole_pixels_in_the_scheme_s_order(tmp_path):
    dlib = pytest.importorskip("dlib")
    source, _ = exported(tmp_path, "imglab")
    image = source.images[0]
    change, sentences = source.fit(move(source, image, 3, (7.6, 8.2)))
    assert (change.kept[0].points[3].tolist(), sentences) == ([8, 8], [])
    save(source, change)
    save(source, add(source, image, [[1.2, 2], [3, 9], [5, 6], [7, 7]]))
    boxes = (
        dlib.image_dataset_metadata.load_image_dataset_metadata(str(source.path)).images[0].boxes
    )
    read = [[[p.x, p.y] for _, p in sorted(box.parts.items())] for box in boxes]
    assert read == [points(source, image, 0), points(source, image, 1)]


def test_imglab_shows_dlib_s_order_and_reads_what_only_dlib_accepts(tmp_path):
    parts = "".join(f"<part name='{n}' x='{n}' y='0'/>" for n in (1, 2, 10))
    content = (
        f"<dataset><images><image file='R&D é.png'><box>{parts}</box></image></images></dataset>"
    )
    source = open_source(write(tmp_path, {"d.xml": content, "R&D é.png": None}))
    assert source.scheme.names == ("1", "10", "2")
    assert source.problems() == ["dlib sorts part names as text, so it trains on 10 before 2."]


def test_an_xml_library_reads_an_edited_cvat_file(tmp_path):
    source, _ = exported(tmp_path, "cvat")
    image = source.images[0]
    save(source, mark(source, image, 0))
    save(source, mark(source, image, 1, State.OCCLUDED))
    children = ElementTree.parse(source.path).find("image/skeleton")
    assert [child.get("outside") + child.get("occluded") for child in children] == [
        "10",
        "01",
        "00",
        "00",
    ]
    assert source.scheme.edges == ((0, 1), (0, 2))


YOLO_ROW = "3 0.5 0.5 1 1 0.25 0.5 2.000000 0.5 0.5 2.000000\n"


def test_yolo_loses_its_cache_and_keeps_the_spelling_of_its_flags(tmp_path):
    files = {"images/train/a.png": None, "labels/train/a.txt": YOLO_ROW, "labels/train.cache": "?"}
    source = open_source(write(tmp_path, files | {"labels/train/classes.txt": "cat\n"}))
    (image,) = source.images
    save(source, mark(source, image, 0, State.OCCLUDED))
    assert (tmp_path / "labels/train/a.txt").read_text() == YOLO_ROW.replace("2.0", "1.0", 1)
    assert not (tmp_path / "labels/train.cache").exists()


def test_yolo_is_never_given_a_value_that_makes_it_skip_the_image(tmp_path):
    source, _ = exported(tmp_path, "yolo")
    image = source.images[0]
    change, (sentence,) = source.fit(move(source, image, 0, (-5, 10)))
    assert change.kept == source.read(image) and "skip the image" in sentence
    save(source, add(source, image, [[0, 0], [79, 59], [500, 0], [5, 5]]))
    rows = np.loadtxt(source.label_files(image)[0], encoding="utf-8")
    coordinates = np.hstack([rows[:, 1:5], rows[:, 5::3], rows[:, 6::3]])
    assert coordinates.min() >= 0 and coordinates.max() <= 1
    assert yaml.safe_load((tmp_path / "set/data.yaml").read_text())["kpt_shape"] == [4, 3]


def test_yolo_pairs_mark_a_missing_point_within_the_trainer_s_range(tmp_path):
    files = {
        "a.png": None,
        "a.txt": "0 0.5 0.5 1 1 0.1 0.2 1 0.3 0.4 1\n",
        "d.yaml": "kpt_shape: [3, 2]",
    }
    source = open_source(write(tmp_path, files))
    save(source, mark(source, "a.png", 0))
    assert (tmp_path / "a.txt").read_text() == "0 0.5 0.5 1 1 -0.001 -0.001 1 0.3 0.4 1\n"


@pytest.fixture
def pandas():
    pytest.importorskip("tables")
    return pytest.importorskip("pandas")


def assert_twins_agree(pandas, csv, header_rows=3, key_width=3):
    stored = pandas.read_hdf(csv.with_suffix(".h5"), "df_with_missing")
    copy = pandas.read_csv(csv, header=list(range(header_rows)), index_col=list(range(key_width)))
    assert list(stored.index) == list(copy.index)
    assert list(stored.columns) == list(copy.columns)
    assert stored.columns.names == copy.columns.names
    assert np.allclose(stored, copy, equal_nan=True)
    return stored


def project_by_pandas(pandas, folder, layout, twins=(".csv", ".h5")):
    columns = pandas.MultiIndex.from_product(
        [["me"], ["snout", "ear"], ["x", "y"]], names=["scorer", "bodyparts", "coords"]
    )
    rows = [("labeled-data", "007", f"{name}.png") for name in "ab"]
    index = (
        pandas.MultiIndex.from_tuples(rows) if layout == "fixed" else ["\\".join(r) for r in rows]
    )
    frame = pandas.DataFrame(np.arange(1, 9).reshape(2, 4) / 3, index, columns)
    csv = (
        write(folder / "labeled-data/007", dict.fromkeys(["a.png", "b.png", "c.png"]))
        / "CollectedData_me.csv"
    )
    if ".csv" in twins:
        frame.to_csv(csv)
    if ".h5" in twins:
        frame.to_hdf(csv.with_suffix(".h5"), key="df_with_missing", format=layout)
    return csv, frame


@pytest.mark.parametrize("layout", ["fixed", "table"])
@pytest.mark.parametrize("twins", [(".csv", ".h5"), (".csv",), (".h5",)])
def test_deeplabcut_s_twins_are_written_together(tmp_path, pandas, layout, twins):
    csv, frame = project_by_pandas(pandas, tmp_path, layout, twins)
    source = open_source(tmp_path)
    first, _, unlabelled = source.images
    plan = save(source, move(source, first, 1, (9.5, points(source)[1][1])))
    assert "training data set" in plan.notes[0]
    frame.iloc[0, 2] = 9.5
    assert pandas.read_hdf(csv.with_suffix(".h5")).equals(frame)
    save(source, add(source, unlabelled, [[1, 2], [np.nan] * 2]))
    stored = pandas.read_hdf(csv.with_suffix(".h5"))
    assert stored.iloc[:2].equals(frame) and stored.iloc[2].isna().tolist() == [0, 0, 1, 1]
    assert open_source(tmp_path).problems() == []


def test_pandas_reads_an_export_with_several_animals(tmp_path, pandas):
    source, _ = exported(tmp_path, "dlc")
    image = next(image for image in source.images if len(source.read(image)) == 2)
    save(source, Change(image, (None, source.read(image)[1])))
    stored = assert_twins_agree(pandas, source.label_files(image)[0], header_rows=4)
    assert stored.loc[tuple(image.split("/"))].isna().tolist() == [True] * 8 + [False] * 8


def test_the_real_hdf5_changes_in_one_number(tmp_path, pandas, shared):
    folder = tmp_path / "labeled-data/m4s1"
    folder.mkdir(parents=True)
    for path in (shared / "mice/labeled-data/m4s1").glob("Collected*"):
        shutil.copyfile(path, folder / path.name)
    source = open_source(tmp_path)
    csv, hdf = source.label_files(source.images[0])
    before = np.frombuffer(hdf.read_bytes(), np.uint8)
    save(source, move(source, source.images[0], 2, (20.5, points(source)[2][1])))
    assert assert_twins_agree(pandas, csv, key_width=1).iloc[0, 4] == 20.5
    assert 0 < (np.frombuffer(hdf.read_bytes(), np.uint8) != before).sum() <= 8


@pytest.mark.parametrize(("right", "expected"), [(".csv", 50), (".h5", 1 / 3)])
def test_twins_that_disagree_are_saved_only_once_the_user_has_chosen(
    tmp_path, pandas, right, expected
):
    csv, frame = project_by_pandas(pandas, tmp_path, "fixed")
    frame.iloc[0, 0] = 50
    frame.to_csv(csv)
    source = open_source(tmp_path)
    assert "differs from its HDF5 twin, first at labeled-data/007/a.png" in source.problems()[0]
    with pytest.raises(StudioError, match="open the one of the two files that is right"):
        save(source, move(source, source.images[1], 0, (7, 7)))
    chosen = open_source(csv.with_suffix(right))
    assert (chosen.path, chosen.root) == (source.path, source.root)
    save(chosen, move(chosen, chosen.images[1], 0, (7, 7)))
    assert pandas.read_hdf(csv.with_suffix(".h5")).iloc[:, 0].tolist() == [expected, 7]
    assert open_source(tmp_path).problems() == []


def test_opening_runs_no_code_from_hdf5_or_yaml(tmp_path, pandas):
    import h5py

    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    csv, _ = project_by_pandas(pandas, tmp_path, "table")
    with h5py.File(csv.with_suffix(".h5"), "r+") as file:
        file["df_with_missing/table"].attrs["values_block_0_kind"] = np.bytes_(
            pickle.dumps(Trap(), 0)
        )
    trap = (
        f"scorer: !!python/object/apply:builtins.open {json.dumps([str(tmp_path / 'sprung'), 'w'])}"
    )
    source = open_source(write(tmp_path, {"config.yaml": trap}))
    assert "hold code" in source.problems()[0]
    assert not (tmp_path / "sprung").exists()


def test_a_deeplabcut_project_without_labels_gets_its_first(tmp_path, pandas):
    config = "scorer: me\nbodyparts: [a, b]\nskeleton: [[a, b]]\n"
    source = open_source(write(tmp_path, {"config.yaml": config, "labeled-data/v/1.png": None}))
    save(source, add(source, source.images[0], [[1, 2], [3, 4]]))
    assert source.scheme.edges == ((0, 1),)
    stored = assert_twins_agree(pandas, tmp_path / "labeled-data/v/CollectedData_me.csv")
    assert stored.to_numpy().tolist() == [[1, 2, 3, 4]]


def test_unique_body_parts_are_a_category(shared):
    source = open_source(shared / "formats/deeplabcut", OpenOptions(category="unique"))
    assert (source.scheme.names, points(source, source.images[1])) == (
        ("D", "E"),
        [[22, 23], [24, 25]],
    )
