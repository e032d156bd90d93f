"""Changing what the YAML files of a YOLO or X-AnyLabeling set say of its points."""

from collections.abc import Collection
from pathlib import Path

from landmark_studio.formats.builtin.yolo.config import keypoint_shape, read_classes
from landmark_studio.formats.syntax.patch import Patches
from landmark_studio.formats.syntax.yaml_config import read_config, strings
from landmark_studio.formats.syntax.yaml_editing import YamlEditor
from landmark_studio.labels.scheme_change import NEW, SchemeChange


def write_config(
    patches: Patches, path: Path, change: SchemeChange, shown: Collection[int] | None
) -> None:
    """`shown` has the numbers of the classes concerned, or is None for all."""
    config = read_config(path)
    editor = YamlEditor(patches, path)
    old, new = change.old, change.new
    classes = {n: each for n, each in read_classes(config).items() if shown is None or n in shown}
    if isinstance(config.get("classes"), dict):  # as X-AnyLabeling lists them
        for name, point_names in classes.values():
            if set(point_names) <= set(old.names) and point_names and new.names != old.names:
                editor.set(["classes", name], _names_for(point_names, change))
        return

    if len(new) != len(old):
        editor.set(["kpt_shape"], [len(new), int(keypoint_shape(config)[1])])
    if isinstance(config.get("kpt_names"), dict):
        for number, (name, _) in classes.items() if new.names != old.names else ():
            for key in {str(number), name} & config["kpt_names"].keys():
                editor.set(["kpt_names", key], new.names)
    elif classes and (change.renamed or change.added) and not new.is_numbered:
        editor.set(["kpt_names"], dict.fromkeys(classes, new.names))

    flipped = new.mirrored_order().tolist()
    is_wanted = "flip_idx" in config or new.mirror != change.carried.mirror
    if is_wanted and list(map(str, flipped)) != config.get("flip_idx"):
        editor.set(["flip_idx"], flipped)
    sigmas = strings(config.get("kpt_oks_sigmas"))
    if len(sigmas) == len(old) and change.moves_points:
        editor.set(["kpt_oks_sigmas"], change.carry(sigmas))


def _names_for(point_names: list[str], change: SchemeChange) -> list[str]:
    """A class with only some of the landmarks keeps those, and gains the new ones."""
    pairs = zip(change.new.names, change.order, strict=True)
    return [name for name, old in pairs if old == NEW or change.old.names[old] in point_names]
