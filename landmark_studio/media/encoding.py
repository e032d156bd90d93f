"""Turning pixels into the content of an image file."""

from landmark_studio.media.reference import Pixels


def encode_image(pixels: Pixels, suffix: str = ".png") -> bytes:
    """Encode grey or RGB pixels in the format of files with this suffix."""
    import cv2  # slow to import

    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(suffix, pixels)[1].tobytes()
