"""From the periods in which a source had some state, to the times in which it was not heard."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import NamedTuple

from .records import Gap, ShortGaps
from .times import SECOND

# Recordings that follow each other have names in whole seconds, so they seldom join exactly.
SHORTEST_GAP = SECOND
LONG_GAP_SECONDS = 300  # a shorter gap is listed together with its source's other short ones
MAX_LONG_GAPS = 20  # of one source; its others are listed together too


class StateSpan(NamedTuple):
    """A time, in milliseconds, and the state that held in it."""

    began: int
    ended: int
    state: str
    detail: str = ""


def unheard(spans: Iterable[StateSpan], whole: StateSpan) -> Iterator[StateSpan]:
    """The parts of `whole` in which none of `spans` is "listening".

    `spans` come in order of their beginnings, and may overlap. A part that none of them covers
    takes the state of `whole`.
    """
    gap = None
    for piece in _pieces(spans, whole):
        if gap and gap.state == piece.state:
            gap = gap._replace(ended=piece.ended)
            continue
        if gap and _counts(gap):
            yield gap
        gap = piece
    if gap and _counts(gap):
        yield gap


def folded(gaps: Iterable[Gap]) -> list[Gap | ShortGaps]:
    """A short list that leaves no gap out. `gaps` come by source, as `History.gaps` gives them.

    Each source has a row for its ongoing gap and for its longest ones, and one row for the rest.
    """
    rows: list[Gap | ShortGaps] = []
    for source, group in groupby(gaps, lambda gap: gap.source):
        ranked = sorted(group, key=lambda gap: (gap.ongoing, gap.whole_seconds), reverse=True)
        long = sum(
            gap.ongoing or gap.whole_seconds >= LONG_GAP_SECONDS for gap in ranked[:MAX_LONG_GAPS]
        )
        listed, rest = (ranked[:long], ranked[long:]) if len(ranked) > long + 1 else (ranked, [])
        rows += sorted(listed, key=lambda gap: gap.began)
        if rest:
            began, ended = min(gap.began for gap in rest), max(gap.ended for gap in rest)
            seconds = sum(gap.seconds for gap in rest)
            reasons = tuple(sorted({gap.reason for gap in rest}))
            rows.append(ShortGaps(source, began, ended, len(rest), seconds, reasons))
    return rows


def _counts(span: StateSpan) -> bool:
    return span.state != "listening" and span.ended - span.began >= SHORTEST_GAP


def _pieces(spans: Iterable[StateSpan], whole: StateSpan) -> Iterator[StateSpan]:
    """`whole` in pieces that have one state each. Where spans overlap, "listening" wins."""
    reached = whole.began
    current: list[StateSpan] = []
    for span in chain(spans, [whole._replace(began=whole.ended)]):
        while reached < (stop := min(span.began, whole.ended)):
            current = [one for one in current if one.ended > reached]
            best = max(current, key=lambda one: one.state == "listening", default=whole)
            yield best._replace(began=reached, ended=min(best.ended, stop))
            reached = min(best.ended, stop)
        current.append(span)
