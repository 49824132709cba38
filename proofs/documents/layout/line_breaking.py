"""The line-breaking algorithm of all formats, which supply the segments, ranks and measure."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

Rank = tuple[int, ...]  # of a break point; the lowest is used first


def break_lines[T](
    segments: Sequence[T],
    available_width: float,
    measure: Callable[[Sequence[T]], float],
    get_rank: Callable[[Sequence[T], T], Rank | None] = lambda line, following: (),
) -> list[Sequence[T]]:
    """Group `segments` into lines. Each line ends at the last break of the lowest rank that fits.

    Args:
        segments: The unbreakable parts, in order. If no break fits, a line has one segment.
        available_width: The maximum width of a line.
        measure: Returns the width of a line, which must not decrease when a segment is appended.
        get_rank: Returns the rank of the break between a line and the following segment, or None
            to reject it. By default all ranks are equal, so each line is filled.
    """
    if segments and measure(segments) <= available_width:
        return [segments]
    lines, start = [], 0
    while start < len(segments):
        ends = range(start + 1, len(segments) + 1)
        fitting_count = bisect_right(
            ends, available_width, key=lambda end: measure(segments[start:end])
        )
        best_end, best_rank = start + 1, None
        for end in reversed(ends[:fitting_count]):
            rank = get_rank(segments[start:end], segments[end]) if end < len(segments) else ()
            if rank is not None and (best_rank is None or rank < best_rank):
                best_end, best_rank = end, rank
            if best_rank == ():  # no rank is lower
                break
        lines.append(segments[start:best_end])
        start = best_end
    return lines


def split_at_lowest_rank[T](items: Sequence[T], ranks: Mapping[int, Rank]) -> list[Sequence[T]]:
    """Split `items` before each index that has the lowest rank in `ranks`."""
    min_rank = min(ranks.values(), default=None)
    indices = sorted(index for index, rank in ranks.items() if rank == min_rank)
    return [items[start:end] for start, end in pairwise([0, *indices, len(items)])]
