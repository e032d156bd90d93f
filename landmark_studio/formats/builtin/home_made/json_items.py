"""Fitting a JSON object that was copied out of its file to an image that has been renamed."""

from pathlib import Path

from landmark_studio.formats.excerpts import WHOLE, Excerpt
from landmark_studio.formats.syntax.json_text import JsonNode
from landmark_studio.formats.syntax.patch import Patch
from landmark_studio.formats.syntax.text import Text
from landmark_studio.media.search import clean_name


def with_image(excerpt: Excerpt, key: str, image: str) -> Excerpt:
    """Return the excerpt of an object that names its image under `key`, with this image there."""
    node = JsonNode.root(Text(Path(), excerpt.pieces[WHOLE].text))
    if clean_name(str(node.value.get(key))) == image:
        return excerpt
    patch = Patch(node.text)
    node.set(patch, key, image)
    return excerpt.with_texts([patch.result.string])
