"""The names at the top of the package, which are imported only when they are used."""

import inspect
import subprocess
import sys
from pathlib import Path
from typing import get_type_hints

import pytest

import landmark_studio as studio

ROOT = Path(__file__).parents[2]
TASKS = [
    value
    for value in (getattr(studio, name) for name in studio.__all__)
    if inspect.isfunction(value) and value.__module__.startswith("landmark_studio.tasks")
]


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.__name__)
def test_a_tasks_result_type_is_exported(task):
    result = get_type_hints(task)["return"]
    if result.__module__.startswith("landmark_studio"):
        assert getattr(studio, result.__name__) is result


def test_an_unknown_name_is_an_attribute_error():
    assert "train" in dir(studio)
    assert not hasattr(studio, "no_such_name")


def test_the_start_script_can_import_the_package_before_anything_is_installed():
    script = "import runpy; runpy.run_path('scripts/start.py')['missing_packages'](False)"
    without_libraries = [sys.executable, "-I", "-S", "-c", script]
    run = subprocess.run(without_libraries, cwd=ROOT, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
