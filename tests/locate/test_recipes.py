"""A model's parts come from its recipe, in training and in loading."""

from dataclasses import replace

import numpy as np
import pytest
from posed_portraits import QUICK, portrait, portraits

from landmark_studio.locate import Model, recipes, train
from landmark_studio.locate.features.gradients import DIRECTIONS, GradientFeatures
from landmark_studio.support.errors import StudioError


class EdgesOnly:
    """The gradient features without their two channels of brightness."""

    channels = DIRECTIONS
    mirrored_channels = GradientFeatures.mirrored_channels[:DIRECTIONS]

    def extract(self, picture, to_image, size):
        return GradientFeatures().extract(picture, to_image, size)[..., :DIRECTIONS].copy()


def test_other_features_serve_every_method_and_only_their_own_model_file(monkeypatch, tmp_path):
    pixels, truth = portrait(99)
    with monkeypatch.context() as patch:
        recipe = replace(recipes.recipe_for(QUICK), features=EdgesOnly())
        patch.setitem(recipes._BY_TEMPLATES, "gradients", recipe)
        train(portraits(range(4)), QUICK).save(tmp_path / "edges.model")
        model = Model.load(tmp_path / "edges.model")
    (result,) = model.locate(pixels, ["mlll", "troll", "map-bilbo", "joint"])
    for points in result.shapes.values():
        assert np.linalg.norm(points - truth, axis=1).mean() < 1.3
    with pytest.raises(StudioError, match="level0/weights has the wrong shape"):
        Model.load(tmp_path / "edges.model")
