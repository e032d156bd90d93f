"""The status bar: save state, cursor position, model and running jobs."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.files.saving import Saver
from landmark_studio.gui.widgets.controls import ElidedLine, flat_button, progress_bar, row
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.labels import Points

POSITION_LAG_MS = 40
PROGRESS_INTERVAL_MS = 150


class StatusLine(QWidget):
    """The line at the foot of the window. A running job takes the place of the model's name."""

    def __init__(self, canvas: Canvas, saver: Saver) -> None:
        super().__init__()
        self._canvas = canvas
        self._session = canvas.session
        self._saver = saver
        self._cursor: Points | None = None  # in image coordinates
        self.saved = ElidedLine(280)
        self.position = ElidedLine(muted=True)
        self.model = ElidedLine(200, muted=True)
        self.bar = progress_bar(110)
        self.cancel = flat_button("Cancel", self._session.jobs.cancel_foremost)
        layout = row(self.saved, self.position, self.model, self.bar, self.cancel)
        layout.setStretchFactor(self.position, 1)
        self.setLayout(layout)
        self.setFixedHeight(self.cancel.sizeHint().height())
        self._show_position_later = DelayedCall(self, self._show_position, POSITION_LAG_MS)
        self._progress_timer = QTimer(self, interval=PROGRESS_INTERVAL_MS)
        self._progress_timer.timeout.connect(self._refresh)
        self._session.changed.connect(self._refresh)
        self._session.viewer.image_changed.connect(self._show_position_later.request)
        canvas.cursor_moved.connect(self._cursor_moved)
        canvas.viewport_changed.connect(lambda: self._cursor_moved(None))

    def _refresh(self) -> None:
        jobs = self._session.jobs.running
        self.saved.set_text(self._saver.status_text)
        self.bar.setVisible(bool(jobs))
        self.cancel.setVisible(bool(jobs))
        job = self._session.jobs.foremost
        if job is None:
            self._progress_timer.stop()
            self.model.set_text(self._model_text())
            return
        self._progress_timer.start()
        self.bar.setRange(0, job.total)
        self.bar.setValue(job.done)
        others = f" (and {len(jobs) - 1} more)" if len(jobs) > 1 else ""
        stage = "" if job.title.startswith(job.stage) else f": {job.stage.lower()}"
        self.model.set_text(f"{job.title}{others}{stage}")

    def _model_text(self) -> str:
        prediction = self._session.scene.prediction
        if prediction is None:
            return ""
        accuracy = self._session.predictor.accuracy
        if accuracy and prediction.is_learned:
            return f"{prediction.about}; {accuracy}"
        return prediction.about

    def _cursor_moved(self, point: Points | None) -> None:
        self._cursor = point
        self._show_position_later.request()

    def _show_position(self) -> None:
        canvas = self._canvas
        if self._session.scene.image_error:
            self.position.set_text("")
            return
        parts = [f"{canvas.viewport.zoom * canvas.devicePixelRatioF():.0%}"]
        if self._cursor is not None:
            x, y = self._cursor
            parts.append(f"x {x:.1f}  y {y:.1f}")
            scores = []
            for heatmap in canvas.heatmaps:
                score = heatmap.value_at(self._cursor)
                if score is not None:
                    scores.append((score, heatmap.landmark))
            if scores:  # of several heatmaps under the cursor, name the one that scores highest
                score, landmark = max(scores)
                parts.append(f"{landmark}: {score:.3g}")
        self.position.set_text("    ".join(parts))
