"""Letting the user choose a set's points, and asking for them where nothing else tells."""

from dataclasses import replace

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from landmark_studio.assist.faces import shows_faces
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.notices import NoticeButton
from landmark_studio.labels import Scheme
from landmark_studio.workspace.workspace import NO_POINTS

COMMANDS_THAT_NEED_POINTS = ("add", "box")
DIALOG_CHECK_MS = 200


class SchemeChooser:
    """The command that opens the scheme dialog, and the question that a new set begins with.

    A folder without labels opens with the starter's face points, so that nothing delays its
    first image. If no face is then found, it is opened again without any points.
    """

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        about = "Say which points a new set gets, or which standard scheme its labels follow."
        context.commands.add(
            [Command("scheme", "Edit#scheme", "Choose a Scheme…", self.choose, about=about)]
        )
        if not self._workspace.scheme:
            self._ask_for_points()
        elif self._workspace.assumes_faces():
            self._offer("No labels yet. Faces get the starter's points; others need a scheme.")
            self._session.jobs.start(
                "Opening", shows_faces, self._workspace, done=self._searched, own_process=False
            )

    def choose(self) -> None:
        """Open the scheme dialog."""
        from landmark_studio.gui.features.labelling.scheme_dialog import SchemeDialog

        context = self._context
        workspace = self._workspace

        def use(scheme: Scheme) -> None:
            workspace.set_scheme(scheme)
            context.open_later(workspace.path)

        has_own_scheme = workspace.scheme and not workspace.assumes_faces()
        SchemeDialog(workspace.scheme if has_own_scheme else None, use, context.page).open()

    def _ask_for_points(self) -> None:
        self._offer("No labels yet, and no face was found. Which points do you want to place?")
        commands = self._context.commands
        for name in COMMANDS_THAT_NEED_POINTS:
            commands.add([commands.by_id[name]._replace(run=self.choose, enabled=lambda: True)])

    def _searched(self, has_faces: bool) -> None:
        if not has_faces:
            self._drop_face_points()

    def _drop_face_points(self) -> None:
        context = self._context
        if QApplication.activeModalWidget():  # opening again would take it from the user
            QTimer.singleShot(DIALOG_CHECK_MS, context.page, self._drop_face_points)
        elif self._workspace.assumes_faces():
            options = replace(self._workspace.options, scheme=NO_POINTS)
            context.open_path(self._workspace.path, options)

    def _offer(self, text: str) -> None:
        self._session.messages.offer(text, NoticeButton("Choose a Scheme…", self.choose))
