"""The dialog for an evaluation's protocol: which errors are measured, and how."""

from dataclasses import replace

from PySide6.QtWidgets import (
    QComboBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from landmark_studio.analysis.evaluation.measure import DEFAULT_SIGMA, Measure, parse_sigmas
from landmark_studio.analysis.evaluation.protocol import Protocol
from landmark_studio.gui.widgets.controls import button, column, label, problem_label, row
from landmark_studio.gui.widgets.dialogs import Dialog, StandardButton, choose_file
from landmark_studio.labels import Scheme
from landmark_studio.support.errors import StudioError

GROUPING_HINT = r"folder, a table, or a name pattern such as ^(\w+)_"


class ProtocolDialog(Dialog):
    """Shows a protocol's fields for editing. An empty field means the default."""

    def __init__(self, parent: QWidget, protocol: Protocol, scheme: Scheme) -> None:
        super().__init__("How errors are measured", parent)
        self._protocol = protocol
        self._scheme = scheme
        self.points = _editable_choice(
            protocol.points, [*scheme.groups], "All; or names, groups, NAME=A+B"
        )
        self.ruler = _editable_choice(
            None if protocol.measure.ruler == "auto" else protocol.measure.ruler,
            ["pixels", "size", "box", "side"],
            "The scheme's; or pixels, size, box, side, or A,B",
        )
        self.failure = QDoubleSpinBox(maximum=10_000, value=protocol.measure.failure)
        self.pck = QDoubleSpinBox(maximum=10_000, value=protocol.measure.pck)
        self.sigmas = QLineEdit(", ".join(map(str, protocol.measure.sigmas)))
        self.sigmas.setPlaceholderText(
            f"COCO's, or {DEFAULT_SIGMA}; give one, or one for each point"
        )
        self.problem = problem_label()
        self.folds = QSpinBox(minimum=2, maximum=50, value=protocol.folds)
        self.group_by = _editable_choice(protocol.group_by, ["folder"], GROUPING_HINT)
        self.subsets = _editable_choice(protocol.subsets, ["folder"], GROUPING_HINT)
        form = QFormLayout()
        form.addRow("Landmarks", self.points)
        form.addRow("Normalising distance", self.ruler)
        form.addRow("Failure above", self.failure)
        form.addRow("PCK within", self.pck)
        form.addRow("OKS sigmas", self.sigmas)
        form.addRow("Folds", self.folds)
        form.addRow("Keep in one fold", self._with_table_button(self.group_by))
        form.addRow("Subsets", self._with_table_button(self.subsets))
        buttons = self.button_box(StandardButton.NoButton)
        run = buttons.addButton("Run", QDialogButtonBox.ButtonRole.AcceptRole)
        note = label("Near-duplicate images share a fold too.", muted=True)
        self.setLayout(column(form, note, self.problem, buttons, margin=12))
        self.problem.hide()
        run.setDefault(True)  # only now, or the dialog would not know of it

    def accept(self) -> None:
        """Stay open while the measure is wrong, so that nothing has to be typed again."""
        try:
            self._measure().sigmas_for(self._scheme)
        except StudioError as error:
            self.problem.setText(str(error))
            self.problem.show()
        else:
            super().accept()

    def protocol(self) -> Protocol:
        """Return the protocol as the fields now give it."""
        return replace(
            self._protocol,
            points=_text_of(self.points),
            measure=self._measure(),
            folds=self.folds.value(),
            group_by=_text_of(self.group_by),
            subsets=_text_of(self.subsets),
        )

    def _measure(self) -> Measure:
        ruler = _text_of(self.ruler) or "auto"
        sigmas = parse_sigmas(self.sigmas.text())
        return Measure(ruler, self.failure.value(), self.pck.value(), sigmas)

    def _with_table_button(self, box: QComboBox) -> QLayout:
        def browse() -> None:
            choose_file(self, "A CSV of image and subject", lambda path: box.setEditText(str(path)))

        return row(box, button("Table…", browse))


def _editable_choice(text: str | None, offered: list[str], hint: str) -> QComboBox:
    box = QComboBox(editable=True)
    box.addItems(["", *offered])
    box.setEditText(text or "")
    box.setMinimumWidth(box.fontMetrics().horizontalAdvance(GROUPING_HINT) + 44)
    field = box.lineEdit()
    if field:
        field.setPlaceholderText(hint)
    return box


def _text_of(box: QComboBox) -> str | None:
    return box.currentText().strip() or None
