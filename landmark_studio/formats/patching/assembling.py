"""Assembling instances in formats where points and boxes are separate shapes.

Shapes with one group id belong together. A point without a group id belongs to the box round it.
Where neither tells two instances apart, the order of their points in the file does.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from landmark_studio.labels import Points
from landmark_studio.labels.boxes import Box, area_of, holds, match_boxes

_NEAR = 0.25  # the share of its size within which a box takes a point that it lacks


@dataclass(frozen=True, eq=False)
class PointShape:
    """A shape with one landmark, or with all the landmarks of an instance."""

    place: int  # its index among the image's shapes
    name: str  # an instance has at most one shape of each name
    points: Points
    group: Hashable  # None if it has no group id


@dataclass(frozen=True, eq=False)
class BoxShape:
    """A rectangle that may be the box of an instance."""

    place: int
    label: str
    edges: Box
    group: Hashable


@dataclass
class Assembly:
    """The shapes of one instance. One that waits for its points has only a box."""

    shapes: dict[str, PointShape] = field(default_factory=dict)  # by name
    box: BoxShape | None = None
    by_order: bool = False  # whether only their order tells its points from another instance's

    @property
    def members(self) -> list[PointShape | BoxShape]:
        return [*self.shapes.values(), *filter(None, [self.box])]

    @property
    def group(self) -> Hashable:
        """The group id of its points, or of its box if it has no points."""
        return self.members[0].group

    @property
    def is_tied(self) -> bool:
        """Whether all its shapes have the same group id, so that nothing was guessed."""
        return self.group is not None and all(one.group == self.group for one in self.members)

    def own_id(self, new_ids: Iterator[Hashable]) -> Hashable:
        """Return the group id that would tie its shapes together: one of theirs, or a new one."""
        ids = [one.group for one in self.members if one.group is not None and not self.by_order]
        return ids[0] if ids else next(new_ids)

    def staying(self, changes: Mapping[str, Points]) -> list[PointShape | BoxShape]:
        """Return the members that remain after these changes. See `ImageShapes.survives`."""
        gone = [self.shapes.get(name) for name in changes if np.isnan(changes[name]).all()]
        return [member for member in self.members if member not in gone]


@dataclass(frozen=True)
class ImageShapes:
    """The points and boxes of one image.

    A box without a group id counts only if it has one of `object_labels`. None allows any label.
    """

    shapes: Sequence[PointShape]
    boxes: Sequence[BoxShape]
    object_labels: Collection[str] | None = None

    def assemble(self) -> list[Assembly]:
        """Sort the shapes into instances, which come in no particular order."""
        by_group: dict[Hashable, list[PointShape]] = defaultdict(list)
        for shape in self.shapes:
            by_group[shape.group].append(shape)
        loose = by_group.pop(None, [])
        box_of_group = {box.group: box for box in self.boxes if box.group is not None}
        labels = self.object_labels
        free = [box for box in self.boxes if box.group is None]
        free = [box for box in free if labels is None or box.label in labels]

        grouped = [one for shapes in by_group.values() for one in _split_by_order(shapes)]
        for assembly in grouped:
            if not assembly.by_order:
                assembly.box = box_of_group.get(assembly.group)
        free += [box for group, box in box_of_group.items() if group not in by_group]
        assemblies = grouped + _share_out(loose, free)
        _give_free_boxes(grouped, [box for box in _unused(free, assemblies) if box.group is None])

        return assemblies + [Assembly(box=box) for box in _unused(free, assemblies)]

    def survives(self, assembly: Assembly, changes: Mapping[str, Points]) -> bool:
        """Whether all instances are assembled as before once one of them has been edited.

        If not, that one needs a group id. `changes` has the new points of its shapes by name,
        and a shape whose points are all NaN is removed.
        """
        if assembly.is_tied or not self.boxes:
            return True
        new_shapes = dict(assembly.shapes)
        for number, (name, points) in enumerate(changes.items(), 1):
            old = new_shapes.pop(name, None)
            if not np.isnan(points).all():
                place = old.place if old else -number
                new_shapes[name] = PointShape(place, name, points, assembly.group)
        others = [shape for shape in self.shapes if assembly.shapes.get(shape.name) is not shape]
        shapes = sorted([*others, *new_shapes.values()], key=lambda shape: shape.place)
        edited = replace(self, shapes=shapes)
        expected = _places(self.assemble()) - _places([assembly])
        expected |= _places([Assembly(new_shapes, assembly.box)])
        return _places(edited.assemble()) == expected - {frozenset()}


@dataclass(frozen=True)
class BoxUsage:
    """What a sample of a set's images shows about its boxes."""

    object_labels: frozenset[str] = frozenset()  # of the boxes that points belong in
    new_label: str | None = None  # for the box of a new instance, if the set's groups have boxes
    remarks: Sequence[str] = ()

    @classmethod
    def of(cls, images: Sequence[ImageShapes], known_labels: Iterable[str] = ()) -> BoxUsage:
        """Survey some images. `known_labels` are those that the set declares for its objects."""
        assemblies = [one for image in images for one in image.assemble() if one.shapes]
        boxed = [(one.box.label, one.is_tied) for one in assemblies if one.box and _shows_use(one)]
        all_labels = {box.label for image in images for box in image.boxes}
        labels = {label for label, _ in boxed}
        if not labels:  # then a box beside points is something else, such as a scale bar
            beside_points = {box.label for image in images if image.shapes for box in image.boxes}
            labels = all_labels - beside_points
        labels.update(known_labels)
        tied = Counter(label for label, is_tied in boxed if is_tied)
        new_label = tied.most_common(1)[0][0] if 2 * tied.total() > len(assemblies) else None

        remarks = []
        if tied.total() < len(boxed):
            remarks.append("Points that share no group id with a box belong to the box round them.")
        if any(one.by_order and len(one.shapes) > 1 for one in assemblies):
            remarks.append("Where no group id or box tells instances apart, their order does.")
        ungrouped = {box.label for image in images for box in image.boxes if box.group is None}
        if others := ", ".join(sorted(ungrouped - labels)):
            remarks.append(f"Boxes labelled {others} never hold points, and are not shown.")
        return cls(frozenset(labels), new_label, remarks)

    def label_for_new_box(self, assemblies: Sequence[Assembly]) -> str | None:
        """Return the label of the box for a new instance beside these, or None if it gets none.

        Beside a box that waits it needs its own, or it might be read as lying in that one.
        """
        labels = (one.box.label for one in assemblies if one.box and not one.shapes)
        return self.new_label or next(labels, None)


def _shows_use(assembly: Assembly) -> bool:
    """Whether its box is meant for points. One point of another group may be in it by chance."""
    return assembly.is_tied or assembly.group is None or len(assembly.shapes) > 1


def _split_by_order(shapes: Sequence[PointShape]) -> list[Assembly]:
    """Begin another instance wherever a name comes again."""
    assemblies: dict[int, Assembly] = defaultdict(Assembly)
    times_seen: Counter[str] = Counter()
    for shape in shapes:
        assemblies[times_seen[shape.name]].shapes[shape.name] = shape
        times_seen[shape.name] += 1
    return [replace(one, by_order=len(assemblies) > 1) for one in assemblies.values()]


def _share_out(shapes: Sequence[PointShape], boxes: Sequence[BoxShape]) -> list[Assembly]:
    """Assemble the shapes that have no group id, by the boxes that they lie in."""
    if not (shapes and boxes):
        return _split_by_order(shapes)
    homes = {shape: [box for box in boxes if holds(box.edges, shape.points, 0)] for shape in shapes}
    contents: dict[BoxShape, list[PointShape]] = defaultdict(list)
    for shape in shapes:
        for box in homes[shape]:
            contents[box].append(shape)
    ranks = {
        box: (-len({shape.name for shape in inside}), area_of(box.edges))
        for box, inside in contents.items()
    }
    best_first = sorted(ranks, key=ranks.__getitem__)

    if not _has_repeats(shapes):
        fullest = best_first[0] if best_first else None
        count = len(contents[fullest]) if fullest else 0
        are_peers = len({box.label for box in best_first}) == 1 and all(homes.values())
        if count == len(shapes) or not are_peers:
            own_box = fullest if 2 * count > len(shapes) else None
            return [Assembly({shape.name: shape for shape in shapes}, own_box)]

    # A box that alone holds a landmark twice is round several objects, as a tray is.
    assemblies = {
        box: Assembly(box=box)
        for box in best_first
        if not _has_repeats([shape for shape in contents[box] if homes[shape] == [box]])
    }
    left_over = []
    for shape in sorted(shapes, key=lambda shape: len(homes[shape]) or len(boxes) + 1):
        near = homes[shape] or [box for box in assemblies if holds(box.edges, shape.points, _NEAR)]
        free = [b for b in near if b in assemblies and shape.name not in assemblies[b].shapes]
        if free:
            assemblies[min(free, key=ranks.__getitem__)].shapes[shape.name] = shape
        else:
            left_over.append(shape)
    left_over.sort(key=lambda shape: shape.place)
    return [one for one in assemblies.values() if one.shapes] + _split_by_order(left_over)


def _give_free_boxes(grouped: Sequence[Assembly], boxes: Sequence[BoxShape]) -> None:
    """Give each group of points that has no box the one round it, if there is one."""
    if not boxes:
        return
    boxless = [one for one in grouped if one.box is None]
    shapes = [np.vstack([shape.points for shape in one.shapes.values()]) for one in boxless]
    for box, index in match_boxes({box: box.edges for box in boxes}, shapes).items():
        boxless[index].box = box


def _has_repeats(shapes: Sequence[PointShape]) -> bool:
    return len({shape.name for shape in shapes}) < len(shapes)


def _unused(boxes: Sequence[BoxShape], assemblies: Sequence[Assembly]) -> list[BoxShape]:
    used = {assembly.box for assembly in assemblies}
    return [box for box in boxes if box not in used]


def _places(assemblies: Sequence[Assembly]) -> set[frozenset[int]]:
    return {frozenset(member.place for member in one.members) for one in assemblies}
