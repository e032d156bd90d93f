"""The reasons why `apply` passes over rows of a table."""

from enum import StrEnum


class SkipReason(StrEnum):
    """Why rows were passed over. In a message, each value follows a count."""

    LABELLED = "predicted points left as labelled; --replace takes them"
    UNMATCHED = "predicted instances match no label in a labelled image; --replace adds them"
    STALE = "proposals are for labels that have changed since the audit; --replace takes them"
    APPLIED = "proposals are in the labels already"
    NO_TWIN = "instances are no longer labelled twice, and stay"
    HAS_LABEL = "objects have got a label since the audit"
    AMBIGUOUS = "predicted instances could belong to any of several records without points"
    NO_TRACK = "predicted instances name no individual; add a column track"
    SWITCH = "identity switches are left; mend them in the window, or with `swap`"
