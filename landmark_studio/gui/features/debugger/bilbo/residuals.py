"""Each landmark's distance from BILBO's projection, as a bar against the threshold."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent
from PySide6.QtWidgets import QApplication

from landmark_studio.gui.widgets.controls import tooltip
from landmark_studio.gui.widgets.plots import Plot, layer_colour, pg
from landmark_studio.gui.widgets.theme import ACCENT, ERROR
from landmark_studio.locate.trace import BilboStep

MOST_NAMES = 3  # under the bars; more would overlap


class ResidualBars(Plot):
    picked = Signal(int)

    def __init__(self) -> None:
        self.step: BilboStep | None = None
        super().__init__("Residuals", y_label="Residual, box widths")
        self._names: Sequence[str] = ()
        self.bars, self._selection, self._marks = (
            pg.BarGraphItem(x=[], height=[], width=0.8, pen=pg.mkPen(None)),
            pg.BarGraphItem(x=[], height=[], width=1, pen=pg.mkPen(None)),
            pg.ScatterPlotItem(symbol="t", size=9, pen=None, brush=ERROR),
        )
        self.threshold = pg.InfiniteLine(angle=0)
        for item in (self._selection, self.bars, self._marks, self.threshold):
            self.addItem(item)
        self.plotItem.getAxis("left").setWidth(56)
        self.plotItem.getAxis("left").setStyle(maxTickLevel=1)

    def set_step(
        self, step: BilboStep, names: Sequence[str], selected: Sequence[int], highest: float
    ) -> None:
        """`highest` is over all steps, so that the scale holds still between them."""
        self.step, self._names = step, names
        heights, top = np.nan_to_num(step.residuals), 1.18 * highest or 1
        replaced = np.flatnonzero(step.replaced)
        self.bars.setOpts(x=np.arange(len(heights)), height=heights)
        band = QColor(ACCENT)
        band.setAlpha(70)
        self._selection.setOpts(x=list(selected), height=[top] * len(selected), brush=band)
        self._marks.setData(replaced, heights[replaced] + 0.06 * top)
        self.threshold.setValue(step.threshold)
        self.plotItem.setRange(xRange=(-0.7, len(heights) - 0.3), yRange=(0, top), padding=0)
        self._name_bars([*selected[:MOST_NAMES], *np.argsort(-heights)[: len(replaced) or 1]])
        self._colour()

    def _name_bars(self, wanted: Sequence[int]) -> None:
        """As many as have room, most wanted first; all of them in a small scheme."""
        count, named = len(self._names), list[int]()
        pitch = max(self.width() - 70, 1) / count
        widths = [self.fontMetrics().horizontalAdvance(name) + 10 for name in self._names]
        for index in [*wanted, *(range(count) if max(widths) < pitch else ())]:
            if all(abs(index - i) * pitch > (widths[index] + widths[i]) / 2 for i in named):
                named.append(int(index))
        axis = self.plotItem.getAxis("bottom")
        axis.setStyle(hideOverlappingLabels=False)
        axis.setTicks([[(index, self._names[index]) for index in named]])

    def _colour(self) -> None:
        assert self.step is not None
        kept, replaced = pg.mkBrush(layer_colour("bilbo")), pg.mkBrush(ERROR)
        self.bars.setOpts(brushes=[replaced if each else kept for each in self.step.replaced])
        ink = QApplication.palette().text().color()
        self.threshold.setPen(ink, style=Qt.PenStyle.DashLine)

    def follow_palette(self) -> None:
        super().follow_palette()
        if self.step is not None:
            self._colour()

    def _bar_at(self, position: QPointF) -> int | None:
        index = round(self.plotItem.vb.mapSceneToView(self.mapToScene(position.toPoint())).x())
        return index if 0 <= index < len(self._names) else None

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self._bar_at(event.position())) is not None:
            self.picked.emit(index)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pass

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        text = ""
        if (index := self._bar_at(event.position())) is not None and self.step is not None:
            text = f"{self._names[index]}: {self.step.residuals[index]:.3f}".replace(
                ": nan", ": missing"
            )
            text += ", replaced" * bool(self.step.replaced[index])
        self.setToolTip(tooltip(text))
