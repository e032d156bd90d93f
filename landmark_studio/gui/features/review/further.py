"""Going on below the audit's threshold, and telling when the finds have dried up."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtCore import QObject

from landmark_studio.assist.review.decisions import Status, id_of
from landmark_studio.assist.review.ranking import BELOW_THRESHOLD, further_suspects
from landmark_studio.gui.features.context import FeatureContext
from landmark_studio.gui.features.review.queue import ReviewQueue
from landmark_studio.support.wording import counted

AT_A_TIME = 10  # suspects that one step lists, and that the recent finds are counted over


def recent_finds(queue: ReviewQueue) -> str:
    """Say how many of the reviewed suspects that come last in the list needed a correction."""
    recent = list(islice(_decisions_from_the_end(queue), AT_A_TIME))
    if not recent:
        return ""
    corrected = recent.count(Status.CORRECTED)
    if not corrected and len(recent) == AT_A_TIME:
        return f"The finds have dried up: none in the last {AT_A_TIME}."
    if len(recent) == 1:
        return f"The last one needed {'a' if corrected else 'no'} correction."
    return f"{corrected} of the last {len(recent)} needed a correction."


def _decisions_from_the_end(queue: ReviewQueue) -> Iterator[Status]:
    """Yield the statuses of the reviewed suspects. A group's corrections are one find."""
    groups = queue.audit.conventions if queue.audit else ()
    group_of = {member: number for number, each in enumerate(groups) for member in each.members}
    found_groups = set()
    for suspect in reversed(queue.suspects):
        status = queue.status(suspect)
        group = group_of.get(queue.audited_id(suspect))
        if status is Status.CORRECTED and group is not None:
            if group in found_groups:
                continue
            found_groups.add(group)
        if status is not Status.OPEN:
            yield status


class FurtherSuspects(QObject):
    """Lists the next instances of the ranking, each time that the user asks for more."""

    def __init__(self, context: FeatureContext) -> None:
        super().__init__(context.page)
        self._session = context.session
        self._queue = context.get(ReviewQueue)
        self._queue.revised.connect(self._store)

    @property
    def is_possible(self) -> bool:
        """Whether the audit is complete, and has ranked instances that are not listed yet."""
        audit = self._queue.audit
        return bool(audit and audit.is_complete and len(self._queue.suspects) < len(audit.scores))

    def list_more(self) -> None:
        queue = self._queue
        workspace = self._session.workspace
        assert queue.audit is not None
        listed = set(map(id_of, queue.suspects))
        more = list(islice(further_suspects(workspace, queue.audit, listed), AT_A_TIME))
        if not more:
            self._session.messages.tell("This is the end of the ranking.")
            return
        queue.extend(more)
        self._store()
        self._session.messages.tell(f"Listed {counted(len(more), 'more label')}.")

    def _store(self) -> None:
        from landmark_studio.assist.review.stored_audit import store_further_suspects

        further = [each for each in self._queue.suspects if each.reason == BELOW_THRESHOLD]
        store_further_suspects(self._session.workspace, further)
