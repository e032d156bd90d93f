"""The timeline as a whole: its buttons and legend over the strip, and its commands."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolButton, QWidget

from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.timeline.chart import draw_mark, draw_suspect
from landmark_studio.gui.features.timeline.clip import CurrentClip
from landmark_studio.gui.features.timeline.player import Player
from landmark_studio.gui.features.timeline.strip import PlotKind, Strip
from landmark_studio.gui.features.timeline.trail import Trail
from landmark_studio.gui.widgets.commands import Command
from landmark_studio.gui.widgets.controls import choice, column, row, width_for_entries
from landmark_studio.gui.widgets.icons import icon

MENU = "Go#video"
BUTTONS = {"play": "Play", "previous-mark": "Jump", "next-mark": "Jump", "trail": "Trail"}
SWATCH = 10  # pixels


class Timeline(QWidget):
    """It stands under the canvas while that shows a frame of a video."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__()
        self.clip = context.get(CurrentClip)
        self.player = context.get(Player)
        self.trail = context.get(Trail)
        self.strip = context.get(Strip)
        self.summary = Summary(self.clip)
        self.plot = choice("Plot", {each.value: each.value for each in PlotKind}, self._choose_plot)
        self.plot.setToolTip("Plot the selected point's x and y, or each frame's least sure point")
        self.plot.setFixedWidth(width_for_entries(self.plot, PlotKind))
        self._commands = context.commands
        self._document = context.session.document
        self._has_chosen_plot = False
        context.commands.add(self._make_commands())
        self.buttons = {name: self._button(name, text) for name, text in BUTTONS.items()}
        controls = row(*self.buttons.values(), self.summary, self.plot)
        controls.setSpacing(2)
        controls.setContentsMargins(4, 3, 10, 0)
        layout = column(controls, self.strip)
        layout.setSpacing(0)
        self.setLayout(layout)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        context.under_canvas.addWidget(self)
        self.player.toggled.connect(self._load_icons)
        self.player.toggled.connect(context.commands.refresh)
        self.clip.changed.connect(self._clip_changed)
        self.clip.follow_image()
        self._load_icons()

    def _make_commands(self) -> Iterator[Command]:
        def is_video() -> bool:
            return bool(self.clip.video)

        yield Command(
            "play",
            MENU,
            "Play",
            self.player.toggle,
            keys=("Ctrl+P",),
            enabled=is_video,
            checked=lambda: self.player.is_playing,
            about="Play or pause the video",
        )
        for word, direction, key in ("previous", -1, "Alt+A"), ("next", 1, "Alt+D"):
            yield Command(
                f"{word}-mark",
                MENU,
                f"{word.title()} Mark",
                partial(self.player.jump, direction),
                keys=(key,),
                enabled=is_video,
                about=f"Go to the {word} suspect, or to where labels or proposals begin or end",
            )
        yield Command(
            "trail",
            "View#video",
            "Trail",
            self.trail.toggle,
            keys=("Shift+O",),
            enabled=is_video,
            checked=lambda: self.trail.is_on,
            about="Show the points of the neighbouring frames faintly",
        )

    def _button(self, command_id: str, text: str) -> QToolButton:
        action = self._commands.actions[command_id]
        action.setIconText(text)
        button = QToolButton(autoRaise=True)
        button.setIconSize(QSize(14, 14))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        button.setDefaultAction(action)
        return button

    def _load_icons(self) -> None:
        for name in BUTTONS:
            is_pause = name == "play" and self.player.is_playing
            self._commands.actions[name].setIcon(icon("pause" if is_pause else name))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self._load_icons()

    def _choose_plot(self, title: str) -> None:
        self._has_chosen_plot = True
        self.strip.plot = PlotKind(title)
        self.strip.update()

    def _clip_changed(self) -> None:
        self.setVisible(bool(self.clip.video))
        if not self._has_chosen_plot:
            is_known = self._document.machine_labels and np.isfinite(self.clip.confidences).any()
            self.strip.plot = PlotKind.CONFIDENCE if is_known else PlotKind.PATH
            self.plot.setCurrentText(self.strip.plot)


class Summary(QWidget):
    """The current frame and its time, and a legend that counts the frames with each mark."""

    def __init__(self, clip: CurrentClip) -> None:
        super().__init__()
        self._clip = clip
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        clip.moved.connect(self.update)
        clip.changed.connect(self.update)

    @property
    def counts(self) -> dict[str, int]:
        labels = self._clip.labels
        return {
            "labelled": len(labels.labelled_frames),
            "proposed": len(labels.proposed_frames),
            "suspect": len(self._clip.suspects),
        }

    def position(self, frame: int) -> str:
        minutes, tenths = divmod(int(10 * frame / self._clip.rate), 600)
        return f"Frame {frame:,}  ·  {minutes}:{tenths / 10:04.1f}"

    def paintEvent(self, event: QPaintEvent) -> None:
        width_of = self.fontMetrics().horizontalAdvance
        muted = self.palette().placeholderText().color()
        middle = self.height() // 2
        with QPainter(self) as painter:

            def write(x: float, text: str) -> None:
                room = QRectF(x, 0, self.width(), self.height())
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)

            write(SWATCH, self.position(self._clip.frame))
            x = 3 * SWATCH + width_of(self.position(self._clip.length))
            painter.setPen(muted)
            for word, count in self.counts.items():
                text = f"{count:,} {word}"
                if not count or x + SWATCH + 4 + width_of(text) > self.width():
                    continue
                if word == "suspect":
                    draw_suspect(painter, QPointF(x + SWATCH / 2, middle + 4))
                else:
                    swatch = QRectF(x, middle - SWATCH / 2, SWATCH, SWATCH)
                    draw_mark(painter, swatch, muted, word == "proposed")
                write(x + SWATCH + 4, text)
                x += 2 * SWATCH + 4 + width_of(text)
