"""The methods that a user can choose from.

To add one, write a module here with a tuple `DECLARED` of `Method`s, and name it in `_MODULES`.
`Model.locate`, the commands, the evaluation and the window's layers take it from there.
"""

from importlib import import_module

from landmark_studio.locate.pipeline import Method

_MODULES = ("paper", "joint")


def _declared_methods() -> list[Method]:
    methods = []
    for name in _MODULES:
        methods += import_module(f"{__name__}.{name}").DECLARED
    return methods


METHOD_BY_NAME: dict[str, Method] = {method.name: method for method in _declared_methods()}
METHODS = tuple(METHOD_BY_NAME)
