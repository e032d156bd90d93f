"""Stranded edits: unsaved edits that cannot be shown, as their image, landmark or file is gone."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.outputs import choose_output
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.dialogs import ask
from landmark_studio.gui.widgets.notices import NoticeButton
from landmark_studio.tasks.stranded import export_stranded
from landmark_studio.workspace import Stranded

TITLE = "Stranded edits"
MOST_TOLD = 5  # sentences in the question; the rest go under its details


class StrandedEdits:
    """Looks for stranded edits when a data set opens, and lets the user export or discard them.

    It also tells the user if the journal was found damaged.
    """

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        show = partial(self._find, self._ask_what_to_do)
        context.commands.add([Command("stranded", "File#about", "Stranded Edits…", show)])
        damage = self._workspace.journal_damage
        if damage:
            text = f"{damage}\n\nThe label files are not affected."
            ask(context.page, "Damaged journal", text, {})
        self._find(self._announce)

    def _find(self, then: Callable[[list[Stranded]], None]) -> None:
        self._session.jobs.start(
            "Looking for unsaved edits",
            lambda progress: self._workspace.stranded(),
            done=then,
            own_process=False,
        )

    def _announce(self, found: list[Stranded]) -> None:
        if found:
            what_now = NoticeButton("What Now…", partial(self._ask_what_to_do, found))
            self._session.messages.warn(found[0].sentence, what_now)

    def _ask_what_to_do(self, found: list[Stranded]) -> None:
        if not found:
            self._session.messages.tell("No unsaved edit is stranded.")
            return
        answers: dict[str, Callable[[], object]] = {"Export…": self._export}
        of_other_labels = [group for group in found if group.labels]
        if of_other_labels:
            first = of_other_labels[0]
            answers["Open Those Labels"] = partial(
                self._context.open_path, first.labels, first.options
            )
        if len(of_other_labels) < len(found):
            answers["Discard…"] = self._ask_to_discard
        sentences = [group.sentence for group in found]
        advice = "They stay in the journal. Export writes them to a point table."
        text = "\n\n".join([*sentences[:MOST_TOLD], advice])
        details = sentences[MOST_TOLD:]
        for group in found:
            details += [f"{each.image}, instance {each.place + 1}" for each in group.instances]
        ask(self._context.page, TITLE, text, answers, "\n".join(details))

    def _export(self) -> None:
        session = self._session

        def write(out: Path, force: bool) -> None:
            session.jobs.start(
                "Exporting",
                partial(export_stranded, self._workspace, out, force=force),
                done=lambda tables: session.messages.tell(f"Wrote {', '.join(map(str, tables))}"),
                own_process=False,
            )

        choose_output(self._context, "Export stranded edits", "-stranded.csv", write)

    def _ask_to_discard(self) -> None:
        def discard() -> None:
            self._workspace.discard_stranded()
            self._session.document.announce_change()
            self._session.messages.tell("Discarded the stranded edits.")

        text = "Discard the edits whose image, landmark or label file is gone? There is no undo."
        ask(self._context.page, TITLE, text, {"Discard": discard}, enter_cancels=True)
