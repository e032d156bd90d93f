"""A specimen's ID and scale go through the journal and into the file like any other edit."""

import pytest
from format_kit import write

from landmark_studio import Edit, Instance, Specimen, StudioError, Workspace
from landmark_studio.workspace import Conflicts
from landmark_studio.workspace.pending import pending_changes, revert_edit

TPS = (
    "LM=1\r\n1,5 2\r\nIMAGE=a.png\r\nID=Käfer\r\nSCALE=0,025000\r\n"
    "LM=0\r\nIMAGE=c.png\r\nID=waiting\r\nSCALE=0,5\r\n"
    "LM=1\r\n3 4\r\nIMAGE=b.png"
)


@pytest.fixture
def file(tmp_path):
    images = dict.fromkeys(["a.png", "b.png", "c.png"])
    return write(tmp_path, {"w.tps": TPS.encode("cp1252"), **images}) / "w.tps"


def state(workspace, image, **fields):
    (wing,) = workspace.instances(image)
    return workspace.apply(Edit("Specimen", {image: (wing.with_specimen(**fields),)}))


def text(file):
    return file.read_bytes().decode("cp1252")


def test_edits_outlast_the_window_are_saved_in_place_and_undo_to_the_same_bytes(file):
    with Workspace.open(file) as workspace:
        assert workspace.instances("a.png")[0].specimen == Specimen("Käfer", 0.025)
        state(workspace, "a.png", id="Möwe 7", scale=1.25e-5)
        state(workspace, "b.png", id="Möwe 7", scale=2)
    first = TPS.replace("Käfer", "Möwe 7").replace("0,025000", "0,0000125")
    with Workspace.open(file) as workspace:
        assert workspace.save().notes == ("2 specimens now have the ID Möwe 7.",)
        assert text(file) == first + "\r\nID=Möwe 7\r\nSCALE=2"
        assert not workspace.unsaved
        workspace.undo()
        workspace.save()
        assert text(file) == first
        state(workspace, "a.png", scale=0.025)
        workspace.save()
        assert text(file) == TPS.replace("Käfer", "Möwe 7")
        while workspace.can_restore:
            workspace.restore()
        assert workspace.instances("a.png")[0].specimen == Specimen("Käfer", 0.025)
    assert text(file) == TPS


def test_each_field_is_a_change_that_can_be_reverted(file):
    with Workspace.open(file) as workspace:
        state(workspace, "a.png", id="", scale=0.5)
        name, scale = pending_changes(workspace)
        assert (name.old_position, name.new_position) == ("Käfer", "none")
        workspace.apply(revert_edit(workspace, [scale]))
        workspace.save()
    assert text(file) == TPS.replace("ID=Käfer\r\n", "")


def test_a_new_instance_starts_with_what_the_file_says_of_its_image(file):
    with Workspace.open(file) as workspace:
        workspace.apply(Edit("Add", {"c.png": (Instance.of([[1, 1]]),)}))
        assert workspace.instances("c.png")[0].specimen == Specimen("waiting", 0.5)
        state(workspace, "c.png", scale=0.75)
        workspace.save()
        assert "IMAGE=c.png\r\nID=waiting\r\nSCALE=0,75\r\n" in text(file)
        workspace.undo()
        workspace.save()
        assert "IMAGE=c.png\r\nID=waiting\r\nSCALE=0,5\r\n" in text(file)


@pytest.mark.parametrize(("side", "name"), [("mine", "mine"), ("theirs", "theirs")])
def test_an_id_changed_on_both_sides_is_a_conflict_and_the_rest_merges(file, side, name):
    with Workspace.open(file) as workspace:
        state(workspace, "a.png", id="mine")
        changed = TPS.replace("0,025000", "0,3")
        file.write_bytes(changed.replace("Käfer", "theirs").encode())
        with pytest.raises(Conflicts, match=r"a\.png: the ID was changed both") as caught:
            workspace.save()
        workspace.save(choices=dict.fromkeys(caught.value.conflicts, side))
    assert text(file) == changed.replace("Käfer", name)


def test_a_new_scale_is_not_dropped_with_a_specimen_that_another_program_removed(file):
    with Workspace.open(file) as workspace:
        state(workspace, "a.png", scale=2)
        file.write_bytes(TPS.replace("LM=1\r\n1,5 2", "LM=0").encode("cp1252"))
        with pytest.raises(Conflicts, match=r"a\.png: an instance was changed both"):
            workspace.save()


@pytest.mark.parametrize("fields", [{"id": "a\nLM=3"}, {"id": " a"}, {"scale": float("nan")}])
def test_what_would_spoil_the_file_is_refused(file, fields):
    with Workspace.open(file) as workspace:
        with pytest.raises(StudioError, match=r"An ID|A scale"):
            state(workspace, "a.png", **fields)
        assert not workspace.unsaved


@pytest.mark.parametrize(
    "files", [{"w.tps": "LM=1\n1 2\nID=a.png\n"}, {"a.pts": "n_points: 1\n{\n1 2\n}\n"}]
)
def test_an_id_that_the_file_cannot_take_stays_unsaved(tmp_path, files):
    with Workspace.open(write(tmp_path, {**files, "a.png": None})) as workspace:
        (warning,) = state(workspace, "a.png", id="other")
        assert "cannot hold another ID" in warning
        assert workspace.save().unsupported == 1
        assert workspace.unsaved == {"a.png"}
