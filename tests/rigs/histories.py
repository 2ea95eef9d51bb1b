"""Histories of made-up events."""

import random
import secrets
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from mclnn.stream.history.records import Period
from mclnn.stream.history.times import DAY, HOUR, MINUTE, to_milliseconds
from mclnn.stream.history.writer import HistoryWriter
from mclnn.stream.messages import Event, MinuteLevels

LABELS = ("dog", "speech", "door_wood_knock", "siren")
SOURCES = ("yard", "hall")


def event(label, began, duration=2.0, source="yard", time=1.0, **fields):
    """The `start` and the `end` of one event. `fields` are those of the `end`."""
    clock = began or datetime.now(UTC)
    start = Event("start", source, label, time, time, 0.5, clock, None, secrets.token_hex(16))
    start = replace(start, began=began, level_db=-30.0)
    return start, replace(start, type="end", time=time + duration, duration=duration, **fields)


def period(source, state, began, ended, detail="", recorded=False):
    limits = map(to_milliseconds, (began, ended))
    return Period(secrets.token_hex(8), source, state, detail, *limits, recorded)


def minute(began, leq_db, source="yard", seconds=60.0):
    """Its maximum is 10 dB above `leq_db`, and its L90 5 dB below."""
    return MinuteLevels(source, began, seconds, leq_db, leq_db + 10, leq_db - 5)


def clip_file(folder="clips", label="dog"):
    """The path of a new file that is named as a clip is."""
    path = Path(folder, f"20200501T000000Z_yard_{label}_mclnn-{secrets.token_hex(3)}.flac")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(path.name.encode())
    return str(path.absolute())


def store(path, events=(), periods=(), minutes=(), calibration_db=None):
    """Adds pairs from `event`, periods and levels, as one run that is then over."""
    with closing(HistoryWriter(path)) as writer, writer.transaction(last=True):
        for lines in events:
            for line in lines:
                writer.store_event(line, None, calibration_db)
        for one in periods:
            writer.store_period(one)
        for one in minutes:
            writer.store_levels(one, calibration_db)
    return path


def fill(path, events, days, until=None, labels=LABELS, sources=SOURCES, levels=False):
    """Spreads `events` over the `days` before `until` or now. Each source is lost once a day.

    With `levels`, each source also has levels for every minute.
    """
    chance = random.Random(0)
    since = (until or datetime.now(UTC)) - timedelta(days)
    first, periods = to_milliseconds(since), []
    for day in range(first, first + days * DAY, DAY):
        for source in sources:
            lost = day + chance.randrange(23 * HOUR)
            back = lost + chance.randrange(MINUTE, 20 * MINUTE)
            for state, began, ended in (
                ("listening", day, lost),
                ("lost", lost, back),
                ("listening", back, day + DAY),
            ):
                periods.append(Period(f"{source}{began}", source, state, "", began, ended))
    store(path, periods=periods)
    weights = [1 / rank for rank in range(1, len(labels) + 1)]
    rows = (
        (
            f"{number:08x}{chance.getrandbits(96):024x}",
            chance.choice(sources),
            chance.choices(labels, weights)[0],
            first + int((number + chance.random()) * days * DAY / events),
            round(chance.expovariate(0.2), 2),
            round(chance.uniform(0.4, 1), 3),
            round(chance.uniform(-60, -5), 1),
        )
        for number in range(events)
    )
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executemany(
            "INSERT INTO events (id, source, label, began, time, duration, score, level_db,"
            " no_clip, clock, run) VALUES (?1, ?2, ?3, ?4, 0, ?5, ?6, ?7, 'off', ?4, 0)",
            rows,
        )
        connection.executemany("REPLACE INTO names VALUES ('label', ?)", zip(labels))
        connection.executemany(
            "INSERT INTO levels VALUES (?1, ?2, 60, ?3, ?3 + 10, ?3 - 5, NULL, NULL)",
            (
                (began, source, round(chance.uniform(-70, -40), 1))
                for began in range(first, first + levels * days * DAY, MINUTE)
                for source in sources
            ),
        )
    return path
