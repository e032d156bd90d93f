"""Checks that the window can open, since Qt would abort the process with a misleading message.

scripts/start.py reads this before anything is installed, so it needs no other package.
"""

import ctypes
import importlib.util
import os
import sys
from pathlib import Path

from landmark_studio.support.errors import StudioError

# What Qt's wheels expect of a Linux system, and the Debian package that has each.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def check_environment() -> None:
    """Raise a `StudioError` that says what to do if Linux lacks a display or a library."""
    if sys.platform != "linux":
        return
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    uses_x11 = platform == "xcb" or not (platform or os.environ.get("WAYLAND_DISPLAY"))
    if uses_x11 and not os.environ.get("DISPLAY"):
        raise _no_display("DISPLAY is not set")
    spec = importlib.util.find_spec("PySide6")
    qt = Path(spec.origin).parent / "Qt" if spec and spec.origin else Path()
    libraries = [qt / "lib/libQt6Widgets.so.6"]
    if uses_x11:
        libraries.append(qt / "plugins/platforms/libqxcb.so")
    for library in filter(Path.exists, libraries):
        try:
            ctypes.CDLL(str(library))
        except OSError as error:
            raise StudioError(
                f"Qt lacks a system library ({error}). On Debian or Ubuntu, run: "
                f"sudo apt-get install {' '.join(LIBRARIES.values())}"
            ) from None
    if uses_x11 and not _x11_answers():
        raise _no_display(f"nothing answers at DISPLAY={os.environ['DISPLAY']}")


def _x11_answers() -> bool:
    xcb = ctypes.CDLL("libxcb.so.1")
    xcb.xcb_connect.restype = ctypes.c_void_p
    # Left open: an X server resets when its last client leaves, and would refuse Qt meanwhile.
    connection = ctypes.c_void_p(xcb.xcb_connect(None, None))
    return not xcb.xcb_connection_has_error(connection)


def _no_display(cause: str) -> StudioError:
    return StudioError(
        f"There is no display for the window: {cause}. Start it from a desktop, over `ssh -X` or "
        "under `xvfb-run`. The other commands need none: see `landmark-studio --help`."
    )
