"""Pick a built-in scheme, or make one."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QPlainTextEdit, QWidget

from landmark_studio.gui.widgets.controls import column, heading, label, row
from landmark_studio.gui.widgets.theme import ERROR
from landmark_studio.labels import Scheme, builtin_schemes
from landmark_studio.labels.scheme_text import parse_scheme, scheme_text
from landmark_studio.support.errors import StudioError

FIELDS = {
    "Landmarks": "One name to a line, in the order of clicking:\n\n"
    "snout\nleft_ear\nright_ear\n\nOr just their number.",
    "Edges (optional)": "Lines to draw, as chains:\n\nleft_ear, snout, right_ear",
    "Mirror pairs (optional)": "Points that swap in a mirror:\n\nleft_ear, right_ear\n\n"
    "Names with left and right pair up by themselves.",
}
Button = QDialogButtonBox.StandardButton


class SchemeDialog(QDialog):
    def __init__(
        self, current: Scheme | None, use: Callable[[Scheme], None], parent: QWidget
    ) -> None:
        """`use` may refuse the scheme with a `StudioError`."""
        super().__init__(parent)
        self.setWindowTitle("Landmark scheme")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._use = use
        builtin = [scheme for scheme in builtin_schemes().values() if scheme != current]
        self._schemes = [current, *sorted(builtin, key=len), *[None] * (current is not None)]
        self.start = QComboBox()
        self.start.addItems(["A new scheme" if s is None else s.title for s in self._schemes])
        self.start.currentIndexChanged.connect(self._fill)
        self.fields = [
            QPlainTextEdit(placeholderText=text, tabChangesFocus=True) for text in FIELDS.values()
        ]
        self.problem = label(wrap=True)
        palette = QPalette()
        palette.setColor(QPalette.ColorRole.WindowText, ERROR)
        self.problem.setPalette(palette)
        self.buttons = QDialogButtonBox(Button.Ok | Button.Cancel)
        self.buttons.accepted.connect(self._finish)
        self.buttons.rejected.connect(self.reject)
        fields = (
            column(heading(title), field) for title, field in zip(FIELDS, self.fields, strict=True)
        )
        top = row(label("Start from"), self.start, None)
        self.setLayout(column(top, row(*fields), self.problem, self.buttons, margin=12))
        self.resize(820, 440)
        self._fill(0)
        self.fields[0].setFocus()

    def _fill(self, index: int) -> None:
        scheme = self._schemes[index]
        texts = ("", "", "") if scheme is None else scheme_text(scheme)
        for field, text in zip(self.fields, texts, strict=True):
            field.setPlainText(text)

    def _finish(self) -> None:
        base = self._schemes[self.start.currentIndex()]
        names, edges, mirror = texts = tuple(field.toPlainText() for field in self.fields)
        try:
            self._use(
                base if base and texts == scheme_text(base) else parse_scheme(names, edges, mirror)
            )
        except StudioError as error:
            self.problem.setText(str(error))
        else:
            self.accept()
