import resource
import signal
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.history import scribe
from mclnn.stream.history.reader import Filter, History
from mclnn.stream.messages import Opened, Status, Summary, now
from mclnn.stream.outputs import history as module
from mclnn.stream.settings import Settings
from mclnn.stream.snapshot import Setup, SourceSetup
from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.histories import event, fill, store

FILE = Path("new folder/my #1?.db")
MAY = datetime(2020, 5, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def warned(monkeypatch):
    lines = []
    monkeypatch.setattr(scribe, "GATHER_SECONDS", 0.01)
    monkeypatch.setattr(scribe.log, "warning", lambda text, *values: lines.append(text % values))
    return lines


@contextmanager
def running(source="yard", watched=("dog", "siren"), **settings):
    settings = Settings(history={"file": str(FILE), **settings})
    output = module.HistoryOutput(settings.history)
    output.configure(Setup(settings, None, (SourceSetup(source, True, watched),)))
    try:
        yield output
        output.wind_down()
        until(lambda: not output.backlog)
    finally:
        output.close()
    assert not output.failed


def send(output, *messages):
    for message in messages:
        output.send(message)


def ask(question="events"):
    with History(FILE) as history:
        return list(getattr(history, question)(Filter()))


def test_an_event_is_stored_when_it_starts_and_completed_when_it_ends():
    start, end = event("dog", MAY, 2.5, score=0.9, level_db=-12.0, no_clip="quota")
    with running() as output:
        output.send(start)
        [on] = until(ask)
        assert (on.id, on.began, on.state, on.duration) == (start.id, MAY, "on", None)
        output.send(end)
    assert ask() == [(start.id, "yard", "dog", MAY, 1, 2.5, 0.9, -12, "ended", None, "quota")]
    assert list(FILE.parent.iterdir()) == [FILE]


def test_states_and_a_sleeping_machine_leave_gaps(monkeypatch):
    clock = [MAY]
    monkeypatch.setattr(module, "now", lambda: clock[0])
    with running() as output:
        for state, seconds in [("listening", 5), ("lost", 7), ("listening", 3), ("", 600), ("", 2)]:
            if state:
                output.send(Status("yard", state, "why", clock[0]))
            clock[0] += timedelta(seconds=seconds)
            output.tick()
    found = [((gap.began - MAY).seconds, gap.reason, gap.seconds) for gap in ask("gaps")]
    assert found[:2] == [(5, "lost", 7), (15, "not running", 600)]
    assert found[2][:2] == (617, "not running")


def test_a_locked_history_warns_once_and_catches_up(warned, monkeypatch):
    monkeypatch.setattr(scribe, "LOCK_SECONDS", 0.01)
    with closing(sqlite3.connect(store(FILE))) as other:
        other.execute("BEGIN EXCLUSIVE")
        with running() as output:
            for _ in range(100):
                send(output, *event("dog", MAY))
            until(lambda: warned)
            assert ask() == []
            other.rollback()
    assert len(ask()) == 100
    [line] = warned
    assert "locked" in line


def test_a_full_disk_warns_once_and_catches_up(warned):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    with running() as output:
        until(lambda: not output.backlog)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, before[1]))
        try:
            send(output, *event("dog", MAY))
            until(lambda: warned)
            send(output, *event("siren", MAY))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert [(one.label, one.state) for one in ask()] == [("dog", "ended"), ("siren", "ended")]
    assert len(warned) == 1


def test_events_that_could_never_be_stored_are_a_failure():
    with closing(sqlite3.connect(store(FILE))) as other:
        other.execute("BEGIN EXCLUSIVE")
        output = module.HistoryOutput(Settings(history={"file": str(FILE)}).history)
        send(output, *event("dog", MAY))
        output.wind_down()
        output.close()
    assert (output.failed, output.dropped) == (True, 2)


def test_listeners_share_a_file(warned):
    with running() as first, running() as second:
        for _ in range(200):
            send(first, *event("dog", MAY))
            send(second, *event("siren", MAY))
    assert (ask("totals"), warned) == ([("dog", 200, 400), ("siren", 200, 400)], [])


def hear_recording(name, *heard, watched=("dog", "siren"), seconds=60, clip=None):
    """`heard` are labels with their onsets. With no `seconds`, the run dies before the end."""
    with running(name, watched) as output:
        output.send(Opened(name, "its fingerprint", MAY))
        for label, onset in heard:
            send(output, *event(label, MAY + timedelta(0, onset), 2, name, onset, clip=clip))
        if seconds:
            output.send(Summary(name, seconds, 0, None, {}))
    return [(one.label, one.time) for one in ask()]


def test_a_recording_that_is_heard_again_keeps_its_events_ids_and_clips():
    Path("clip.flac").touch()
    heard = [("dog", 1.1), ("siren", 1.1), ("dog", 30.7)]
    hear_recording("a.wav", *heard[:2], seconds=None, clip="clip.flac")
    first = ask()
    assert hear_recording("moved/a.wav", *heard) == heard
    assert ask()[:2] == [one._replace(source="moved/a.wav") for one in first]
    assert hear_recording("a.wav", heard[0], seconds=None) == heard
    assert hear_recording("a.wav", *heard[:2], seconds=10) == heard
    assert ask("span") == [MAY, MAY + timedelta(seconds=60)]


def test_a_recording_heard_with_other_settings_replaces_only_what_was_heard_again():
    hear_recording("a.wav", ("dog", 1), ("siren", 5), ("dog", 30))
    changed = hear_recording("a.wav", ("dog", 1.5), watched=("dog",), seconds=None)
    assert changed == [("dog", 1.5), ("siren", 5), ("dog", 30)]
    assert hear_recording("a.wav", ("dog", 1.5), watched=("dog",)) == changed[:2]


def test_nothing_is_deleted_unless_keep_days_says_so(monkeypatch):
    monkeypatch.setattr("mclnn.stream.history.writer.DELETE_AT_ONCE", 7)
    fill(FILE, events=100, days=10)
    undated = [replace(line, clock=MAY) for line in event("dog", None)]
    store(FILE, [undated, event("dog", None)])
    with running():
        pass
    assert len(ask()) == 102
    with running(keep_days=3):
        until(lambda: len(ask()) <= 31)
    assert len(ask()) >= 30
    assert [one.began for one in ask()].count(None) == 1
    with History(FILE) as history:
        first, *_ = history.gaps(Filter(since=now() - timedelta(5)))
    assert (first.reason, round(first.seconds / 3600)) == ("deleted", 48)


def other_database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE events (id)")


def newer_history(path):
    with closing(sqlite3.connect(store(path))) as connection:
        connection.execute("PRAGMA user_version = 2")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_bytes(sounds.wav(sounds.hiss(1))), "not an mclnn history"),
        (lambda path: path.write_text("x"), "not an mclnn history"),
        (other_database, "not an mclnn history"),
        (newer_history, "newer mclnn"),
    ],
)
def test_a_file_that_is_not_ours_is_refused_and_left_untouched(make, cause):
    FILE.parent.mkdir()
    make(FILE)
    before = FILE.read_bytes()
    with pytest.raises(UsageError, match=cause):
        running().__enter__()
    assert {path: path.read_bytes() for path in FILE.parent.iterdir()} == {FILE: before}


def test_a_history_that_is_deleted_in_use_begins_again_and_an_end_alone_is_enough():
    start, end = event("dog", MAY)
    with running() as output:
        output.send(start)
        until(ask)
        FILE.unlink()
        output.send(end)
    assert [(one.id, one.time, one.duration) for one in ask()] == [(start.id, 1, 2)]
