"""labelme reads each label file with its image, as its window does."""

from collections import defaultdict

from labelme._label_file import read_label_file


def load(format, folder):
    shapes = {
        path.stem: read_label_file(filename=str(path)).shapes for path in folder.glob("[!.]*.json")
    }
    names = sorted({shape["label"] for of_image in shapes.values() for shape in of_image})
    images = {}
    for stem, of_image in shapes.items():
        groups = defaultdict(dict)
        for shape in of_image:
            if shape["shape_type"] == "point":
                groups[shape["group_id"]][shape["label"]] = shape["points"][0]
        missing = [float("nan")] * 2
        images[stem] = [[group.get(name, missing) for name in names] for group in groups.values()]
    return {"label files": images}
