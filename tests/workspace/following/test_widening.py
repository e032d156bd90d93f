"""The journal of a YOLO set follows it when an unlabelled split joins."""

from format_kit import write
from small_sets import contents, move

from landmark_studio import Workspace

IMAGE = "images/train/a.png"


def test_edits_and_saves_arrive_in_the_wider_set(tmp_path):
    write(tmp_path, {IMAGE: None, "labels/train/a.txt": "0 0.5 0.5 1 1 0.4 0.35 2 0.6 0.65 2\n"})
    original = contents(tmp_path)["labels/train/a.txt"]
    with Workspace.open(tmp_path) as workspace:
        move(workspace, IMAGE, 0, (5, 5))
        workspace.save()
        move(workspace, IMAGE, 1, (9, 9))
    with Workspace.open(write(tmp_path, {"images/val/b.png": None})) as workspace:
        assert len(workspace.images) == 2 and workspace.unsaved == {IMAGE}
        workspace.restore()
    assert contents(tmp_path)["labels/train/a.txt"] == original
