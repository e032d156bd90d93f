"""The label files in a folder that a format's reader would take in along with an export."""

from pathlib import Path

from landmark_studio.formats.patching.label_files import PairedSource
from landmark_studio.formats.registry import format_named
from landmark_studio.media.listing import Listing
from landmark_studio.support.files import peek


def label_files_in(folder: Path, format: str) -> list[Path]:
    """With their twins. A format with one file for the whole set has none."""
    if not folder.is_dir():
        return []
    if format == "dlc":
        tables = folder.glob("labeled-data/*/CollectedData_*")
        return sorted(path for path in tables if path.suffix.lower() in (".csv", ".h5"))
    kind = format_named(format)
    if not issubclass(kind, PairedSource):
        return []
    files = (
        inner.path / name
        for inner in Listing(folder).folders
        for suffix in kind.suffixes
        for name in sorted(inner.by_suffix.get(suffix, []))
    )
    return [path for path in files if kind.recognises(peek(path, 4096))]


def caches_of(label_files: list[Path], format: str) -> list[Path]:
    """The files from which a trainer would go on reading these labels after they are gone."""
    if format != "yolo":
        return []
    caches = {path.parent.with_suffix(".cache") for path in label_files if path.parent.name}
    return sorted(filter(Path.is_file, caches))
