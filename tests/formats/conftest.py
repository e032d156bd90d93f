from pathlib import Path

import pytest
from format_kit import ALL_FORMATS, EXAMPLE_PLUG_INS, write

from landmark_studio.formats import registry


@pytest.fixture
def example_plug_ins(tmp_path_factory, monkeypatch):
    """Installs the formats in plug_ins/ as another package would, and gives their names."""
    lines = [f"{name} = {location}" for name, location in EXAMPLE_PLUG_INS.items()]
    package = {
        "examples-1.dist-info/METADATA": "Name: examples\nVersion: 1\n",
        "examples-1.dist-info/entry_points.txt": "\n".join(["[landmark_studio.formats]", *lines]),
    }
    monkeypatch.syspath_prepend(write(tmp_path_factory.mktemp("site"), package))
    monkeypatch.syspath_prepend(Path(__file__).with_name("plug_ins"))
    registry._plug_ins.cache_clear()
    yield list(EXAMPLE_PLUG_INS)
    registry._plug_ins.cache_clear()


@pytest.fixture(params=ALL_FORMATS)
def name(request, example_plug_ins):
    """The name of each format in turn: built in, installed, or an example plug-in."""
    return request.param
