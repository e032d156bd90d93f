"""A merge that has been worked out in full, and waits for its conflicts to be settled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from landmark_studio.labels import Edit, Instances
from landmark_studio.labels.copies import InstanceMerge
from landmark_studio.labels.differences import by_key, differences
from landmark_studio.labels.merge import Conflict, Side
from landmark_studio.labels.notes import Notes
from landmark_studio.support.errors import StudioError
from landmark_studio.tasks.sharing.start import Start
from landmark_studio.workspace import Workspace
from landmark_studio.workspace.history import Correction, corrections_between
from landmark_studio.workspace.merges import with_merge
from landmark_studio.workspace.notes import notes_mark, notes_on
from landmark_studio.workspace.options import MarkKind

type Choices = Mapping[Conflict, Side]


@dataclass(frozen=True)
class ImageMerge:
    """What a merge does to one image."""

    image: str
    before: Instances
    instances: Sequence[InstanceMerge]
    notes_before: Notes
    notes: Notes
    next_start: Start | None  # from which further work in the hand-over will count

    @property
    def conflicts(self) -> list[Conflict]:
        return [conflict for instance in self.instances for conflict in instance.conflicts]

    @property
    def is_idle(self) -> bool:
        """Whether there is nothing to change, to ask or to remember."""
        has_news = self.conflicts or self.next_start or self.notes != self.notes_before
        return not (has_news or any(differences(self.before, self.settled({}))))

    def settled(self, choices: Choices) -> Instances:
        """Return the image's instances after the merge: mine in their order, then new ones."""
        after = by_key(self.before)
        for instance in self.instances:
            result = instance.settled(choices)
            if result is not None:
                after[result.key] = result
            elif instance.mine is not None:
                del after[instance.mine.key]
        return tuple(after.values())


@dataclass(frozen=True)
class Merge:
    """All that merging another copy would do. `prepare_merge` makes one."""

    name: str  # of the other copy
    hand_over: str | None  # its id, if there is a common start
    images: Sequence[ImageMerge]
    remarks: Sequence[str]  # what the user should know before going ahead

    @cached_property
    def conflicts(self) -> list[Conflict]:
        return [conflict for image in self.images for conflict in image.conflicts]

    @property
    def title(self) -> str:
        return f"Merge {self.name}"

    @property
    def source(self) -> str:
        """What the history gives as the source of the merged points."""
        return f"merge: {self.name}"

    @property
    def noted_images(self) -> list[str]:
        """The images whose notes or flags change."""
        return [each.image for each in self.images if each.notes != each.notes_before]

    def corrections(self, choices: Choices) -> Iterator[Correction]:
        """Yield each point that changes."""
        for each in self.images:
            after = each.settled(choices)
            yield from corrections_between(each.image, each.before, after, self.title, self.source)

    def edit(self, workspace: Workspace, choices: Choices) -> Edit:
        """Make the edit that does the merge.

        Mine stays in a conflict without a choice. Raises `StudioError` if the labels
        have changed since the merge was worked out.
        """
        images = {}
        marks: dict[tuple[str, str], Any] = {}
        logs = workspace.marks(MarkKind.MERGED)
        for each in self.images:
            has_changed = any(differences(each.before, workspace.instances(each.image)))
            if has_changed or notes_on(workspace, each.image) != each.notes_before:
                cause = "has changed since the merge was worked out; reload, and merge again"
                raise StudioError(f"{each.image}: {cause}")
            after = each.settled(choices)
            if any(differences(each.before, after)):
                images[each.image] = after
            marks |= notes_mark(each.image, each.notes)
            if self.hand_over and each.next_start:
                start = each.next_start.to_json() | {"landmarks": list(workspace.scheme.names)}
                log = logs.get(each.image, ())
                marks[MarkKind.MERGED, each.image] = with_merge(
                    log, self.hand_over, start, workspace.last_save
                )
        return Edit(self.title, images, marks, self.source)
