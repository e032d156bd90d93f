"""Damaged and outsize files: nothing but a clear error may come out."""

import json
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from format_kit import exported, save, snapshot, write

from landmark_studio.formats import Change, OpenOptions, open_source
from landmark_studio.labels import Instance
from landmark_studio.support.errors import StudioError

JUNK = [
    *b'- , ; { } [ ] < > / " \' = # : . 0 -1 nan inf 1e999 null true [] {} "" x <!-- &'.split(),
    *(b"", b" ", b"\n", b"\r", b"\t", b"\0", b"\xff", "²".encode(), b"9" * 30, b"9" * 5000),
]
TOKEN = re.compile(rb'"[^"\n]*"|[\w.]+|\[[^][]*\]|\{[^{}]*\}|[^\w\s]')


def damaged(data, rng):
    for _ in range(rng.integers(1, 3)):
        tokens, lines = list(TOKEN.finditer(data)), data.splitlines(keepends=True)
        if not tokens:
            break
        start, end = tokens[rng.integers(len(tokens))].span()
        line, junk = rng.integers(len(lines)), JUNK[rng.integers(len(JUNK))]
        data = [
            data[:start],
            data[:start] + junk + data[end:],
            data[:start] + junk + data[end:],
            data[:start] + junk + data[start:],
            data[:start] + tokens[rng.integers(len(tokens))][0] + data[end:],
            b"".join(lines[:line] + lines[line + 1 :]),
            b"".join(lines[: line + 1] + lines[line:]),
        ][rng.integers(7)]
    return data


def use_fully(path, options):
    source = open_source(path, options)
    source.problems()
    for image in source.images[:4]:
        source.has_labels(image), source.has_image(image), source.label_files(image)
        instances = source.read(image)
        new = Instance.of(np.full((len(source.scheme), 2), 7.5))
        if source.scheme:
            source.plan([Change(image, (new, *instances[1:])[: len(instances)], (new,))])
            source.plan([Change(image, (None,) * len(instances))])


def fuzz(folder, name, rounds, seed=0):
    """Returns how many of the damaged sets were refused."""
    rng, refused = np.random.default_rng(seed), 0
    files = sorted(item for item in snapshot(folder).items() if item[0].suffix not in ".png .jpg")
    for turn in range(rounds):
        path, data = files[turn % len(files)]
        path.write_bytes(damaged(data, rng))
        try:
            use_fully(folder, OpenOptions()) if turn % 3 else use_fully(path, OpenOptions(name))
        except StudioError as error:
            assert "\n" not in str(error)
            refused += 1
        path.write_bytes(data)
    return refused


def test_damage_gives_a_one_line_error_or_none(tmp_path, name):
    exported(tmp_path, name)
    assert fuzz(tmp_path / "set", name, rounds=24) > 0


@pytest.mark.parametrize("name", ["pts", "tem", "labelme", "ljson", "yolo", "asf", "eye"])
def test_a_broken_file_breaks_only_its_image_and_is_never_written(tmp_path, name):
    source, _ = exported(tmp_path, name)
    first, *others = source.images
    instances, path = source.read(first), source.label_files(first)[0]
    path.write_bytes(broken := path.read_bytes()[:19])
    source = open_source(tmp_path / "set")
    assert all(source.read(image) for image in others)
    assert source.reference(first).pixels().shape == (60, 80)
    with pytest.raises(StudioError, match=rf"{path.name}, line \d"):
        save(source, Change(first, instances, instances))
    assert path.read_bytes() == broken


COCO = '{"images": [], "annotations": [{"keypoints": %s}]}'
ENTITIES = (
    '<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><dataset><images>&b;</images></dataset>'
)
OUTSIZE = {
    "a.pts": ("{\n" + "1 2\n" * 20_000 + "}", "limit of 10000 points"),
    "a.tem": ("999999999\n1 2\n", "limit of 10000 points"),
    "a.tps": ("LM=999999999\n1 2\n", "limit of 10000 points"),
    "far.tps": ("LM=1\n1e300 2\n", "beyond the limit"),
    "deep.json": (COCO % ("[" * 10**5), "nested beyond the limit"),
    "many.json": (COCO % ([1] * 60_000), "limit of 10000 points"),
    "deep.xml": ("<annotations>" + "<a>" * 10**5, "nested beyond the limit"),
    "entities.xml": (ENTITIES, "declares entities"),
    "index.csv": ("image,index,x,y\na.png,999999999,1,2\n", "limit of 10000 points"),
    "long.csv": ("image,index,x,y\n" + "1," * 10**5, "limit of 50000 columns"),
    "utf16.csv": ("image,index,x,y\n".encode("utf-16-le"), "UTF-16"),
}


@pytest.mark.parametrize("name", OUTSIZE)
def test_input_beyond_a_limit_is_refused(tmp_path, name):
    content, cause = OUTSIZE[name]
    with pytest.raises(StudioError, match=cause):
        open_source(write(tmp_path, {name: content}) / name)


CAPPED = """
import resource, sys
from pathlib import Path
from landmark_studio.support.errors import StudioError
from landmark_studio.formats import open_source
from landmark_studio.media.images import read_image
import PIL.Image
with open("/proc/self/statm") as file:
    cap = int(file.read().split()[0]) * resource.getpagesize() + 100 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sorted(Path(sys.argv[1]).glob("*/*")):
    try:
        (read_image if path.suffix == ".pgm" else open_source)(path)
    except StudioError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_refusals_need_no_more_than_100_mb(tmp_path):
    files = {name: content for name, (content, _) in OUTSIZE.items()}
    files |= {"huge.tps": "LM=1", "huge.pts": "{", "a.pgm": "P5 90000 90000 255\n"}
    write(tmp_path, {f"{name}.d/{name}": content for name, content in files.items()})
    for name in ("huge.tps", "huge.pts"):
        os.truncate(tmp_path / f"{name}.d" / name, 2**31)  # sparse: it takes no space
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert len(run.stdout.splitlines()) == len(files), run.stderr
    assert "memory" not in run.stdout


def test_a_name_that_ends_in_half_an_emoji_is_written_back_as_it_was(tmp_path):
    shapes = [
        {"label": name, "points": [[10, 10]], "group_id": "cut \ud83d", "shape_type": "point"}
        for name in ("nose", "tail")
    ]
    shapes.append({**shapes[0], "group_id": "wasp \ud83d"})
    write(tmp_path, {"a.json": json.dumps({"shapes": shapes, "imagePath": "a.png"}), "a.png": None})
    source = open_source(tmp_path, OpenOptions())
    whole, partial = source.read("a.png")

    save(source, Change("a.png", (whole, partial.placed([1], [(7, 9)]))))

    saved = json.loads((tmp_path / "a.json").read_text(encoding="utf-8"))["shapes"]
    assert [shape["group_id"] for shape in saved] == ["cut \ud83d"] * 2 + ["wasp \ud83d"] * 2
