"""Typer's part: only the module of the command that was asked for is imported."""

from collections.abc import Mapping
from importlib import import_module

import typer

import landmark_studio
from landmark_studio.cli.output import note

PROGRAM = "landmark-studio"
HELP = f"""See automatic landmarks, drag the labels right, and save them into your training set.

Without a command, `{PROGRAM} DATASET` opens the window, as `open` does.
DATASET is a folder, a label file or one image.
"""


def parse_and_run(arguments: list[str], commands: Mapping[str, str]) -> int:
    first = arguments[0]
    if first == "--version":
        print(PROGRAM, landmark_studio.__version__)
        return 0
    if first not in ("-h", "--help"):
        arguments = arguments if first in commands else ["open", *arguments]
        commands = {arguments[0]: commands[arguments[0]]}
    settings = {"help_option_names": ["-h", "--help"]}
    app = typer.Typer(help=HELP, add_completion=False, context_settings=settings)
    app.callback()(lambda: None)  # so that a single command is still a subcommand
    for name, module in commands.items():
        function = "open_window" if name == "open" else name
        app.command(name)(getattr(import_module(f"{__package__}.{module}"), function))
    try:
        return typer.main.get_command(app).main(arguments, PROGRAM, standalone_mode=False) or 0
    except typer.TyperException as error:
        cause = " ".join(error.format_message().split()).rstrip(".")
        note(f"Error: {cause}; see {PROGRAM} {f'{first} ' * (first in commands)}--help")
        return 2
