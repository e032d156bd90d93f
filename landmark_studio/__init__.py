"""Landmark Studio: find, check and correct landmarks.

Each name is imported when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "errors": "Cancelled StudioError",
    "labels": "Author Dataset Edit Instance Sample Scheme State builtin_scheme",
    "formats": "AmbiguousLabels OpenOptions read_image",
    "locate": "METHODS Model Settings preset starter_model",
    "analysis.evaluate": "Protocol",
    "analysis.scores": "Measure",
    "workspace": "ChangedSinceSave Conflicts Workspace",
    "workspace.outputs": "WouldReplace",
    "workspace.tasks.apply": "apply",
    "workspace.tasks.audit": "audit",
    "workspace.tasks.crops": "export_crops",
    "workspace.tasks.evaluate": "evaluate tune write_report",
    "workspace.tasks.export": "export prepare_export",
    "workspace.tasks.history": "export_history",
    "workspace.tasks.info": "info",
    "workspace.tasks.predict": "predict",
    "workspace.tasks.restore": "restore",
    "workspace.tasks.stranded": "export_stranded",
    "workspace.tasks.train": "train",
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
