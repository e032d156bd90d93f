"""The dialog in which the user picks a built-in scheme of landmarks, or writes a new one."""

from collections.abc import Callable

from PySide6.QtWidgets import QComboBox, QPlainTextEdit, QWidget

from landmark_studio.gui.widgets.controls import STRETCH, column, heading, label, problem_label, row
from landmark_studio.gui.widgets.dialogs import Dialog
from landmark_studio.labels import Scheme, builtin_schemes
from landmark_studio.labels.scheme_text import parse_scheme, scheme_text
from landmark_studio.support.errors import StudioError

PURPOSE = (
    "A scheme says which points each instance has. In a set with labels it only names them, so it "
    "needs as many points. For more or fewer, use Edit > Add, Remove or Rename Landmarks."
)

# The heading of each text field, and the hint that it shows while it is empty.
FIELDS = {
    "Landmarks": "One name to a line, in the order of clicking:\n\n"
    "snout\nleft_ear\nright_ear\n\nOr just their number.",
    "Edges (optional)": "Lines to draw, as chains:\n\nleft_ear, snout, right_ear",
    "Mirror pairs (optional)": "Points that swap in a mirror:\n\nleft_ear, right_ear\n\n"
    "Names with left and right pair up by themselves.",
}


class SchemeDialog(Dialog):
    """Passes the chosen scheme to `use`. If that raises a `StudioError`, the dialog stays open."""

    def __init__(
        self, current: Scheme | None, use: Callable[[Scheme], None], parent: QWidget
    ) -> None:
        super().__init__("Choose a scheme", parent)
        self._use = use
        builtin = [scheme for scheme in builtin_schemes().values() if scheme != current]
        count = len(current or ())
        builtin.sort(key=lambda scheme: (len(scheme) != count, len(scheme)))  # what fits is first
        self._schemes = [current, *builtin]  # None stands for a new scheme
        if current is not None:
            self._schemes.append(None)
        self.start = QComboBox()
        for scheme in self._schemes:
            self.start.addItem("A new scheme" if scheme is None else scheme.title)
        self.start.currentIndexChanged.connect(self._fill)
        self.fields: list[QPlainTextEdit] = []
        columns = []
        for title, hint in FIELDS.items():
            field = QPlainTextEdit(placeholderText=hint, tabChangesFocus=True)
            self.fields.append(field)
            columns.append(column(heading(title), field))
        self.problem = problem_label()
        for field in self.fields:
            field.textChanged.connect(self.problem.clear)
        self.buttons = self.button_box()
        top = row(label("Start from"), self.start, STRETCH)
        self.setLayout(
            column(
                label(PURPOSE, wrap=True), top, row(*columns), self.problem, self.buttons, margin=12
            )
        )
        self.resize(820, 440)
        self._fill(0)
        self.fields[0].setFocus()

    def accept(self) -> None:
        try:
            self._use(self._chosen_scheme())
        except StudioError as error:
            self.problem.setText(str(error))
        else:
            super().accept()

    def _fill(self, index: int) -> None:
        scheme = self._schemes[index]
        texts = ("", "", "") if scheme is None else scheme_text(scheme)
        for field, text in zip(self.fields, texts, strict=True):
            field.setPlainText(text)

    def _chosen_scheme(self) -> Scheme:
        start = self._schemes[self.start.currentIndex()]
        names, edges, mirror = (field.toPlainText() for field in self.fields)
        if start and (names, edges, mirror) == scheme_text(start):
            return start  # it holds more than the text does, such as its groups
        return parse_scheme(names, edges, mirror)
