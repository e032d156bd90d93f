"""Sentences on what a TPS file has but does not show, and on what other programs will misread."""

from collections.abc import Collection, Iterator, Sequence

from landmark_studio.formats.builtin.tps.blocks import Block
from landmark_studio.formats.builtin.tps.layouts import WITH_CURVES, Layout, count_uneven
from landmark_studio.support.wording import counted

_EXTRAS = {
    "POINTS": "curves",
    "SCALE": "scales",
    "ID": "IDs",
    "COMMENT": "comments",
    "VARIABLES": "variables",
}


def curve_remarks(blocks: list[Block], shown: Layout, categories: Collection[str]) -> Iterator[str]:
    with_curves = sum(block.has_curves for block in blocks)
    if not shown.landmarks:
        yield "The file has no landmarks, so the points of its curves are shown."
    elif with_curves and not shown.curves:
        curves = f"The curves of {counted(with_curves, 'specimen')}"
        remark = f"{curves} are kept, but only the landmarks are shown."
        if WITH_CURVES in categories:
            remark += f" The category {WITH_CURVES!r} has both."
        yield remark
    if shown.is_padded and (uneven := count_uneven(blocks, shown)):
        yield (
            f"Curves have fewer points in {counted(uneven, 'specimen')} than in others, and "
            "so end in missing points."
        )


def describe_extras(blocks: list[Block], without: Sequence[str]) -> str:
    """Name what the specimens have besides the points that are shown."""
    keys = {key for block in blocks for key, value in block.keys.items() if value}
    keys.difference_update(without)
    return " and ".join(
        ", ".join(word for key, word in _EXTRAS.items() if key in keys).rsplit(", ", 1)
    )


def one_negative_remarks(images: Sequence[str]) -> list[str]:
    if not images:
        return []
    return [
        f"A point lies left of or below the image in {counted(len(images), 'specimen')}, such as "
        f"{images[0]}. It has a negative coordinate, so geomorph's readland.tps with "
        "negNA = TRUE reads it as missing too."
    ]
