"""From the periods in which a source had some state, to the times in which it was not heard."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from .times import SECOND

# Recordings that follow each other have names in whole seconds, so they seldom join exactly.
SHORTEST_GAP = SECOND


class Span(NamedTuple):
    """A time, in milliseconds, and the state that held in it."""

    began: int
    ended: int
    state: str
    detail: str = ""


def unheard(spans: Iterable[Span], whole: Span) -> Iterator[Span]:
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


def _counts(span: Span) -> bool:
    return span.state != "listening" and span.ended - span.began >= SHORTEST_GAP


def _pieces(spans: Iterable[Span], whole: Span) -> Iterator[Span]:
    """`whole` in pieces that have one state each. Where spans overlap, "listening" wins."""
    reached = whole.began
    current: list[Span] = []
    for span in chain(spans, [whole._replace(began=whole.ended)]):
        while reached < (stop := min(span.began, whole.ended)):
            current = [one for one in current if one.ended > reached]
            best = max(current, key=lambda one: one.state == "listening", default=whole)
            yield best._replace(began=reached, ended=min(best.ended, stop))
            reached = min(best.ended, stop)
        current.append(span)
