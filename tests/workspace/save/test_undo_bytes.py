"""Undo gives a record back as the file had it."""

import pytest
from dialects import Animal, dialect_of
from other_program import Files
from small_sets import change, contents, move, point, write_image

from landmark_studio import Edit, Instance, OpenOptions, State, StudioError
from landmark_studio.formats import FORMATS
from landmark_studio.labels import Author

IMAGES = ["a.png", "b.png", "c.png"]
# These undo by the same code as one of the others. Random sequences test them too.
ALIKE = {
    "plain",
    "imagej",
    "fcsv",
    "slicer",
    "via",
    "imagej-table",
    "mpii",
    "openpose",
    "json-files",
}


@pytest.fixture(params=[format for format in FORMATS if format not in ALIKE])
def files(request, tmp_path):
    """Up to three animals in a.png, one in b.png and none in c.png."""
    dialect = dialect_of(request.param)
    places = [("a.png", number) for number in range(min(3, dialect.most))] + [("b.png", 0)]
    animals = [
        Animal(tag, image, number, [(1000 * tag + 1100 + i, 150 + i) for i in range(dialect.size)])
        for tag, (image, number) in enumerate(places)
    ]
    files = Files(tmp_path, dialect)
    files.create(animals, IMAGES)
    return files


@pytest.fixture
def edited(files, opened):
    """With a saved edit that stays, so that the file as a whole is not as it ever was."""
    workspace = opened(files.folder, OpenOptions(origin=0))
    move(workspace, files.dialect.image_name("b.png"), 0, (9000, 200))
    workspace.save()
    return workspace


def test_removed_records_return_one_by_one_with_their_text_and_place(files, edited):
    image, versions = files.dialect.image_name("a.png"), []
    while instances := list(edited.instances(image)):
        versions.append(files.texts())
        del instances[len(instances) // 2]
        edited.apply(Edit("Remove", {image: tuple(instances)}))
        edited.save()
    while versions:
        edited.undo()
        assert not any("only its points" in note for note in edited.save().notes)
        assert files.texts() == versions.pop()


def test_records_that_went_in_one_save_return_in_their_order(files, edited):
    image, before = files.dialect.image_name("a.png"), files.texts()
    count = len(edited.instances(image))
    for _ in range(count):
        edited.apply(Edit("Remove", {image: edited.instances(image)[1:]}))
    edited.save()
    for _ in range(count):
        edited.undo()
        edited.save()
    assert files.texts() == before


def test_each_undone_change_gives_the_text_from_before_it(files, edited):
    image, versions = files.dialect.image_name("a.png"), []
    steps = [lambda one: one.placed(range(len(one)), one.points + 51.2345)] * 2
    steps += [lambda one: one.marked([0], State.OCCLUDED)] * files.dialect.occluded
    steps += [lambda one: one.marked([1], State.MISSING)] * files.dialect.missing
    for step in steps:
        versions.append(files.texts())
        edited.apply(change(edited, image, step))
        edited.save()
    while versions:
        edited.undo()
        edited.save()
        assert files.texts() == versions.pop()


@pytest.mark.parametrize("is_proposed", [False, True])
def test_an_undone_first_instance_leaves_its_image_as_it_was_listed(files, edited, is_proposed):
    image, before = files.dialect.image_name("c.png"), files.texts()
    if image not in edited.images:
        pytest.skip("this format lists no image without labels")
    points = [(5000 + index, 300) for index in range(files.dialect.size)]
    label = Instance.of(points, track=next(iter(edited.source.tracks), None))
    if is_proposed:
        edited.propose({image: (Instance.of(points, authors=Author.PROPOSAL, key=label.key),)})
    edited.apply(Edit("Add", {image: (label,)}))
    edited.save()
    added = files.texts()
    for _ in range(2):
        edited.undo()
        edited.save()
        assert files.texts() == before
        assert [one.proposed.all() for one in edited.instances(image)] == [True] * is_proposed
        edited.redo()
        edited.save()
        assert files.texts() == added and len(edited.instances(image)) == 1


def test_undoing_the_first_labels_of_a_folder_leaves_no_table(tmp_path, opened):
    write_image(tmp_path / "a.png")
    before, workspace = contents(tmp_path), opened(tmp_path)
    workspace.apply(Edit("Add", {"a.png": (Instance.of([(3, 4)] * len(workspace.scheme)),)}))
    workspace.save()
    workspace.undo()
    workspace.save()
    assert contents(tmp_path) == before


def test_a_failed_save_leaves_the_edit_unrounded(tmp_path, opened):
    write_image(tmp_path / "a.png")
    (tmp_path / "a.eye").write_text("#LX LY RX RY\n30 12 10 12\n")
    workspace = opened(tmp_path)
    move(workspace, "a.png", 0, (33.4, 12))
    (tmp_path / "a.eye").chmod(0o444)
    with pytest.raises(StudioError, match="read-only"):
        workspace.save()
    assert point(workspace, "a.png", 0) == (33.4, 12)
    (tmp_path / "a.eye").chmod(0o644)
    workspace.save()
    assert point(workspace, "a.png", 0) == (33, 12) and not workspace.unsaved


def test_undo_leaves_a_point_that_another_program_has_moved_since(pts, opened):
    workspace = opened(pts)
    move(workspace, "a.png", 0, (1, 2))
    workspace.save()
    theirs = (pts / "a.pts").read_text().replace("1.000 2.000", "7.000 8.000")
    (pts / "a.pts").write_text(theirs)
    workspace.undo()
    with pytest.raises(StudioError, match="both here and on disk"):  # it had not seen that yet
        workspace.save()
    workspace.redo()
    workspace.undo()
    workspace.save()
    assert (pts / "a.pts").read_text() == theirs
