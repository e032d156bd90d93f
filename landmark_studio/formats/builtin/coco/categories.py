"""The kinds of instance that a COCO file holds, each with the names of its points."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from landmark_studio.formats.builtin.coco.index import BODY, CocoIndex, id_text
from landmark_studio.formats.syntax.yaml_config import strings
from landmark_studio.labels import Scheme
from landmark_studio.support.wording import printable


class Category(NamedTuple):
    id: str  # as `id_text` spells it
    names: Sequence[str]  # of its points
    stated: dict[str, Any]  # its object in the file; empty if the file does not list it
    points_key: str = BODY  # the member of an annotation that has the points

    @property
    def edges(self) -> tuple[Any, int]:
        """Its skeleton, and the number of the first point. That is 1, but 0 in some tools."""
        skeleton = self.stated.get("skeleton") if self.points_key == BODY else None
        edges = skeleton if isinstance(skeleton, list) else []
        return edges, 0 if any(isinstance(edge, list) and 0 in edge for edge in edges) else 1

    @property
    def is_exported(self) -> bool:
        """Whether it is the category that this program gives an export."""
        keys = ["id", "name", "keypoints", "skeleton"]
        return list(self.stated) == keys and (self.id, self.stated["name"]) == ("1", "object")


def keypoint_categories(index: CocoIndex) -> dict[str, Category]:
    """Return the categories that have points, listed or merely used, by a title for the user.

    Those with most points come first. COCO-WholeBody's face, hands and feet follow.
    """
    listed = {
        id_text(category["id"]): category
        for category in index.category_objects()
        if isinstance(category.get("id"), int | float | str)
    }
    used = index.point_counts
    categories: dict[str, Category] = {}
    for category_id in dict.fromkeys([*listed, *(each for each, key in used if key == BODY)]):
        stated = listed.get(category_id, {})
        names = strings(stated.get("keypoints"))
        index.text.within_limit(len(names), 0)
        point_count = len(names) or used.get((category_id, BODY))
        if point_count:
            title = printable(str(stated.get("name", category_id)))
            if title in categories:
                title = f"{title} {category_id}"
            point_names = names or Scheme.numbered(point_count).names
            categories[title] = Category(category_id, point_names, stated)

    def rank(title: str) -> tuple[bool, int]:
        return (categories[title].id, BODY) not in used, -len(categories[title].names)

    ranked = {title: categories[title] for title in sorted(categories, key=rank)}
    titles = {category.id: title for title, category in ranked.items()}
    for (category_id, key), point_count in used.items():
        if key != BODY:
            title = f"{titles.get(category_id, category_id)} {key.removesuffix('_kpts')}"
            ranked[title] = Category(category_id, Scheme.numbered(point_count).names, {}, key)
    return ranked


def point_names(index: CocoIndex) -> list[tuple[Any, Any]]:
    """Collect all that the file says about the names, in order to notice when that changes."""
    return [(each.get("id"), each.get("keypoints")) for each in index.category_objects()]
