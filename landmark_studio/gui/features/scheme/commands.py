"""The command that changes the landmarks, and the help in placing those that were added."""

from functools import partial

from PySide6.QtCore import QTimer

from landmark_studio.assist.added_landmarks import lacking_added
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.saving import open_in_new_scheme
from landmark_studio.gui.features.labelling.choosing_points import SchemeChooser
from landmark_studio.gui.widgets.commands import Command, key_of
from landmark_studio.gui.widgets.notices import Notice, NoticeLevel
from landmark_studio.support.wording import counted


class SchemeFeature:
    """Until a model can propose an added landmark, it is selected in each image for a click."""

    def __init__(self, context: FeatureContext) -> None:
        self._context = context
        self._session = context.session
        self._workspace = context.session.workspace
        self._explanation: Notice | None = None
        self._hurried: set[int] = set()  # the landmarks for which a training was begun at once
        title = "Add, Remove or Rename Landmarks…"
        about = "Rewrite the label files with other landmarks, edges, mirror pairs or contours."
        context.commands.add(
            [Command("change-scheme", "Edit#scheme", title, self._change, about=about)]
        )
        if self._workspace.added_landmarks:
            self._session.viewer.image_changed.connect(self._select_unknown)
            self._session.document.edited.connect(self._learn_at_once)
            self._session.document.edited.connect(self._end_explanation)
            QTimer.singleShot(0, context.page, self._select_unknown)  # after the opening notices

    def _change(self) -> None:
        from landmark_studio.gui.features.scheme.dialog import ChangeSchemeDialog

        if self._session.predictor.models.has_labels():
            done = partial(open_in_new_scheme, self._context)
            ChangeSchemeDialog(self._session, done, self._context.page).open()
        else:
            self._context.get(SchemeChooser).choose()

    def _unknown(self) -> list[int]:
        """Return the added landmarks of which the model has seen no label."""
        trained = self._session.predictor.models.trained
        added = self._workspace.added_landmarks
        return [index for index in added if not (trained and trained.full.shape.seen[index])]

    def _select_unknown(self) -> None:
        for label in lacking_added(self._workspace, self._session.scene.image)[:1]:
            if to_place := [index for index in self._unknown() if not label.present[index]]:
                self._session.viewer.select(to_place[:1], label.key)
                self._explain(to_place)

    def _learn_at_once(self) -> None:
        """The first complete image must not wait behind a training that knows nothing of it."""
        unknown = set(self._unknown()) - self._hurried
        scene = self._session.scene
        if unknown and scene.labelled_keys and not lacking_added(self._workspace, scene.image):
            self._hurried |= unknown
            self._session.predictor.restart_training()

    def _explain(self, landmarks: list[int]) -> None:
        if self._explanation is not None:
            return
        which = f"the {counted(len(landmarks), 'new landmark')}"
        if len(landmarks) == 1:
            which = self._workspace.scheme.names[landmarks[0]]
        text = f"Place {which} in a few images, and the model proposes the rest. "
        if any(set(run) <= set(landmarks) for run in self._workspace.scheme.contours.values()):
            text += f"{key_of('trace')} draws an outline in one stroke. "
        text += f"{key_of('accept')} accepts, and {key_of('suggest')} goes to the next image; "
        text += f"{key_of('pages')} accepts by the page."
        self._explanation = Notice(text, NoticeLevel.OFFER)
        self._session.messages.post(self._explanation)

    def _end_explanation(self) -> None:
        """Once the user works on the model's proposals, the canvas's hint takes over."""
        if self._explanation is not None and not self._unknown():
            self._session.messages.withdraw(self._explanation)
