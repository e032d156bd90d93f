"""The Agreement panel: errors between the sources, their offsets, and the Procrustes ANOVA."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QModelIndex

import landmark_studio as studio
from landmark_studio.analysis.agreement.tables import short_tables, summary, units
from landmark_studio.analysis.reports.tables import Table
from landmark_studio.gui.features.agreement.offset_view import OffsetView
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.evaluation.result_panel import ResultPanel
from landmark_studio.gui.features.opinions.added_source import AddedSource
from landmark_studio.gui.features.opinions.sources import OtherSources
from landmark_studio.gui.widgets.controls import (
    STRETCH,
    button,
    choice,
    column,
    heading,
    refill,
    row,
    tooltip,
)

HINT = (
    "Press Measure to see how well your labels agree with the sources that you have added.\n"
    "Blind Mode lets you label a sample a second time, to measure your own repeatability."
)
MOST_IMAGES = 2000  # that the table lists; an export of all tables has them all
TITLES = {
    "Procrustes ANOVA": "shape-anova",
    "Centroid size ANOVA": "size-anova",
    "Repeatability": "repeatability",
    "Error by source": "sources",
    "Error by landmark": "by-landmark",
    "Error by image": "by-image",
    "Systematic offsets": "offsets",
}


class AgreementPanel(ResultPanel):
    """Measures the agreement. A click on a row goes to its image, or selects its landmark."""

    def __init__(self, context: FeatureContext) -> None:
        offsets = OffsetView()
        super().__init__(context, "Agreement", "Measure", HINT, offsets)
        self._offsets = offsets
        self._measured: list[AddedSource] = []
        self._tables: dict[str, Table] = {}
        self.table_kind = choice("Table", TITLES, self._show_kind)
        self.table_kind.setMinimumContentsLength(16)
        self.table_kind.hide()  # until there is a result
        self.source = choice("Sources to measure", {}, lambda _path: self.run())
        self.source.setMinimumContentsLength(14)
        self.headline = heading("")
        self.splitter.setSizes([5200, 4800])
        blind = button("Blind Mode…", partial(context.commands.run, "blind"))
        controls = row(
            self.source,
            self.run_button,
            blind,
            self.headline,
            STRETCH,
            self.table_kind,
            self.export_button,
        )
        layout = column(controls, self.body, self.caption, margin=4)
        layout.setSpacing(3)
        self.setLayout(layout)
        self._sources = context.get(OtherSources)
        self._sources.listed.connect(self._list_sources)
        self._list_sources()
        self.table.clicked.connect(self._open_row)
        self.table.activated.connect(self._open_row)

    def task(self) -> Callable[..., Any]:
        path = self.source.currentData()
        self._measured = [
            source
            for source in self._sources.all
            if (str(source.choice.path) == path if path else source.choice.is_added)
        ]
        return partial(studio.agreement, others=[each.choice.path for each in self._measured])

    def measure_with(self, path: Path) -> None:
        """Measure the agreement with one of the added sources alone."""
        self.source.setCurrentIndex(max(0, self.source.findData(str(path.resolve()))))
        self.run()

    def _list_sources(self) -> None:
        sources = {source.name: str(source.choice.path) for source in self._sources.all}
        refill(self.source, {"All sources": ""} | sources)

    def show_result(self) -> None:
        self._tables = short_tables(self.result, MOST_IMAGES)
        self._offsets.show_offsets(self.result, [each.style.colour for each in self._measured])
        value = self.result.repeatability
        self.headline.setText("" if value is None else f"Repeatability {value:.4f}")
        if not self._tables[self.table_kind.currentData()].rows:
            self.table_kind.setCurrentIndex(self.table_kind.findData("by-landmark"))
        self.table_kind.show()
        self._show_kind(self.table_kind.currentData())

    def _show_kind(self, kind: str) -> None:
        table = self._tables[kind]
        self.show_table(table)
        sentences = summary(self.result)
        self.caption.set_text(" ".join(sentences))
        self.caption.setToolTip(tooltip("\n".join([*sentences, units(self.result), table.caption])))

    def _open_row(self, index: QModelIndex) -> None:
        kind = self.table_kind.currentData()
        name, number, *_ = self.rows.table.rows[index.row()]
        viewer = self.session.viewer
        if kind == "by-image" and isinstance(number, int):
            viewer.show_instance(str(name), number)
        elif kind in ("by-landmark", "offsets"):
            viewer.select([viewer.scene.scheme.names.index(str(name))])
