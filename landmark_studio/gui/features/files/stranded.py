"""Telling of unsaved edits that the open labels cannot show, and of a damaged journal."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from landmark_studio.gui.features.files.outputs import write_if_allowed
from landmark_studio.gui.session.session import Notice
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask, choose_new_file
from landmark_studio.tasks.stranded import export_stranded
from landmark_studio.workspace import Stranded

if TYPE_CHECKING:
    from landmark_studio.gui.shell.dataset_page import Bench

TITLE = "Stranded edits"
MOST_TOLD = 5


class StrandedEdits:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._session = bench, bench.session
        self._workspace = bench.session.workspace
        show = partial(self._look, self._show)
        bench.commands.add([Command("stranded", "File#about", "Stranded Edits…", show)])
        if damage := self._workspace.journal_damage:
            ask(bench, "Damaged journal", f"{damage}\n\nThe label files are not affected.", {})
        self._look(self._announce)

    def _look(self, then: Callable[[list[Stranded]], None]) -> None:
        self._session.jobs.start(
            "Looking for unsaved edits",
            lambda progress: self._workspace.stranded(),
            done=then,
            in_process=False,
        )

    def _announce(self, found: list[Stranded]) -> None:
        if found:
            action = "What Now…", partial(self._show, found)
            self._session.noticed.emit(Notice(found[0].sentence, "warning", action))

    def _show(self, found: list[Stranded]) -> None:
        if not found:
            self._session.tell("No unsaved edit is stranded.")
            return
        answers: dict[str, Callable[[], object]] = {"Export…": self._export}
        if others := [each for each in found if each.labels]:
            answers["Open Those Labels"] = partial(
                self._bench.reopen, others[0].labels, others[0].options
            )
        if len(others) < len(found):
            answers["Discard…"] = self._ask_to_discard
        sentences = [each.sentence for each in found]
        advice = "They stay in the journal. Export writes them to a point table."
        details = (f"{e.image}, instance {e.place}" for each in found for e in each.instances)
        text = "\n\n".join([*sentences[:MOST_TOLD], advice])
        ask(self._bench, TITLE, text, answers, "\n".join([*sentences[MOST_TOLD:], *details]))

    def _export(self) -> None:
        session = self._session

        def write(out: Path, force: bool) -> None:
            session.jobs.start(
                "Exporting",
                partial(export_stranded, self._workspace, out, force=force),
                done=lambda tables: session.tell(f"Wrote {', '.join(map(str, tables))}"),
                in_process=False,
            )

        chosen = partial(write_if_allowed, session, self._bench, write)
        choose_new_file(
            self._bench, "Export stranded edits", chosen, session.output_path("-stranded.csv")
        )

    def _ask_to_discard(self) -> None:
        def discard() -> None:
            self._workspace.discard_stranded()
            self._session.reload_labels(())
            self._session.tell("Discarded the stranded edits.")

        text = "Discard the edits whose image, landmark or label file is gone? There is no undo."
        box = ask(self._bench, TITLE, text, {"Discard": discard})
        box.setDefaultButton(box.escapeButton())  # type: ignore[call-overload]
