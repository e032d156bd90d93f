"""Fixtures that run the command line in the test's own process."""

from typing import NamedTuple

import pytest

from landmark_studio.cli import main


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs a command, and returns its exit code and what it printed."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return CommandResult(code, *capsys.readouterr())

    return run


@pytest.fixture
def refused(cli):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*arguments):
        code, out, err = cli(*arguments)
        assert code != 0 and not out and len(err.splitlines()) == 1, (code, out, err)
        return err

    return run
