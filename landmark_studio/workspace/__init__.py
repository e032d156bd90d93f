"""An open data set: its unsaved edits, undo history and saves.

`Workspace` is the one object that the window and the commands use. It shows the label files
(`JournalledSource`, which gives each record a lasting key) with one window's unsaved changes
(`Draft`) merged over them. An `Edit` given to `Workspace.apply` is checked by `editing` and cut
down to the instances that differ. Those go into the draft and into an undo step, in one
transaction of the `journal`, so that the edit is on disk when `apply` returns. The label files
are untouched until `Workspace.save`, when `save` merges the draft with the files as they are by
then, has the format patch their bytes, keeps the originals in the journal, replaces the files,
and reads them back.

Other programs may change the files at any time. `identity` then finds each edited record again,
`following` keeps up with renamed files and landmarks, and `stranded` reports the edits that
could not follow. `outputs` guards what is written outside the data set, and `remembered` holds
what this computer knows about it.
"""

from landmark_studio.labels.merge import Conflict, Conflicts, Side
from landmark_studio.workspace.history import Correction
from landmark_studio.workspace.save.outcomes import ChangedSinceSave, SaveReport
from landmark_studio.workspace.stranded import Stranded
from landmark_studio.workspace.workspace import Workspace

__all__ = [
    "ChangedSinceSave",
    "Conflict",
    "Conflicts",
    "Correction",
    "SaveReport",
    "Side",
    "Stranded",
    "Workspace",
]
