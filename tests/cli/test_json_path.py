"""The option that says where home-made JSON has its points."""

import json

from format_kit import write

SHAPE = [[10, 20], [30, 40], [50, 25]]


def test_the_command_line_names_the_paths_and_takes_one(cli, refused, tmp_path):
    write(tmp_path, {"a.png": None, "a.json": json.dumps({"one": SHAPE, "two": SHAPE * 2})})
    for wrong in (), ("--json-path", "three"):
        assert "--json-path 'one' or --json-path 'two'" in refused("info", tmp_path, *wrong)
    assert "6 points" in cli("info", tmp_path, "--json-path", "two").out
