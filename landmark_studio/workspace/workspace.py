"""An open data set."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

from landmark_studio.formats import open_source
from landmark_studio.formats.reordered import file_order
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Dataset, Edit, Instances, Sample, Scheme, builtin_scheme
from landmark_studio.labels.differences import Difference, differences, labels_of
from landmark_studio.labels.merge import Conflict, Side, laid_over
from landmark_studio.labels.proposals import with_proposals
from landmark_studio.media.images import ImagesNotFound
from landmark_studio.support.errors import StudioError
from landmark_studio.support.progress import Progress, silent, tracked
from landmark_studio.support.wording import counted
from landmark_studio.workspace import undo
from landmark_studio.workspace.draft import Draft
from landmark_studio.workspace.editing import checked
from landmark_studio.workspace.following import images as following
from landmark_studio.workspace.following import reopening
from landmark_studio.workspace.history import Correction, corrections
from landmark_studio.workspace.journal import Journal
from landmark_studio.workspace.journalled_source import View
from landmark_studio.workspace.options import MarkKind, Mode
from landmark_studio.workspace.remembered.choices import (
    open_as_chosen,
    remember,
    remember_if_emptied,
)
from landmark_studio.workspace.save import restoring, saving
from landmark_studio.workspace.save.image_saves import change_of
from landmark_studio.workspace.stranded import Stranded, discard_stranded, find_stranded
from landmark_studio.workspace.training_set import training_set

ASSUMED = OpenOptions()
STARTER_SCHEME = "starter-face"
# The kinds of mark that are undo steps, with the titles of making one and of taking it away.
DECISIONS: dict[str, tuple[str, str]] = {
    MarkKind.EXCLUDED: ("Leave the image out", "Take the image in again"),
    MarkKind.KEPT: ("Keep the label", "Raise the label again"),
}
_FEW_CHANGES = 50  # instances of one image
_DRAFTS: dict[Mode, Callable[[View], Draft]] = {Mode.FRESH: Draft, Mode.APPLY: Draft.left_by_apply}


class Workspace:
    """The labels of a data set with the edits that are not yet saved. Safe from any thread."""

    def __init__(self, path: Path, options: OpenOptions, draft: Draft) -> None:
        self.path, self.options = path, options
        self._draft, self._view, self._journal = draft, draft.view, draft.journal
        self._marks: dict[str, dict[str, Any]] = {}
        self._listed = frozenset[str]()
        self._stranded: list[Stranded] | None = None
        self._stepping = threading.RLock()  # a large undo takes many turns at the journal

    @classmethod
    def open(
        cls, path: str | PathLike[str], options: OpenOptions = ASSUMED, mode: Mode | str = Mode.EDIT
    ) -> Self:
        """Open a folder, a label file or one image. Opening writes nothing beside the data.

        `mode` says which unsaved edits it starts with; its name as a string will do.
        """
        path = Path(path).absolute()
        mode = Mode(mode)
        source, settled = open_as_chosen(path, options)
        if mode is Mode.EDIT and options != ASSUMED:
            remember(path, source, settled)
        view = View(
            Journal(source.root, copy=mode is Mode.LOOK), reopening.as_ordered(source, settled)
        )
        with suppress(StudioError):  # on a full disk the set must still open, to be exported
            following.follow_label_file(view)
        scheme = view.fuller_scheme() or (None if source.scheme else builtin_scheme(STARTER_SCHEME))
        if scheme and settled.scheme is None:
            source = open_source(path, replace(settled, scheme=scheme))
            view.use(reopening.as_ordered(source, settled))
        with suppress(StudioError):
            following.follow_landmarks(view)
        draft = _DRAFTS.get(mode, Draft.resume)(view)
        with suppress(StudioError):
            saving.finish(draft, mend=False)
            reopening.follow_images(draft)
            undo.finish_replay(draft)
        return cls(path, settled, draft)

    def close(self) -> None:
        """Unsaved edits stay in the journal."""
        if self._draft.number is not None and not self._journal.is_copy:
            with suppress(StudioError):  # it can wait for the next time
                self._view.store.steps.fold(self._draft.number)
                self._journal.shrink()
        self._journal.close()
        self._draft.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def source(self) -> Source:
        return self._view.source

    @property
    def scheme(self) -> Scheme:
        return self.source.scheme

    @property
    def images(self) -> Sequence[str]:
        return self.source.images

    @property
    def revision(self) -> int:
        """Grows whenever the labels or marks may have changed."""
        return self._draft.revision

    @property
    def unsaved(self) -> set[str]:
        """The images whose confirmed labels differ from the files. Live: copy it to iterate."""
        return self._draft.unsaved

    @property
    def touched(self) -> Collection[str]:
        """The images that were edited or have proposals. Live: copy it to iterate."""
        return self._draft.touched

    def instances(self, image: str) -> Instances:
        """With unsaved edits and proposals. Raises `StudioError` if the label file is broken."""
        with self._journal.guard:
            return self._draft.merged(image).instances

    def saved_instances(self, image: str) -> Instances:
        """As in the files, with the same keys as `instances`."""
        with self._journal.guard:
            return self._draft.reading(image).instances

    def keys_as_exported(self, image: str) -> list[int]:
        """Of the instances that an export would list, which has the edits of every window."""
        with self._journal.guard:
            stored, drafts = self.saved_instances(image), self._view.store.drafts
            changes: dict[int, Difference] = {}
            for number in drafts.numbers():
                changes |= drafts.changes(number, image)
        return [one.key for one in labels_of(laid_over(stored, changes), stored)]

    def has_labels(self, image: str) -> bool:
        """Counting unsaved edits, and opening no label file that was not edited."""
        if image in self.touched:
            with suppress(StudioError):
                return self.sample(image).is_labelled
        return self.source.has_labels(image)

    def sample(self, image: str, *, empty: bool = False) -> Sample:
        """The image with its confirmed labels, and if `empty` the stored ones without points."""
        # Reading a whole set must not keep the window waiting, and most images have no edits.
        with self._journal.guard if image in self.touched else nullcontext():
            reading = self._draft.reading(image, remember=False)
            instances = self._draft.laid_over(image, reading).instances
        labels = labels_of(instances, reading.instances if empty else ())
        return Sample(image, self.source.reference(image), labels)

    def dataset(
        self,
        progress: Progress = silent,
        problems: list[str] | None = None,
        *,
        empty: bool = False,
        only: Sequence[str] | None = None,
    ) -> Dataset:
        """All samples, or `only` some. Broken labels are left out, and told in `problems`."""
        samples, lost = [], []
        if problems is None:
            problems = []
        for image in tracked(self.images if only is None else only, "Reading labels", progress):
            try:
                samples.append(self.sample(image, empty=empty))
            except ImagesNotFound:
                lost.append(image)
            except StudioError as error:
                problems.append(str(error))
        if lost:
            problems.append(
                f"{self.source.path}: the points of {counted(len(lost), 'image')}, such as "
                f"{lost[0]}, cannot be placed without the image; name its folder with --images"
            )
        return Dataset(self.scheme, samples)

    def training_set(
        self, progress: Progress = silent, problems: list[str] | None = None
    ) -> Dataset:
        """The samples that a model learns from: see `training_set`."""
        return training_set(self, progress, problems)

    def refresh(self) -> None:
        """Show what other programs have changed in the files. Unsaved edits stay.

        Raises `SchemeChanged` if the files now have other landmarks: open the set again.
        """
        self._journal.find()
        self._catch_up(thorough=True)
        with self._journal.guard:
            self._draft.forget()

    def stranded(self) -> list[Stranded]:
        """The unsaved edits here that these labels cannot show, such as those to a lost image."""
        if (found := self._stranded) is None:
            found = self._stranded = find_stranded(self._view, self._draft.lost)
        return found

    def discard_stranded(self) -> None:
        """Those that belong to labels which can still be opened stay."""
        self._check_editable()
        if self._journal.folder is not None:
            with self._journal.guard:
                discard_stranded(self._view, self._draft.lost)
                self._draft.lost, self._stranded = set(), None
                self._draft.recount()

    @property
    def journal_damage(self) -> str | None:
        """A sentence on a journal that could not be used, which names its file."""
        return self._journal.damage

    def remarks(self) -> list[str]:
        """A sentence on each reason why edits that were once made are not to be seen."""
        damage = [self.journal_damage] if self.journal_damage else []
        return damage + [each.sentence for each in self.stranded()]

    def apply(self, edit: Edit) -> list[str]:
        """Journal one undo step. Returns a sentence on each thing that the format cannot hold."""
        return self._apply(edit, amend=False)

    def amend(self, edit: Edit) -> list[str]:
        """As `apply`, but joins the last undo step."""
        return self._apply(edit, amend=True)

    def unsupported(self, edit: Edit) -> list[str]:
        """A sentence on each thing that the format could not hold after `edit`."""
        images = edit.images.items()
        return self._unsupported(
            {i: list(differences(self.saved_instances(i), new)) for i, new in images}
        )

    def _unsupported(self, changes: Mapping[str, Collection[Difference]]) -> list[str]:
        sentences: list[str] = []
        for image, found in changes.items():
            labels = {each.key: each.new for each in found}
            try:
                sentences += self.source.fit(change_of(image, self.saved_instances(image), labels))[
                    1
                ]
            except StudioError as error:
                sentences.append(f"This cannot be saved yet: {error}")
        return list(dict.fromkeys(sentences))

    def propose(self, images: Mapping[str, Instances]) -> None:
        """Journal a model's guesses in place of its earlier ones, without an undo step.

        Pass each image's instances with the guesses put in. Labels stay as they are now,
        whatever is passed, so a result that arrives late does no harm.
        """
        self._check_editable()
        with self._draft.writing():
            for image, guesses in images.items():
                self._draft.edit(image, with_proposals(self.instances(image), guesses))

    def undo(self, progress: Progress = silent) -> Edit | None:
        """Take back the last step, saved or not. Returns what was put in place.

        What another program has changed since the step stays.
        """
        return self._replay(False, progress)

    def redo(self, progress: Progress = silent) -> Edit | None:
        return self._replay(True, progress)

    def step_size(self, *, redo: bool) -> int:
        """How many instances the next undo or redo concerns."""
        step = self._view.store.steps.next(self._draft.number, undone=redo)
        return self._view.store.steps.size(step.number) if step else 0

    @property
    def undo_title(self) -> str | None:
        step = self._view.store.steps.next(self._draft.number, undone=False)
        return step.title if step else None

    @property
    def redo_title(self) -> str | None:
        step = self._view.store.steps.next(self._draft.number, undone=True)
        return step.title if step else None

    def save(
        self,
        progress: Progress = silent,
        choices: Mapping[Conflict, Side] | None = None,
        only: Collection[str] | None = None,
    ) -> saving.SaveReport:
        """Write the confirmed edits into the label files. Editing may go on meanwhile.

        Raises `Conflicts` where a file changed too: call again with "mine" or "theirs" for each.
        With `only`, the edits to other images stay unsaved.
        """
        self._check_editable()
        with self._stepping:
            undo.finish_replay(self._draft)
        report = saving.save(self._draft, self._catch_up, progress, choices or {}, only)
        if report.files:
            remember_if_emptied(self.path, self.source)
        return replace(report, notes=(*report.notes, *self.remarks()))

    def leave_for_apply(self, leave: bool) -> None:
        """Say whether the next `apply` goes on from these unsaved edits, and can revise them."""
        self.set_mark(MarkKind.APPLIED, "draft", self._draft.number if leave else None)

    @property
    def can_restore(self) -> bool:
        return restoring.last_save(self._view) is not None

    def restore(self, progress: Progress = silent, *, force: bool = False) -> list[Path]:
        """Put the files back as they were before the last save; repeat to reach the originals.

        Raises `ChangedSinceSave` if that would lose another program's change, unless `force`.
        """
        self._check_editable()
        return restoring.restore(self._draft, self._catch_up, progress, force)

    def set_scheme(self, scheme: Scheme) -> None:
        """Choose the scheme of a folder without labels, or name points that have no names.

        A name that stays keeps its point. If it moves in the list, the files keep their order.
        """
        self._check_editable()
        options, names = replace(self.options, scheme=scheme, order=None), {}
        if self.unsaved or any(map(self.source.has_labels, self.images)):
            if len(scheme) != len(self.scheme):
                counts = f"have {len(self.scheme)} points, and {scheme.title} has {len(scheme)}"
                raise StudioError(f"{self.source.path}: the labels {counts}")
            names = reopening.renamed_landmarks(self.scheme, scheme)
            stored = scheme.reordered([names[name] for name in file_order(self.source)])
            if stored.names != scheme.names:
                options = replace(options, scheme=stored, order=scheme.names)
        source = reopening.as_ordered(open_source(self.path, options), options)
        if source.scheme.names != scheme.names:
            raise StudioError(f"{source.path}: the file names its points, and those names stay")
        remember(self.path, source, options)
        with self._journal.guard:
            frames = self._view.store.frames
            for number, frame in frames.all().items():
                if sorted(frame.scheme.names) == sorted(names):
                    frames.rename_landmarks(number, names)
            self.options = options
            self._view.use(source)
            self._draft.start_afresh()

    def marks(self, kind: str) -> Mapping[str, Any]:
        """Review state of one kind, such as "kept" or "excluded", in the order it was set."""
        if (marks := self._marks.get(kind)) is None:  # else without waiting for a running save
            with self._journal.guard:
                marks = self._marks.setdefault(kind, self._view.store.marks.of_kind(kind))
        return MappingProxyType(marks)

    def set_mark(self, kind: str, key: str, value: Any) -> None:
        """Journal a JSON value, or with None remove it. A review decision is an undo step."""
        self._check_editable()
        if kind in DECISIONS:
            self.apply(Edit(DECISIONS[kind][value is None], {}, {(kind, key): value}))
        elif value is not None or key in self.marks(kind):
            with self._journal.guard:
                self._view.store.marks.set(kind, key, value)
                self._marks = {}
                self._draft.revision += 1

    def history(self) -> Iterator[Correction]:
        """Every correction that stands, point by point, oldest first."""
        return corrections(self._view)

    def _apply(self, edit: Edit, *, amend: bool) -> list[str]:
        self._check_editable()
        draft = self._draft
        with self._stepping, self._journal.guard:
            undo.finish_replay(draft)
            images = {}
            for image, instances in edit.images.items():
                instances = self._checked(image, instances)
                if any(differences(self.instances(image), instances)):
                    images[image] = instances
            marks = {}
            for (kind, key), value in edit.marks.items():
                if (old := self.marks(kind).get(key)) != value:
                    marks[kind, key] = old, value
            if not (images or marks):
                return []
            with draft.writing():
                found = {image: draft.edit(image, instances) for image, instances in images.items()}
                draft.store.steps.extend_marks(draft.record(edit.title, found, amend=amend), marks)
                for (kind, key), (_, value) in marks.items():
                    draft.store.marks.set(kind, key, value)
                    self._marks = {}
            for image in images:
                # Whether there is room for an instance depends on the others, but not in a crowd.
                if len(changes := draft.merged(image).changes) <= _FEW_CHANGES:
                    found[image] = list(changes.values())
        return self._unsupported(found)

    def _checked(self, image: str, instances: Instances) -> Instances:
        now = self.instances(image)
        is_known = now or image in self.touched or self._is_listed(image)
        if not is_known or image in self._draft.lost:
            raise StudioError(f"{self.source.path}: there is no image {image}")
        return checked(image, now, instances, self.saved_instances(image), len(self.scheme))

    def _replay(self, undone: bool, progress: Progress) -> Edit | None:
        with self._stepping:
            edit = undo.replay_next(self._draft, undone=undone, progress=progress)
        with self._journal.guard:
            self._marks = {}
            if edit is not None and self._draft.lost:
                self._stranded = None
        return edit

    def _catch_up(self, *, thorough: bool = False) -> None:
        lost, name = self._draft.lost, self._view.name
        self.path = reopening.catch_up(self._draft, self.path, self.options, thorough=thorough)
        # So that background jobs open the same labels, and see them in the same order.
        source, names = self.source, self.scheme.names
        order = None if names == file_order(source) else names
        self.options = replace(self.options, order=order, pinned=(source.format, source.path))
        with self._journal.guard:
            self._marks, self._listed = {}, frozenset()
        if thorough or lost or self._draft.lost or name != self._view.name:
            self._stranded = None

    def _is_listed(self, image: str) -> bool:
        if image not in self._listed:
            self._listed = frozenset(self.images)
        return image in self._listed

    def _check_editable(self) -> None:
        if self._journal.is_copy:
            raise StudioError(f"{self.path}: opened only to be looked at")
