"""The order in which the user goes through the images."""

from collections.abc import Sequence

NOT_LISTED = -1


class ImageOrder:
    """The images as the list shows them, filtered and sorted, and the user's place among them."""

    def __init__(self, images: Sequence[str]) -> None:
        self.images = images
        self.row = 0  # of the current image, or NOT_LISTED if a filter hides it
        self.direction = 1  # of the last step: 1 is forwards and -1 backwards

    def row_of(self, image: str) -> int:
        return self.images.index(image) if image in self.images else NOT_LISTED

    def ahead(self, *steps: int) -> list[str]:
        """Return the images that lie so many steps further on, as far as the list has them."""
        rows = [self.row + self.direction * step for step in steps]
        return [self.images[row] for row in rows if 0 <= row < len(self.images)]
