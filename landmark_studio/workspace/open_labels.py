"""The part of `Workspace` that reads labels and marks."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from landmark_studio.formats.source import PredictedTracks, Source
from landmark_studio.labels import Dataset, Instance, Instances, Sample, Scheme
from landmark_studio.labels.differences import Difference, labels_to_save
from landmark_studio.labels.merge import with_changes
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, with_progress
from landmark_studio.support.wording import counted
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.editing import DraftEditor
from landmark_studio.workspace.history import Correction, corrections
from landmark_studio.workspace.options import UNIT_MARK, MarkKind
from landmark_studio.workspace.stored_scheme import StoredScheme


class OpenLabels:
    """The label files with the unsaved edits over them. Any thread may read them."""

    def __init__(self, path: Path, draft: Draft) -> None:
        self.path = path
        self._draft = draft
        self._journal = draft.journal
        self._editor = DraftEditor(draft)
        self._stored_scheme = StoredScheme.load(draft.tables.marks)
        # Marks belong to no draft, so a workspace without the edits of others must ignore these.
        self._has_track_edits = draft.source.holds_predictions

    @property
    def source(self) -> Source:
        """The label files as they are on disk."""
        return self._draft.source

    @property
    def folder(self) -> Path:
        """The folder of the labels, or the one around it by which the set was opened."""
        root = self.source.root
        return self.path if self.path in root.parents else root

    @property
    def scheme(self) -> Scheme:
        return self.source.scheme

    @property
    def added_landmarks(self) -> list[int]:
        """The indices of the landmarks that came after the labels, which may still lack them."""
        added = set(self._stored_scheme.added if self._stored_scheme else ())
        return [index for index, name in enumerate(self.scheme.names) if name in added]

    @property
    def images(self) -> Sequence[str]:
        """The names of all images, labelled or not."""
        return self.source.images

    @property
    def revision(self) -> int:
        """A number that grows whenever the labels or marks may have changed."""
        return self._draft.revision

    @property
    def unsaved(self) -> set[str]:
        """The images that a save would write. Edits change it, so iterate a copy."""
        tracks = self.unsaved_tracks
        return {*self._draft.unsaved, *tracks} if tracks else self._draft.unsaved

    @property
    def has_unsaved_labels(self) -> bool:
        """Whether a save would write more than `unsaved_tracks`."""
        return bool(self._draft.unsaved)

    @property
    def unsaved_tracks(self) -> PredictedTracks:
        """The tracks that the predictions in the label file are to get."""
        return self._editor.unsaved_tracks() if self._has_track_edits else {}

    def predicted(self, image: str) -> dict[str, Instance]:
        """Return the label file's predictions for an image by id, with their `unsaved_tracks`."""
        tracks = self.unsaved_tracks.get(image, {})
        return {
            id: replace(prediction, track=tracks[id]) if id in tracks else prediction
            for id, prediction in self.source.predicted(image).items()
        }

    @property
    def touched(self) -> Collection[str]:
        """The images that were edited or have proposals. Edits change it, so iterate a copy."""
        return self._draft.touched

    def instances(self, image: str) -> Instances:
        """Return an image's instances with its unsaved edits and proposals.

        Raises `StudioError` if its label file is broken.
        """
        with self._journal.mutex:
            return self._draft.merged(image).instances

    def saved_instances(self, image: str) -> Instances:
        """Return an image's instances as the files have them, with the keys of `instances`."""
        with self._journal.mutex:
            return self._draft.snapshot(image).instances

    def former_instance(self, image: str, key: int) -> Instance | None:
        """Return an edited record as the files last had it, even if it has since been removed."""
        with self._journal.mutex:
            return self._draft.tables.records.instances(image).get(key)

    def keys_as_exported(self, image: str) -> list[int]:
        """Return the keys of the instances in an export, which has the edits of every window."""
        changes: dict[int, Difference] = {}
        with self._journal.mutex:
            stored = self.saved_instances(image)
            drafts = self._draft.tables.drafts
            for number in drafts.numbers():
                changes |= drafts.changes(number, image)
        return [label.key for label in labels_to_save(with_changes(stored, changes), stored)]

    def has_labels(self, image: str) -> bool:
        """Whether the image has labels, saved or not. Only an edited image's file is opened."""
        if image in self.touched:
            with suppress(StudioError):
                return self.sample(image).is_labelled
        return self.source.has_labels(image)

    def labelled_images(self) -> set[str]:
        """Return the images that have labels, saved or not."""
        touched = set(self.touched)
        return (self.source.labelled_images() - touched) | set(filter(self.has_labels, touched))

    def sample(self, image: str, *, empty: bool = False) -> Sample:
        """Return the image with its labels, saved or not, and without proposals.

        With `empty`, instances that the file has without any point are included.
        """
        # Reading a whole set must not keep the window waiting, and most images have no edits.
        instances = stored = self._draft.never_edited(image)
        if instances is None or stored is None:
            with self._journal.mutex if image in self.touched else nullcontext():
                snapshot = self._draft.snapshot(image, cache=False)
                instances = self._draft.merged_with(image, snapshot).instances
            stored = snapshot.instances
        labels = labels_to_save(instances, stored if empty else ())
        return Sample(image, self.source.reference(image), labels)

    def dataset(
        self,
        progress: Progress = silent,
        problems: list[str] | None = None,
        *,
        empty: bool = False,
        only: Sequence[str] | None = None,
    ) -> Dataset:
        """Return the `sample` of every image, or `only` of some. See `without_blank_frames`.

        Labels that cannot be read are left out, and a sentence on why is appended to `problems`.
        """
        if problems is None:
            problems = []
        samples = []
        not_found = []
        images = self.without_blank_frames(self.images) if only is None else only
        for image in with_progress(images, "Reading labels", progress):
            try:
                samples.append(self.sample(image, empty=empty))
            except ImagesNotFound:
                not_found.append(image)
            except StudioError as error:
                problems.append(str(error))
        if not_found:
            problems.append(
                f"{self.source.path}: the points of {counted(len(not_found), 'image')}, such as "
                f"{not_found[0]}, cannot be placed without the image; name its folder with --images"
            )
        return Dataset(self.scheme, samples)

    def without_blank_frames(self, images: Sequence[str]) -> Sequence[str]:
        """Leave out the frames that have neither labels nor edits, as most in a video do."""
        source = self.source
        if not source.holds_frames:
            return images
        in_use = source.labelled_images().union(self.touched)
        return [image for image in images if image in in_use or not source.frame_of(image)]

    def marks(self, kind: MarkKind | str) -> Mapping[str, Any]:
        """Return the marks of one kind by key, in the order in which they were set."""
        return self._editor.marks(kind)

    @property
    def unit(self) -> str | None:
        """The unit of length that the specimens' scales are in, if the user has named it."""
        kind, key = UNIT_MARK
        return self.marks(kind).get(key)

    def history(self) -> Iterator[Correction]:
        """Yield every correction that was not undone, point by point, oldest first."""
        return corrections(self._draft.tables.steps)
