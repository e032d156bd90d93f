"""The starter serves a set in another built-in face scheme."""

import numpy as np

import landmark_studio as studio


def test_the_window_predict_and_evaluate_agree_on_68_points(start, unlabelled, tmp_path, opened):
    with studio.Workspace.open(unlabelled) as workspace:
        workspace.set_scheme(studio.builtin_scheme("ibug-68"))
    user = start(unlabelled, model=None)
    assert user.session.scene.instance.proposed.sum() == 68
    proposed = user.points
    user.drag_point(3, (2, 0))  # a point that the starter itself does not have
    user.press("Return")
    user.save()
    user.window.close()

    studio.predict(unlabelled, tmp_path / "found.csv")
    studio.apply(unlabelled, tmp_path / "found.csv", replace=True)
    [applied] = opened(unlabelled).instances("collins_02.jpg")
    np.testing.assert_allclose(applied.points, proposed, atol=0.01)

    protocol = studio.Protocol(methods=["joint"])
    evaluation = studio.evaluate(unlabelled, studio.starter_model(), protocol=protocol)
    np.testing.assert_allclose(evaluation.shapes["joint"][0, :68], proposed, atol=0.01)
