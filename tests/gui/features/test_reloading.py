"""F5, after other programs have changed the data set."""

from small_sets import pts_set


def test_a_reload_takes_up_a_rename_that_a_save_has_already_followed(start, tmp_path):
    user = start(pts_set(tmp_path))
    user.drag_point(0, (5, 0))
    edited = user.points.copy()
    for suffix in ".png", ".pts":
        (tmp_path / f"a{suffix}").rename(tmp_path / f"z{suffix}")
    user.save()
    user.press("F5")
    user.until(lambda: user.page and "z.png" in user.session.viewer.order.images)
    assert "a.png" not in user.session.viewer.order.images
    assert abs(user.session.workspace.instances("z.png")[0].points - edited).max() < 0.01
