"""The field of a dialog that says where something is to be written."""

from pathlib import Path

from PySide6.QtWidgets import QBoxLayout, QLineEdit

from landmark_studio.gui.widgets.controls import button, row
from landmark_studio.gui.widgets.dialogs import choose_folder


class PlaceField(QLineEdit):
    """Holds a path. While it is empty, it stands for the suggested one."""

    def __init__(self, suggestion: Path) -> None:
        super().__init__(str(suggestion), placeholderText=str(suggestion))

    @property
    def path(self) -> Path:
        return Path(self.text().strip() or self.placeholderText()).expanduser().absolute()

    def with_folder_button(self, title: str) -> QBoxLayout:
        """Return the row to lay out. Its button changes the folder, and keeps the name."""

        def use(folder: Path) -> None:
            self.setText(str(folder / self.path.name))

        def choose() -> None:
            choose_folder(self.window(), title, use, self.path.parent)

        return row(self, button("Choose Folder…", choose))
