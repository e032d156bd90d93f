"""From a path to its data set: which labels, which images."""

import subprocess
import sys

import pytest
from format_kit import ANIMAL, add, exported, move, points, save, write

from landmark_studio.formats import (
    FORMATS,
    Change,
    OpenOptions,
    format_names,
    open_source,
)
from landmark_studio.formats.syntax import text
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.media.listing import in_natural_order
from landmark_studio.support.errors import StudioError


def pts(count=3, x=10):
    return f"version: 1\nn_points: {count}\n{{\n" + f"{x} 20\n" * count + "}\n"


def tps(*images):
    return "".join(f"LM=3\n1 2\n3 4\n5 6\nIMAGE={image}\n" for image in images)


def table(image, count, more=""):
    header = "image,instance,index,landmark,x,y,state" + more.replace("model", "source")
    return header + "".join(f"\n{image},0,{i},{i},1,2,visible{more}" for i in range(count))


def test_a_plain_folder_gets_a_point_table(tmp_path):
    hidden = {".landmark-studio/a.png": None, "._a.png": "junk", "__MACOSX/a.png": None}
    others = {"notes.txt": "1 2 3", "people.csv": "image,age,height\nf2.png,30,170\n"}
    write(tmp_path, {"f10.png": None, "f2.png": None, "sub/F1.JPG": None} | hidden | others)
    assert len(open_source(tmp_path).scheme) == 0
    source = open_source(tmp_path, OpenOptions(scheme=ANIMAL))
    assert source.images == ["f2.png", "f10.png", "sub/F1.JPG"]
    save(source, add(source, "sub/F1.JPG", [[1, 2.5]] * 4))
    again = open_source(tmp_path)
    assert (again.path, again.images) == (tmp_path / "landmarks.csv", source.images)
    assert again.scheme.names == ANIMAL.names
    assert points(again, "sub/F1.JPG") == [[1, 2.5]] * 4


@pytest.mark.parametrize("pattern", ["f{}.png", "f{:04}.png", "v1_{}.png", "{0}_{0}.png"])
def test_many_names_sort_by_their_numbers(pattern):
    names = [pattern.format(number) for number in range(1200)]
    assert in_natural_order(sorted(names)[::-1]) == names


@pytest.mark.parametrize("entry", ["", "annot", "annot/a.PTS", "images", "images/A.png"])
def test_labels_in_a_folder_of_their_own_are_one_set_from_any_side(tmp_path, entry):
    write(tmp_path / "set", {"images/A.png": None, "images/b.png": None, "annot/a.PTS": pts()})
    source = open_source(tmp_path / "set" / entry)
    assert (source.root, source.images) == (tmp_path / "set", ["images/A.png", "images/b.png"])
    assert source.asked_image == ("images/A.png" if "." in entry else None)
    assert list(save(source, add(source, "images/b.png", [[1, 1]] * 3)).files) == [
        tmp_path / "set/annot/b.pts"
    ]


def test_each_video_finds_its_own_frames(tmp_path):
    for video in (1, 2):
        write(tmp_path / f"v{video}", {"frames/1.png": None, "annot/1.pts": pts(x=video)})
    source = open_source(tmp_path)
    assert [points(source, f"v{video}/frames/1.png")[0][0] for video in (1, 2)] == [1, 2]


def test_several_faces_are_numbered_files(tmp_path):
    files = {"a.png": None, "a_1.pts": pts(x=1), "a_2.pts": pts(x=2)}
    source = open_source(write(tmp_path, files | {"a_3.png": None, "a_3.pts": pts(x=3)}))
    first, second = source.read("a.png")
    plan = save(source, Change("a.png", (None, second), (first,)))
    assert {path.name: bool(data) for path, data in plan.files.items()} == {
        "a_1.pts": False,
        "a_4.pts": True,
    }
    assert source.read("a.png") == (second, first)
    assert points(source, "a_3.png")[0] == [3, 20]


def test_most_points_win_then_a_native_format_and_the_rest_are_offered(tmp_path):
    files = {"a.png": None, "a.eye": "1 2 3 4", "a.pts": pts(3), "t.csv": table("a.png", 3)}
    source = open_source(write(tmp_path, files))
    assert source.format == "pts"
    assert [open_source(path, how).format for _, path, how in source.alternatives] == ["eye", "csv"]
    assert open_source(write(tmp_path, {"t.csv": table("a.png", 4)})).format == "csv"
    assert open_source(tmp_path / "a.eye").format == "eye"


def test_predictions_are_not_taken_for_a_folders_labels(tmp_path):
    source = open_source(write(tmp_path, {"a.png": None, "p.csv": table("a.png", 3, ",model")}))
    assert not source.has_labels("a.png")
    assert open_source(source.alternatives[0][1]).has_labels("a.png")


def test_a_broken_label_file_does_not_make_a_plain_folder(tmp_path):
    with pytest.raises(StudioError, match=r"a\.tps, line 1: fewer"):
        open_source(write(tmp_path, {"a.png": None, "a.tps": "LM=3\n1 2\n"}))


def test_another_count_of_points_is_another_category(tmp_path):
    files = {f"{name}.png": None for name in "abc"} | {
        "a.pts": pts(5),
        "b.pts": pts(),
        "c.pts": pts(),
    }
    source = open_source(write(tmp_path, files))
    with pytest.raises(StudioError, match="has 5 points where the set has 3"):
        source.read("a.png")
    ((_, path, how),) = source.alternatives
    assert len(open_source(path, how).read("a.png")[0]) == 5


@pytest.mark.parametrize(
    "named", [r"C:\Users\Zoë\wings\w1.PNG", "/gone/w1.png", r"..\images\w1.png", "w1", "w1.tif"]
)
def test_images_are_found_behind_other_machines_paths(tmp_path, named):
    write(tmp_path, {"labels/w.tps": tps(named), "images/w1.png": None})
    source = open_source(tmp_path / "labels/w.tps")
    assert source.image_path(source.images[0]) == tmp_path / "images/w1.png"
    assert (
        named in save(source, move(source, source.images[0], 0, (9, 9))).files[source.path].decode()
    )


def test_an_image_of_the_same_name_is_not_mistaken_for_a_lost_one(tmp_path):
    write(tmp_path, {"w.tps": tps("a/1.png", "b/1.png"), "b/1.png": None})
    source = open_source(tmp_path)
    assert [source.has_image(image) for image in source.images] == [False, True]


@pytest.mark.parametrize("files", [{"one/w.tps": tps("w.png")}, {"one/w.pts": pts()}])
def test_images_of_another_set_are_used_only_when_named(tmp_path, files):
    write(tmp_path / "sets", files | {"two/w.png": None})
    with pytest.raises(ImagesNotFound, match="--images"):
        open_source(tmp_path / "sets/one").require_images()
    source = open_source(tmp_path / "sets/one", OpenOptions(images=tmp_path / "sets/two"))
    assert source.image_path(source.images[0]) == tmp_path / "sets/two/w.png"


def test_a_link_back_to_the_folder_is_not_followed(tmp_path):
    write(tmp_path, {"sub/a.png": None})
    (tmp_path / "sub/up").symlink_to(tmp_path)
    assert open_source(tmp_path).images == ["sub/a.png"]


def test_opening_reads_only_a_few_label_files(tmp_path, monkeypatch):
    write(tmp_path, {f"{n}.{suffix}": pts() for n in range(200) for suffix in ("pts", "png")})
    read, original = [], text.read_file
    monkeypatch.setattr(text, "read_file", lambda *a: read.append(a) or original(*a))
    source = open_source(tmp_path)
    assert all(map(source.has_labels, source.images))
    assert len(read) < 10


def test_opening_imports_no_slow_module(tmp_path):
    for name in ("pts", "labelme"):
        exported(tmp_path / name, name)
    script = (
        "import sys; from landmark_studio.formats import open_source\n"
        "for path in sys.argv[1:]: open_source(path)\n"
        "print({'cv2', 'PIL', 'yaml', 'h5py', 'scipy', 'importlib.metadata'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, *tmp_path.glob("*/set")]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_another_package_adds_a_format_through_an_entry_point(tmp_path, example_plug_ins):
    assert format_names() == [*FORMATS, *example_plug_ins]
    source, _ = exported(tmp_path, "xy")
    save(source, move(source, source.images[0], 0, (1.5, 2)))
    assert source.label_files(source.images[0])[0].read_text().startswith("1.50 2.00\n")


def test_opening_imports_only_the_scanners_that_the_set_needs(tmp_path):
    exported(tmp_path, "pts")
    script = (
        "import sys; from landmark_studio.formats import open_source; open_source(sys.argv[1])\n"
        "names = {name.rpartition('.')[2] for name in sys.modules}\n"
        "print({'xml_text', 'json_text', 'html', 'difflib', 'tps'} & names)"
    )
    command = [sys.executable, "-c", script, tmp_path / "set"]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"


def test_one_split_s_images_open_only_that_split(tmp_path):
    for split in ("train", "val"):
        files = {f"images/{split}/a.png": None, f"labels/{split}/a.txt": "0 0.5 0.5 1 1 0.5 0.5 2"}
        write(tmp_path / "set", files)
    assert open_source(tmp_path / "set/images/val").images == ["images/val/a.png"]
    assert len(open_source(tmp_path / "set/images").images) == 2


def test_an_image_in_a_subfolder_opens_the_table_above_it(tmp_path):
    write(tmp_path, {"sub/a.png": None, "landmarks.csv": table("sub/a.png", 3)})
    source = open_source(tmp_path / "sub/a.png")
    assert (source.path, source.asked_image) == (tmp_path / "landmarks.csv", "sub/a.png")


def test_a_folder_may_be_named_like_a_suffix(tmp_path):
    write(tmp_path, {f"{n}.png": "" for n in range(120)} | {"png/a.png": "", "v.1/a.png": ""})
    assert open_source(tmp_path).images[-2:] == ["png/a.png", "v.1/a.png"]


@pytest.mark.parametrize("labels", [{"e\u0301.pts": pts()}, {"w.tps": tps("e\u0301.png")}])
def test_accents_match_however_they_are_stored(tmp_path, labels):
    source = open_source(write(tmp_path, labels | {"\u00e9.png": None}))
    (image,) = source.images
    assert source.has_image(image) and source.read(image)
