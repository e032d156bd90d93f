"""The error that the Labelling panel shows must not reward accepting proposals unseen."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from landmark_studio.assist.assessment import assess
from landmark_studio.assist.bulk_proposals import propose_all
from landmark_studio.assist.error_curve import ObjectError, mean_error
from landmark_studio.assist.model_training import train_models
from landmark_studio.labels import Edit
from landmark_studio.support.directories import cache_directory
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.address import WorkspaceAddress

KITES = Path(__file__).parents[1] / "release" / "0.1.0" / "kites" / "set"


def assessed(workspace):
    address = WorkspaceAddress.to(workspace)
    *_, trained = train_models(address)
    return assess(address, trained)


def accept_all(workspace):
    address = WorkspaceAddress.to(workspace)
    for batch in propose_all(address, next(train_models(address)).full):
        accepted = {image: tuple(one.accepted() for one in batch[image]) for image in batch}
        workspace.apply(Edit("Accept", accepted))


def kites(tmp_path, labelled):
    for file in sorted(KITES.glob("*.png"))[:7] + sorted(KITES.glob("*.pts"))[:labelled]:
        shutil.copy(file, tmp_path)
    return tmp_path


def test_proposals_accepted_unseen_change_neither_figure_nor_curve(tmp_path):
    with Workspace.open(kites(tmp_path, labelled=3)) as workspace:
        before = assessed(workspace)
        accept_all(workspace)
        after = assessed(workspace)
        assert before.error.pixels > 0
        assert (after.curve, after.unchanged) == (before.curve, 4)
        workspace.save()

    with Workspace.open(tmp_path) as workspace:
        assert assessed(workspace) == after

        shutil.rmtree(cache_directory() / "errors")
        anew = assessed(workspace)
        assert (anew.error.images, anew.unchanged) == (3, 4)

        (label,) = workspace.instances("06.png")
        workspace.apply(Edit("Move", {"06.png": (label.placed([0], label.points[0] + 9),)}))
        corrected = assessed(workspace)
        assert [error.images for error in corrected.curve] == [3, 4]
        assert corrected.error.pixels > anew.error.pixels

        workspace.undo()
        assert assessed(workspace).curve == anew.curve


def test_one_label_and_its_accepted_copies_give_no_figure(tmp_path):
    with Workspace.open(kites(tmp_path, labelled=1)) as workspace:
        accept_all(workspace)
        assessment = assessed(workspace)
    assert assessment.unchanged > 1
    assert assessment.error.pixels is None


def test_labels_that_were_all_placed_give_the_plain_mean():
    errors = np.random.default_rng(0).rayleigh(size=(5, 9))
    assert mean_error([ObjectError(row, 0) for row in errors]) == pytest.approx(errors.mean())


def test_moving_only_the_bad_points_does_not_double_the_figure():
    errors = np.random.default_rng(0).lognormal(1, 1, size=(12, 17))
    is_placed = errors > 6
    is_placed[:2] = True
    objects = [
        ObjectError(row[mask], (~mask).sum()) for row, mask in zip(errors, is_placed, strict=True)
    ]
    assert errors[is_placed].mean() > 1.7 * errors.mean()
    assert errors.mean() < mean_error(objects) < 1.5 * errors.mean()
