"""Faults of saving that users of other tools report, tried through the whole save."""

import numpy as np
import pytest
from small_sets import SHAPE, change, contents, move, point

from landmark_studio import Edit, State, Workspace, export


@pytest.fixture
def exported(pts, tmp_path):
    def write(format):
        export(pts, tmp_path / "out", format)
        return tmp_path / "out"

    return write


@pytest.mark.parametrize(
    "format", ["tem", "asf", "labelme", "ljson", "coco", "imglab", "cvat", "tps", "dlc", "yolo"]
)
def test_edits_are_there_on_reopening_and_restore_gives_the_bytes_back(exported, opened, format):
    folder = exported(format)
    before, workspace = contents(folder), opened(folder)
    first, second, third = workspace.images
    move(workspace, first, 0, (7.123456789, 8))
    told = workspace.apply(change(workspace, second, lambda one: one.marked([1], State.MISSING)))
    assert workspace.save().unsupported == len(told) == (format in ("tem", "asf"))
    files = opened(folder, mode="fresh")
    assert point(files, first, 0) == point(workspace, first, 0) == pytest.approx((7, 8), abs=0.2)
    assert files.instances(second)[0].present[1] == bool(told)
    np.testing.assert_allclose(files.instances(third)[0].points, SHAPE, atol=0.5)
    workspace.restore()
    assert contents(folder) == before


@pytest.mark.parametrize("format", ["pts", "labelme", "imglab", "tps", "yolo", "wide", "annot"])
def test_a_set_stays_itself_when_its_last_label_goes(exported, opened, format):
    folder = exported(format.replace("annot", "pts"))
    if format == "annot":
        (folder / "annot").mkdir()
        for file in list(folder.glob("*.pts")):
            file.rename(folder / "annot" / file.name)
    for file in folder.glob("*.yaml"):
        file.unlink()
    before = contents(folder)
    with Workspace.open(folder) as first:
        first.apply(Edit("Clear", dict.fromkeys(first.images, ())))
        first.save()
    second = opened(folder)
    assert (second.source.path, second.scheme) == (first.source.path, first.scheme)
    assert second.undo_title == "Clear" and not second.training_set().samples
    second.restore()
    assert contents(folder) == before


def test_a_missing_twin_is_written_and_the_table_keeps_its_rows(exported, opened):
    project = exported("dlc")
    [twin] = project.rglob("*.h5")
    twin.unlink()
    workspace = opened(project)
    move(workspace, workspace.images[0], 0, (7, 8))
    assert twin in workspace.save().files
    assert len(opened(twin, mode="fresh").training_set()) == 3


def test_a_trainers_stale_cache_goes_and_a_new_one_does_not_block_restore(exported, opened):
    folder = exported("yolo")
    workspace = opened(folder)
    cache = workspace.source.label_files(workspace.images[0])[0].parent.with_suffix(".cache")
    cache.write_bytes(b"old labels")
    before = contents(folder)
    move(workspace, workspace.images[0], 0, (7, 8))
    workspace.save()
    assert not cache.exists()
    cache.write_bytes(b"corrected labels")
    workspace.restore()
    assert contents(folder) == before
