"""Set up Landmark Studio in this checkout and run it. Needs only Python 3.14.

python3 scripts/start.py              open the demo
python3 scripts/start.py ARGUMENTS    run `landmark-studio ARGUMENTS`
python3 scripts/start.py test         run the tests; further arguments go to pytest
python3 scripts/start.py setup        install everything, with the test tools, and stop
"""

# Any Python 3 must get as far as finding the right one, so use no new syntax here.
from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Not the latest Python, because h5py has no build for that yet.
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
INSTALL_RECORD = ENVIRONMENT / "installed.txt"  # what was last installed, and from which project
PROGRAM_ONLY = "."
WITH_TEST_TOOLS = ".[test]"
EXIT_INTERRUPTED = 130


def main(arguments: list[str]) -> int:
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    if running != PYTHON_VERSION:
        if (python := shutil.which(f"python{PYTHON_VERSION}")) is None:
            sys.exit(
                f"Landmark Studio needs Python {PYTHON_VERSION}, and this is {running}. "
                "Install it, and run this script with it."
            )
        return subprocess.call([python, __file__, *arguments])
    command, *rest = arguments or ["demo"]
    for_tests = command in ("test", "setup")
    if sys.platform == "linux":
        install_system_packages(missing_packages(for_tests))
    install_project(WITH_TEST_TOOLS if for_tests else PROGRAM_ONLY)
    if command == "setup":
        return 0
    if command == "test":
        return subprocess.call([PYTHON, "-m", "pytest", "-n", "auto", *rest], cwd=ROOT)
    return subprocess.call([PYTHON, "-m", "landmark_studio", command, *rest])


def missing_packages(for_tests: bool) -> list[str]:
    """List the Debian packages that Qt, and perhaps the tests, need and this system lacks."""
    sys.path.insert(0, str(ROOT))
    from landmark_studio.gui.shell.environment import LIBRARIES

    packages = [package for library, package in LIBRARIES.items() if not can_load(library)]
    has_font = any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]"))
    if not has_font:
        packages.append("fonts-dejavu-core")
    if not PYTHON.exists() and importlib.util.find_spec("ensurepip") is None:
        packages.append(f"python{PYTHON_VERSION}-venv")
    if for_tests and not (shutil.which("xvfb-run") and shutil.which("xauth")):
        packages += ["xvfb", "xauth"]
    return packages


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(packages: list[str]) -> None:
    """Install packages with apt-get if possible, and otherwise ask the user to.

    A failure is not fatal, since only the window needs most of them.
    """
    if not packages:
        return
    names = " ".join(packages)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, [*sudo, "apt-get"])):
        say(f"Installing system packages: {names}")
        apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        run([*apt, "update"])
        if run([*apt, "install", "-y", "--no-install-recommends", *packages]):
            return
    say(f"Please install these system packages, here by their Debian names: {names}")


def install_project(requirement: str) -> None:
    """Install the project into .venv, unless it is there and pyproject.toml has not changed."""
    settings = ENVIRONMENT / "pyvenv.cfg"
    if settings.exists() and f"= {PYTHON_VERSION}." not in settings.read_text():
        shutil.rmtree(ENVIRONMENT)  # an earlier release made it with another Python
    project_hash = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if is_installed(project_hash, requirement):
        return
    say(f"Installing Landmark Studio and its libraries into {ENVIRONMENT}")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    for step in ([sys.executable, "-m", "venv", ENVIRONMENT], [*pip, "-e", requirement]):
        if not run(step):
            sys.exit("The installation failed; the cause is above.")
    INSTALL_RECORD.write_text(f"{project_hash} {requirement}\n")


def is_installed(project_hash: str, requirement: str) -> bool:
    if not (INSTALL_RECORD.exists() and PYTHON.exists()):
        return False
    record = INSTALL_RECORD.read_text().split()
    return record in ([project_hash, requirement], [project_hash, WITH_TEST_TOOLS])


def run(command: list[str | Path]) -> bool:
    """Run a step of the installation, and return whether it succeeded."""
    # Standard output is kept for the results of the command that the user asked for.
    return subprocess.call(command, cwd=ROOT, stdout=sys.stderr) == 0


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
