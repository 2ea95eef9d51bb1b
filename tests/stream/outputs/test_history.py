import resource
import signal
import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.fingerprint import Fingerprint
from mclnn.stream.history import edits
from mclnn.stream.history.levels import minute_levels
from mclnn.stream.history.reader import Filter, History
from mclnn.stream.messages import Opened, Status, Summary, now
from mclnn.stream.outputs import history as module
from mclnn.stream.settings import Settings
from mclnn.stream.snapshot import Setup, SourceSetup
from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.histories import clip_file, event, fill, minute, store

FILE = Path("new folder/my #1?.db")
MAY = datetime(2020, 5, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def warned(monkeypatch):
    lines = []
    monkeypatch.setattr(module, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(module.log, "warning", lambda text, *values: lines.append(text % values))
    return lines


@contextmanager
def running(source="yard", watched=("dog", "siren"), calibration_db=None, **settings):
    settings = Settings(history={"file": str(FILE), **settings})
    output = module.HistoryOutput(settings.history)
    output.configure(Setup(settings, None, (SourceSetup(source, True, watched, calibration_db),)))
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
    assert ask() == [
        (start.id, "yard", "dog", MAY, 1, 2.5, 0.9, -12, "ended", None, "quota", None, False)
    ]
    assert list(FILE.parent.iterdir()) == [FILE]


def test_states_and_a_sleeping_machine_leave_gaps(monkeypatch):
    clock = [MAY]
    monkeypatch.setattr(module, "now", lambda: clock[0])
    with running() as output:
        for state, seconds in [
            ("listening", 5),
            ("paused", 7),
            ("listening", 3),
            ("", 600),
            ("", 2),
        ]:
            if state:
                output.send(Status("yard", state, "why", clock[0]))
            clock[0] += timedelta(seconds=seconds)
            output.tick()
    found = [((gap.began - MAY).seconds, gap.reason, gap.seconds) for gap in ask("gaps")]
    assert found[:2] == [(5, "paused", 7), (15, "not running", 600)]
    assert found[2][:2] == (617, "not running")


def test_a_locked_history_warns_once_and_catches_up(warned, monkeypatch):
    monkeypatch.setattr(module, "LOCK_SECONDS", 0.01)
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
    assert (output.failed, output.dropped) == (True, 3)  # the third notes the run's end


def test_listeners_share_a_file(warned):
    with running() as first, running() as second:
        for _ in range(200):
            send(first, *event("dog", MAY))
            send(second, *event("siren", MAY))
    assert (ask("totals"), warned) == ([("dog", 200, 400), ("siren", 200, 400)], [])


def recording(name, heard, seconds=60, clip=None, channel="", began=MAY):
    """Its messages. `heard` are labels with their onsets. With no `seconds`, the run dies."""
    digests = tuple(map(str, range(max(60, seconds or 0))))
    messages = [Opened(name, Fingerprint(digests, "may", "a", channel, ()), began)]
    for label, onset in heard:
        messages += event(label, began + timedelta(0, onset), 2, name, onset, clip=clip)
    if seconds:
        messages += [
            minute(began, -40, name, min(60, seconds)),
            Summary(name, seconds, 0, None, {}),
        ]
    return messages


def hear_recording(name, *heard, watched=("dog", "siren"), **options):
    with running(name, watched) as output:
        send(output, *recording(name, heard, **options))
    return [(one.label, one.time) for one in ask()]


def levels():
    with History(FILE) as history:
        return list(minute_levels(history, Filter()))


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


def test_a_recording_that_has_grown_or_has_a_corrected_start_is_stored_once():
    hear_recording("a.wav", ("dog", 1))
    later = MAY + timedelta(hours=2)
    grown = hear_recording("a.flac", ("dog", 1), ("dog", 70), seconds=90, began=later, channel="1")
    assert grown == [("dog", 1), ("dog", 70)]
    assert ask("span") == [later, later + timedelta(seconds=90)]
    assert [one.began for one in levels()] == [later]
    assert len(hear_recording("a.flac", ("dog", 1), seconds=90, channel="2")) == 3


@pytest.mark.parametrize("shift", [0, 0.1])
def test_two_runs_on_one_recording_leave_one_run_s_events_whoever_is_ahead(shift):
    onsets = [5.0 * number for number in range(10)]
    ahead = recording("a.wav", [("dog", onset) for onset in onsets])
    behind = recording("a.wav", [("dog", onset + shift) for onset in onsets])
    with running("a.wav") as first, running("a.wav") as second:
        for output, messages in [
            (first, ahead[:9]),
            (second, behind[:15]),
            (first, ahead[9:]),
            (second, behind[15:]),
        ]:
            send(output, *messages)
            until(lambda output=output: not output.backlog)
    assert [one.time for one in ask()] == [onset + shift for onset in onsets]


def test_hearing_a_recording_again_leaves_what_the_user_kept_or_corrected():
    hear_recording("a.wav", ("dog", 1), ("dog", 10), ("dog", 20))
    corrected, kept, _ = ask()
    edits.relabel(FILE, {corrected.id: "fox"})
    edits.keep(FILE, Filter(ids=(kept.id,)), True)
    assert hear_recording("a.wav", ("dog", 1.2)) == [("fox", 1.2), ("dog", 10)]


def test_a_new_clip_of_an_event_takes_the_place_of_its_old_one():
    old, new = clip_file(), clip_file()
    for clip in (old, new, old):  # the last is a slower run, whose clip has been replaced
        hear_recording("a.wav", ("dog", 1), clip=clip)
    assert (
        [one.clip for one in ask()] == list(map(str, Path("clips").absolute().iterdir())) == [new]
    )


def test_an_event_that_is_kept_while_it_is_on_keeps_its_clip_from_the_quota():
    start, end = event("dog", MAY, clip=clip_file())
    with running() as output:
        output.send(start)
        until(ask)
        assert edits.delete(FILE, Filter()) == 0
        edits.keep(FILE, Filter(), True)
        output.send(end)
    assert Path(f"{end.clip}.keep").exists()


def test_levels_are_stored_with_the_source_s_calibration():
    with running(calibration_db=100.0) as output:
        send(output, minute(MAY, -45.0), *event("dog", MAY))
    [(source, began, calibrated, level)] = levels()
    assert (source, began, calibrated, level) == ("yard", MAY, True, (55, 65, 50, 60, ("dog",)))


def test_keep_days_deletes_levels_and_spares_kept_events():
    kept, other = event("dog", MAY), event("siren", MAY)
    store(FILE, [kept, other], minutes=[minute(MAY, -40)])
    edits.keep(FILE, Filter(labels=("dog",)), True)
    with running(keep_days=3):
        pass
    assert ([one.label for one in ask()], levels()) == (["dog"], [])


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
        connection.execute("PRAGMA user_version = 3")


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


def overwritten(first, last):
    return lambda data: data[:first] + bytes([0xA5]) * len(data[first:last]) + data[last:]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:50],
        lambda data: data[: len(data) // 2 + 7],
        lambda data: bytes(len(data)),
        overwritten(0, 100),
        overwritten(100, 4096),
        overwritten(3550, 3560),
        overwritten(25 * 4096, 28 * 4096),
    ],
)
def test_a_damaged_history_is_set_aside_whole_and_a_new_one_begun(damage, warned):
    damaged = damage(fill(FILE, events=1000, days=2).read_bytes())
    FILE.write_bytes(damaged)
    with running() as output:
        send(output, *event("dog", MAY))
    with History(FILE) as history:
        [aside], [line] = history.set_aside(), warned
    assert [one.began for one in ask()] == [MAY]
    assert str(aside) in line
    assert aside.read_bytes()[-1000:] == damaged[-1000:]


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o755, 0o600), (0o2750, 0o640)])
def test_only_the_owner_may_read_it_unless_its_folder_is_shared(folder_mode, file_mode):
    store(FILE).chmod(0o644)
    FILE.parent.chmod(folder_mode)
    with running() as output:
        until(lambda: not output.backlog)
        modes = [Path(f"{FILE}{ending}").stat().st_mode & 0o777 for ending in ("", "-wal", "-shm")]
    assert modes == [file_mode] * 3


def test_a_history_that_is_deleted_in_use_begins_again_and_an_end_alone_is_enough():
    start, end = event("dog", MAY)
    with running() as output:
        output.send(start)
        until(ask)
        FILE.unlink()
        output.send(end)
    assert [(one.id, one.time, one.duration) for one in ask()] == [(start.id, 1, 2)]
