"""Where in a label file to put back the text that an earlier save took out.

A record's text is one or more *pieces*, each an item of some list in the file: a row, a JSON
object, an XML element. A piece's *place* is its index in that list, which changes as others go
and return. Its *rank* is the index that it would have if no save had removed any, which does not.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from landmark_studio.formats.excerpts import BOX, Excerpt
from landmark_studio.workspace.journal.saves import SaveTable, pieces_after, pieces_before

type _Ranks = dict[tuple[str, int, str], int]
"""The ranks of the pieces that are out of one list, by image, key and the piece's name."""


class Gaps:
    """The gaps that saves have left in the files' lists, worked out from the journal."""

    def __init__(self, saves: SaveTable) -> None:
        self._saves = saves
        self._sorted_ranks: dict[str, list[int]] = {}

    def placed(self, image: str, key: int, text: Excerpt, names: Iterable[str]) -> Excerpt:
        """Return `text` with the places at which its pieces of these `names` go back in now."""
        pieces = dict(text.pieces)
        list_name = _list_name(image, text)
        for name in names:
            ranks = self._ranks_by_list[list_name]
            rank = ranks.get((image, key, name))
            if rank is None:
                continue
            if list_name not in self._sorted_ranks:
                self._sorted_ranks[list_name] = sorted(ranks.values())
            gaps_before = bisect_left(self._sorted_ranks[list_name], rank)
            # The fraction keeps several pieces that return to one place in their order.
            place = rank - gaps_before + gaps_before / len(ranks)
            pieces[name] = pieces[name]._replace(place=place)
        return replace(text, pieces=pieces)

    @cached_property
    def _ranks_by_list(self) -> dict[str, _Ranks]:
        """Go through the saves in order, noting each piece that went and each that returned."""
        ranks_by_list: dict[str, _Ranks] = defaultdict(dict)
        for _, moves in groupby(self._saves.piece_moves(), key=lambda move: move.save):
            gap_places: dict[str, list[int]] = {}  # by list, as they were before this save
            for _, image, record in moves:
                list_name = _list_name(image, record.text_before or record.text_after)
                ranks = ranks_by_list[list_name]
                if list_name not in gap_places:
                    in_order = enumerate(sorted(ranks.values()))
                    gap_places[list_name] = [rank - gaps_before for gaps_before, rank in in_order]
                before = pieces_before(record)
                after = pieces_after(record)
                for name in before.keys() - after.keys() - {BOX}:
                    place = int(before[name].place)
                    gaps_before = bisect_right(gap_places[list_name], place)
                    ranks[image, record.key, name] = place + gaps_before
                for name in after.keys() - before.keys():
                    ranks.pop((image, record.key, name), None)
        return ranks_by_list


def _list_name(image: str, text: Excerpt | None) -> str:
    """Name the list that a record's pieces stand in: its image's own, or the one of the set."""
    return image if text and text.holder else ""
