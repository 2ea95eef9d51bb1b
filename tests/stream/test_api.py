import asyncio
import json
import os
import socket
import sqlite3
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream import Listener, MclnnError, UsageError, classify, listen
from tests.rigs import needs, sounds
from tests.rigs.commands import until
from tests.rigs.servers import HOST, free_port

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
        ({"threshold": 1, "ignore": "unknown_sound"}, []),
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
        (lambda: listen("a.wav", config={"rules": {"treshold": 1}}), "did you mean 'threshold'"),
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


def test_events_carry_their_audio_on_request_and_turn_into_their_json_lines():
    for heard in (BOTH, sounds.save(Path("a.wav"), BOTH, subtype="FLOAT")):
        rate = sounds.RATE if heard is BOTH else None
        start, end = classify(heard, rate=rate, watch="siren", audio=True).events
        first = round(max(0, start.time - 2) * sounds.RATE)
        assert (start.audio, end.audio_rate) == (None, sounds.RATE)
        assert len(end.audio) > end.duration * sounds.RATE
        np.testing.assert_allclose(end.audio, BOTH[first : first + len(end.audio)], atol=5e-3)
        line = json.loads(end.to_json())
        assert (line["type"], line["id"], "audio" in line) == ("end", start.id, False)


def test_a_listener_gives_its_level_and_an_embedding_that_tells_sounds_apart():
    def heard(label, gain=1):
        listener = Listener(sounds.RATE)
        listener.push(gain * sounds.sound(label, after=0)[: 3 * sounds.RATE])
        return listener.level_db, listener.embedding / np.linalg.norm(listener.embedding)

    (level, siren), (half_level, faint) = heard("siren"), heard("siren", 0.5)
    assert level - half_level == pytest.approx(6, abs=0.1)
    assert siren @ faint > siren @ heard("door_wood_knock")[1]


def test_listen_hears_several_sources_and_runs_the_outputs_of_its_settings():
    sounds.save(Path("a.wav"), sounds.sound("siren"))
    sounds.save(Path("b.wav"), sounds.sound("door_wood_knock"))
    Path("config.toml").write_text("not read")
    write = [sys.executable, "-S", "-c", "open('told', 'a').write('x')"]
    config = {
        "history": {"file": "heard.sqlite"},
        "clips": {"folder": "clips"},
        "alerts": [{"labels": ["siren"], "command": write}],
    }
    ends = [one for one in listen("a.wav", "b.wav", config=config, audio=True) if one.type == "end"]
    assert [(one.source, one.label) for one in ends] == [
        ("a.wav", "siren"),
        ("b.wav", "door_wood_knock"),
    ]
    assert all(Path(one.clip).is_file() and len(one.audio) for one in ends)
    assert sqlite3.connect("heard.sqlite").execute("select count(*) from events").fetchone() == (2,)
    assert Path("told").read_text() == "x"


def test_classify_says_which_outputs_of_its_settings_it_does_not_run(caplog):
    config = {"history": {"file": "heard.sqlite"}, "rules": {"watch": ["siren"]}}
    assert labels(classify(BOTH, rate=sounds.RATE, config=config)) == ["siren"]
    assert "not used here: history" in caplog.text


def test_a_source_that_fails_raises_after_the_events_of_the_others():
    events = listen(["gone.wav", sounds.save(Path("a.wav"), sounds.sound("siren"))])
    assert [next(events).type, next(events).type] == ["start", "end"]
    with pytest.raises(MclnnError, match=r"gone\.wav"):
        next(events)


def test_a_notice_that_is_not_delivered_raises_after_the_last_event():
    config = {"alerts": [{"labels": ["siren"], "command": ["false"]}]}
    with pytest.raises(MclnnError, match="could not deliver"):
        list(listen(sounds.save(Path("a.wav"), sounds.sound("siren")), config=config))


def test_a_start_that_fails_leaves_no_port_bound():
    needs.module("starlette")
    web = {"address": str(port := free_port())}
    with pytest.raises(UsageError, match="sirne") as _held:  # its traceback keeps the objects
        listen("a.wav", config={"web": web, "alerts": [{"labels": ["sirne"], "command": ["true"]}]})
    socket.create_server((HOST, port)).close()


@pytest.mark.parametrize(("after", "interrupted"), [(0, True), (1, True), (4.5, False)])
def test_an_end_is_interrupted_only_if_the_audio_stopped_within_its_hold(after, interrupted):
    path = sounds.save(Path("a.wav"), sounds.sound("siren", before=3, after=after))
    assert classify(path).events[-1].interrupted == interrupted


def test_it_serves_async_for_and_is_closed_from_any_thread_while_others_wait():
    async def main():
        async with listen("pipe") as events:
            with pytest.raises(TimeoutError):  # a wait that is given up loses nothing
                await asyncio.wait_for(anext(events), 0.01)
            with Path("pipe").open("wb", 0) as pipe:
                pipe.write(sounds.wav(np.zeros(0)) + sounds.pcm(sounds.sound("siren", after=0)))
                async for event in events:
                    assert event.label == "siren"
                    break
                await asyncio.to_thread(until, lambda: events.sources["pipe"].level_db > -40)
                assert events.sources["pipe"].embedding.ndim == 1
                waiting = [asyncio.to_thread(list, events), anext(events, None)]
                waiting = asyncio.gather(*waiting)
                await asyncio.to_thread(events.close)
                assert await waiting == [[], None]

    os.mkfifo("pipe")
    asyncio.run(main())
    assert "mclnn" not in [thread.name for thread in threading.enumerate()]


def test_a_program_that_never_closes_its_listener_still_ends():
    os.mkfifo("pipe")
    code = "from mclnn.stream import listen; events = listen('pipe')"
    assert subprocess.run([sys.executable, "-c", code], timeout=120, check=False).returncode == 0


def test_the_package_is_imported_without_numpy_until_it_is_used():
    code = "import sys, mclnn.stream.settings; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
