"""Taking one change back out of a text that another program may have edited since.

This is a three-way merge. It works on tokens (numbers, words and punctuation) and not on lines,
because the other program may have laid out the text anew, or spelled its numbers differently.
"""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from landmark_studio.formats.syntax.text import Span, spliced

if TYPE_CHECKING:
    from difflib import SequenceMatcher

_TOKEN = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|\S")
_MOST_TOKENS_MATCHED_EXACTLY = 2000  # exact matching takes quadratic time

type _TokenValue = float | str


class _Hunk(NamedTuple):
    """A stretch of tokens that a change altered: their indices after it, and before it."""

    after: range
    before: range


def revert_change(now: str, before: str, after: str) -> str:
    """Return `now` without the change from `before` to `after`. Later changes stay."""
    if now == after:
        return before
    if before == after:
        return now
    before_tokens = list(_TOKEN.finditer(before))
    now_tokens = list(_TOKEN.finditer(now))
    after_values = token_values(after)
    now_values = token_values(now)
    index_now = _match_tokens(after_values, now_values)

    def is_untouched(index: int) -> bool:
        return index in index_now and after_values[index] == now_values[index_now[index]]

    token_edits: list[tuple[Span, str]] = []  # each replaces one token by one
    block_edits: list[tuple[Span, str]] = []  # each adds or removes tokens
    all_blocks_fit = True
    for hunk in _hunks(_TOKEN.findall(after), _TOKEN.findall(before)):
        if len(hunk.after) == len(hunk.before):
            for index, old_index in zip(hunk.after, hunk.before, strict=True):
                if is_untouched(index):
                    span = now_tokens[index_now[index]].span()
                    token_edits.append((span, before_tokens[old_index][0]))
            continue
        left = index_now.get(hunk.after.start - 1)
        right = index_now.get(hunk.after.stop)
        if left is None or right is None or right - left != len(hunk.after) + 1:
            all_blocks_fit = False
            continue
        all_blocks_fit &= all(map(is_untouched, hunk.after))
        start, end = _between(before_tokens, hunk.before.start - 1, hunk.before.stop, len(before))
        block_edits.append((_between(now_tokens, left, right, len(now)), before[start:end]))
    if not all_blocks_fit:  # some blocks without the others could leave a bracket open
        block_edits = []
    return spliced(now, token_edits + block_edits)


def token_values(text: str) -> list[_TokenValue]:
    """Split a text into tokens, with each number as its value, so that 1.0 equals 1."""
    return [_value(token) for token in _TOKEN.findall(text)]


def _value(token: str) -> _TokenValue:
    try:
        return token if token.isalpha() else float(token)
    except ValueError:
        return token


def _hunks(after: list[str], before: list[str]) -> list[_Hunk]:
    if _differ_in_numbers_only(list(map(_value, after)), list(map(_value, before))):
        changed = [index for index in range(len(after)) if after[index] != before[index]]
        return [_Hunk(range(index, index + 1), range(index, index + 1)) for index in changed]
    return [
        _Hunk(range(start, end), range(old_start, old_end))
        for kind, start, end, old_start, old_end in _matcher(after, before).get_opcodes()
        if kind != "equal"
    ]


def _match_tokens(one: list[_TokenValue], other: list[_TokenValue]) -> dict[int, int]:
    """Map indices in `one` to those in `other`, including the places just beyond both ends."""
    matches = {-1: -1, len(one): len(other)}
    if _differ_in_numbers_only(one, other):
        return matches | {index: index for index in range(len(one))}
    for start, other_start, length in _matcher(one, other).get_matching_blocks():
        matches |= {start + step: other_start + step for step in range(length)}
    return matches


def _differ_in_numbers_only(one: list[_TokenValue], other: list[_TokenValue]) -> bool:
    return len(one) == len(other) and all(
        a == b or (isinstance(a, float) and isinstance(b, float))
        for a, b in zip(one, other, strict=True)
    )


def _matcher(one: Sequence[_TokenValue], other: Sequence[_TokenValue]) -> SequenceMatcher:
    from difflib import SequenceMatcher  # seldom needed, so not imported at launch

    return SequenceMatcher(None, one, other, autojunk=len(one) > _MOST_TOKENS_MATCHED_EXACTLY)


def _between(tokens: list[re.Match[str]], left: int, right: int, text_length: int) -> Span:
    """Return all that lies between two tokens, either of which may be beyond the text's end."""
    start = tokens[left].end() if left >= 0 else 0
    end = tokens[right].start() if right < len(tokens) else text_length
    return start, end
