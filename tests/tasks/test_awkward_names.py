"""Names that a spreadsheet would run as a formula, and names that are not UTF-8."""

import csv
import json
import sys

import cv2
import numpy as np
import pytest
from posed_portraits import portraits
from small_sets import SHAPE, move, pts_set, write_image, write_pts

import landmark_studio as studio
from landmark_studio.formats import FORMATS
from landmark_studio.formats.per_image import FilePerImage
from landmark_studio.formats.registry import format_named

LATIN_1 = "caf\udce9"
COUNTS = {"eye": 2, "wflw": 98}
only_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not text")


def formula_set(folder, landmark):
    write_image(folder / "=cmd.png")
    names = [f"'{landmark}" if landmark[0] in "=+-@" else landmark, "b", "c", "d"]
    rows = [f"./=cmd.png,{name},{x},{y}" for name, (x, y) in zip(names, SHAPE, strict=True)]
    (folder / "landmarks.csv").write_text("\n".join(["image,landmark,x,y", *rows]))
    return folder


def formulas_in(table):
    delimiter = " " if table.suffix == ".txt" else ","
    rows = csv.reader(table.read_text().splitlines(), delimiter=delimiter)
    return [cell for row in rows for cell in row if cell.startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize("format", ["csv", "wide", "muct", "celeba"])
def test_exported_tables_keep_names_as_text(tmp_path, format):
    folder = formula_set(tmp_path / "set", "=1+1")
    table = folder / ("out.txt" if format == "celeba" else "out.csv")
    studio.export(folder, table, format)
    assert formulas_in(table) == []
    with studio.Workspace.open(table) as back:
        assert list(back.images) == ["=cmd.png"]
        assert back.scheme.names[0] == ("0" if format == "muct" else "=1+1")


def test_history_and_crops_keep_names_as_text(tmp_path):
    folder = formula_set(tmp_path / "set", "=1+1")
    with studio.Workspace.open(folder) as workspace:
        move(workspace, "=cmd.png", 0, (11, 12))
    assert studio.export_history(folder, folder / "history.csv") == 1
    assert studio.export_crops(folder, tmp_path / "crops", 32).count == 1
    assert formulas_in(folder / "history.csv") == []
    assert formulas_in(tmp_path / "crops/landmarks.csv") == []


@pytest.mark.parametrize("landmark", ["=1+1", "+a", "-a", "@a"])
def test_deeplabcut_refuses_a_landmark_name_that_is_a_formula(refused, tmp_path, landmark):
    folder = formula_set(tmp_path / "set", landmark)
    said = refused("export", folder, tmp_path / "out", "--format", "dlc")
    assert repr(landmark) in said and "formula" in said
    assert not (tmp_path / "out").exists()


def test_deeplabcut_keeps_the_names_of_images_and_folders_as_text(tmp_path):
    studio.export(formula_set(tmp_path / "@set", "a"), tmp_path / "out", "dlc")
    assert formulas_in(tmp_path / "out/labeled-data/@set/CollectedData_studio.csv") == []
    with studio.Workspace.open(tmp_path / "out") as back:
        assert list(back.images) == ["labeled-data/@set/=cmd.png"]
        assert back.source.problems() == []
        np.testing.assert_allclose(back.instances(back.images[0])[0].points, SHAPE)


def latin_1_set(folder, count=4):
    pts_set(folder, "ab")
    (folder / "b.png").rename(folder / f"{LATIN_1}.png")
    (folder / "b.pts").unlink()
    for stem in "a", LATIN_1:
        write_pts(folder / f"{stem}.pts", np.resize(SHAPE, (count, 2)))
    return folder


@only_linux
def test_info_counts_an_image_whose_name_is_not_utf_8(cli, tmp_path):
    facts = json.loads(cli("info", latin_1_set(tmp_path / "set"), "--json").out)
    assert (facts["counts"]["labelled_images"], facts["problems"]) == (2, [])


@only_linux
@pytest.mark.parametrize("format", FORMATS)
def test_an_export_of_such_an_image_reads_back_or_is_refused(refused, tmp_path, format):
    folder, out = latin_1_set(tmp_path / "set", COUNTS.get(format, 4)), tmp_path / "out"
    if format != "labelme" and issubclass(format_named(format), FilePerImage):
        studio.export(folder, out, format)
        facts = studio.info(out)
        assert (facts["counts"]["labelled_images"], facts["problems"]) == (2, [])
    else:
        said = refused("export", folder, out, "--format", format)
        assert r"caf\udce9.png: the name is not UTF-8" in said
        assert not out.exists()


@only_linux
def test_crops_of_such_an_image_form_a_data_set(tmp_path):
    studio.export_crops(latin_1_set(tmp_path / "set"), tmp_path / "crops", 32)
    assert studio.info(tmp_path / "crops")["counts"]["labelled_images"] == 2


@only_linux
def test_predict_names_such_an_image_by_its_bytes(cli, tmp_path):
    (tmp_path / "set").mkdir()
    picture = cv2.imencode(".png", portraits([0]).samples[0].load()[..., ::-1])[1]
    (tmp_path / "set" / f"{LATIN_1}.png").write_bytes(picture.tobytes())
    assert "1 instance in 1 image" in cli("predict", tmp_path / "set", "-o", tmp_path / "p.csv").out
    assert b"\nset/caf\xe9.png,0,0," in (tmp_path / "p.csv").read_bytes()
