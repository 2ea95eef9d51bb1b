import json
import os
import signal
import tempfile
from pathlib import Path

import numpy as np
import psutil
import pytest

from mclnn.export.modelfile import model_path
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.messages import Event, Failed, Summary
from mclnn.stream.session import recordings
from mclnn.stream.session.batch import RecordingBatch
from mclnn.stream.session.loop import hear
from mclnn.stream.session.pool import process_count
from mclnn.stream.settings import Settings
from mclnn.stream.sources.file import File
from mclnn.stream.sources.reader import Arrivals
from mclnn.stream.stages import scorer
from mclnn.stream.stages.source_stages import Extras
from tests.rigs import sounds
from tests.rigs.commands import Listening, matching, run_here, started, until

CPU = Settings(provider="cpu")
SCORES = Extras(scores=True)


def files():
    """A long one first, so that the others are done before it. One cannot be read."""
    sounds.save(Path("in/0.wav"), np.tile(sounds.sound("siren", after=5), 3))
    Path("in/1.wav").write_bytes(b"RIFF" + bytes(100))
    sounds.save(Path("in/2.wav"), sounds.sound("door_wood_knock"))
    sounds.save(Path("in/3.wav"), sounds.sound("siren"))
    return [File(str(path), path) for path in sorted(Path("in").iterdir())]


def comparable(messages):
    """Without what differs from run to run."""
    return [(type(one), vars(one) | {"id": None, "clock": None}) for one in messages]


def in_two_processes(model, sources):
    hearing = recordings.Hearing(model, CPU, extras=SCORES)
    batch = RecordingBatch(sources, hearing, Arrivals(), model_file=model_path("default"), jobs=2)
    messages, shares = [], []
    while batch.running:
        messages += batch.turn()
        shares.append(batch.progress().share)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    return messages


def test_a_folder_is_heard_in_order_and_a_bad_file_does_not_stop_it(capfd):
    files()
    lines = [json.loads(one) for one in run_here(capfd, "in", "--json", status=1).out.splitlines()]
    summaries = matching(lines, type="summary")
    assert [line["source"] for line in summaries] == ["in/0.wav", "in/2.wav", "in/3.wav"]
    assert started(lines) == ["siren"] * 3 + ["door_wood_knock", "siren"]
    assert {line["began"] for line in matching(lines, type="end")} == {None}


def test_processes_give_the_same_messages_in_the_same_order_and_leave_no_file(model, monkeypatch):
    sources = files()
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", "temporary")
    assert comparable(in_two_processes(model, sources)) == comparable(
        hear(model, CPU, sources, SCORES)
    )
    assert not list(Path("temporary").iterdir())


class Deadly(File):
    def read(self):
        os._exit(1)


def test_a_recording_whose_process_dies_fails_and_the_others_are_heard(model):
    good = files()[2]
    messages = in_two_processes(model, [Deadly("deadly", good.path), good])
    assert [one.source for one in messages if isinstance(one, Failed)] == ["deadly"]
    assert [one.source for one in messages if isinstance(one, Summary)] == [good.name]


def test_recordings_that_share_an_engines_batch_are_still_reported_in_order(model, monkeypatch):
    def events():
        found = [one for one in hear(model, CPU, sources) if isinstance(one, Event)]
        return [(one.source, one.type, one.label, one.time) for one in found]

    sources = files()
    in_turn = events()
    monkeypatch.setattr(
        scorer, "open_engine", lambda *_, files: BoundEngine(model, 0, "cpu", files=3)
    )
    assert events() == in_turn
    monkeypatch.setattr(recordings, "HELD_BYTES", 1)  # those behind the first must wait for it
    assert events() == in_turn


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_command(number, status, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(Path.cwd()))
    for name in "ab":
        sounds.save(Path(f"{name}.wav"), sounds.hiss(300))
    with Listening("a.wav", "b.wav", "--jobs", 2, start_new_session=True) as listener:
        children = psutil.Process(listener.process.pid).children
        workers = until(lambda: len(children()) == 3 and children())
        if number == signal.SIGINT:  # Ctrl-C reaches the workers too, here while they start
            for worker in workers:
                worker.send_signal(number)
        listener.process.send_signal(number)
        assert listener.process.wait(20) == status
    until(lambda: all(not one.is_running() or one.status() == "zombie" for one in workers))
    assert status or not listener.errors


@pytest.mark.parametrize(("jobs", "expected"), [(None, 1), (1, 1), (3, 3), (64, 4)])
def test_processes_start_only_where_there_is_work_for_them(jobs, expected):
    assert process_count(files(), jobs) == expected
