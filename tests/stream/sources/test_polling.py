"""Pipes that the loop of a crowd reads itself."""

import io
import os
import threading
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream.session.loop import CROWD
from mclnn.stream.sources import polling
from mclnn.stream.sources.base import Block
from mclnn.stream.sources.reader import Arrivals, Ended, Reader
from tests.rigs import sounds
from tests.rigs.commands import Listening, listen, matching, until
from tests.rigs.streams import source_for

RAMP = np.arange(3_000, dtype="<i2")


@pytest.fixture
def polled():
    """Gives a reader in a crowd, which has had its first block, and the pipe's other end."""

    def open_pipe(raw="s16le:16000:1"):
        os.mkfifo("audio")
        arrivals = Arrivals()
        arrivals.polled = True
        reader = Reader(source_for("audio", from_settings=False, raw=raw), arrivals, 60)
        stack.callback(reader.stop)
        writer = stack.enter_context(io.FileIO("audio", "w"))
        writer.write(bytes(8))
        until(reader.take)
        return reader, writer

    with ExitStack() as stack:
        yield open_pipe


def test_a_poll_reads_whole_samples_on_its_own_thread_and_never_waits(polled, monkeypatch):
    monkeypatch.setattr(polling, "STAND_BY_SECONDS", threading.TIMEOUT_MAX / 2)
    reader, writer = polled()
    writer.write(RAMP.tobytes()[:1_001])
    [first] = until(lambda: reader.poll() or reader.take())
    writer.write(RAMP.tobytes()[1_001:1_002])  # half a sample is too little to read
    reader.poll()
    writer.write(RAMP.tobytes()[1_002:])
    reader.poll()
    [second] = reader.take()
    assert np.concatenate([first.samples, second.samples]).ravel().tolist() == RAMP.tolist()


def test_when_the_loop_stalls_the_readers_thread_reads_on_to_the_end(polled):
    reader, writer = polled()
    writer.write(RAMP.tobytes())
    [block] = until(reader.take)
    assert isinstance(block, Block)
    assert block.samples.ravel().tolist() == RAMP.tolist()
    writer.close()
    assert until(reader.take) == [Ended()]


def test_a_pipe_that_would_fill_between_two_polls_is_left_to_its_thread(polled):
    reader, _ = polled("f32le:48000:2")
    assert not reader.source.pollable


def test_each_pipe_of_a_crowd_gives_the_events_of_a_file():
    def events(lines, source):
        found = [one for one in matching(lines, source=source) if one["type"] in ("start", "end")]
        return [(one["type"], one["label"], one["time"], one["decided"]) for one in found]

    audio = sounds.pcm(sounds.sound("siren"))
    Path("file").write_bytes(audio)
    names = [str(number) for number in range(CROWD)]
    for name in names:
        os.mkfifo(name)
    with Listening(*names, *sounds.RAW) as listener:
        with ExitStack() as stack:
            pipes = [stack.enter_context(Path(name).open("wb", 0)) for name in names]
            for first in range(0, len(audio), 3_333):
                for pipe in pipes:
                    pipe.write(audio[first : first + 3_333])
        listener.finish()
    expected = events(listen("file", *sounds.RAW), "file")
    assert expected
    assert [events(listener.lines, name) for name in names] == [expected] * CROWD
