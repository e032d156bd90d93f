"""Handing over: the user chooses the images, a format and a new folder."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from PySide6.QtWidgets import QFormLayout, QLineEdit

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.files.export_dialog import format_box
from landmark_studio.gui.widgets.controls import label
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton
from landmark_studio.gui.widgets.place_field import PlaceField
from landmark_studio.gui.widgets.ui_thread import DelayedCall
from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted
from landmark_studio.tasks.arguments import images_named
from landmark_studio.tasks.sharing.hand_over import HandOverReport, hand_over

TYPING_MS = 150  # the images are counted once the user pauses
MOST_LOSSES_SHOWN = 3


class HandOverDialog(Dialog):
    """Hands over the images that the list shows, or those of them with certain names."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__("Hand Over", context.page)
        self._session = context.session
        self._listed = context.session.viewer.order.images
        self.patterns = QLineEdit(placeholderText="All in the list, or names such as a*, b1?")
        self.count = label(muted=True)
        self.format = format_box()
        places = (context.session.document.output_path(f"-hand-over-{n}") for n in count(1))
        self.place = PlaceField(next(place for place in places if not place.exists()))
        buttons = self.button_box()
        self.ok = buttons.button(StandardButton.Ok)
        self.ok.setText("Hand Over")
        note = "The new folder gets these images, their labels and notes, and what a merge needs."
        form = QFormLayout(self, verticalSpacing=10)
        form.addRow("Images", self.patterns)
        form.addRow("", self.count)
        form.addRow("Format", self.format)
        form.addRow("To", self.place.with_folder_button("Put the hand-over into"))
        form.addRow("", label(note, muted=True))
        form.addRow(buttons)
        self.setMinimumWidth(600)
        self._count_later = DelayedCall(self, self._chosen_images, TYPING_MS)
        self.patterns.textChanged.connect(self._count_later.postpone)
        self._chosen_images()

    def _chosen_images(self) -> Sequence[str]:
        """Return the images to hand over, and show how many they are."""
        patterns = [part.strip() for part in self.patterns.text().split(",") if part.strip()]
        try:
            images = images_named(self._listed, patterns) if patterns else self._listed
        except StudioError as error:
            self.count.setText(str(error))
            return ()
        total = counted(len(self._session.workspace.images), "image")
        self.count.setText(f"{len(images):,} of {total}")
        return images

    def accept(self) -> None:
        session = self._session

        def done(report: HandOverReport) -> None:
            text = f"Handed over {counted(report.images, 'image')}: send all of {report.folder}."
            if report.losses:
                session.messages.warn("\n".join([text, *report.losses[:MOST_LOSSES_SHOWN]]))
            else:
                session.messages.tell(text)

        if images := self._chosen_images():
            task = partial(
                hand_over, out=self.place.path, format=self.format.currentData(), only=images
            )
            session.jobs.start_task("Handing over", task, session.workspace, done=done)
            super().accept()
