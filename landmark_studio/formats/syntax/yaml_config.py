"""The YAML files in which trainers describe a data set. `yaml_editing` changes them."""

import re
from pathlib import Path
from typing import Any

from landmark_studio.formats.syntax.text import encoded
from landmark_studio.media.listing import Folder
from landmark_studio.support.errors import StudioError
from landmark_studio.support.files import cause_of, read_file
from landmark_studio.support.limits import MAX_CONFIG_BYTES

CONFIG_SUFFIXES = (".yaml", ".yml")

_MOST_FILES = 20  # that a search reads in one folder
_NUMBER_LIKE = re.compile(r"[-+]?(0o[0-7]+|[\d._]+([eE][-+]?\d+)?)$")


def yaml_files(folder: Folder, most: int | None = _MOST_FILES) -> list[Path]:
    names = [name for suffix in CONFIG_SUFFIXES for name in folder.by_suffix.get(suffix, [])]
    return [folder.path / name for name in sorted(names)[:most]]


def read_config(path: Path) -> dict[str, Any]:
    """Read a YAML file. Every scalar stays a string, so no tag in it can construct an object."""
    import yaml

    try:
        config = yaml.load(read_file(path, MAX_CONFIG_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise StudioError(f"{path}: is not valid YAML: {cause_of(error)}") from None
    return config if isinstance(config, dict) else {}


def config_data(config: dict[str, Any]) -> bytes:
    """Return the content of a new YAML file, for an export."""
    import yaml

    class Dumper(yaml.SafeDumper):
        """Quotes names such as 08 and 1e3, which are numbers to a reader of YAML 1.2."""

    Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _NUMBER_LIKE, list("+-.0123456789"))
    return encoded(yaml.dump(config, Dumper=Dumper, sort_keys=False, default_flow_style=None))


def strings(value: Any) -> list[str]:
    """Return the value if it is a list of strings, or else an empty list."""
    is_plain = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return value if is_plain else []
