"""Landmark Studio: find, check and correct landmarks.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "support.errors": "Cancelled StudioError",
    "labels": "Author Dataset Edit Instance Sample Scheme State builtin_scheme",
    "formats": "AmbiguousLabels OpenOptions",
    "media.images": "read_image",
    "locate": "METHODS Model Settings preset starter_model",
    "analysis.evaluation.evaluate": "Protocol",
    "analysis.evaluation.scores": "Measure",
    "workspace": "ChangedSinceSave Conflicts Workspace",
    "workspace.options": "MarkKind Mode",
    "formats.table_layout": "TableLayout",
    "workspace.outputs.guard": "WouldReplace",
    "tasks.apply.task": "apply",
    "tasks.audit": "audit",
    "tasks.crops": "export_crops",
    "tasks.evaluate": "evaluate tune write_report",
    "tasks.export": "export prepare_export",
    "tasks.history": "export_history",
    "tasks.info": "info",
    "tasks.predict": "predict",
    "tasks.restore": "restore",
    "tasks.stranded": "export_stranded",
    "tasks.train": "train",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("landmark-studio")
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
