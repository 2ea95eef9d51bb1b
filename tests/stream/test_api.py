import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream import Listener, MclnnError, UsageError, classify, listen
from tests.rigs import sounds
from tests.rigs.commands import until

BOTH = np.concatenate([sounds.sound("siren", after=5), sounds.sound("door_wood_knock")])


def labels(result):
    return [event.label for event in result.events if event.type == "start"]


def test_an_array_gives_the_events_of_the_same_audio_in_a_file():
    in_file = classify(sounds.save(Path("a.wav"), BOTH, subtype="FLOAT"))
    in_array = classify(BOTH, rate=sounds.RATE)
    timed = [[(one.type, one.label, one.time) for one in r.events] for r in (in_file, in_array)]
    assert timed[0] == timed[1]
    assert labels(in_array) == ["siren", "door_wood_knock"]
    assert {event.began for event in in_file.events + in_array.events} == {None}


def test_an_event_began_at_its_recordings_start_plus_its_time():
    Path("my.toml").write_text("time_zone = 'UTC'")
    path = sounds.save(Path("20260501_063000.wav"), sounds.sound("siren"))
    start, end = classify(path, config="my.toml").events
    expected = datetime(2026, 5, 1, 6, 30, tzinfo=UTC) + timedelta(seconds=start.time)
    assert start.began == end.began == expected


def test_a_pushed_event_began_that_long_before_the_push():
    before = datetime.now(UTC)
    [start] = Listener(sounds.RATE).push(sounds.sound("siren", after=0))
    assert before <= start.began + timedelta(seconds=5 - start.time) <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"watch": "Siren"}, ["siren"]),
        ({"ignore": ["siren"]}, ["door_wood_knock"]),
        ({"threshold": 1}, []),
    ],
)
def test_watch_ignore_and_threshold_choose_the_events(options, expected):
    assert labels(classify(BOTH, rate=sounds.RATE, **options)) == expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Listener(16_000).push([0, 1200, -900]), "numpy.int16"),
        (lambda: Listener(16_000).push([[1.0], [1.0, 2.0]]), "must be numbers"),
        (lambda: Listener(16_000, watch=["sirne"]), "did you mean 'siren'"),
        (lambda: classify(BOTH), "rate=16_000"),
        (lambda: classify("a.wav", rate=8_000), "has its own rate"),
        (lambda: next(listen("rtsp://127.0.0.1:1/a", device=0)), "either"),
    ],
)
def test_a_wrong_call_says_what_to_pass(call, message):
    with pytest.raises(UsageError, match=message):
        call()


def test_a_file_that_cannot_be_read_raises():
    with pytest.raises(MclnnError, match=r"gone\.wav"):
        classify("gone.wav")


def test_of_a_file_that_is_cut_short_the_rest_is_heard_and_the_shortfall_said(caplog):
    path = sounds.save(Path("a.flac"), BOTH)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    result = classify(path)
    assert labels(result) == ["siren"]
    assert result.error in caplog.text


def test_leaving_the_loop_over_a_live_source_closes_it():
    def send_until_refused():
        with Path("pipe").open("wb", 0) as pipe, pytest.raises(BrokenPipeError):
            pipe.write(sounds.wav(np.zeros(0)) + sounds.pcm(sounds.sound("siren")))
            until(lambda: not pipe.write(sounds.pcm(sounds.hiss(0.1))))
        refused.set()

    os.mkfifo("pipe")
    refused = threading.Event()
    threading.Thread(target=send_until_refused, daemon=True).start()
    for event in listen("pipe"):
        assert (event.type, event.label) == ("start", "siren")
        break
    assert refused.wait(60)


def test_the_package_is_imported_without_numpy_until_it_is_used():
    code = "import sys, mclnn.stream.settings; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
