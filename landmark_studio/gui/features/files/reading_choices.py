"""The drop-down lists in which the user says how a label file's numbers are to be read."""

from typing import Any, NamedTuple

from PySide6.QtWidgets import QComboBox


class ChoiceField(NamedTuple):
    """A drop-down list, before it is made."""

    title: str
    texts: dict[Any, str]  # by value

    def box(self, chosen: Any) -> QComboBox:
        """Make the list. It shows the value `chosen`, or else its first."""
        box = QComboBox()
        for value, text in self.texts.items():
            box.addItem(text, value)
        box.setCurrentIndex(max(0, box.findData(chosen)))
        return box


# The coordinate that a label file gives to the centre of the first pixel.
ORIGINS = {
    0.0: "0: first pixel's centre",
    0.5: "0.5: counted from its corner",
    1.0: "1: as in MATLAB and iBUG",
}

# The keys are fields of `TableLayout`.
LAYOUT_FIELDS = {
    "y_axis": ChoiceField(
        "y counts",
        {"down": "Down from the top", "up": "Up from the bottom", "centre": "Up from the middle"},
    ),
    "columns": ChoiceField(
        "Order", {"xyxy": "x, y, x, y", "xxyy": "All x, then all y", "yxyx": "y, x, y, x"}
    ),
    "units": ChoiceField("Units", {"pixels": "Pixels", "fractions": "Fractions of the image"}),
}
