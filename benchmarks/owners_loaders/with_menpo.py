"""menpo imports the images with the landmarks beside them, as for training a model."""

import menpo.io


def load(format, folder):
    images = {}
    for image in menpo.io.import_images(folder):
        images[image.path.stem] = [shape.points[:, ::-1] for shape in image.landmarks.values()]
    return {"training images": images}
