"""DeepLabCut projects as they really are: uneven, edited in spreadsheets, and with predictions."""

import cv2
import numpy as np
import pytest
from format_kit import HEIGHT, WIDTH, add, carry_out, move, points, save, write
from PIL import Image

from landmark_studio.formats import open_source, plan_export
from landmark_studio.formats.builtin.dlc.hdf import read_grid
from landmark_studio.labels import Dataset, Edit, Instance, Sample, Scheme
from landmark_studio.media.images import ImageFile
from landmark_studio.support.errors import StudioError
from landmark_studio.workspace.workspace import Workspace

CSV = "labeled-data/v/CollectedData_me.csv"
A, B, C = (f"labeled-data/v/{name}.png" for name in "abc")
TABLE = (
    "scorer,,,me,me,me,me\nbodyparts,,,nose,nose,ear,ear\ncoords,,,x,y,x,y\n"
    "labeled-data,v,a.png,1.50,2,3,4\nlabeled-data,v,b.png,5,6,7,8\n"
)
ANIMALS = (
    "scorer,,,me,me,me,me\nindividuals,,,ann,ann,bob,bob\nbodyparts,,,nose,nose,nose,nose\n"
    "coords,,,x,y,x,y\nlabeled-data,v,a.png,1.50,2,3,4\nlabeled-data,v,b.png,,,,\n"
)
ANIMALS_CONFIG = "individuals: [ann, bob]\nmultianimalbodyparts: [nose, paw]"
PREDICTIONS = "scorer,m,m,m\nbodyparts,nose,nose,nose\ncoords,x,y,likelihood\n{},1,2,0.9\n"


def project(folder, table=TABLE, config="bodyparts: [nose, ear]", others=()):
    files = {"config.yaml": f"scorer: me\n{config}\n", CSV: table, A: None, B: None, C: None}
    return write(folder, files | dict(others))


def place(workspace, image, index, xy, number=0):
    instances = list(workspace.instances(image))
    instances[number] = instances[number].placed([index], [xy])
    assert workspace.apply(Edit("Place", {image: tuple(instances)})) == []
    workspace.save()


def undo_all(workspace):
    while workspace.undo():
        workspace.save()


def test_a_part_that_was_added_to_the_configuration_gets_columns(tmp_path):
    with Workspace.open(project(tmp_path, config="bodyparts: [nose, ear, paw]")) as workspace:
        assert workspace.scheme.names == ("nose", "ear", "paw")
        assert "no columns yet for paw" in workspace.source.problems()[0]
        place(workspace, A, 0, (9, 2))
        assert (tmp_path / CSV).read_text() == TABLE.replace("1.50", "9")
        place(workspace, B, 2, (20, 30))
        assert (tmp_path / CSV).read_text().splitlines() == [
            "scorer,,,me,me,me,me,me,me",
            "bodyparts,,,nose,nose,ear,ear,paw,paw",
            "coords,,,x,y,x,y,x,y",
            "labeled-data,v,a.png,9,2,3,4,,",
            "labeled-data,v,b.png,5,6,7,8,20,30",
        ]
        assert read_grid((tmp_path / CSV).with_suffix(".h5")).values[1, 4:].tolist() == [20, 30]
        assert workspace.source.problems() == []
        place(workspace, A, 2, (40, 50))
        undo_all(workspace)
    assert (tmp_path / CSV).read_text() == TABLE


@pytest.mark.parametrize("image", [B, C])
def test_a_new_instance_brings_columns_for_every_individual_and_undo_removes_them(tmp_path, image):
    with Workspace.open(project(tmp_path, ANIMALS, ANIMALS_CONFIG)) as workspace:
        workspace.apply(Edit("Add", {image: (Instance.of([[1, 2], [3, 4]], track="bob"),)}))
        workspace.save()
        assert points(open_source(tmp_path), image) == [[1, 2], [3, 4]]
        columns = read_grid((tmp_path / CSV).with_suffix(".h5")).columns
        assert [column[1] for column in columns] == ["ann"] * 4 + ["bob"] * 4
        undo_all(workspace)
        place(workspace, A, 1, (9, 9), number=1)
        undo_all(workspace)
    assert (tmp_path / CSV).read_text() == ANIMALS


def test_an_individual_that_was_added_to_the_configuration_gets_columns(tmp_path):
    config = "individuals: [ann, bob, cid]\nmultianimalbodyparts: [nose]"
    source = open_source(project(tmp_path, ANIMALS, config))
    save(source, add(source, A, [[7, 8]]))
    assert [instance.track for instance in source.read(A)] == ["ann", "bob", "cid"]


def test_columns_that_were_empty_from_the_start_stay_after_an_undo(tmp_path):
    table = TABLE.replace("3,4", ",").replace("7,8", ",")
    with Workspace.open(project(tmp_path, table)) as workspace:
        place(workspace, A, 1, (9, 9))
        undo_all(workspace)
    assert (tmp_path / CSV).read_text() == table


def test_folders_that_differ_are_matched_by_name(tmp_path):
    other = "scorer,me,me,me,me\nbodyparts,tail,tail,ear,ear\ncoords,y,x,y,x\n"
    image = "labeled-data/w/a.png"
    files = {"labeled-data/w/CollectedData_me.csv": f"{other}{image},1,2,3,4\n", image: None}
    source = open_source(project(tmp_path, others=files))
    assert source.scheme.names == ("nose", "ear", "tail")
    assert points(source, image)[1:] == [[4, 3], [2, 1]]
    lacking, reordered, unlisted = source.problems()
    assert "tail, nose" in lacking and "another order" in reordered and "list tail" in unlisted
    save(source, move(source, image, 0, (8, 9)))
    assert read_grid(source.label_files(image)[1]).values.tolist() == [[2, 1, 4, 3, 8, 9]]


def with_rows(change):
    rows = [change(line.split(","), number) for number, line in enumerate(TABLE.splitlines())]
    return "".join(",".join(row) + "\n" for row in rows)


REWORKED = {
    "mirrored": lambda row, number: row[::-1],
    "image last": lambda row, number: row[3:] + row[:3],
    "notes last": lambda row, number: [*row, ["notes", "", "", "blurred", ""][number]],
    "notes first": lambda row, number: ["checked" if number else "notes", *row],
    "notes between": lambda row, number: [*row[:3], ["notes", "", "", "1", "ok"][number], *row[3:]],
    "through pandas": lambda row, number: [
        word or f"Unnamed: {column}_level_{number}" for column, word in enumerate(row)
    ],
    "blanks filled with the scorer": lambda row, number: [word or "me" for word in row],
}


@pytest.mark.parametrize("name", REWORKED)
def test_a_table_with_moved_or_further_columns_is_edited_in_place(tmp_path, name):
    table = with_rows(REWORKED[name])
    source = open_source(project(tmp_path, table))
    nose = source.scheme.names.index("nose")
    assert list(source.images) == [A, B, C]
    assert points(source, A)[nose] == [1.5, 2]
    assert any("further columns" in each for each in source.problems()) == ("notes" in name)
    save(source, move(source, A, nose, (9, 2)), add(source, C, [[1, 2], [3, 4]]))
    assert (tmp_path / CSV).read_text().startswith(table.replace("1.50", "9"))
    assert points(source, C) == [[1, 2], [3, 4]]
    grid = read_grid((tmp_path / CSV).with_suffix(".h5"))
    assert [column[-1] for column in grid.columns] == list("xyxy")
    assert grid.rows[0] == ("labeled-data", "v", "a.png")


def test_another_scorer_in_the_header_is_mentioned(tmp_path):
    (remark,) = open_source(project(tmp_path, TABLE.replace(",me", ",Me"))).problems()
    assert "another scorer than me" in remark


@pytest.mark.parametrize("name", ["CollectedData.csv", "CollectedData_new.csv"])
def test_a_table_of_lightning_pose_gets_no_twin(tmp_path, name):
    files = {name: TABLE, A: None, B: None, "config.yaml": "data:\n  num_keypoints: 2\n"}
    source = open_source(write(tmp_path, files))
    assert source.problems() == []
    plan = save(source, move(source, A, 0, (9, 2)))
    assert (list(plan.files), plan.notes) == ([tmp_path / name], ())


def test_machine_labels_are_named_and_never_pass_for_training_labels(tmp_path):
    name = "labeled-data/v/machinelabels.csv"
    source = open_source(project(tmp_path, others={name: PREDICTIONS.format(C)}))
    assert not source.has_labels(C)
    assert source.machine_label_files() == [tmp_path / name]
    machine = open_source(tmp_path / name)
    (note,) = save(machine, move(machine, C, 0, (5, 5))).notes
    assert "never trains on" in note and note in machine.problems()


def test_predictions_for_a_video_are_refused_as_such(tmp_path):
    write(tmp_path, {"clipDLC.csv": PREDICTIONS.format(0)})
    with pytest.raises(StudioError, match=r"clipDLC\.csv.*predictions for the frames of a video"):
        open_source(tmp_path / "clipDLC.csv")


def turned_photo(path, orientation):
    """Write a photo with a red dot at (30, 20) of its stored pixels."""
    photo = Image.new("RGB", (WIDTH, HEIGHT))
    photo.paste((255, 0, 0), (29, 19, 32, 22))
    exif = Image.Exif()
    exif[0x0112] = orientation
    photo.save(path, exif=exif, quality=100, subsampling=0)
    return ImageFile(path, exif=False)


@pytest.mark.parametrize(("name", "orientation"), [("a.jpg", 6), ("a.JPG", 3), ("a.png", 5)])
def test_an_export_has_upright_photos_without_the_tag(tmp_path, name, orientation):
    sample = Sample(name, turned_photo(tmp_path / name, orientation), (Instance.of([[30, 20]]),))
    carry_out(plan_export(Dataset(Scheme.named(["dot"]), [sample]), tmp_path / "out", "dlc")[0])
    source = open_source(tmp_path / "out")
    copy = source.image_path(source.images[0])
    pixels = cv2.imread(str(copy))
    assert pixels.shape == cv2.imread(str(tmp_path / name)).shape
    x, y = np.array(points(source)[0], int)
    blue, _, red = pixels[y, x].tolist()
    assert red > blue + 100
    with Image.open(copy) as photo:
        assert not photo.getexif()


def test_a_turned_photo_in_a_project_is_mentioned(tmp_path):
    turned_photo(project(tmp_path) / A, 6)
    assert "EXIF turn" in open_source(tmp_path).problems()[0]


def test_a_copy_of_a_folder_does_not_stand_in_for_the_original(tmp_path):
    copy = {"labeled-data/v copy/CollectedData_me.csv": TABLE.replace("1.50", "9")}
    source = open_source(project(tmp_path, others=copy))
    assert points(source, A)[0] == [1.5, 2] and source.label_files(A)[0] == tmp_path / CSV
    (remark,) = source.problems()
    assert remark.startswith("v copy/CollectedData_me.csv has rows for 2 images")
