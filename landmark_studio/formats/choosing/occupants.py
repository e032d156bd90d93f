"""Finding the files already in an export's folder that would be read along with the export."""

from pathlib import Path

from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.registry import format_named
from landmark_studio.media.listing import Listing


def label_files_in(folder: Path, format: str) -> list[Path]:
    """Return the label files at or below `folder` that a reader of this format takes as one set.

    A format with one file for the whole set has none, since each file is read on its own.
    """
    if not folder.is_dir():
        return []
    if format == "dlc":
        tables = folder.glob("labeled-data/*/CollectedData_*")
        return sorted(path for path in tables if path.suffix.lower() in (".csv", ".h5"))
    format_class = format_named(format)
    if not issubclass(format_class, FilePerImage):
        return []
    files = []
    for inner in Listing(folder).folders:
        for suffix in format_class.suffixes:
            files += [inner.path / name for name in sorted(inner.ending_in(suffix))]
    return list(filter(format_class.is_label_file, files))


def caches_of(label_files: list[Path], format: str) -> list[Path]:
    """Return the caches from which a trainer would still read these labels once they are gone."""
    if format != "yolo":
        return []
    caches = {path.parent.with_suffix(".cache") for path in label_files if path.parent.name}
    return sorted(filter(Path.is_file, caches))
