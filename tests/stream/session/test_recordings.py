import math
from pathlib import Path

import numpy as np
import psutil
import pytest

from mclnn.export.modelfile import model_path
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.messages import Event, Failed, Opened, Summary
from mclnn.stream.session import recordings
from mclnn.stream.session.loop import Session, hear
from mclnn.stream.session.workers import Orders, Worker, close_workers, worker_count
from mclnn.stream.settings import Settings
from mclnn.stream.sources.file import File
from mclnn.stream.sources.reader import Arrivals
from mclnn.stream.stages import scorer
from mclnn.stream.stages.source_stages import Extras
from tests.rigs import sounds
from tests.rigs.commands import Listening, listen, matching, started, until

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


def test_a_folder_is_heard_in_order_and_a_bad_file_does_not_stop_it():
    files()
    lines = listen("in", "--jobs", 2, status=1)
    summaries = matching(lines, type="summary")
    assert [line["source"] for line in summaries] == ["in/0.wav", "in/2.wav", "in/3.wav"]
    assert started(lines) == ["siren"] * 3 + ["door_wood_knock", "siren"]
    assert {line["began"] for line in matching(lines, type="end")} == {None}


def test_workers_give_the_same_messages_in_the_same_order(model, monkeypatch):
    monkeypatch.setattr(recordings, "HELD_BYTES", 100_000)  # so that they must pause, too
    sources = files()
    alone, messages = list(hear(model, CPU, sources, SCORES)), []
    arrivals = Arrivals()
    session = Session(model, CPU, sources, arrivals, extras=SCORES)
    messages += session.turn()
    orders = Orders(str(model_path("default")), CPU, math.inf, SCORES)
    worker = Worker(orders, session.recordings, arrivals.wake)
    until(lambda: len(session.recordings._claimed) > 1)
    while session.running:
        messages += session.turn()
    close_workers([worker])
    assert comparable(messages) == comparable(alone)
    assert session.recordings.progress().share == 1


def test_a_recording_whose_worker_dies_fails_and_the_queue_goes_on(model):
    sources = files()[2:]
    sources[0].fingerprint = None  # the worker finds this no function, and dies of it
    arrivals = Arrivals()
    session, messages = Session(model, CPU, sources, arrivals), []
    orders = Orders(str(model_path("default")), CPU, math.inf, Extras())
    worker = Worker(orders, session.recordings, arrivals.wake)
    until(lambda: session.recordings._claimed)
    while session.running:
        messages += session.turn()
    close_workers([worker])
    kinds = [type(one) for one in messages if isinstance(one, Failed | Opened | Summary)]
    assert kinds == [Failed, Opened, Summary]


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


def test_no_worker_outlives_a_command_that_is_killed():
    for name in "ab":
        sounds.save(Path(f"{name}.wav"), sounds.hiss(300))
    with Listening("a.wav", "b.wav", "--jobs", 2) as listener:
        [worker] = until(psutil.Process(listener.process.pid).children)
    until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(("jobs", "expected"), [(None, 0), (1, 0), (3, 2), (64, 3)])
def test_workers_start_only_where_there_is_work_for_them(jobs, expected):
    assert worker_count(files(), jobs) == expected
