"""Finding the parts of a YOLO set, such as images/val, that have no labels yet."""

from collections.abc import Sequence
from pathlib import Path

from landmark_studio.formats.patching.pairing import mirrored_folder
from landmark_studio.media.listing import Folder, Listing


def unlabelled_splits(
    pairs: Sequence[tuple[Folder, Folder]], listing: Listing
) -> list[tuple[Folder, Folder]]:
    """Return each further folder of images, after the folder that Ultralytics reads its labels in.

    `pairs` are the folders of labels and images that were found in `listing`.
    """
    mirrored = [images for labels, images in pairs if _label_folder(images.path) == labels.path]
    if not mirrored:
        return []
    taken = {folder.path for pair in pairs for folder in pair}
    folders = {folder.path: folder for folder in listing.folders}
    top = next(
        path for path in (mirrored[0].path, *mirrored[0].path.parents) if path.name == "images"
    )
    if top not in folders and top not in taken and top.with_name("labels") in folders:
        beside = Listing(top, descend=lambda path: path not in taken)
        folders |= {folder.path: folder for folder in beside.folders}

    splits = []
    for path, images in folders.items():
        labels = _label_folder(path)
        is_free = labels and path not in taken and labels not in taken
        if labels and is_free and images.images and labels.is_relative_to(listing.path):
            splits.append((folders.get(labels) or Folder(labels), images))
    return splits


def _label_folder(images: Path) -> Path | None:
    return mirrored_folder(images, "images", "labels")
