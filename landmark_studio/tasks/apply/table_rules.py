"""What the rows of a point table do to the instances of one image.

There are three kinds of row:

- An ordinary row sets a point of the instance that its number stands for.
- A predicted row, whose `source` is `model`, finds its instance or box by position, and only
  fills a gap.
- A row of an audit's table makes its fix, unless the label has changed since the audit.

With `replace`, predictions and proposals overrule the labels.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from landmark_studio.assist.review.fixes import has_twin
from landmark_studio.assist.review.unlabelled_objects import with_object
from landmark_studio.formats.point_table import PointRow
from landmark_studio.formats.source import Source
from landmark_studio.labels import Author, Instance, Instances, State
from landmark_studio.labels.boxes import Box, match_boxes
from landmark_studio.labels.differences import by_key, with_points_from
from landmark_studio.labels.matching import is_same_object, match_shapes
from landmark_studio.tasks.apply.audit_rows import AuditRows, is_of_unlabelled_object
from landmark_studio.tasks.apply.numbering import (
    AmbiguousNumbers,
    KeysByNumber,
    Numberings,
    same_positions,
)
from landmark_studio.tasks.apply.rows import RowReader, TableInstance, is_predicted
from landmark_studio.tasks.apply.skipping import SkipReason


class TableRules:
    """Applies one table image by image, and counts what it passes over.

    `proposed` says that the table is an audit's, and that its proposals are to be taken.
    """

    def __init__(self, table: Path, source: Source, proposed: bool, replace: bool) -> None:
        self._reader = RowReader(table, source)
        self._source = source
        self._proposed = proposed
        self._replace = replace
        self._skipped: Counter[SkipReason] = Counter()

    def applied(self, numberings: Numberings, rows: Sequence[PointRow]) -> Instances:
        """Return an image's instances as its rows leave them."""
        if self._proposed:
            return self._apply_audit_rows(numberings, rows)
        rows = [row for row in rows if not is_of_unlabelled_object(row)]  # they hold no label
        instances = self._apply_ordinary_rows(numberings, rows)
        predicted_rows = [row for row in rows if is_predicted(row)]
        return self._apply_predictions(instances, predicted_rows, numberings.boxes)

    def skipped(self) -> list[str]:
        """Return a sentence for each reason why rows were passed over so far."""
        return [f"{count:,} {reason}" for reason, count in self._skipped.items() if count]

    def _apply_audit_rows(self, numberings: Numberings, rows: Sequence[PointRow]) -> Instances:
        audit_rows = AuditRows(self._reader, numberings, self._replace, self._skipped)
        fixes = audit_rows.fixes(rows)
        given = self._reader.instances(fixes.points, Author.ACCEPTED)
        instances = _with_given_points(
            numberings.instances, given, dict(enumerate(numberings.keys))
        )
        for key in fixes.removed_keys:
            if has_twin(by_key(instances)[key], instances):
                instances = tuple(one for one in instances if one.key != key)
            else:
                self._skipped[SkipReason.NO_TWIN] += 1
        for new, _ in self._reader.instances(fixes.added, Author.ACCEPTED).values():
            if any(is_same_object(new.points, one.points) for one in instances):
                self._skipped[SkipReason.HAS_LABEL] += 1
            elif not new.track and self._has_choice_of_tracks(instances):
                self._skipped[SkipReason.NO_TRACK] += 1
            else:
                instances = with_object(instances, new, numberings.boxes)
        return instances

    def _apply_ordinary_rows(self, numberings: Numberings, rows: Sequence[PointRow]) -> Instances:
        given = self._reader.instances([row for row in rows if not is_predicted(row)], Author.USER)
        try:
            keys = numberings.resolve({number: each.instance for number, each in given.items()})
        except AmbiguousNumbers as doubt:
            doubtful_rows = [row for row in rows if row.instance in doubt.numbers]
            raise self._reader.image_error(doubtful_rows, doubt.cause) from None
        instances = _with_given_points(numberings.instances, given, keys)

        new_numbers = [number for number in given if keys[number] is None]
        without_track = [number for number in new_numbers if not given[number].instance.track]
        if without_track and self._has_choice_of_tracks(instances):
            cause = f"add a column track that says which of {', '.join(self._source.tracks)} it is"
            doubtful_rows = [row for row in rows if row.instance in without_track]
            raise self._reader.image_error(doubtful_rows, cause)
        return instances

    def _has_choice_of_tracks(self, instances: Instances) -> bool:
        """Whether an instance without a track could be any of several of the set's individuals."""
        free_tracks = set(self._source.tracks) - {instance.track for instance in instances}
        return len(free_tracks) > 1

    def _apply_predictions(
        self, old: Instances, rows: Sequence[PointRow], boxes: Mapping[int, Box]
    ) -> Instances:
        given = self._reader.instances(rows, Author.ACCEPTED)
        predicted = [each.instance for each in given.values()]
        matches = match_shapes([one.points for one in old], [one.points for one in predicted])
        unmatched = [one for number, one in enumerate(predicted) if number not in matches]
        waiting = {
            one.key: boxes[one.key] for one in old if one.key in boxes and not one.present.any()
        }
        box_matches = match_boxes(waiting, [one.points for one in unmatched])
        in_boxes = {key: unmatched[number] for key, number in box_matches.items()}
        unmatched = [
            one for number, one in enumerate(unmatched) if number not in box_matches.values()
        ]

        # An instance with neither points nor a box has no position to match by, so it gets a
        # prediction only where there is just one of each.
        empty_count = sum(not one.present.any() and one.key not in waiting for one in old)
        if unmatched and empty_count and (empty_count > 1 or len(unmatched) > 1):
            self._skipped[SkipReason.AMBIGUOUS] += len(unmatched)
            unmatched = []

        instances = []
        for instance, match in zip(old, matches, strict=True):
            if instance.key in in_boxes:
                instance = self._with_prediction(instance, in_boxes[instance.key])
            elif unmatched and not instance.present.any() and instance.key not in waiting:
                instance = self._with_prediction(instance, unmatched.pop())
            elif match is not None:
                instance = self._with_prediction(instance, predicted[match])
            instances.append(instance)
        return (*instances, *self._predictions_to_add(old, unmatched, bool(waiting)))

    def _with_prediction(self, instance: Instance, prediction: Instance) -> Instance:
        is_taken = prediction.present
        if not self._replace:
            is_taken = prediction.present & ~instance.present
        self._skipped[SkipReason.LABELLED] += int((prediction.present & ~is_taken).sum())
        placed = instance.placed(is_taken, prediction.points[is_taken], Author.ACCEPTED)
        return placed.marked(is_taken & (prediction.states == State.OCCLUDED), State.OCCLUDED)

    def _predictions_to_add(
        self, old: Instances, unmatched: list[Instance], has_boxes: bool
    ) -> list[Instance]:
        """Choose which of the predictions that match no label become new instances."""
        # In a labelled image, what the labeller passed over is as likely a false find as a gap.
        if not self._replace and (has_boxes or any(instance.present.any() for instance in old)):
            self._skipped[SkipReason.UNMATCHED] += len(unmatched)
            return []
        if self._has_choice_of_tracks((*old, *unmatched)):
            with_track = [instance for instance in unmatched if instance.track]
            self._skipped[SkipReason.NO_TRACK] += len(unmatched) - len(with_track)
            return with_track
        return unmatched


def _with_given_points(
    old: Instances, given: Mapping[int, TableInstance], keys: KeysByNumber
) -> Instances:
    """Set the points that the table lists, and add the instances that are new."""
    instances = by_key(old)
    for number, (new, listed) in given.items():
        key = keys[number]
        before = new.marked(listed, State.MISSING) if key is None else instances[key]
        # A point that the table has merely rounded keeps its exact position and its author.
        is_same = same_positions(before.points, new.points)
        exact = with_points_from(new, is_same, before)
        after = Instance.of(exact.points, new.states, exact.authors)
        instances[before.key] = with_points_from(before, listed, after)
    return tuple(instances.values())
