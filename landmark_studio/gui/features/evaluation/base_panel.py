"""What the Evaluation and Tuning panels share: a protocol, and a chart beside the table."""

from landmark_studio.analysis.evaluation import figures
from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.analysis.evaluation.scores import Evaluation
from landmark_studio.analysis.reports.charts import Chart
from landmark_studio.analysis.reports.tables import Table
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.evaluation.figure_views import ChartView
from landmark_studio.gui.features.evaluation.protocol_dialog import ProtocolDialog
from landmark_studio.gui.features.evaluation.result_panel import ResultPanel
from landmark_studio.gui.widgets.controls import button, tooltip


class MeasuringPanel(ResultPanel):
    """A panel that measures a landmarker's errors, under a protocol that the user can change."""

    def __init__(self, context: FeatureContext, name: str, verb: str, hint: str) -> None:
        chart = ChartView(f"{name} chart")
        super().__init__(context, name, verb, hint, chart.with_legend())
        self.chart = chart
        self.protocol = Protocol()
        self.options_button = button("Options…", self._ask_for_options)

    def show_figures(
        self, table: Table, chart: Chart, caption: str, evaluation: Evaluation
    ) -> None:
        """Fill the body. The evaluation's notes follow the caption, and more go in its tooltip."""
        self.show_table(table)
        self.chart.show_chart(chart)
        self.caption.set_text(" ".join([caption, *evaluation.all_notes]))
        self.caption.setToolTip(tooltip("\n".join([caption, *figures.captions(evaluation)])))

    def _ask_for_options(self) -> None:
        dialog = ProtocolDialog(self, self.protocol, self.session.scene.scheme)

        def run_with_options() -> None:
            self.protocol = dialog.protocol()
            self.run()

        dialog.accepted.connect(run_with_options)
        dialog.open()
