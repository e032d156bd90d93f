"""The window offers the pretrained features when they would help, and connects only if asked."""

from dataclasses import replace

import pytest
from driver import LEFT
from PIL import Image
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QPushButton

import landmark_studio as studio
from landmark_studio.assist.model_training import TrainedModels
from landmark_studio.gui.features.labelling.panel import LabellingPanel
from landmark_studio.gui.session import predictor
from landmark_studio.locate.backbone.weights import weights_file

pytestmark = pytest.mark.usefixtures("plain_starter")


@pytest.fixture
def plain_starter(monkeypatch):
    """The starter as it is without weights, since those of these tests are no network."""
    model = studio.starter_model()
    monkeypatch.setattr("landmark_studio.locate.starter_model", lambda **_: model, raising=False)
    return model


@pytest.fixture
def faceless(tmp_path):
    """A set with face landmarks, whose first image shows no face."""
    folder = tmp_path / "faceless"
    folder.mkdir()
    for name in "a.png", "b.png":
        Image.new("L", (90, 90), 128).save(folder / name)
    rows = ["image,landmark,x,y", "b.png,right_pupil,30,40", "b.png,left_pupil,60,40", ""]
    (folder / "landmarks.csv").write_text("\n".join(rows))
    return folder


def click(widget, title):
    buttons = widget.findChildren(QPushButton)
    QTest.mouseClick(next(b for b in buttons if b.text() == title and b.isVisible()), LEFT)


def test_a_declined_offer_does_not_come_again(start, faceless, hub):
    user = start(faceless)
    assert "88 MB from huggingface.co" in user.notice
    user.session.messages.warn("Something else")
    click(user.page.notices, "Close")
    click(user.page.notices, "No, Thanks")
    user.window.close()
    assert not start(faceless).notice and not hub.requests


def test_neither_offer_nor_hint_covers_the_image(start, faceless, hub):
    user = start(faceless)
    canvas = user.canvas
    (_, top), (_, bottom) = canvas.viewport.to_screen(user.session.scene.image_corners())
    assert user.page.notices.geometry().bottom() < top
    assert bottom < canvas.height() - 2 * canvas.fontMetrics().height()
    zoom = canvas.viewport.zoom
    click(user.page.notices, "No, Thanks")
    assert canvas.viewport.zoom > zoom


def test_a_download_shows_progress_and_can_be_cancelled(start, faceless, hub):
    hub.flowing.clear()
    user = start(faceless)
    click(user.page.notices, "Download")
    user.until(lambda: user.page.status.bar.value() > 0)
    QTest.mouseClick(user.page.status.cancel, LEFT)
    user.settle()
    assert weights_file() is None and not user.notice


def test_a_poor_fit_is_learned_again_after_the_download(
    start, faceless, hub, plain_starter, monkeypatch
):
    def train_models(address, progress):
        model = replace(plain_starter, wants_backbone=weights_file() is None)
        return TrainedModels(model, [None], {}, has_folds=False)

    def in_this_process(function, *args, progress, on_item):
        on_item(function(*args, progress=progress))

    monkeypatch.setattr(predictor, "train_models", train_models)
    monkeypatch.setattr(
        "landmark_studio.support.workers.background.run_in_process", in_this_process
    )
    labels = faceless / "landmarks.csv"
    labels.write_text(labels.read_text().replace("pupil", "paw"))
    user = start(faceless, model=None)
    user.page.commands.run("panel-labelling")
    advice = user.window.findChild(LabellingPanel).advice
    assert "fits these labels poorly" in user.notice and advice.isVisible()
    hub.status = 403
    click(user.page.notices, "Download")
    user.until(lambda: "403" in user.notice)
    hub.status = 200
    click(user.page.notices, "Try Again…")
    user.answer("Download")
    user.until(lambda: not user.session.predictor.models.trained.full.wants_backbone)
    assert not advice.isVisible()


def test_a_model_file_waits_for_its_weights_which_come_from_a_folder(
    start, faceless, small_weights, plain_starter, monkeypatch, tmp_path
):
    def load(path):
        if weights_file() is None:
            raise studio.StudioError(f"{path}: get them with `landmark-studio download`")
        return plain_starter

    monkeypatch.setattr(studio.Model, "load", load)
    (tmp_path / "model.safetensors").write_bytes(small_weights)
    user = start(faceless)
    user.session.predictor.use(tmp_path / "paws.model")
    assert "paws.model is not in use yet" in user.notice
    click(user.page.notices, "Get Them…")
    user.answer("From a Folder…")
    dialog = user.dialog(QFileDialog)
    dialog.setDirectory(str(tmp_path))
    dialog.accept()
    user.until(lambda: user.session.scene.prediction.about == "Model: paws.model")
