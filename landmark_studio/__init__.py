"""Landmark Studio: find, check and correct landmarks.

This is the Python API. The commands are functions here, such as `train` and `export`, and a
`Workspace` is an open data set to edit:

    import landmark_studio as studio

    model = studio.train("faces", "faces.model")
    studio.predict("other faces", "predicted.csv", model)

The public names are listed once, in `__init__.pyi`, where type checkers and editors find them.
At run time each is imported when it is first used, so that a command loads only what it needs.
"""

# Only the standard library may be imported here: scripts/start.py imports this package before
# anything is installed. That rules out `lazy_loader`, which reads a stub in the same way.
import ast
from importlib import import_module
from pathlib import Path


def _read_stub() -> dict[str, str]:
    """Map each name that `__init__.pyi` imports to the module that it comes from."""
    stub = ast.parse(Path(__file__).with_name("__init__.pyi").read_bytes())
    modules = {}
    for statement in stub.body:
        if isinstance(statement, ast.ImportFrom) and statement.module:
            for alias in statement.names:
                modules[alias.name] = statement.module
    return modules


_MODULE_OF = _read_stub()

__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version("landmark-studio")
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
