"""Drives an output as the loop does, with made-up messages, so that no audio has to be heard."""

import logging
import secrets
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from mclnn.export.modelfile import load_model
from mclnn.model.common.schema import parse
from mclnn.stream.messages import Event, Status, now
from mclnn.stream.settings import Settings
from mclnn.stream.snapshot import Setup, SourceSetup

from .commands import until

WATCHED = ("dog", "siren", "rain")


@cache
def _description():
    return load_model().description


def setup(sources=None, live=True, **settings):
    """`sources` maps each name to its watched labels. The rest is a settings file's content."""
    sources = {"yard": WATCHED} if sources is None else sources
    planned = tuple(SourceSetup(name, live, tuple(labels)) for name, labels in sources.items())
    return Setup(parse(Settings, settings, "the test"), _description(), planned)


def start(label="siren", source="yard", time=1.0, began=None):
    clock, event_id = now(), secrets.token_hex(8)
    return Event("start", source, label, time, time, 0.91, clock, id=event_id, began=began or clock)


def end(started, duration=1.0, **fields):
    return replace(started, type="end", time=started.time + duration, duration=duration, **fields)


def status(state, source="yard", detail="no audio for 4 s"):
    return Status(source, state, detail, now())


def apply(output, new_setup):
    output.check(new_setup)
    output.configure(new_setup)


def drain(output):
    until(lambda: not output.backlog)


@contextmanager
def running(output, first_setup):
    """Leaving it in good order lets the output deliver what it holds."""
    apply(output, first_setup)
    try:
        yield output
        output.wind_down()
        drain(output)
    finally:
        output.close()


@contextmanager
def warnings_logged():
    """A list that gathers the text of our warnings."""
    texts, handler, log = [], logging.Handler(), logging.getLogger("mclnn")
    handler.emit = lambda record: texts.append(record.getMessage())
    log.addHandler(handler)
    try:
        yield texts
    finally:
        log.removeHandler(handler)
