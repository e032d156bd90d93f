"""The commands and Python examples of the manual run as they are printed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import landmark_studio as studio
from landmark_studio.cli import main
from landmark_studio.tasks.demo import build_demo

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
IMAGES = ("collins_02.jpg", "collins_05.jpg", "hopper_02.jpg", "hopper_03.jpg")
# The paper's four points, which some examples ask for, from the demo's forty.
LANDMARKS = {
    "right_pupil": "right_pupil",
    "left_pupil": "left_pupil",
    "nose_bottom": "nose_tip",
    "upper_lip_bottom": "mouth_centre",
}
PLACEHOLDERS = {"DATASET": "faces", "MODEL": "given.model", "LABELS": "given.csv", "OUT": "out"}
QUICKER = ["--set", "copies=2"]  # the paper's preset would copy so few images many times over


def fenced(page, *languages):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
    return [text for language, text in blocks if language in languages]


def commands(page):
    """The arguments of each command that needs no window, without the remark beside it."""
    found = []
    for line in "".join(fenced(page, "", "sh")).splitlines():
        words = shlex.split(re.split(r"\s{2,}", line)[0]) if line.startswith("landmark-") else []
        if words[1:] and words[1] != "demo":
            found.append([PLACEHOLDERS.get(word, word) for word in words[1:]])
    return found


@pytest.fixture(scope="module")
def material(tmp_path_factory):
    """The labelled folder `faces`, a portrait, and a model with its predictions."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LANDMARK_STUDIO_HOME", str(tmp_path_factory.mktemp("manual-home")))
        demo, faces = build_demo(), folder / "faces"
        faces.mkdir()
        with studio.Workspace.open(demo) as workspace:
            columns = [workspace.scheme.names.index(name) for name in LANDMARKS]
            shapes = {image: workspace.instances(image)[0].points[columns] for image in IMAGES}
        rows = ["image,instance,index,landmark,x,y,state"]
        for image, points in shapes.items():
            shutil.copy(demo / image, faces)
            for index, (name, (x, y)) in enumerate(zip(LANDMARKS.values(), points, strict=True)):
                rows.append(f"{image},0,{index},{name},{x},{y},visible")
        (faces / "landmarks.csv").write_text("\n".join(rows) + "\n")
        shutil.copy(ROOT / "resources" / "demo" / "astronaut.png", folder / "portrait.png")
        studio.predict(faces, folder / "given.csv", studio.train(faces, folder / "given.model"))
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(material, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(material, tmp_path / "work"))


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_succeed(page, capsys):
    for arguments in commands(page):
        code = main(arguments + QUICKER if "paper" in arguments else arguments)
        out, err = capsys.readouterr()
        assert code == 0 and out, (arguments, err)
        if "-o" in arguments:
            assert Path(arguments[arguments.index("-o") + 1]).stat().st_size


@pytest.mark.parametrize(
    "page", [page for page in PAGES if fenced(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples_run(page):
    pixels = studio.read_image("faces/hopper_03.jpg")
    # What the text round the examples takes as given.
    names = {"pixels": pixels, "my_landmarker": lambda grey, start: start}
    given = set(names)
    for example in fenced(page, "python"):
        exec(compile(example, page.name, "exec"), names)
    assert set(names) - given - {"__builtins__"}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), (file, anchor)
