"""How the model's error falls as labels are added, so that the user knows when to stop checking."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.analysis.advice import POOR_FIT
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
        self.plot = Plot("Error against labels", "Labelled images", "Error, pixels")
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
        self._plot_history()
        latest = self._labelling.latest
        if latest is None or latest.pixels is None:
            self.error.setText("No error figure yet")
            self.about.setText(
                f"{key_of('add')} adds an instance: click through its points. From the second "
                "image on the model proposes them. With two labelled, its error shows here."
            )
            return
        ruler = "reference distance" if self._scheme.ruler else "object's size"
        self.error.setText(f"Error {latest.pixels:.1f} px, {latest.share:.1%} of the {ruler}")
        missed = f" It missed {counted(latest.missed, 'object')}." if latest.missed else ""
        self.about.setText(
            f"Cross-validated on {counted(latest.labelled, 'labelled image')}.{missed} Once it "
            "stops falling and is as small as the scatter of your own clicks, propose for all. "
            "Points that you accepted unchecked make it look smaller than it is."
        )

    def _plot_history(self) -> None:
        counts = []
        errors = []
        for count, assessment in sorted(self._labelling.history.items()):
            if assessment.pixels is not None:
                counts.append(count)
                errors.append(assessment.pixels)
        self.curve.setData(counts, errors)
        self.plot.setRange(xRange=(0, max([5, *counts])), yRange=(0, 1.1 * max([1.0, *errors])))
