"""The three views, the landmark table, and text that fits."""

from functools import partial
from itertools import combinations

import numpy as np
from cut_off import cut_off_texts
from driver import LEFT
from made_audit import faulty_set, made_audit
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QRegion
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from landmark_studio.gui.canvas.markers import SMALLEST_SHAPE, marker_radius
from landmark_studio.gui.features.editing.landmark_rows import lines_for
from landmark_studio.gui.features.guide.bar import GuideBar
from landmark_studio.gui.features.guide.progress import Step
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.gui.features.view.landmark_names import placed_names
from landmark_studio.gui.shell.keys_dialog import KeysDialog
from landmark_studio.gui.widgets.layer_styles import LAYER_STYLES, METHOD_LAYERS
from landmark_studio.gui.widgets.views import View
from landmark_studio.labels.scheme import builtin_scheme
from landmark_studio.labels.scheme_text import parse_scheme
from landmark_studio.support.directories import demo_directory

HORIZONTAL = Qt.Orientation.Horizontal


def tabs(user):
    bar = user.page.drawer.tabs
    return [bar.tabText(index) for index in range(bar.count())]


def test_each_view_has_its_own_layers_and_tabs(start, few):
    user = start(few)
    scene = user.session.scene
    assert scene.options.view is View.CORRECT and not user.page.findChildren(GuideBar)
    user.page.notices.hide()
    with_model = user.screen()
    switch = user.page.layers.switches["disagreement"]
    user.click((8, switch.height() / 2), widget=switch)
    drawn = np.argwhere((user.screen() != with_model).any(axis=2))[:, ::-1]

    def is_marked(name):
        found = user.on_screen(scene.result.shapes["joint"][scene.scheme.names.index(name)])
        return np.hypot(*(drawn - found).T).min() < 6

    assert is_marked("right_brow_outer")  # the spoiled label
    assert not is_marked("left_pupil")

    unnamed = user.screen()
    user.press("Shift+N")
    x, y = user.on_screen(user.points[scene.scheme.names.index("chin")]).astype(int)
    assert (user.screen() != unnamed)[y + 15 : y + 28, x - 10 : x + 10].mean() > 0.9
    user.press("Shift+N")

    user.press("Ctrl+3")
    assert "Review" in tabs(user) and "BILBO" not in tabs(user)
    user.press("F3")
    assert user.page.landmarks.rows.methods == ["joint", "mlll", "bilbo", "troll"]
    assert "Evaluation" in tabs(user) and "Review" not in tabs(user)
    assert tabs(user)[-1] == "Changes"  # it stays open
    user.press("Ctrl+7")
    user.settle()
    assert scene.options.view is View.DEBUG and user.canvas.heatmaps
    user.press("F2")
    assert scene.options.layers == {"labels"} and not user.page.drawer.current


def test_the_table_finds_landmarks_and_selects_parts(start, few):
    user = start(few)
    scene, panel = user.session.scene, user.page.landmarks
    heading = [line.heading for line in panel.rows.lines].index("brows")
    cell = panel.table.visualRect(panel.rows.index(heading, 0))
    QTest.mouseClick(panel.table.viewport(), LEFT, pos=cell.center())
    assert set(scene.selected) == set(scene.scheme.groups["brows"])

    user.press("Ctrl+Shift+F")
    QTest.keyClicks(panel.search, "Left corner")
    user.press("Return")
    assert [scene.scheme.names[each] for each in scene.selected] == ["left_mouth_corner"]
    assert user.canvas.hasFocus() and not user.session.workspace.unsaved
    user.press("Ctrl+Shift+F", "Esc")
    user.click((8, panel.by_part.height() / 2), widget=panel.by_part)
    assert [line.landmarks for line in panel.rows.lines] == [(each,) for each in range(40)]
    assert len(scene.selected) == 1


def test_names_hide_no_point_and_no_name():
    screen = QRectF(0, 0, 300, 200)
    places = np.random.default_rng(0).uniform((0, 0), (300, 200), (30, 2)).tolist()
    points = {str(number): QPointF(*place) for number, place in enumerate(places)}
    rects = placed_names(points, dict.fromkeys(points, QSizeF(50, 18)), screen, QRegion()).values()
    assert 5 < len(rects) < 30 and all(map(screen.contains, rects))
    assert not any(rect.contains(point) for rect in rects for point in points.values())
    assert not any(one.intersects(other) for one, other in combinations(rects, 2))


def test_a_short_list_stays_in_the_order_of_clicking():
    scheme = parse_scheme("nose\nleft_paw\nright_paw\ntail", "", "")
    assert [line.landmarks for line in lines_for(scheme, "", True)] == [(0,), (1,), (2,), (3,)]


def test_a_landmark_in_several_groups_is_listed_once():
    lines = lines_for(builtin_scheme("bioid-20"), "", by_part=True)
    assert sorted(line.landmarks[0] for line in lines if not line.heading) == list(range(20))


def test_long_names_and_all_methods_fit_and_are_explained(start, few):
    labels = few / "landmarks.csv"
    labels.write_text(labels.read_text().replace("_outer", "_outermost_visible_end_of_the_hair"))
    user = start(labels.rename(few / "second_pass_checked_by_both_annotators.csv"), view="debug")
    user.session.viewer.set_options(layers=frozenset(LAYER_STYLES))
    user.press("S", "Ctrl+3")
    user.settle()
    assert (user.window.width(), user.window.height()) == (1366, 768)
    assert cut_off_texts(user.window) == []

    rows, table = user.page.landmarks.rows, user.page.landmarks.table
    heights = {
        rows.text(line.landmarks[0], 0): table.rowHeight(row) for row, line in enumerate(rows.lines)
    }
    assert heights["left_eye_outermost_visible_end_of_the_hair"] > 1.5 * heights["left_pupil"]
    seen = set()
    for position in range(table.column_bar.maximum() + 1):
        table.column_bar.setValue(position)
        assert table.horizontalHeader().length() == table.viewport().width()
        assert table.columnWidth(0) >= table.names_width()
        seen |= {name for at, name in enumerate(rows.methods, 1) if not table.isColumnHidden(at)}
    assert seen == {"disagreement", *METHOD_LAYERS}
    for column, layer in enumerate(rows.methods, 1):
        words = LAYER_STYLES[layer].about[-20:]
        assert words and words in rows.headerData(column, HORIZONTAL, Qt.ItemDataRole.ToolTipRole)
        assert words in user.page.layers.switches[layer].toolTip()

    # A caption stays readable when the labels are moved under it.
    user.press("F2", "L")
    user.page.notices.hide()
    user.canvas.centre_on((-5000, -5000), zoom=1)
    caption = np.s_[16:40, 16:150]
    empty = user.screen()[caption]
    user.canvas.centre_on(user.points[0], zoom=1)
    offset = np.array([60, 28]) - user.on_screen(user.points[30])
    user.canvas.centre_on(user.points[0] - offset, zoom=1)
    assert np.abs(user.screen()[caption] - empty).max() < 45  # the image shows through a little


def test_markers_shrink_to_dots_as_points_crowd():
    grid = np.mgrid[:14, :14].reshape(2, -1).T
    radii = [marker_radius(grid * spacing) for spacing in (6.0, 12.0, 100.0)]
    assert radii[0] < SMALLEST_SHAPE < radii[1] < radii[2]
    assert radii[1] < 12 / 2 - 1  # so the image shows between two rings


def test_the_demo_guides_the_first_job_as_it_is_really_done(start):
    demo = faulty_set(demo_directory())
    user = start(demo)
    user.page.context.get(ReviewQueue)._adopt(made_audit(user.session.workspace), {})
    guide = user.page.findChild(GuideBar)
    progress = guide.progress
    assert user.session.scene.options.view is View.DEBUG
    assert guide.isVisible() and "Press Space" in guide.advice.text()
    user.save()  # with nothing to save
    assert not progress.done

    user.drag_point(0, (3, 3))
    assert progress.done == {Step.FIX}
    user.press("Ctrl+Z")
    user.until(lambda: not progress.done)
    user.press("Space")
    assert progress.step is Step.FIX
    user.until(lambda: user.session.viewer.can_edit)
    user.drag_point(user.session.scene.selected[0], (3, 3))
    assert "Press Y" in guide.advice.text()
    user.press("Y")
    assert "Ctrl+S" in guide.advice.text()
    user.save()
    assert progress.step is None and "whole job" in guide.advice.text()

    user.press("F2")
    QTest.mouseClick(guide.close_button, LEFT)
    assert not guide.isVisible()
    user.window.close()
    user = start(demo, wait=False)
    guide = user.page.findChild(GuideBar)
    assert user.session.scene.options.view is View.DEBUG and not guide.isVisible()
    user.window.commands.actions["guide"].trigger()
    assert guide.isVisible() and guide.progress.step is Step.FIND


def test_searches_and_remarks_get_out_of_the_way(start, few):
    user = start(few)
    scene, landmarks = user.session.scene, user.page.landmarks
    for key, box in ("Ctrl+F", user.page.images.search), ("Ctrl+Shift+F", landmarks.search):
        for end in partial(user.press, "Esc"), box.findChild(QToolButton).click:
            user.press(key)
            QTest.keyClicks(box, "l")
            end()
            assert user.canvas.hasFocus() and not box.text()

    user.press("Z")
    x, y = user.on_screen(user.points[scene.scheme.names.index("chin")])
    user.mouse("Hover", (x, y + 30))
    user.press("U")
    assert user.notice == "Selected: jaw"
    table = landmarks.table
    rows = table.selectionModel().selectedRows()
    assert rows and all(table.viewport().rect().contains(table.visualRect(row)) for row in rows)
    user.press("Left")
    assert not user.notice

    file_menu = user.window.commands._menus["File"]
    assert [each.text() for each in file_menu.actions() if each.text()][-1] == "Quit"
    user.press("?")
    keys = user.dialog(KeysDialog)
    QTest.keyClicks(keys.search, "lasso")
    assert [name for name, item in keys.items.items() if not item.isHidden()] == ["lasso"]
    keys.close()
