import json

import pytest

from landmark_studio.labels import builtin_scheme
from landmark_studio.locate import SETTINGS, Settings, Stage, preset
from landmark_studio.support.errors import StudioError

FOUR = builtin_scheme("paper-4")


def test_the_paper_preset_is_table_one():
    paper = preset("paper")
    sizes = [(each.template_height, each.template_width) for each in paper.for_landmarks(FOUR)]
    assert sizes == [(64, 96), (64, 96), (48, 64), (64, 96)]
    table = {
        **{"face_size": 384, "background_distance": 0.25, "block_size": 500, "features": 219},
        **{"landmark_variance": 0.81, "background_variance": 1, "total_variance": 0.98},
        **{"bilbo_iterations": 3, "bilbo_threshold": 0.055, "bilbo_weight": 1.15},
        **{"bilbo_modes": 1, "troll_passes": 3},
    }
    assert {name: getattr(paper, name) for name in table} == table


def test_a_setting_holds_for_all_landmarks_a_group_or_one():
    changes = {"features@eyes": "150", "features": " 99 ", "Features@left_pupil": 7}
    settings = preset("paper").updated(changes)
    assert [each.features for each in settings.for_landmarks(FOUR)] == [150, 7, 99, 99]
    assert Settings.from_json(json.loads(json.dumps(settings.to_json()))) == settings
    everywhere = settings.updated({"template_height": "32"})
    assert {each.template_height for each in everywhere.for_landmarks(FOUR)} == {32}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("featurs", "1", "No setting is named 'featurs'"),
        ("features", "2.5", "whole number from 1"),
        ("features", "1e9", "whole number from 1"),
        ("bilbo_weight", "nan", "number from 0"),
        ("spectral", "perhaps", "true or false"),
        ("templates", "sift", "gradients or pixels"),
        ("troll_passes@nose_tip", "2", "whole shape"),
        ("features@ear", "2", "no landmark or group"),
    ],
)
def test_a_bad_setting_names_its_cause(key, value, cause):
    with pytest.raises(StudioError, match=cause):
        Settings().updated({key: value}).for_landmarks(FOUR)


@pytest.mark.parametrize(
    ("name", "key", "stage"),
    [
        ("paper", "bilbo_modes", Stage.RUN),
        ("paper", "features@nose_tip", Stage.SUBSPACE),
        ("paper", "block_size", Stage.TRAINING),
        ("default", "block_size", Stage.RUN),
    ],
)
def test_settings_know_how_much_training_a_change_spoils(name, key, stage):
    assert preset(name).stage_of_change(preset(name).updated({key: 5})) == stage


def test_the_manual_lists_every_setting(pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "methods" / "papers.md").read_text(encoding="utf-8")
    assert [name for name in SETTINGS if f"| `{name}`" not in manual] == []
