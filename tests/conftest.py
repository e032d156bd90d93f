import gc
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from command_line import cli, refused  # noqa: F401
from hypothesis import settings
from small_sets import pts_set, table_set

from landmark_studio.locate.backbone import weights as backbone_weights
from landmark_studio.support.model_hub import LONGEST_TIMEOUT
from landmark_studio.workspace import Workspace

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
MEMORY_DISK = Path("/dev/shm")
ROOM_NEEDED = 4e9  # bytes; a whole run writes under 1 GB


def pytest_configure(config):
    # Journals and saves wait for the disk at every step, which takes no time in memory.
    if os.access(MEMORY_DISK, os.W_OK) and shutil.disk_usage(MEMORY_DISK).free > ROOM_NEEDED:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(MEMORY_DISK))
    if config.getoption("numprocesses", None):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each core has a worker already


def pytest_collection_finish():
    gc.freeze()  # or each collection of garbage would go through all modules and tests again


@pytest.fixture(scope="session")
def shared():
    """The real data sets, which are not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data sets in ../shared/data")
    return SHARED_DATA


@pytest.fixture
def tmp_path(tmp_path):
    """A folder without neighbours, since images are looked for there too."""
    path = tmp_path / "own" / "work"
    path.mkdir(parents=True)
    return path


@pytest.fixture(scope="session", autouse=True)
def tidy_up(tmp_path_factory, request):
    """Give the room back after a run without failures."""
    yield
    if not request.session.testsfailed:
        shutil.rmtree(tmp_path_factory.getbasetemp(), ignore_errors=True)


@pytest.fixture(scope="session")
def home_path(tmp_path_factory):
    """The same for all tests, so that they can share the slow-starting background workers."""
    return tmp_path_factory.mktemp("user") / "home"


@pytest.fixture(autouse=True)
def user_home(home_path, monkeypatch):
    """Keep every test out of the real cache, data and settings directories."""
    home_path.mkdir(exist_ok=True)
    monkeypatch.setenv("LANDMARK_STUDIO_HOME", str(home_path))
    yield home_path
    # Moved, since a thread that is just ending may still write there.
    home_path.rename(Path(tempfile.mkdtemp(dir=home_path.parent), "home"))


@pytest.fixture(scope="session")
def hub_weights():
    """The real weights in the hub client's own cache, which keeps them from run to run."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import constants, hf_hub_download

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    try:
        path = hf_hub_download(
            backbone_weights.REPOSITORY,
            backbone_weights.FILE_NAME,
            revision=backbone_weights.REVISION,
            token=False,
        )
    except Exception as error:
        pytest.skip(f"needs {backbone_weights.REPOSITORY}, which cannot be downloaded: {error}")
    return Path(path).resolve()


@pytest.fixture
def weights(hub_weights, user_home):
    """Puts the pretrained network's weights in place. Other tests run without them."""
    path = backbone_weights.weights_path()
    path.parent.mkdir(exist_ok=True)
    try:
        path.symlink_to(hub_weights)
    except OSError:  # Windows allows links only to some users
        shutil.copy(hub_weights, path)
    return path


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
