"""An open data set."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, Self

from landmark_studio.errors import StudioError
from landmark_studio.formats import ImagesNotFound, open_source
from landmark_studio.formats.source import OpenOptions, Source
from landmark_studio.labels import Dataset, Edit, Instances, Sample, Scheme, builtin_scheme
from landmark_studio.progress import Progress, silent, tracked
from landmark_studio.wording import counted
from landmark_studio.workspace import restoring, saving
from landmark_studio.workspace.choices import open_as_chosen, remember, remember_if_emptied
from landmark_studio.workspace.draft import APPLIED, Draft
from landmark_studio.workspace.history import Correction, corrections
from landmark_studio.workspace.journal import Journal
from landmark_studio.workspace.merge import Conflict, Side, by_key, labels_of
from landmark_studio.workspace.proposals import with_proposals
from landmark_studio.workspace.view import View

Mode = Literal["edit", "look", "fresh", "apply"]
ASSUMED = OpenOptions()
STARTER_SCHEME = "starter-face"
_DRAFTS: dict[Mode, Callable[[View], Draft]] = {"fresh": Draft, "apply": Draft.left_by_apply}


class Workspace:
    """The labels of a data set with the edits that are not yet saved. Safe from any thread."""

    def __init__(self, path: Path, options: OpenOptions, draft: Draft) -> None:
        self.path, self.options = path, options
        self._draft, self._view, self._journal = draft, draft.view, draft.journal
        self._marks: dict[str, dict[str, Any]] = {}
        self._listed = frozenset[str]()

    @classmethod
    def open(
        cls, path: str | PathLike[str], options: OpenOptions = ASSUMED, mode: Mode = "edit"
    ) -> Self:
        """Open a folder, a label file or one image. Opening writes nothing beside the data.

        "edit" takes up the unsaved edits that no other window has, and remembers `options`.
        "look" shows the unsaved edits of all windows, and cannot change anything.
        "fresh" starts from the files alone, so that it saves only its own edits.
        "apply" adds to those the edits that an earlier `apply` has left: see `leave_for_apply`.
        """
        path = Path(path).absolute()
        source, settled = open_as_chosen(path, options)
        if mode == "edit" and options != ASSUMED:
            remember(path, source, settled)
        view = View(Journal(source.root, copy=mode == "look"), source)
        scheme = view.fuller_scheme() or (None if source.scheme else builtin_scheme(STARTER_SCHEME))
        if scheme and settled.scheme is None:
            view.source = open_source(path, replace(settled, scheme=scheme))
        draft = _DRAFTS.get(mode, Draft.resume)(view)
        with suppress(StudioError):  # on a full disk the set must still open, to be exported
            saving.finish(draft, mend=False)
        return cls(path, settled, draft)

    def close(self) -> None:
        """Unsaved edits stay in the journal."""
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
            return self._draft.disk(image)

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
            instances, base, _ = self._draft.merged(image, remember=False)
        labels = labels_of(instances, base if empty else ())
        load = self.source.loader(image)
        return Sample(image, load, labels, load.path)

    def dataset(
        self,
        progress: Progress = silent,
        problems: list[str] | None = None,
        *,
        empty: bool = False,
        only: Sequence[str] | None = None,
    ) -> Dataset:
        """All samples, or `only` some. Broken labels are left out, and told in `problems`."""
        samples, lost, problems = [], [], [] if problems is None else problems
        for image in tracked(only or self.images, "Reading labels", progress):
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
        """The labelled samples, without the images that are marked "excluded"."""
        excluded = self.marks("excluded")
        samples = self.dataset(progress, problems).labelled().samples
        return Dataset(self.scheme, [sample for sample in samples if sample.image not in excluded])

    def refresh(self) -> None:
        """Show what other programs have changed in the files. Unsaved edits stay."""
        self.source.refresh()
        with self._journal.guard:
            self._journal.find()
            self._marks = {}
            self._draft.forget()

    def apply(self, edit: Edit) -> list[str]:
        """Journal one undo step. Returns a sentence on each thing that the format cannot hold."""
        return self._apply(edit, amend=False)

    def amend(self, edit: Edit) -> list[str]:
        """As `apply`, but joins the last undo step."""
        return self._apply(edit, amend=True)

    def unheld(self, edit: Edit) -> list[str]:
        """A sentence on each thing that the format could not hold after `edit`."""
        sentences: list[str] = []
        for image, instances in edit.images.items():
            try:
                change = saving.change_of(image, self.saved_instances(image), instances)
                sentences += self.source.fit(change)[1]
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
                now, base, _ = self._draft.merged(image)
                self._draft.put(image, base, with_proposals(now, guesses))

    def undo(self) -> Edit | None:
        """Take back the last step, saved or not. Returns what was put in place."""
        with self._journal.guard:
            return self._draft.replay(undone=False)

    def redo(self) -> Edit | None:
        with self._journal.guard:
            return self._draft.replay(undone=True)

    @property
    def undo_title(self) -> str | None:
        return step[1] if (step := self._draft.step(undone=False)) else None

    @property
    def redo_title(self) -> str | None:
        return step[1] if (step := self._draft.step(undone=True)) else None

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
        report = saving.save(self._draft, progress, choices or {}, only)
        if report.files:
            remember_if_emptied(self.path, self.source)
        return report

    def leave_for_apply(self, leave: bool) -> None:
        """Say whether the next `apply` goes on from these unsaved edits, and can revise them."""
        self.set_mark(APPLIED, "draft", self._draft.number if leave else None)

    @property
    def can_restore(self) -> bool:
        return restoring.last_save(self._view) is not None

    def restore(self, progress: Progress = silent, *, force: bool = False) -> list[Path]:
        """Put the files back as they were before the last save; repeat to reach the originals.

        Raises `ChangedSinceSave` if that would lose another program's change, unless `force`.
        """
        self._check_editable()
        return restoring.restore(self._draft, progress, force)

    def set_scheme(self, scheme: Scheme) -> None:
        """Choose the scheme of a folder without labels, or name points that have no names."""
        options = replace(self.options, scheme=scheme)
        is_labelled = self.unsaved or any(map(self.source.has_labels, self.images))
        if is_labelled and len(scheme) != len(self.scheme):
            counts = f"have {len(self.scheme)} points, and {scheme.title} has {len(scheme)}"
            raise StudioError(f"{self.source.path}: the labels {counts}")
        source = open_source(self.path, options)
        if source.scheme.names != scheme.names:
            raise StudioError(f"{source.path}: the file names its points, and those names stay")
        remember(self.path, source, options)
        with self._journal.guard:
            self.options, self._view.source = options, source
            self._draft.forget()

    def marks(self, kind: str) -> Mapping[str, Any]:
        """Review state of one kind, such as "kept" or "excluded", in the order it was set."""
        if (marks := self._marks.get(kind)) is None:  # else without waiting for a running save
            with self._journal.guard:
                marks = self._marks.setdefault(kind, self._view.marks(kind))
        return MappingProxyType(marks)

    def set_mark(self, kind: str, key: str, value: Any) -> None:
        """Journal a JSON value, or with None remove it."""
        self._check_editable()
        with self._journal.guard:
            marks = dict(self.marks(kind))  # a copy, since other threads may be reading
            if marks.pop(key, None) is not None or value is not None:
                self._view.set_mark(kind, key, value)
                self._marks[kind] = marks if value is None else marks | {key: value}
                self._draft.revision += 1

    def history(self) -> Iterator[Correction]:
        """Every correction that stands, point by point, oldest first."""
        return corrections(self._view)

    def _apply(self, edit: Edit, *, amend: bool) -> list[str]:
        self._check_editable()
        with self._journal.guard:
            images = {
                image: tuple(instances)
                for image, instances in edit.images.items()
                if self._is_change(image, instances)
            }
            if images:
                self._draft.apply(Edit(edit.title, images), amend=amend)
        return self.unheld(Edit(edit.title, images))

    def _is_change(self, image: str, instances: Instances) -> bool:
        """Also refuses what must never enter the journal."""
        now = self.instances(image)
        if not now and image not in self.touched and not self._is_listed(image):
            raise StudioError(f"{self.source.path}: there is no image {image}")
        old = by_key(now)
        if len(by_key(instances)) < len(instances):
            raise StudioError(f"{image}: two instances have the same key")
        for one in instances:
            if len(one) != len(self.scheme):
                raise StudioError(
                    f"{image}: {len(one)} points, where the set has {len(self.scheme)}"
                )
            if one.key in old and (one.proposed & old[one.key].confirmed().present).any():
                raise StudioError(f"{image}: a proposal cannot take the place of a label")
        return len(now) != len(instances) or any(
            a.key != b.key or a != b or (a.authors != b.authors).any()
            for a, b in zip(now, instances, strict=True)
        )

    def _is_listed(self, image: str) -> bool:
        if image not in self._listed:
            self._listed = frozenset(self.images)
        return image in self._listed

    def _check_editable(self) -> None:
        if self._journal.is_copy:
            raise StudioError(f"{self.path}: opened only to be looked at")
