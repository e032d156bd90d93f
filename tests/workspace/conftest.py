from contextlib import ExitStack

import pytest
from small_sets import pts_set, table_set

from landmark_studio.workspace import Workspace


@pytest.fixture
def pts(tmp_path):
    return pts_set(tmp_path / "pts")


@pytest.fixture
def table(tmp_path):
    return table_set(tmp_path / "table")


@pytest.fixture
def opened():
    """`Workspace.open`, closed when the test ends."""
    with ExitStack() as stack:
        yield lambda *args, **kwargs: stack.enter_context(Workspace.open(*args, **kwargs))
