"""Tiny data sets and edits for the tests of saving and of the command line."""

import csv

import cv2
import numpy as np

from landmark_studio.labels import Author, Edit, Instance

SHAPE = np.array([[10.25, 12.5], [30.75, 12.5], [20.5, 22.25], [20.5, 32.75]])


def write_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.zeros((48, 160), np.uint8))


def write_pts(path, points):
    rows = "".join(f"{x:.3f} {y:.3f}\n" for x, y in points)
    path.write_bytes(f"version: 1\nn_points: {len(points)}\n{{\n{rows}}}\n".encode())


def pts_set(folder, names="abc"):
    """Write one image and one .pts file for each name."""
    for name in names:
        write_image(folder / f"{name}.png")
        write_pts(folder / f"{name}.pts", SHAPE)
    return folder


def write_table(path, shapes, source=None):
    """Write a point table of {image: [points, ...]}."""
    header, extra = (",source", f",{source}") if source else ("", "")
    rows = [
        f"{image},{number},{index},{index},"
        + (",,missing" if np.isnan(x) else f"{x:.3f},{y:.3f},visible")
        + extra
        for image, instances in shapes.items()
        for number, points in enumerate(instances)
        for index, (x, y) in enumerate(points)
    ]
    path.write_text("\n".join([f"image,instance,index,landmark,x,y,state{header}", *rows, ""]))
    return path


def table_set(folder):
    """Write a set with two instances in a.png, one in b.png and none in c.png."""
    for name in "abc":
        write_image(folder / f"{name}.png")
    write_table(folder / "landmarks.csv", {"a.png": [SHAPE, shifted(100)], "b.png": [SHAPE]})
    return folder


def shifted(x):
    return SHAPE + np.array([x, 0])


def proposal(points):
    return Instance.of(points, authors=Author.PROPOSAL)


def change(workspace, image, function, number=0):
    """Return an edit that passes one instance through `function`."""
    instances = list(workspace.instances(image))
    instances[number] = function(instances[number])
    return Edit("Change", {image: tuple(instances)})


def move(workspace, image, index, xy, number=0):
    return workspace.apply(change(workspace, image, lambda one: one.placed([index], xy), number))


def point(workspace, image, index, number=0):
    return tuple(workspace.instances(image)[number].points[index].tolist())


def contents(folder):
    """Return the bytes of every file outside the journal's folder."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in files
        if ".landmark-studio" not in path.parts
    }


def rows_of(table):
    with table.open(newline="") as file:
        return list(csv.DictReader(file))
