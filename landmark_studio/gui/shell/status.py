"""The status bar: save state, position, model and running jobs."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.files.saving import Saver
from landmark_studio.gui.widgets.controls import Line, flat_button, progress_bar, row
from landmark_studio.gui.widgets.ui_thread import Soon
from landmark_studio.labels import Points


class StatusLine(QWidget):
    def __init__(self, canvas: Canvas, saver: Saver) -> None:
        super().__init__()
        self._canvas, self._session, self._saver = canvas, canvas.session, saver
        self.saved, self.position = Line(370), Line(380, muted=True)
        self.model = Line(420, muted=True)
        self.bar = progress_bar(110)
        self.cancel = flat_button("Cancel", self.cancel_job)
        self.setLayout(row(self.saved, self.position, self.model, self.bar, self.cancel))
        self.setFixedHeight(self.cancel.sizeHint().height())
        self._point: Points | None = None
        self._soon = Soon(self, self._show_position, 40)
        self._ticker = QTimer(self, interval=150)
        self._ticker.timeout.connect(self._follow)
        self._session.changed.connect(self._follow)
        canvas.pointed.connect(self._point_at)
        canvas.viewport_changed.connect(lambda: self._point_at(None))

    def cancel_job(self) -> None:
        for job in self._session.jobs.running[-1:]:
            job.cancel()

    def _follow(self) -> None:
        session, jobs = self._session, self._session.jobs.running
        self.saved.set_text(self._saver.state)
        self.bar.setVisible(bool(jobs))
        self.cancel.setVisible(bool(jobs))
        if not jobs:
            self._ticker.stop()
            about = session.prediction.about if session.prediction else ""
            is_learned = session.predictor.accuracy and about.startswith("Model learned")
            self.model.set_text(f"{about}; {session.predictor.accuracy}" if is_learned else about)
            return
        job = jobs[-1]
        self._ticker.start()
        self.bar.setRange(0, job.total)
        self.bar.setValue(job.done)
        others = f" (and {len(jobs) - 1} more)" * (len(jobs) > 1)
        self.model.set_text(f"{job.title}{others}: {job.stage.lower()}" if job.stage else job.title)

    def _point_at(self, point: Points | None) -> None:
        self._point = point
        self._soon.request()

    def _show_position(self) -> None:
        canvas, point = self._canvas, self._point
        parts = [f"{canvas.viewport.zoom * canvas.devicePixelRatioF():.0%}"]
        if point is not None:
            parts.append("x {:.1f}  y {:.1f}".format(*point))
            # Of several maps under the cursor, the one that scores highest there.
            scores = [(v, h.landmark) for h in canvas.heats if (v := h.value_at(point)) is not None]
            parts += ["{1}: {0:.3g}".format(*max(scores))] if scores else []
        self.position.set_text("    ".join(parts))
