"""The finder of a model: a learned template, and for faces the face cascade as well."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from landmark_studio.labels import Points
from landmark_studio.locate.basics.model_file import Arrays, arrays_under
from landmark_studio.locate.basics.picture import Picture
from landmark_studio.locate.finding.cascade import FaceFinder, all_faces
from landmark_studio.locate.finding.template import TemplateFinder, overlapping
from landmark_studio.locate.interfaces import Detection


@dataclass(frozen=True)
class ObjectFinder:
    """A `Finder` that asks the face cascade first, if it has one, and then the template."""

    template: TemplateFinder
    faces: FaceFinder | None = None  # None where the cascade does not suit the labels
    crowded: bool = False  # whether any training image held several instances

    @property
    def has_tight_boxes(self) -> bool:
        """The template gives the object's very size and angle, but the face cascade does not."""
        return self.faces is None

    def find(self, picture: Picture) -> Iterator[Detection]:
        """Yield every object in the image, each as soon as it is certain."""
        faces = []
        if self.faces:
            rough_faces = self.faces.find_familiar(picture)
            # In images like its own, the template sizes a face better and sooner than the cascade.
            for face in rough_faces:
                yield Detection(self.template.refine_square(picture, face.box), face.score)
            if rough_faces:
                return
            for face in all_faces(picture):
                faces.append(face)
                yield face
        if self.crowded or not faces:
            for other in self.template.find(picture):
                if not any(overlapping(other.box, face.box) for face in faces):
                    yield other

    def adjust_box(self, picture: Picture, box: Points) -> Points:
        """Return the box that `find` would give for the object in a box that the user drew."""
        # A box round a face says all that the cascade would. Other objects may point anywhere.
        if self.faces:
            return box
        found = self.template.find_in(picture, box)
        return found.box if found else box

    def arrays(self) -> dict[str, NDArray]:
        arrays = self.template.arrays("template")
        arrays["crowded"] = np.array(self.crowded)
        if self.faces:
            arrays |= self.faces.arrays("faces")
        return arrays


def load_finder(arrays: Arrays) -> ObjectFinder:
    """Read a finder from the arrays that its `arrays` method gave."""
    return ObjectFinder(
        template=TemplateFinder.from_arrays(arrays, "template"),
        faces=FaceFinder.from_arrays(arrays, "faces") if arrays_under(arrays, "faces") else None,
        crowded=bool(arrays["crowded"]),
    )
