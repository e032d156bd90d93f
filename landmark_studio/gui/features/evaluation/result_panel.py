"""What the panels that measure something share: a job, a table beside a picture, and exports."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QMenu, QSplitter, QStackedWidget, QWidget

import landmark_studio as studio
from landmark_studio.analysis.reports.tables import Table
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.evaluation.figure_views import FigureRows, figure_table
from landmark_studio.gui.features.files.outputs import ask_to_replace, choose_output
from landmark_studio.gui.session.jobs import Job
from landmark_studio.gui.widgets.controls import ElidedLine, button, centred_message
from landmark_studio.gui.widgets.dialogs import choose_folder
from landmark_studio.support.errors import StudioError
from landmark_studio.tasks.reports import write_table
from landmark_studio.workspace.outputs.guard import WouldReplace

EXPORTS = {"Report with Plots (HTML)…": ".html", "Figures (JSON)…": ".json"}


class ResultPanel(QWidget):
    """A panel that measures errors in a background job, and shows and exports the result.

    A subclass lays out the public widgets, and gives `task` and `show_result`.

    Args:
        name: What the job is called, such as "Evaluation".
        verb: The text of the button that starts it.
        hint: What the panel says until there is a result.
        picture: The widget that stands beside the table.
    """

    def __init__(
        self, context: FeatureContext, name: str, verb: str, hint: str, picture: QWidget
    ) -> None:
        super().__init__()
        self.context = context
        self.session = context.session
        self.result: Any = None
        self._name = name
        self._verb = verb
        self._hint = hint
        self._job: Job | None = None
        self.run_button = button(verb, self._run_or_stop)
        menu = QMenu(self)
        for title, suffix in EXPORTS.items():
            menu.addAction(title, partial(self._ask_where_to_export, suffix))
        menu.addAction("This Table (CSV)…", self._ask_where_to_export_table)
        menu.addAction("All Tables (CSV)…", self._ask_where_to_export_tables)
        self.export_button = button("Export", lambda: None)
        self.export_button.setEnabled(False)
        self.export_button.setMenu(menu)
        self.caption = ElidedLine(muted=True)
        self.caption.setMinimumHeight(self.caption.sizeHint().height())
        self.rows = FigureRows()
        self.table = figure_table(f"{name} table", self.rows)
        self._message = centred_message(hint)
        self.splitter = QSplitter(childrenCollapsible=False)
        self.splitter.addWidget(self.table)
        self.splitter.addWidget(picture)
        self.splitter.setSizes([4400, 5600])  # too large, so Qt keeps their proportion
        self.body = QStackedWidget()
        self.body.addWidget(self._message)
        self.body.addWidget(self.splitter)

    def task(self) -> Callable[..., Any]:
        """Return the function to run on the workspace, or raise a `StudioError`."""
        raise NotImplementedError

    def show_result(self) -> None:
        """Show `result`, which has just arrived."""
        raise NotImplementedError

    def show_table(self, table: Table) -> None:
        """Put the table and the picture in place of the hint."""
        self.rows.set_table(table)
        self.body.setCurrentWidget(self.splitter)

    def run(self) -> None:
        """Start the job, in place of any that is running."""
        session = self.session
        if self._job:
            self._job.cancel()
        try:
            task = self.task()
        except StudioError as error:
            session.messages.complain(str(error))
            return

        def ended() -> None:
            if self._job is job:
                self._job = None
                self.run_button.setText(self._verb)
                self._message.setText(self._hint)

        job = session.jobs.start_task(
            self._name, task, session.workspace, done=self._take_result, ended=ended
        )
        self._job = job
        self.run_button.setText("Stop")
        self._message.setText("Working in the background; the status bar shows the progress.")

    def _run_or_stop(self) -> None:
        if self._job:
            self._job.cancel()
        else:
            self.run()

    def _take_result(self, result: Any) -> None:
        self.result = result
        self.export_button.setEnabled(True)
        self.show_result()

    def _ask_where_to_export(self, suffix: str) -> None:
        name = self._name.lower()
        export = partial(self._export, partial(studio.write_report, result=self.result))
        choose_output(self.context, f"Export the {name}", f"-{name}{suffix}", export)

    def _ask_where_to_export_table(self) -> None:
        export = partial(self._export, partial(write_table, table=self.rows.table))
        choose_output(self.context, "Export this table", f"-{self._name.lower()}.csv", export)

    def _ask_where_to_export_tables(self) -> None:
        export = partial(self._export, partial(studio.write_tables, result=self.result))
        start = self.session.workspace.source.root.parent
        choose_folder(self, "Export all tables into a folder", export, start)

    def _export(self, write: Callable[..., object], path: Path, force: bool = False) -> None:
        session = self.session

        def failed(error: StudioError) -> None:
            if isinstance(error, WouldReplace) and not force:
                text = f"{', '.join(file.name for file in error.files)}: there already."
                ask_to_replace(self, error.out, text, partial(self._export, write, path, True))
            else:
                session.messages.complain(str(error))

        session.jobs.start_task(
            "Exporting",
            partial(write, path=path, force=force),
            session.workspace,
            done=lambda _: session.messages.tell(f"Wrote {path}"),
            failed=failed,
        )
