"""Finding the points in JSON of any shape, and the image that they belong to.

A path lists the keys that lead to the points of an instance, as in faces/*/landmarks. A star stands
for each item of a list, or each member of an object that is keyed by image. A dot is the file.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from landmark_studio.formats.builtin.home_made.json_points import PointSpelling, spelling_of
from landmark_studio.formats.point_table import IMAGE_HEADINGS
from landmark_studio.formats.syntax.delimited import plain_heading
from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.media.listing import has_image_suffix

EACH = "*"

_ITEMS_SEARCHED = 200  # of each list
_DEEPEST = 8
_LONGEST_KEY = 60

type Steps = tuple[str, ...]


class Offer(NamedTuple):
    """A path that looks as if it led to points."""

    steps: Steps
    spelling: PointSpelling
    example: Any  # the first points there, decoded
    names_image: bool  # whether an image is named on the way

    @property
    def path(self) -> str:
        return "/".join(self.steps) or "."


class Place(NamedTuple):
    """A value that some steps of a path lead to."""

    node: JsonNode
    image: str = ""  # the last that was named on the way
    item: JsonNode | None = None  # the list item that holds it, if the last star was a list's
    holder: JsonNode | None = None  # the list of that item


def steps_of(path: str) -> Steps:
    return () if path == "." else tuple(path.split("/"))


def offers_in(root: Any, is_by_image: bool = False) -> list[Offer]:
    """Return the paths in a decoded file that look like points, each once.

    With `is_by_image`, the file's own keys are taken for images even though they have no suffix.
    """
    offers: dict[Steps, Offer] = {}
    for offer in _search(root, (), False, is_by_image):
        offers.setdefault(offer.steps, offer)
    return list(offers.values())


def _search(
    value: Any, steps: Steps, names_image: bool, is_by_image: bool = False
) -> Iterator[Offer]:
    key = next((step for step in reversed(steps) if step != EACH), "")
    is_by_image = isinstance(value, dict) and (
        is_by_image or has_image_suffix(next(iter(value), ""))
    )
    if names_image and not key:  # all that an image has can only be its points
        key = "points"
    if not is_by_image and (spelling := spelling_of(value, key)):
        yield Offer(steps, spelling, value, names_image)
    elif len(steps) == _DEEPEST:
        return
    elif isinstance(value, list) or is_by_image:
        for item in islice(value.values() if is_by_image else value, _ITEMS_SEARCHED):
            yield from _search(item, (*steps, EACH), names_image or is_by_image)
    elif isinstance(value, dict):
        names_image = names_image or image_key(value) is not None
        for name, member in islice(value.items(), _ITEMS_SEARCHED):
            if _can_be_step(name):
                yield from _search(member, (*steps, name), names_image)


def follow(place: Place, steps: Steps) -> Iterator[Place]:
    """Yield all that these steps lead to. A branch that lacks one of the keys is passed over."""
    if not steps:
        yield place
        return
    node = place.node
    if steps[0] == EACH and isinstance(node.value, list):
        inner = [Place(item, place.image, item, node) for item in node.items]
    elif steps[0] == EACH and isinstance(node.value, dict):
        inner = [Place(member, name) for name, member in node.members.items()]
    elif isinstance(node.value, dict) and steps[0] in node.value:
        key = image_key(node.value)
        inner = [place._replace(node=node[steps[0]], image=node.value[key] if key else place.image)]
    else:
        return
    for each in inner:
        yield from follow(each, steps[1:])


def nested(steps: Steps, value: Any) -> Any:
    """Build the JSON in which these steps lead to `value`. A star becomes a list of one item."""
    for step in reversed(steps):
        value = [value] if step == EACH else {step: value}
    return value


def image_key(members: dict[str, Any]) -> str | None:
    """Return the key under which an object names an image, if it does."""
    texts = {key: value for key, value in members.items() if isinstance(value, str)}
    by_heading = [key for key in texts if re.fullmatch(IMAGE_HEADINGS, plain_heading(key))]
    by_suffix = [key for key in [*by_heading, *texts] if has_image_suffix(texts[key])]
    return next(iter(by_suffix or by_heading), None)


def _can_be_step(key: str) -> bool:
    is_reserved = "/" in key or key in ("", ".", EACH)
    return key.isprintable() and len(key) <= _LONGEST_KEY and not is_reserved
