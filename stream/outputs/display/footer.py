"""The last lines of the screen: a message or a question, some facts, and the keys."""

import textwrap
from functools import lru_cache

from rich.segment import Segment
from rich.style import Style

from ..summaries import counted
from .state import TAUGHT_SECONDS, ScreenState
from .teaching import TeachingDialogue
from .widgets import BAD, DIM, REVERSED, WARN, Line, cell, clock_time


def footer(state: ScreenState, width: int) -> list[Line]:
    if (teaching := state.teaching) and (teaching.takes_keys or teaching.busy):
        return _teaching(state, teaching, width)
    messages = [line for text in state.messages for line in _wrapped(text, width, WARN)]
    return [*messages, _facts(state, width), _keys(state, width)]


@lru_cache(maxsize=4)
def _wrapped(text: str, width: int, style: Style) -> list[Line]:
    return [[cell(row, width, style)] for row in textwrap.wrap(text, max(10, width), max_lines=3)]


def _teaching(state: ScreenState, teaching: TeachingDialogue, width: int) -> list[Line]:
    if question := teaching.question:
        keys = " y teaches it all the same · any other key cancels"
        return [*_wrapped(question[0], width, WARN), [cell(keys, width, REVERSED)]]
    if not teaching.asks_name:
        return [_facts(state, width), [cell(" Changing the model…", width, REVERSED)]]
    sound = f"the last {TAUGHT_SECONDS:.0f} s"
    if start := teaching.event:
        sound = f"{state.about(start.label).name} ({clock_time(start.began or start.clock)})"
    return [
        [cell(f" Teach {sound} as: {teaching.name}_", width, REVERSED)],
        [cell("Type its name · Enter teaches · ↑↓ another sound · Esc cancels", width, DIM)],
    ]


def _facts(state: ScreenState, width: int) -> Line:
    setup, snapshot = state.setup, state.snapshot
    dropped = sum(source.dropped for source in snapshot.sources)
    undelivered = sum(delivery.dropped for delivery in snapshot.deliveries)
    refused = sum(delivery.refused for delivery in snapshot.deliveries)
    drops = f"dropped {dropped}" + (f" + {undelivered} undelivered" if undelivered else "")
    drops += f" ({refused} refused)" if refused else ""
    speed = f"{setup.provider.upper()} · "
    if len(state.events) > state.missed:
        last = state.events[state.missed]
        speed += f"last sound named in {last.decided - last.time:.1f} s · "
    sensitivity = f" · sensitivity {setup.sensitivity:+}" if setup.sensitivity else ""
    settings = f" · {setup.config.name}" if setup.config else ""
    return [
        Segment(speed, DIM),
        Segment(drops, BAD if dropped or undelivered else DIM),
        Segment(sensitivity, WARN),
        cell(
            f" · model {setup.model_name}{settings}", width - len(speed + drops + sensitivity), DIM
        ),
    ]


def _keys(state: ScreenState, width: int) -> Line:
    if state.frozen:
        lost = sum(source.state == "lost" for source in state.latest.sources)
        news = counted(state.missed, "new event") + (f", {lost} lost" if lost else "")
        return [cell(f" FROZEN, but still listening: {news} · space goes on", width, REVERSED)]
    keys = "t teach · c clear · a acknowledge · m mute · x privacy · ? help · q quit"
    return [cell(keys if state.has_keys else "Ctrl-C stops", width, DIM)]
