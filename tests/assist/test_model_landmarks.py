"""A model file keeps to its landmarks through the set's changes of scheme."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from creatures import creature, creatures
from small_sets import write_pts

import landmark_studio as studio
from landmark_studio import Scheme, Settings, Workspace, locate
from landmark_studio.assist.model_choice import ModelChooser
from landmark_studio.assist.proposing import Proposer

SEED = 1
ORDER = list("2013456")
CHANGES = {
    "reorder": lambda scheme: scheme.reorder(ORDER),
    "name all": lambda scheme: scheme.reorder(ORDER).rename(
        dict(zip(ORDER, "abcdefg", strict=True))
    ),
    "name one": lambda scheme: scheme.rename({"0": "head"}),
    "exchange names": lambda scheme: scheme.rename({"0": "1", "1": "0"}),
    "remove": lambda scheme: scheme.remove("2"),
}


@pytest.fixture(scope="module")
def model():
    labels = replace(creatures([SEED]), scheme=Scheme.numbered(7))
    return locate.train(labels, Settings(backbone="none").updated({"search_radius@0": 3}))


@pytest.fixture
def folder(tmp_path, model):
    """A set whose one label is just where the model puts it."""
    pixels, _ = creature(SEED)
    points = model.locate(pixels)[0].shapes["joint"]
    (tmp_path / "set").mkdir()
    cv2.imwrite(str(tmp_path / "set/a.png"), pixels[..., ::-1])
    write_pts(tmp_path / "set/a.pts", points)
    return tmp_path / "set"


def assert_fits(folder, model_file):
    """Evaluating, the window's proposals, and `predict` with `apply` all agree with the labels."""
    errors = studio.evaluate(folder, model_file, protocol=studio.Protocol(methods=("joint",)))
    with Workspace.open(folder) as workspace:
        [label] = workspace.instances("a.png")
        assert errors.points.scheme.names == workspace.scheme.names
        np.testing.assert_allclose(errors.shapes["joint"][0], label.points, atol=0.01)
        serving = ModelChooser(workspace, model_file).for_image("a.png").model
        result = serving.locate(workspace.sample("a.png").load())[0]
        proposal = Proposer.of(serving, workspace.source).proposal(result)
    np.testing.assert_allclose(proposal.points, label.points, atol=0.01)
    studio.predict(folder, folder.parent / "points.csv", model_file)
    studio.apply(folder, folder.parent / "points.csv", replace=True)
    with Workspace.open(folder) as workspace:
        np.testing.assert_allclose(workspace.instances("a.png")[0].points, label.points, atol=0.01)


@pytest.mark.parametrize("change", CHANGES)
def test_a_model_from_before_the_change(folder, model, change):
    model.save(folder.parent / "old.model")
    studio.change_scheme(folder, CHANGES[change])
    assert_fits(folder, folder.parent / "old.model")


def test_a_model_of_a_copy_that_has_the_new_order_without_its_names(folder, model):
    model.save(folder.parent / "copy.model")
    with Workspace.open(folder) as workspace:
        write_pts(folder / "a.pts", workspace.instances("a.png")[0].points[np.argsort(ORDER)])
    studio.change_scheme(folder, CHANGES["reorder"])
    assert_fits(folder, folder.parent / "copy.model")
