import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings
from small_sets import pts_set, table_set

from landmark_studio.workspace import Workspace

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The real data sets, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def user_home(tmp_path_factory, monkeypatch):
    """Keep every test out of the real cache, data and settings directories."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LANDMARK_STUDIO_HOME", str(home))
    return home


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
