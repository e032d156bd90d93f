"""The names and places of a DeepLabCut project's files."""

from pathlib import Path

from landmark_studio.media.listing import Folder

CONFIG_NAME = "config.yaml"
DATA_FOLDER = "labeled-data"
FILE_PREFIX = "CollectedData_"


def is_project_table(path: Path) -> bool:
    """Whether a file has the name and the place of a table that DeepLabCut trains on."""
    return path.parent.parent.name == DATA_FOLDER and path.name.startswith(FILE_PREFIX)


def project_root(folder: Path) -> Path:
    for inner in (folder, folder.parent):
        if inner.name == DATA_FOLDER:
            return inner.parent
    return folder


def csv_name(scorer: str) -> str:
    return f"{FILE_PREFIX}{scorer}.csv"


def files_by_scorer(folder: Folder) -> dict[str, str]:
    """Return the name of each scorer's label file in a folder: the CSV, or else the HDF5."""
    names = [*folder.by_suffix.get(".h5", []), *folder.by_suffix.get(".csv", [])]
    by_scorer = {
        Path(name).stem.removeprefix(FILE_PREFIX): name
        for name in names
        if name.startswith(FILE_PREFIX)
    }
    return dict(sorted(by_scorer.items()))
