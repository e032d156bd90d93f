"""The methods that a user can choose from.

To add one, write a module here that has a tuple `DECLARED` of `Method`s, and name it in `_MODULES`.
The commands, the evaluation and the window's layers take it from there.
"""

from importlib import import_module

from landmark_studio.locate.pipeline import Method

_MODULES = ("paper", "joint")

METHOD_BY_NAME: dict[str, Method] = {
    method.name: method
    for module in _MODULES
    for method in import_module(f"{__name__}.{module}").DECLARED
}
METHODS = tuple(METHOD_BY_NAME)
