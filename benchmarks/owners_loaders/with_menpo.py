"""menpo imports the images with the landmarks beside them, as for training a model."""

import menpo.io


def load(format, folder):
    images = {}
    for image in menpo.io.import_images(folder):
        shapes = image.landmarks
        if format == "asf":  # its fractions become pixels only if the image is handed over
            shapes = menpo.io.import_landmark_file(image.path.with_suffix(".asf"), asset=image)
        images[image.path.stem] = [shape.points[:, ::-1] for shape in shapes.values()]
    return {"training images": images}
