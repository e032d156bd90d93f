"""How the model's error falls as labels are added, so that the user knows when to stop checking."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from landmark_studio.gui.features.labelling.commands import Labelling
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import button, column, heading, label, row
from landmark_studio.gui.widgets.plots import Plot
from landmark_studio.gui.widgets.theme import ACCENT
from landmark_studio.support.wording import counted

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench


class LabellingPanel(QWidget):
    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self._session = bench.session
        self._labelling: Labelling = bench.features["labelling.commands"]
        self.error, self.about = heading("", 1.3), label(muted=True, wrap=True)
        self.plot = Plot("Error against labels", "Labelled images", "Error, pixels")
        self.curve = self.plot.plot(
            pen=ACCENT, symbol="o", symbolSize=7, symbolBrush=ACCENT, symbolPen=None
        )
        titles = {
            "suggest": f"Next to Label ({key_of('suggest')})",
            "propose-all": "Propose for All",
            "scheme": "Scheme…",
        }
        buttons = [button(title, partial(bench.commands.run, id)) for id, title in titles.items()]
        layout = row(
            column(self.error, self.about, None, row(*buttons, None)), self.plot, margin=10
        )
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._labelling.assessed.connect(self._follow)
        self._follow()

    def showEvent(self, event: QShowEvent) -> None:
        self._labelling.watch()

    def _follow(self) -> None:
        latest, history = self._labelling.latest, self._labelling.history
        errors = {n: history[n].pixels for n in sorted(history) if history[n].pixels is not None}
        self.curve.setData(list(errors), list(errors.values()))
        self.plot.setRange(
            xRange=(0, max([5, *errors])),
            yRange=(0, 1.1 * max([1.0, *filter(None, errors.values())])),
        )
        if latest is None or latest.pixels is None:
            self.error.setText("No error figure yet")
            self.about.setText(
                f"{key_of('add')} adds an instance: click through its points. From the second "
                "image on the model proposes them. With two labelled, its error shows here."
            )
            return
        ruler = "reference distance" if self._session.scheme.ruler else "object's size"
        self.error.setText(f"Error {latest.pixels:.1f} px, {latest.share:.1%} of the {ruler}")
        missed = f" It missed {counted(latest.missed, 'object')}." * bool(latest.missed)
        self.about.setText(
            f"Cross-validated on {counted(latest.labelled, 'labelled image')}.{missed} Once it "
            "stops falling and is as small as the scatter of your own clicks, propose for all. "
            "Points that you accepted unchecked make it look smaller than it is."
        )
