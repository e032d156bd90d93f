"""What a save or a restore tells its caller."""

from dataclasses import dataclass
from pathlib import Path

from landmark_studio.support.errors import StudioError
from landmark_studio.support.wording import counted


@dataclass(frozen=True)
class SaveReport:
    """What a save did: the `files` that it wrote or removed, and `notes` for the user.

    `unsupported` counts the edits that the format cannot hold, which stay in the journal.
    """

    files: tuple[Path, ...] = ()
    unsupported: int = 0
    notes: tuple[str, ...] = ()

    @property
    def summary(self) -> str:
        """A few words for the status bar."""
        if self.unsupported:
            return f"saved, except {counted(self.unsupported, 'edit')} that this format cannot hold"
        return f"saved {counted(len(self.files), 'file')}" if self.files else "nothing to save"


class ChangedSinceSave(StudioError):
    """Nothing was restored, since that would discard another program's change."""
