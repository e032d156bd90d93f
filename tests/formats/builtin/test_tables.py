"""Delimited tables, as people and spreadsheets save them."""

import csv
import json
import pickle

import numpy as np
import pytest
from format_kit import ANIMAL, add, mark, move, points, save, write

from landmark_studio import Edit, Workspace
from landmark_studio.formats import AmbiguousTable, Change, OpenOptions, open_source
from landmark_studio.formats.point_table import PointWriter, read_rows
from landmark_studio.labels import Instance, Scheme, State
from landmark_studio.support.errors import StudioError

LONG = "image,instance,index,landmark,x,y,state\n"
LONG += "a.png,0,0,nose,1.5,2,visible\na.png,0,1,ear,3,4,visible\n"
WIDE = "file,note,nose_x,nose_y,ear_x,ear_y\na.png,ok,1.5,2,3,4\n"
DLC = "scorer,s,s,s,s\nbodyparts,nose,nose,ear,ear\ncoords,x,y,x,y\na.png,1.5,2,3,4\n"
SPELLINGS = {
    "semicolons": lambda t: t.replace(",", ";").replace("1.5", "1,5"),
    "tabs": lambda t: t.replace(",", "\t"),
    "spaces": lambda t: t.replace(",", " , "),
    "quotes": lambda t: "".join('"' + '","'.join(r.split(",")) + '"\n' for r in t.splitlines()),
    "quoted decimal comma": lambda t: t.replace("1.5", '"1,5"'),
    "title": lambda t: "sep=,\nWings, May 2024\n,,,\n" + t + ",,,\n",
    "comment": lambda t: "# exported, 2024\n" + t,
    "spare columns": lambda t: t.replace("\n", ",,\n"),
    "capitals": lambda t: t.replace("image", "Image").replace("x,", "X,").replace("vis", "VIS"),
    "carriage returns": lambda t: t.replace("\n", "\r"),
}


@pytest.mark.parametrize("table", [LONG, WIDE, DLC], ids=["long", "wide", "dlc"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_excels_unicode_text_reads_the_same_and_stays_so(tmp_path, table, encoding):
    content = "\ufeff" + table.replace(",", "\t").replace("\n", "\r\n").replace("ear", "ĉ耳")
    source = open_source(write(tmp_path, {"t.csv": content.encode(encoding), "a.png": None}))
    assert (source.scheme.names, points(source)) == (("nose", "ĉ耳"), [[1.5, 2], [3, 4]])
    save(source, move(source, "a.png", 0, (7.25, 2)))
    assert source.path.read_bytes() == content.replace("1.5", "7.25").encode(encoding)


@pytest.mark.parametrize("table", [LONG, WIDE, DLC], ids=["long", "wide", "dlc"])
def test_a_comma_that_may_part_thousands_is_not_guessed(tmp_path, table):
    write(tmp_path, {"t.csv": table.replace("1.5,2", '"1,024",768'), "a.png": None})
    with pytest.raises(StudioError, match="1,024 may have a decimal or a thousands comma"):
        open_source(tmp_path)


def test_a_deeplabcut_table_may_be_in_capitals_but_not_lose_a_column(tmp_path):
    name = "labeled-data/v/CollectedData_s.CSV"
    source = open_source(write(tmp_path, {name: DLC, "labeled-data/v/a.png": None}))
    assert points(source) == [[1.5, 2], [3, 4]]
    with pytest.raises(StudioError, match="do not name x and y"):
        open_source(write(tmp_path, {name: DLC.replace("coords,x", "coords,")}))


@pytest.mark.parametrize("table", [LONG, WIDE, DLC], ids=["long", "wide", "dlc"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_reads_the_same_however_it_is_saved_and_stays_so(tmp_path, table, spelling):
    content = SPELLINGS[spelling](table)
    source = open_source(write(tmp_path, {"t.csv": content, "a.png": None}))
    assert (source.scheme.names, points(source)) == (("nose", "ear"), [[1.5, 2], [3, 4]])
    save(source, move(source, "a.png", 0, (7.25, 2)))
    expected = content.replace("1.5", "7.25").replace("1,5", "7,25")
    assert (tmp_path / "t.csv").read_bytes().decode() == expected


@pytest.mark.parametrize(
    "content",
    [
        "filename,x1,x2,y1,y2\na.png,1,3,2,4\n",
        "image,X_0,Y_0,X_1,Y_1,bbox_x,bbox_y\na.png,1,2,3,4,9,9\n",
        "noseY,noseX,earY,earX,path\n2,1,4,3,a.png\n",
        '"x1" "y1" "x2" "y2"\n"a.png" 1 2 3 4\n',
        "filename,keypoint,x,y\na.png,nose,1,2\na.png,ear,3,4\n",
        "image,point_id,x,y\na.png,2,3,4\na.png,1,1,2\n",
    ],
)
def test_headings_settle_the_columns(tmp_path, content):
    assert points(open_source(write(tmp_path, {"t.csv": content, "a.png": None}))) == [
        [1, 2],
        [3, 4],
    ]


@pytest.mark.parametrize(
    ("content", "option", "answer", "expected"),
    [
        ("id,X1,Y1,X2,Y2\na.png,1,2,3,4", "--y-axis", {"y_axis": "up"}, [1, 58]),
        ("a.png,1,2,3,4", "--columns", {"y_axis": "down", "columns": "xxyy"}, [1, 3]),
        ("image,a_x,a_y\na.png,0.5,0.5", "--units", {"units": "fractions"}, [40, 30]),
    ],
)
def test_an_ambiguous_table_names_the_option_that_settles_it(
    tmp_path, content, option, answer, expected
):
    with pytest.raises(AmbiguousTable, match=option) as raised:
        open_source(write(tmp_path, {"t.csv": content, "a.png": None}))
    doubt = pickle.loads(pickle.dumps(raised.value))
    assert doubt.rows == [content.splitlines()[-1].split(",")]
    assert open_source(
        doubt.path, OpenOptions(layout=json.loads(json.dumps(doubt.layout.to_json())))
    ).read("a.png")
    assert points(open_source(tmp_path, OpenOptions(layout=answer)))[0] == expected


def test_the_guess_for_ml_morph_s_table_agrees_with_its_tps_twin(shared):
    with pytest.raises(AmbiguousTable) as raised:
        open_source(shared / "wings/landmark-examples/csv-example.csv")
    table = open_source(raised.value.path, OpenOptions(layout=raised.value.layout))
    tps = open_source(shared / "wings")
    assert [table.read(image) for image in tps.images] == [tps.read(image) for image in tps.images]


def test_a_wide_table_keeps_its_way_to_say_missing(tmp_path):
    content = "image,a_x,a_y,a_v,b_x,b_y,b_v\na.png,-1,-1,0,3,4,2\n"
    source = open_source(write(tmp_path, {"t.csv": content, "a.png": None}))
    save(source, move(source, "a.png", 0, (5, 6)))
    save(source, mark(source, "a.png", 1))
    assert source.path.read_text().endswith("a.png,5,6,2,-1,-1,0\n")


def test_celeba_counts_its_rows_and_keeps_whole_numbers(tmp_path):
    content = "2\neye_x eye_y nose_x nose_y\n1.jpg 69  109   77  142\n2.jpg 1 2 3 4\n"
    source = open_source(write(tmp_path, {"list_landmarks_celeba.txt": content}))
    save(source, move(source, "1.jpg", 1, (78.4, 142)), Change("2.jpg", (None,)))
    assert source.path.read_text() == "1\neye_x eye_y nose_x nose_y\n1.jpg 69  109   78  142\n"


def test_wflw_finds_its_images_and_warns_of_its_other_lists(tmp_path):
    row = "1.500000 " * 196 + "0 0 9 9 0 1 0 0 0 0 0--Parade/a.jpg\n"
    lists = "WFLW_annotations/list_98pt_rect_attr_train_test/list_98pt_rect_attr_test.txt"
    files = {lists: row * 2, "WFLW_annotations/list_98pt_test/blur.txt": row}
    write(tmp_path, files | {"WFLW_images/0--Parade/a.jpg": None})
    source = open_source(tmp_path / lists)
    source.require_images()
    plan = save(source, move(source, "0--Parade/a.jpg", 0, (2, 1.5), number=1))
    assert source.path.read_text() == row + row.replace("1.5", "2.0", 1)
    assert "list_98pt_test" in plan.notes[0]


def test_a_row_that_the_table_lacks_is_added_and_further_columns_stay(tmp_path):
    content = (
        'note,image,instance,index,landmark,x,y,state\n"a,\nb",a.png,0,1,left ear,3,4,occluded\n'
    )
    source = open_source(write(tmp_path, {"t.csv": content}), OpenOptions(scheme=ANIMAL))
    save(source, move(source, "a.png", 3, (5, 6)))
    assert source.path.read_text() == content + ",a.png,0,3,tail,5,6,visible\n"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,0,0,nose,1,2,visible", "line 4: nose comes twice"),
        ("a.png,1,0,chin,1,2,visible", "line 4: index 0 is both"),
        ("a.png,1,0,nose,1,,visible", "line 4: x or y is empty"),
        ("a.png,1,0,nose,1,2,blurred", "line 4: 'blurred' is not visible"),
        ("a.png,1,0,nose,1,5,2,5,visible", "line 4: has 9 cells"),
    ],
)
def test_a_row_that_makes_no_sense_is_named(tmp_path, row, cause):
    with pytest.raises(StudioError, match=cause):
        open_source(write(tmp_path, {"t.csv": LONG + row})).read("a.png")


def test_written_rows_read_back_and_hold_no_formula(tmp_path):
    scheme, image = Scheme("", ("=1+1", 'a,"b"')), tmp_path / "@sum.png"
    instance = Instance.of([[-1.25, 2], [0, 0]], [State.OCCLUDED, State.MISSING])
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as stream:
        writer = PointWriter(stream, tmp_path, scheme, ["score", "reason"])
        writer.write_instance(image, 0, instance, score=-0.5, reason="=bad")
    cells = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))[1]
    assert cells == ["./@sum.png", "0", "0", "'=1+1", "-1.25", "2", "occluded", "-0.5", "'=bad"]
    first, second = read_rows(tmp_path / "t.csv")
    assert first == (image, 0, 0, "=1+1", -1.25, 2, 1, {"score": "-0.5", "reason": "=bad"}, 2)
    assert np.isnan(second.x)
    source = open_source(tmp_path / "t.csv")
    save(source, add(source, "@sum.png", [[1, 1], [2, 2]]))
    assert (source.scheme.names, source.read("@sum.png")[0]) == (scheme.names, instance)
    assert "./@sum.png,1,0,'=1+1,1,1,visible" in source.path.read_text()


@pytest.mark.parametrize(
    "table",
    [
        "image,a_x,a_y,b_x,b_y\na.png,0.25,0.50,0.75,0.10\n",
        "image,instance,landmark,x,y\na.png,0,a,0.25,0.50\na.png,0,b,0.75,0.10\n",
    ],
    ids=["wide", "long"],
)
def test_fractions_are_written_finer_than_a_pixel(tmp_path, table):
    write(tmp_path, {"a.png": None, "t.csv": table})
    source = open_source(tmp_path / "t.csv", OpenOptions(layout={"units": "fractions"}))
    placed = [[20.3, 30.1], [60.02, 5.99]]
    save(source, move(source, "a.png", 0, placed[0]))
    save(source, add(source, "a.png", placed))
    np.testing.assert_allclose(points(source)[0], placed[0], atol=1e-3)
    np.testing.assert_allclose(points(source, number=1), placed, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("boxes", 'image,a_x,a_y,b_x,b_y,xmin,ymin,xmax,ymax\na.png,"1,5",2,9,9,0,0,{}\n'),
        ("pixels", 'a_x,a_y,b_x,b_y,Image\n"1,5",2,{},' + "1 " * 63 + "1\n"),
        ("Results", ' ,Label,X,Y\n1,a.png,"1,5",2\n2,a.png,{}\n'),
        ("a", ' ,X,Y\n1,"1,5",2\n2,{}\n'),
    ],
    ids=["box", "pixel-table", "imagej-table", "imagej"],
)
def test_a_decimal_comma_gets_quotes_in_a_cell_that_had_none(tmp_path, name, table):
    path = tmp_path / f"{name}.csv"
    write(tmp_path, {"a.png": None, path.name: table.format("9,9")})
    with Workspace.open(path) as workspace:
        image = workspace.images[0]
        moved = workspace.instances(image)[0].placed([1], [[40.25, 41.5]])
        workspace.apply(Edit("Move", {image: (moved,)}))
        workspace.save()
        assert path.read_text() == table.format("9,9").replace("9,9", '"40,25","41,5"')
        workspace.undo()
        workspace.save()
    assert path.read_text() == table.format("9,9")


@pytest.mark.parametrize("spell", [str, SPELLINGS["quotes"]], ids=["plain", "all-quoted"])
@pytest.mark.parametrize("step", ["move", "fill", "remove", "add"])
def test_undo_gives_deeplabcut_the_quotes_that_it_had(tmp_path, step, spell):
    table = spell(DLC + "b.png,1.5,2,,\nc.png,,,,\n")
    table = table.replace('"1.5"', "1.5").replace("1.5", '"1,5"')
    path = tmp_path / "CollectedData_s.csv"
    write(tmp_path, {"a.png": None, "b.png": None, "c.png": None, path.name: table})
    with Workspace.open(path) as workspace:
        assert workspace.source.format == "dlc"
        image = {"fill": "b.png", "add": "c.png"}.get(step, "a.png")
        [old] = workspace.instances(image) or [Instance.empty(2)]
        new = () if step == "remove" else (old.placed([1], [[40.25, 41.5]]),)
        workspace.apply(Edit(step, {image: new}))
        workspace.save()
        assert ('"40,25","41,5"' in path.read_text()) == bool(new)
        added = spell("d.png,5,6,7,8\n")  # by another program, so no earlier file can come back
        path.write_text(path.read_text() + added)
        workspace.undo()
        workspace.save()
    assert path.read_text() == table + added


def test_an_individual_that_names_its_rows_is_in_an_image_only_once(tmp_path):
    table = "image,individual,landmark,x,y\na.png,Ada,nose,1,2\n"
    source = open_source(write(tmp_path, {"a.png": None, "t.csv": table}))
    added = tuple(Instance.of([[3, 4]], track=track) for track in ("Ada", "Bo", "Bo"))
    change, losses = source.fit(Change("a.png", source.read("a.png"), added))
    assert [one.track for one in change.added] == ["Bo"]
    assert len(losses) == 2 and "Ada, who is in the image already" in losses[0]
