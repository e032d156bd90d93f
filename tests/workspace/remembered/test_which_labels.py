"""Which of a folder's label sources opens."""

import shutil

import pytest
from small_sets import SHAPE, contents, move, pts_set, shifted, table_set, write_image, write_table

import landmark_studio as studio
from landmark_studio import AmbiguousLabels, Edit, Instance, OpenOptions, StudioError, Workspace
from landmark_studio.formats import FORMATS
from landmark_studio.formats.choosing import candidates
from landmark_studio.workspace.address import WorkspaceAddress


def opened(path):
    with Workspace.open(path, mode="look") as workspace:
        return workspace.source.format, workspace.source.path.name


def work_on(path, options=OpenOptions(), save=False):  # noqa: B008
    with Workspace.open(path, options, "fresh") as workspace:
        image = workspace.source.first_labelled()
        move(workspace, image, 0, workspace.instances(image)[0].points[0] + 1)
        if save:
            workspace.save()


@pytest.fixture
def splits(tmp_path):
    folder = tmp_path / "set"
    for split, image in ("train", "a.png"), ("val", "b.png"):
        write_image(folder / image)
        write_table(folder / f"{split}.csv", {image: [SHAPE]})
    return folder


OWN_PLACES = [("csv", "", "csv"), ("csv", "", "wide"), ("pts", "", "pts")]
IN_EVERY_PLACE = [
    "pts",
    "tem",
    "asf",
    "labelme",
    "ljson",
    "coco",
    "imglab",
    "cvat",
    "tps",
    "dlc",
    "yolo",
    "csv",
    "muct",
    "celeba",
    "wide",
    "plain",
]
EXPORTS = [
    (own, place, format)
    for own in ("csv", "pts")
    for place in ("", "sub")
    for format in FORMATS
    if format not in ("eye", "wflw") and (own, place, format) not in OWN_PLACES
    if (own, place) == ("csv", "") or format in IN_EVERY_PLACE
]


@pytest.mark.parametrize(("own", "place", "format"), EXPORTS)
def test_an_export_into_the_folder_never_takes_over(tmp_path, own, place, format):
    folder = {"csv": table_set, "pts": pts_set}[own](tmp_path / "set")
    before = studio.info(folder)
    for _ in range(2):
        studio.export(folder, folder / place, format)
        after = studio.info(folder)
        assert after.pop("other_labels")
        assert after.items() <= before.items()
    moved = folder.rename(tmp_path / "moved")
    assert opened(moved) == {"csv": ("csv", "landmarks.csv"), "pts": ("pts", "moved")}[own]


def test_an_export_is_known_on_another_computer(tmp_path, monkeypatch):
    write_image(tmp_path / "set/images/a.png")
    (tmp_path / "set/labels").mkdir()
    table = write_table(tmp_path / "set/labels/a.csv", {"../images/a.png": [SHAPE]})
    studio.export(table, tmp_path / "set/coco.json")
    monkeypatch.setenv("LANDMARK_STUDIO_HOME", str(tmp_path / "another"))
    copy = shutil.copytree(tmp_path / "set", tmp_path / "copy")
    assert opened(copy) == ("csv", "a.csv")
    (copy / "labels/a.csv").unlink()
    assert opened(copy) == ("coco", "coco.json")


def test_an_export_beside_the_images_does_not_take_over_from_a_label_folder(tmp_path):
    folder = tmp_path / "set"
    pts_set(folder / "images")
    (folder / "annot").mkdir()
    for file in folder.glob("images/*.pts"):
        file.rename(folder / "annot" / file.name)
    studio.export(folder, folder / "images", "pts")
    assert opened(folder) == ("pts", "annot")


@pytest.mark.parametrize("is_edited", [True, False])
def test_an_export_does_not_take_over_a_folder_without_saved_labels(tmp_path, is_edited):
    write_image(tmp_path / "set/a.png")
    with Workspace.open(tmp_path / "set") as workspace:
        if is_edited:
            shape = Instance.of([[1, 2]] * len(workspace.scheme))
            workspace.apply(Edit("Add", {"a.png": (shape,)}))
        studio.export(workspace, tmp_path / "set/coco.json")
    facts = studio.info(tmp_path / "set")
    assert (facts["format"], facts["counts"]["unsaved_images"]) == ("csv", is_edited)


def test_an_export_opens_once_it_is_worked_on_or_all_that_is_left(tmp_path):
    for name in "worked", "left":
        studio.export(table_set(tmp_path / name), tmp_path / name / "coco.json")
    work_on(tmp_path / "worked/coco.json")
    work_on(tmp_path / "left", save=True)
    (tmp_path / "left/landmarks.csv").unlink()
    assert opened(tmp_path / "worked") == opened(tmp_path / "left") == ("coco", "coco.json")


def test_an_export_in_a_subfolder_opens_once_it_is_worked_on(tmp_path):
    folder = table_set(tmp_path / "set")
    studio.export(folder, folder / "copy", "yolo")
    work_on(folder / "copy")
    with Workspace.open(folder) as workspace, WorkspaceAddress.to(workspace).open() as job:
        assert workspace.source.path == job.source.path == folder / "copy/labels"


def test_an_export_does_not_stand_in_for_broken_labels(tmp_path):
    folder = table_set(tmp_path / "set")
    studio.export(folder, folder / "coco.json")
    with (folder / "landmarks.csv").open("a") as table:
        table.write("a.png,0,1,1,oops,2,visible\n")
    with pytest.raises(StudioError, match=r"landmarks\.csv, line"):
        opened(folder)


def test_a_tie_names_the_candidates_in_one_line(splits):
    before = contents(splits)
    with pytest.raises(AmbiguousLabels) as tie:
        studio.info(splits)
    assert str(tie.value) == (
        f"{splits}: holds several sets of labels: train.csv (point table), "
        "val.csv (point table); name the label file in place of the folder"
    )
    assert contents(splits) == before and not (splits / ".landmark-studio").exists()


def test_a_tie_of_formats_is_settled_by_naming_one(tmp_path):
    studio.export(pts_set(tmp_path / "first"), tmp_path / "first", "tem")
    hidden = shutil.ignore_patterns(".*")
    folder = shutil.copytree(tmp_path / "first", tmp_path / "set", ignore=hidden)
    with pytest.raises(AmbiguousLabels, match=r"--format pts\|tem"):
        opened(folder)
    assert studio.info(folder, options=OpenOptions("tem"))["format"] == "tem"


def test_a_tie_around_a_folder_of_images_is_not_passed_over(tmp_path):
    write_image(tmp_path / "set/images/a.png")
    (tmp_path / "set/annotations").mkdir()
    for name in "one", "two":
        (tmp_path / f"set/annotations/{name}.tps").write_text("LM=1\n1 2\nIMAGE=a.png\n")
    with pytest.raises(AmbiguousLabels):
        opened(tmp_path / "set/images")


def test_an_image_opens_the_split_that_it_is_in(splits):
    work_on(splits / "train.csv")
    assert opened(splits / "b.png") == ("csv", "val.csv")


@pytest.mark.parametrize("large_file", [candidates.LARGE_FILE, 1])
def test_the_last_worked_on_opens_and_travels_with_the_folder(splits, monkeypatch, large_file):
    monkeypatch.setattr(candidates, "LARGE_FILE", large_file)
    with pytest.raises(AmbiguousLabels):
        opened(splits)
    for name, save in ("val.csv", False), ("train.csv", True), ("val.csv", True):
        work_on(splits / name, save=save)
        assert opened(splits) == ("csv", name)
    assert opened(splits.rename(splits.with_name("moved"))) == ("csv", "val.csv")


def test_work_counts_before_points_and_format(tmp_path):
    folder = pts_set(tmp_path / "set")
    table = write_table(folder / "few.csv", {"a.png": [SHAPE[:2]]})
    assert opened(folder) == ("pts", "set")
    studio.apply(table, write_table(tmp_path / "p.csv", {"set/a.png": [shifted(1)[:2]]}))
    assert opened(folder) == ("csv", "few.csv")


def test_a_pick_holds_until_other_labels_are_worked_on(splits):
    work_on(splits / "train.csv")
    Workspace.open(splits / "val.csv", OpenOptions("csv")).close()
    assert opened(splits) == ("csv", "val.csv")
    work_on(splits / "train.csv")
    assert opened(splits) == ("csv", "train.csv")


def test_a_folder_opens_after_the_labels_picked_for_it_are_deleted(tmp_path):
    folder = pts_set(tmp_path / "set")
    studio.export(folder, folder / "coco.json")
    Workspace.open(folder, OpenOptions("coco")).close()
    assert opened(folder) == ("coco", "coco.json")
    (folder / "coco.json").unlink()
    assert opened(folder) == ("pts", "set")


@pytest.mark.parametrize("format", ["pts", None])
def test_choices_for_a_folder_stay_with_the_labels_they_were_made_for(tmp_path, format):
    folder = pts_set(tmp_path / "set")
    table = write_table(folder / "t.csv", {"a.png": [SHAPE]})
    Workspace.open(folder, OpenOptions(format, origin=1)).close()
    work_on(table)
    facts = studio.info(folder)
    assert (facts["format"], facts["frame"]["origin"]) == ("csv", 0)
    work_on(folder / "a.pts")
    facts = studio.info(folder)
    assert (facts["format"], facts["frame"]["origin"]) == ("pts", 1)


def test_a_job_opens_the_source_of_its_window(splits):
    work_on(splits / "val.csv")
    with Workspace.open(splits) as window:
        work_on(splits / "train.csv")
        with WorkspaceAddress.to(window).open() as job:
            assert job.source.path == splits / "val.csv"
        (splits / "val.csv").unlink()
        with pytest.raises(StudioError, match="no longer there"):
            WorkspaceAddress.to(window).open()


def test_a_job_stays_with_a_plain_folder_when_labels_arrive(tmp_path):
    write_image(tmp_path / "set/a.png")
    with Workspace.open(tmp_path / "set") as window:
        pts_set(tmp_path / "set")
        with WorkspaceAddress.to(window).open() as job:
            assert job.source.path == tmp_path / "set/landmarks.csv"
