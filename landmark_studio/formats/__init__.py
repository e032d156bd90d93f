"""Label files. Coordinates are converted here and nowhere else."""

from landmark_studio.formats.choosing.precedence import AmbiguousLabels
from landmark_studio.formats.export import plan_export
from landmark_studio.formats.opening import open_source, read_dataset
from landmark_studio.formats.registry import FORMATS, format_names
from landmark_studio.formats.source import Change, OpenOptions, Plan, Source
from landmark_studio.formats.table_layout import AmbiguousTable

__all__ = [
    "FORMATS",
    "AmbiguousLabels",
    "AmbiguousTable",
    "Change",
    "OpenOptions",
    "Plan",
    "Source",
    "format_names",
    "open_source",
    "plan_export",
    "read_dataset",
]
