"""The label formats by name. A format's module is imported only when a file may need it."""

from collections.abc import Collection, Iterator
from functools import cache
from pkgutil import resolve_name

from landmark_studio.formats.patching.source import PatchedSource
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of

ENTRY_POINT_GROUP = "landmark_studio.formats"
PLAIN_TABLE = "landmarks.csv"  # where the labels of a plain folder of images go

_TABLES = ".csv .tsv .txt"
# Where two formats recognise one file, the earlier has it.
_BUILT_IN = {
    "pts": ("pts:Pts", ".pts"),
    "tem": ("tem:Tem", ".tem"),
    "eye": ("eye:Eye", ".eye"),
    "asf": ("asf:Asf", ".asf"),
    "labelme": ("labelme.source:Labelme", ".json"),
    "ljson": ("ljson:Ljson", ".ljson .json"),
    "coco": ("coco.source:Coco", ".json"),
    "imglab": ("xml.imglab:Imglab", ".xml"),
    "cvat": ("xml.cvat:Cvat", ".xml"),
    "tps": ("tps:Tps", ".tps"),
    "dlc": ("dlc.source:DeepLabCut", ".csv .h5 .yaml"),
    "yolo": ("yolo.source:Yolo", ".txt .yaml .yml"),
    "csv": ("tables.long_table:LongTable", _TABLES),
    "muct": ("tables.face_tables:Muct", ".csv"),
    "celeba": ("tables.face_tables:CelebA", ".txt"),
    "wflw": ("tables.face_tables:Wflw", ".txt"),
    "wide": ("tables.wide_table:WideTable", _TABLES),
}
_ALIASES = {"dlib": "imglab", "deeplabcut": "dlc", "table": "csv", "long": "csv"}

FORMATS = tuple(_BUILT_IN)
"""The names of the built-in formats. `format_names` adds those of other packages."""


def format_names() -> list[str]:
    return [*FORMATS, *_installed()]


def format_named(name: str) -> type[PatchedSource]:
    name = name.lower().lstrip(".")
    name = _ALIASES.get(name, name)
    if name in _BUILT_IN:
        return resolve_name(f"{__package__}.builtin.{_BUILT_IN[name][0]}")
    if name not in _installed():
        raise StudioError(f"There is no format {name!r}; choose from {', '.join(format_names())}")
    try:
        return resolve_name(_installed()[name])
    except Exception as error:  # another package's code
        raise StudioError(f"The format {name!r} cannot be loaded: {cause_of(error)}") from error


def built_in_formats(suffixes: Collection[str]) -> Iterator[type[PatchedSource]]:
    """Those that have files with any of these suffixes."""
    for name, (_, own) in _BUILT_IN.items():
        if any(suffix in suffixes for suffix in own.split()):
            yield format_named(name)


def installed_formats(suffixes: Collection[str]) -> Iterator[type[PatchedSource]]:
    """Likewise, of other packages. One that fails to load says so only when it is named."""
    for name in _installed():
        try:
            kind = format_named(name)
        except StudioError:
            continue
        if any(suffix in suffixes for suffix in kind.suffixes):
            yield kind


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points

    points = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name.lower(): point.value for point in points if point.name not in _BUILT_IN}
