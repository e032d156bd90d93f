"""Blind mode: what the window shows in place of a data set during a second pass.

The set itself is closed meanwhile, and this page has no model and none of the features. So nothing
that is added to the window later can give the first labels away.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QLayout, QListWidget, QWidget

from landmark_studio.assist.model_choice import NO_MODEL
from landmark_studio.gui.canvas.notice_bar import notice_bar_over
from landmark_studio.gui.canvas.widget import Canvas
from landmark_studio.gui.features.agreement.guide_view import GuideView
from landmark_studio.gui.features.agreement.targets import TargetStepper
from landmark_studio.gui.features.editing.commands import (
    point_commands,
    stepping_commands,
    undo_commands,
)
from landmark_studio.gui.features.view.commands import zoom_commands
from landmark_studio.gui.features.view.tone import ToneSliders
from landmark_studio.gui.session.display import DisplayOptions
from landmark_studio.gui.session.session import Session
from landmark_studio.gui.widgets.commands import Command, CommandRegistry, key_of
from landmark_studio.gui.widgets.controls import button, column, heading, label, row
from landmark_studio.gui.widgets.dialogs import ask
from landmark_studio.labels import State
from landmark_studio.support.progress import Progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.second_pass.stored import SecondPass, Stage

SIDE_WIDTH = 270
LEFT_OUT_COMMANDS = {"add", "remove", "next-instance", "fit-instance", "keep-zoom"}
STATE_MARKS = {State.MISSING: "○", State.OCCLUDED: "◐", State.VISIBLE: "●"}


class BlindPage(QWidget):
    """Leads through a second pass, whose `workspace` is open. `leave` reopens the set."""

    def __init__(
        self,
        second: SecondPass,
        workspace: Workspace,
        commands: CommandRegistry,
        leave: Callable[[], object],
    ) -> None:
        super().__init__()
        self.second = second
        self._leave = leave
        options = DisplayOptions(layers=frozenset({"labels"}))
        self.session = session = Session(workspace, NO_MODEL, options)
        self.canvas = Canvas(session)
        self.notices = notice_bar_over(self.canvas)
        self.stepper = TargetStepper(session, self.canvas, second.targets)
        commands.add(self._commands())
        self.position = heading("")
        self.progress = label(muted=True)
        self.landmarks = QListWidget()
        self.landmarks.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.landmarks.setAccessibleName("Landmarks")
        self.landmarks.addItems(second.scheme.names)
        self.landmarks.clicked.connect(lambda index: session.viewer.select([index.row()]))
        self.guide = GuideView(second)
        self.guide.picked.connect(lambda index: session.viewer.select([index]))
        self._lay_out(commands)
        session.changed.connect(commands.refresh)
        session.changed.connect(self._refresh)
        self.stepper.resume()

    def stop(self) -> None:
        """Close the pass. Its points are in its journal, and it opens again with the set."""
        self.session.close()

    def _commands(self) -> Iterator[Command]:
        session = self.session
        shared = chain(
            undo_commands(session.document),
            point_commands(session, self.canvas),
            stepping_commands(session.viewer, self.canvas),
            zoom_commands(session.viewer, self.canvas),
        )
        yield from (command for command in shared if command.id not in LEFT_OUT_COMMANDS)
        back = partial(self.stepper.step, -1)
        onward = partial(self.stepper.step, 1)
        yield Command("previous", "Go#image", "Previous", back, keys=("A", "PgUp"))
        yield Command("next", "Go#image", "Next", onward, keys=("D", "PgDown"))
        yield Command("fit-instance", "View#zoom", "Fit the Box", self.stepper.fit, keys=("Z",))
        yield Command("blind-pause", "File#blind", "Pause the Second Pass…", self._ask_to_pause)
        yield Command("blind-finish", "File#blind", "Finish the Second Pass…", self._ask_to_finish)

    def _lay_out(self, commands: CommandRegistry) -> None:
        def buttons(ids: dict[str, str]) -> QLayout:
            return row(*(button(title, partial(commands.run, id_)) for title, id_ in ids.items()))

        advice = (
            "Your first labels and the model stay hidden. Label the object in the box. "
            f"{key_of('next')} goes to the next one. Every click is kept, even if you quit."
        )
        tone = QFormLayout(verticalSpacing=4)
        self._tone = ToneSliders(self.session.viewer, tone)
        where = "another image" if self.guide.has_picture else "the mean shape"
        about_guide = label(f"The selected landmark on {where}:", muted=True, wrap=True)
        about_guide.setHidden(not len(self.guide.points))
        side = QWidget()
        side.setFixedWidth(SIDE_WIDTH)
        layout = column(
            heading("Blind mode", 1.2),
            label(advice, muted=True, wrap=True),
            self.position,
            buttons({"Previous": "previous", "Next": "next"}),
            about_guide,
            self.guide,
            self.landmarks,
            tone,
            self.progress,
            buttons({"Pause…": "blind-pause", "Finish…": "blind-finish"}),
            margin=8,
        )
        side.setLayout(layout)
        self.setLayout(row(self.canvas, side))

    def _refresh(self) -> None:
        scene = self.session.scene
        count = len(self.second.targets)
        self.position.setText(f"Instance {self.stepper.current + 1} of {count}")
        self.progress.setText(f"Labelled so far: {len(self.stepper.labelled)} of {count}")
        if scene.instance is not None:
            for index, name in enumerate(scene.scheme.names):
                mark = STATE_MARKS[State(scene.instance.states[index])]
                self.landmarks.item(index).setText(f"{mark}  {name}")
        self.guide.select(scene.selected)
        self.landmarks.setCurrentRow(scene.selected[-1] if scene.selected else -1)

    def _ask_to_pause(self) -> None:
        text = (
            "This shows your first labels again. If you look at them, the repeatability may come "
            "out better than it is. Review > Blind Mode goes on where you stopped."
        )
        pause = partial(self._save_and_leave, partial(self.second.store, Stage.PAUSED))
        ask(self, "Pause the second pass", text, {"Pause": pause})

    def _ask_to_finish(self) -> None:
        done = len(self.stepper.labelled)
        left = len(self.second.targets) - done
        if not done:
            text = "Nothing is labelled yet, so there is nothing to compare."
            answers = {"Discard the Sample": self._discard}
        else:
            text = "The second pass then becomes a source beside your set, and cannot be edited."
            if left:
                text = f"Still without points: {counted(left, 'instance')}. {text}"
            finish = partial(self.second.store, Stage.FINISHED)
            answers = {"Finish": partial(self._save_and_leave, finish)}
        ask(self, "Finish the second pass", text, answers)

    def _discard(self) -> None:
        self._leave()  # which closes the pass's files
        self.second.discard()

    def _save_and_leave(self, conclude: Callable[[], None]) -> None:
        def work(progress: Progress) -> None:
            self.session.workspace.save(progress)
            conclude()

        self.setEnabled(False)  # a click that came after the save would be left out
        self.session.jobs.start(
            "Saving",
            work,
            done=lambda _: self._leave(),
            ended=partial(self.setEnabled, True),
            own_process=False,
        )
