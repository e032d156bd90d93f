"""Merging: the user sees what would change, settles each conflict on the image, and confirms."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QColor, QKeySequence, QShortcut

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.sharing.preview import PreviewRow, preview_rows
from landmark_studio.gui.features.sharing.side_view import SideView
from landmark_studio.gui.widgets.commands import key_of
from landmark_studio.gui.widgets.controls import STRETCH, button, column, heading, label, row
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton, ask
from landmark_studio.gui.widgets.text_rows import FLEXIBLE, TextRows
from landmark_studio.gui.widgets.theme import WARNING
from landmark_studio.labels.merge import Conflict, Side
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted, printable
from landmark_studio.tasks.sharing.merge import DoubtfulMerge, prepare_merge
from landmark_studio.tasks.sharing.plan import Merge

MOST_REMARKS = 6
TABLE_HEIGHT = 170


def start_merge(context: FeatureContext, other: Path, anyway: bool = False) -> None:
    """Work out the merge in the background, and then show its preview."""
    session = context.session
    workspace = session.workspace

    def failed(error: StudioError) -> None:
        if isinstance(error, DoubtfulMerge):
            go_on = {"Preview Anyway": partial(start_merge, context, other, anyway=True)}
            ask(context.page, "Merge", error.doubts, go_on, enter_cancels=True)
        else:
            session.messages.complain(str(error))

    def check(merge: Merge, progress: Progress) -> tuple[list[PreviewRow], list[str]]:
        """Only this window's own workspace can tell whether the merge fits what it shows."""
        edit = merge.edit(workspace, dict.fromkeys(merge.conflicts, "theirs"))
        return preview_rows(merge, workspace.scheme.names), workspace.unsupported(edit)

    def show(merge: Merge, checked: tuple[list[PreviewRow], list[str]]) -> None:
        rows, unsupported = checked
        if rows:
            MergeDialog(context, merge, rows, [*merge.remarks, *unsupported]).open()
        else:
            session.messages.tell(" ".join([f"{merge.name} has nothing new.", *merge.remarks]))

    def prepared(merge: Merge) -> None:
        session.jobs.start("Checking", check, merge, done=partial(show, merge), own_process=False)

    task = partial(prepare_merge, other=other, anyway=anyway)
    session.jobs.start_task("Preparing the merge", task, workspace, done=prepared, failed=failed)


class MergeDialog(Dialog):
    """Lists a merge's conflicts and changes, and shows the two sides of one next to each other."""

    def __init__(
        self, context: FeatureContext, merge: Merge, rows: list[PreviewRow], remarks: Sequence[str]
    ) -> None:
        super().__init__(merge.title, context.page)
        self._session = context.session
        self._merge = merge
        self._choices: dict[Conflict, Side] = {}
        widths = {"Image": FLEXIBLE, "What": FLEXIBLE, "Outcome": 160}
        self.rows = TextRows("Changes and conflicts", widths, self._cells, self._colour)
        self.rows.set_items(rows)
        self.rows.view.setFixedHeight(TABLE_HEIGHT)
        self.summary = heading("")
        self.mine = SideView(context.session.scene, is_left=True)
        self.theirs = SideView(context.session.scene, is_left=False)
        keep_mine, take_theirs = partial(self._choose, "mine"), partial(self._choose, "theirs")
        self.keep_mine = button("Keep Mine (←)", keep_mine)
        self.take_theirs = button("Take Theirs (→)", take_theirs)
        self.all_mine = button("Mine for the Rest", partial(self._choose_for_rest, "mine"))
        self.all_theirs = button("Theirs for the Rest", partial(self._choose_for_rest, "theirs"))
        buttons = self.button_box()
        self.ok = buttons.button(StandardButton.Ok)
        self.ok.setText("Merge")
        said = label("\n".join(remarks[:MOST_REMARKS]), muted=True, wrap=True)
        said.setHidden(not remarks)
        sides = row(column(self.mine, self.keep_mine), column(self.theirs, self.take_theirs))
        last_row = row(self.all_mine, self.all_theirs, STRETCH, buttons)
        self.setLayout(column(self.summary, said, self.rows.view, sides, last_row, margin=12))
        self.resize(960, 660)

        for view, key, choose in (
            (self.mine, "Left", keep_mine),
            (self.theirs, "Right", take_theirs),
        ):
            view.clicked.connect(choose)
            context.session.changed.connect(view.update)
            QShortcut(QKeySequence(key), self).activated.connect(choose)
        self.rows.view.selectionModel().currentRowChanged.connect(self._refresh)
        self.rows.view.selectRow(0)
        self.rows.view.setFocus()

    @property
    def _row(self) -> PreviewRow:
        return self.rows.items[self.rows.view.currentIndex().row()]

    def _cells(self, item: PreviewRow) -> list[str]:
        outcome = "Goes in"
        if item.conflict is not None:
            side = self._choices.get(item.conflict)
            outcome = "Conflict: choose" if side is None else f"Conflict: {side}"
        return [printable(item.image), item.what, outcome]

    def _colour(self, item: PreviewRow) -> QColor | None:
        return WARNING if item.conflict and item.conflict not in self._choices else None

    def _refresh(self) -> None:
        item = self._row
        self._session.viewer.show(item.image)
        side = self._choices.get(item.conflict) if item.conflict else None
        self.mine.show_row(item, side == "mine")
        self.theirs.show_row(item, side == "theirs")
        conflicts = len(self._merge.conflicts)
        unsettled = conflicts - len(self._choices)
        text = f"{counted(len(self.rows.items) - conflicts, 'change')} to go in"
        if conflicts:
            text += f", and {counted(conflicts, 'conflict')}: "
            text += f"{unsettled:,} open. Click the better side." if unsettled else "all settled."
        self.summary.setText(text)
        for each in self.keep_mine, self.take_theirs:
            each.setEnabled(item.conflict is not None)
        for each in self.all_mine, self.all_theirs:
            each.setEnabled(unsettled > 0)
        self.ok.setEnabled(not unsettled)
        self.ok.setDefault(not unsettled)
        self.rows.view.viewport().update()

    def _choose(self, side: Side) -> None:
        """Settle the conflict on show, and go on to the first that is open."""
        conflict = self._row.conflict
        if conflict is None:
            return
        self._choices[conflict] = side
        for number, item in enumerate(self.rows.items):
            if item.conflict and item.conflict not in self._choices:
                self.rows.view.selectRow(number)
                break
        self._refresh()

    def _choose_for_rest(self, side: Side) -> None:
        self._choices = dict.fromkeys(self._merge.conflicts, side) | self._choices
        self._refresh()

    def accept(self) -> None:
        session = self._session
        merge, choices = self._merge, self._choices
        text = f"Merged {merge.name}. {key_of('save')} saves, {key_of('undo')} takes it back."
        session.document.apply_in_background(
            "Merging",
            lambda progress: merge.edit(session.workspace, choices),
            done=lambda _: session.messages.tell(text),
        )
        super().accept()
