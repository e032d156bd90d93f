"""The lines of XML for new shapes in a CVAT file, and for a new file."""

from collections.abc import Hashable, Mapping, Sequence
from html import escape

from landmark_studio.formats.builtin.xml.cvat_labels import (
    CvatCategory,
    ShapeKind,
    declare_skeleton,
)
from landmark_studio.formats.record import Point
from landmark_studio.labels import Scheme, State
from landmark_studio.media.reference import Size

IMAGE_FOLDER_TAG = "image_folder"
"""The element in <meta> by which an export says where its images are. CVAT passes over it."""


def instance_lines(category: CvatCategory, points: Sequence[Point], group: Hashable) -> list[str]:
    """Return the shape, or the shapes, that hold the points of an instance."""
    if category.kind is ShapeKind.LIST:
        return points_lines(category.label, points, group)
    lines = []
    for name, point in zip(category.part_names, points, strict=True):
        if category.kind is ShapeKind.SKELETON:
            lines += ["  " + line for line in skeleton_point_lines(name, point)]
        elif point.state is not State.MISSING:
            lines += points_lines(name, [point], group)
    if category.kind is ShapeKind.SKELETON:
        return [f"<skeleton {_label(category.label)} {_layer(group)}>", *lines, "</skeleton>"]
    return lines


def points_lines(label: str, points: Sequence[Point], group: Hashable) -> list[str]:
    """Return a plain list of points, which may be just one."""
    occluded = int(points[0].state is State.OCCLUDED)
    pairs = ";".join(f"{x},{y}" for x, y, _ in points)
    attributes = f'{_label(label)} occluded="{occluded}" points="{pairs}" {_layer(group)}'
    return [f"<points {attributes}>", "</points>"]


def skeleton_point_lines(name: str, point: Point) -> list[str]:
    outside = int(point.state is State.MISSING)
    occluded = int(point.state is State.OCCLUDED)
    flags = f'outside="{outside}" occluded="{occluded}"'
    return [f'<points {_label(name)} {flags} points="{point.x},{point.y}">', "</points>"]


def box_lines(label: str, bounds: Sequence[float], group: Hashable) -> list[str]:
    """Return a box, given its left, top, right and bottom."""
    sides = zip(("xtl", "ytl", "xbr", "ybr"), bounds, strict=True)
    edges = " ".join(f'{side}="{max(value, 0):.2f}"' for side, value in sides)
    return [f'<box {_label(label)} occluded="0" {edges} {_layer(group)}>', "</box>"]


def new_file(label: str, scheme: Scheme, folder: str, images: Mapping[str, Size | None]) -> str:
    """Return a file that declares a skeleton and lists these images, which are in `folder`.

    Where CVAT does not know a name, it takes the id for the image's place in the task, whose
    images it sorts as text.
    """
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        "<annotations>",
        "  <version>1.1</version>",
        "  <meta><task><labels>",
        *("    " + line for line in declare_skeleton(label, scheme)),
        f"  </labels></task><{IMAGE_FOLDER_TAG}>{escape(folder)}</{IMAGE_FOLDER_TAG}></meta>",
    ]
    ids = {name: number for number, name in enumerate(sorted(images))}
    for name, size in images.items():
        stated_size = f' width="{size[0]}" height="{size[1]}"' if size else ""
        lines.append(f'  <image id="{ids[name]}" name="{escape(name)}"{stated_size}>')
        lines.append("  </image>")
    lines.append("</annotations>")
    return "\n".join(lines) + "\n"


def _label(label: str) -> str:
    return f'label="{escape(label)}" source="manual"'


def _layer(group: Hashable) -> str:
    return 'z_order="0"' if group is None else f'z_order="0" group_id="{escape(str(group))}"'
