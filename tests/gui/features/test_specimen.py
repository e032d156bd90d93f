"""Measuring a scale bar and editing a specimen's ID, with the mouse and the keys."""

from format_kit import write
from PySide6.QtTest import QTest

from landmark_studio.gui.features.specimen.dialogs import ScaleBarDialog, SpecimenDialog

TPS = (
    "LM=2\n10 20\n40 20\nIMAGE=a.png\nID=0\nLM=2\n1 2\n3 4\nIMAGE=b.png\nID=1\nLM=0\nIMAGE=c.png\n"
)


def measure(app, length, unit, for_others=False):
    """Click on two points that are 50 pixels apart."""
    app.press("Ctrl+M")
    app.click(app.on_screen((10, 10)))
    before = app.screen()
    app.mouse("Hover", app.on_screen((50, 40)))
    assert (app.screen() != before).any()
    app.click(app.on_screen((50, 40)))
    dialog = app.dialog(ScaleBarDialog)
    app.until(dialog.isActiveWindow)
    assert dialog.ok.isDefault() and not dialog.ok.isEnabled()
    app.choose(dialog.unit, unit)
    dialog.for_others.setChecked(for_others)
    QTest.keyClicks(dialog.number, f"{length}\r")
    app.until(lambda: app.canvas.tool is None)


def test_scale_and_id_are_edited_listed_saved_and_undone(start, tmp_path):
    images = dict.fromkeys(["a.png", "b.png", "c.png"])
    file = write(tmp_path, {"w.tps": TPS, **images}) / "w.tps"
    app = start(file)
    workspace = app.session.workspace
    measure(app, "2,5", "mm")
    app.press("Ctrl+Shift+M")
    QTest.keyClicks(app.dialog(SpecimenDialog).id, "<b>left</b>\r")
    app.drag_point(0, (0, 10))
    changes = app.page.drawer.open("changes")
    app.until(lambda: len(changes.rows.items) == 3)
    name, scale, point = map(changes._cells, changes.rows.items)
    assert name[1:4] == ["(ID)", "0", "<b>left</b>"]
    assert scale[1:4] == ["(scale)", "none", "0.05"]
    assert point[4] == "0.5 mm"

    app.press("Ctrl+Z", "D")
    app.settle()
    measure(app, "1", "cm")  # which is converted, since a file has one unit
    app.save()
    first = TPS.replace("ID=0", "ID=<b>left</b>\nSCALE=0.05")
    assert file.read_text() == first.replace("ID=1", "ID=1\nSCALE=0.2")

    app.press("End")
    app.settle()
    app.press("Ctrl+M")
    assert "Place one first" in app.notice
    app.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    app.save()
    assert (file.read_text(), workspace.unit) == (TPS, None)


def test_one_scale_bar_serves_all_specimens_without_a_scale(start, tmp_path):
    text = TPS + "LM=2\n1 2\n3 4\nIMAGE=d.png\nID=3\nSCALE=7\n"
    images = dict.fromkeys(["a.png", "b.png", "c.png", "d.png"])
    file = write(tmp_path, {"w.tps": text, **images}) / "w.tps"
    app = start(file)
    measure(app, "5", "mm", for_others=True)
    app.until(lambda: "Set the scale in 2 images" in app.notice)
    app.save()
    scaled = text.replace("ID=0", "ID=0\nSCALE=0.1").replace("ID=1", "ID=1\nSCALE=0.1")
    assert file.read_text() == scaled
    app.press("Ctrl+Z")
    app.save()
    assert file.read_text() == text
