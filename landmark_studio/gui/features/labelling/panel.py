"""How the model's error falls as labels are added, so that the user knows when to stop checking."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.advice import POOR_FIT
from landmark_studio.assist.assessment import Assessment
from landmark_studio.assist.error_curve import MeasuredError
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.labelling.commands import LabellingFeature
from landmark_studio.gui.features.models.pretrained import PretrainedFeatures
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import STRETCH, button, column, heading, label, row
from landmark_studio.gui.widgets.plots import Plot
from landmark_studio.gui.widgets.theme import ACCENT
from landmark_studio.support.wording import counted


class LabellingPanel(QWidget):
    """Shows the latest error in words, and a plot of the error against the number of labels."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self._scheme = context.session.scene.scheme
        self._labelling = context.get(LabellingFeature)
        self.error = heading("", scale=1.3)
        self.about = label(muted=True, wrap=True)
        self._pretrained = context.get(PretrainedFeatures)
        self.advice = label(wrap=True)
        self.advice.setText(POOR_FIT)
        self.download = button("Get the Features…", partial(context.commands.run, "download"))
        self.plot = Plot(
            "Error against labels", "Images that you placed points in", "Error, pixels"
        )
        self.curve = self.plot.plot(
            pen=ACCENT, symbol="o", symbolSize=7, symbolBrush=ACCENT, symbolPen=None
        )
        run = context.commands.run
        buttons = row(
            button(f"Next to Label ({key_of('suggest')})", partial(run, "suggest")),
            button("Propose for All", partial(run, "propose-all")),
            button("Scheme…", partial(run, "scheme")),
            STRETCH,
        )
        advice = row(self.advice, self.download)
        advice.setStretch(0, 1)
        layout = row(column(self.error, self.about, advice, STRETCH, buttons), self.plot, margin=10)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._labelling.assessed.connect(self._refresh)
        self._pretrained.changed.connect(self._show_advice)
        context.session.predictor.updated.connect(self._show_advice)
        self._refresh()
        self._show_advice()

    def showEvent(self, event: QShowEvent) -> None:
        self._labelling.start_assessing()

    def _show_advice(self) -> None:
        for widget in (self.advice, self.download):
            widget.setVisible(self._pretrained.would_improve_fit)

    def _refresh(self) -> None:
        latest = self._labelling.latest
        self._plot_curve(latest.curve if latest else ())
        if latest is None or latest.error.pixels is None:
            self.error.setText("No error figure yet")
            self.about.setText(
                f"{key_of('add')} adds an instance: click through its points. From the second "
                "image on the model proposes them. Once you have placed or moved points in two "
                "images, its error shows here."
            )
            return
        error = latest.error
        ruler = "reference distance" if self._scheme.ruler else "object's size"
        self.error.setText(f"Error {error.pixels:.1f} px, {error.share:.1%} of the {ruler}")
        self.about.setText(_explanation(latest))

    def _plot_curve(self, curve: Sequence[MeasuredError]) -> None:
        counts = []
        errors = []
        for error in curve:
            if error.pixels is not None:
                counts.append(error.images)
                errors.append(error.pixels)
        self.curve.setData(counts, errors)
        self.plot.setRange(xRange=(0, max([5, *counts])), yRange=(0, 1.1 * max([1.0, *errors])))


def _explanation(assessment: Assessment) -> str:
    error = assessment.error
    sentences = [
        f"Cross-validated on the points that you placed or moved, in {error.images} images."
    ]
    if assessment.unchanged:
        sentences.append(
            f"Not counted: {counted(assessment.unchanged, 'image')} accepted unchanged."
        )
    if error.missed:
        sentences.append(f"The model missed {counted(error.missed, 'object')}.")
    sentences.append("Go on correcting until the curve is flat, then propose for all.")
    return " ".join(sentences)
