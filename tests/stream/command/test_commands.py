"""Pause, resume, acknowledge and the last minute of audio, through a whole listener."""

import os
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil
import pytest

from mclnn.stream import MclnnError, UsageError
from mclnn.stream.command.arguments import Arguments
from mclnn.stream.command.run import ListenerRun
from mclnn.stream.messages import Acknowledged, Event, Pause, Status
from mclnn.stream.outputs.output import Output
from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.servers import SoundServer

CONFIG = Path("my.toml")
SIREN = sounds.sound("siren", after=0)


class Recorder(Output):
    name, snapshot_seconds, wants_recent_audio = "test", 0.05, True

    def __init__(self):
        self.messages, self.snapshot = [], None

    def send(self, message):
        self.messages.append(message)

    def show(self, snapshot):
        self.snapshot = snapshot

    def told(self, kind, **fields):
        found = [one for one in list(self.messages) if isinstance(one, kind)]
        return [one for one in found if fields.items() <= vars(one).items()]

    def source(self, name):
        sources = self.snapshot.sources if self.snapshot else ()
        return next((one for one in sources if one.name == name), None)


@contextmanager
def listening(**arguments):
    output = Recorder()
    run = ListenerRun(Arguments(**arguments), output)
    thread = threading.Thread(target=run.listen)
    thread.start()
    try:
        yield run.controls, output
    finally:
        run.controls.stop()
        thread.join()


@contextmanager
def two_pipes(more=""):
    """Gives the controls, the output, and a function that plays samples to a source."""
    tables = ""
    for name in ("hall", "yard"):
        if not Path(name).exists():
            os.mkfifo(name)
        tables += f"[[sources]]\nname = '{name}'\ninput = '{name}'\nraw = '{sounds.RAW[1]}'\n"
    CONFIG.write_text(f"lost_after_seconds = 600\nweb.folder = 'data'\n{more}\n{tables}")
    with listening(config=CONFIG) as (controls, output), ExitStack() as stack:
        pipes = {one: stack.enter_context(Path(one).open("wb", 0)) for one in ("hall", "yard")}
        yield controls, output, lambda name, samples: pipes[name].write(sounds.pcm(samples))


def test_a_privacy_pause_ends_events_forgets_audio_and_hears_nothing_until_it_is_resumed():
    with two_pipes() as (controls, output, play):
        play("hall", SIREN)
        until(lambda: output.told(Event, type="start"))
        answer = controls.pause("privacy", "hall").result(60)
        assert answer == "Stopped listening to hall until resumed."
        assert [type(one) for one in output.messages[-3:]] == [Event, Pause, Status]
        assert (output.messages[-3].type, output.messages[-1].state) == ("end", "paused")
        assert output.messages[-3].interrupted
        with pytest.raises(MclnnError, match="no audio of hall"):
            controls.recent_audio("hall").result(60)
        play("hall", np.concatenate([SIREN, sounds.hiss(15)]))  # more than pipe and queue hold
        play("yard", SIREN)
        until(lambda: output.told(Event, source="yard"))
        assert (output.source("hall").state, output.source("hall").on) == ("paused", ())
        controls.resume().result(60)
        assert len(output.told(Event, source="hall")) == 2
        play("hall", SIREN)
        until(lambda: output.told(Event, source="hall", type="start")[1:])
    states = [one.state for one in output.told(Status, source="hall")]
    assert states[:3] == ["listening", "paused", "listening"]
    assert [one.on for one in output.told(Pause)] == [True, False]


def test_a_pause_survives_a_restart_and_a_timed_one_ends_by_itself():
    with two_pipes() as (controls, output, _):
        assert controls.pause("mute", seconds=3600).result(60) == "Muted all sources for 1 hour."
        controls.resume("mute", "yard").result(60)
        controls.pause("privacy", "hall", 0.01).result(60)
        until(lambda: output.source("hall") and not output.source("hall").pauses[1:])
    [file] = Path("data").iterdir()
    assert file.stat().st_mode & 0o077 == 0
    with two_pipes() as (controls, output, play):
        play("hall", SIREN)
        until(lambda: output.told(Event))  # a muted source is still heard
        [pause] = output.told(Pause)
        assert (pause.source, pause.kind) == ("hall", "mute")
        assert timedelta(minutes=50) < pause.until - datetime.now(UTC) < timedelta(hours=1)
        until(lambda: output.source("hall") and output.source("hall").pauses == (pause,))
        controls.resume().result(60)
    assert not file.exists()


def test_a_schedule_that_a_reload_brings_pauses_its_source_and_a_wrong_one_is_refused():
    hour = datetime.now(UTC).hour
    schedule = f"[[pauses]]\nkind = 'privacy'\nhours = '{(hour - 1) % 24}-{(hour + 2) % 24}'\n"
    with two_pipes("time_zone = 'UTC'") as (controls, output, _):
        plain = CONFIG.read_text()
        CONFIG.write_text(f"{plain}{schedule}sources = 'hal'")
        with pytest.raises(UsageError, match="did you mean 'hall'"):
            controls.reload().result(60)
        until(lambda: "unknown source" in (output.snapshot.refused_reload or ""))
        CONFIG.write_text(f"{plain}{schedule}sources = 'Hall'")
        controls.reload().result(60)
        [pause] = output.told(Pause)
        assert (pause.source, pause.until.hour) == ("hall", (hour + 2) % 24)
        until(lambda: output.snapshot.refused_reload is None)


def test_an_event_is_acknowledged_while_it_is_on_and_its_audio_can_be_had():
    with two_pipes() as (controls, output, play):
        assert controls.acknowledge().result(60) == "No sound is on."
        heard = np.concatenate([sounds.hiss(58), SIREN])
        play("hall", heard)
        [start] = until(lambda: output.told(Event, label="siren"))
        assert controls.acknowledge("another").result(60) == "That sound is over."
        assert controls.acknowledge(start.id).result(60) == "Acknowledged."
        assert [one.id for one in output.told(Acknowledged)] == [start.id]
        until(lambda: output.source("hall") and output.source("hall").acknowledged == {start.id})
        until(lambda: output.source("hall").seconds == len(heard) / sounds.RATE)
        audio = controls.recent_audio("hall").result(60)
    assert (audio.start, audio.end) == pytest.approx((3, 63))
    np.testing.assert_allclose(
        audio.between(60, 61), heard[960_000:976_000], atol=1e-3
    )  # less its DC


def test_a_wrong_command_is_refused_with_its_cause_and_so_is_any_after_the_end():
    with two_pipes() as (controls, output, _):
        for answer, cause in [
            (controls.pause("mute", "hal"), "did you mean 'hall'"),
            (controls.pause("sleep"), "'mute' or 'privacy'"),
            (controls.pause("mute", seconds=float("nan")), "a year at most"),
            (controls.pause("mute", seconds=1e99), "a year at most"),
            (controls.resume(source="shed"), "no live source 'shed'"),
            (controls.acknowledge(source="shed"), "no live source 'shed'"),
        ]:
            with pytest.raises(UsageError, match=cause):
                answer.result(60)
    assert not output.told(Pause)
    with pytest.raises(MclnnError, match="has stopped"):
        controls.reload().result(0)


def test_a_privacy_pause_closes_a_real_microphone_and_a_restart_does_not_open_it(monkeypatch):
    def holders():
        """The processes that hold PortAudio."""
        children = set(psutil.Process().children()) - others
        return [one for one in children if one.status() != psutil.STATUS_ZOMBIE]

    with SoundServer() as server:
        server.start("porch")
        server.serve_this_process(monkeypatch)
        others = set(psutil.Process().children())
        with listening(device=["porch"], name="hall") as (controls, output):
            until(lambda: output.told(Status, state="listening"))
            assert holders()
            controls.pause("privacy").result(60)
            until(lambda: not holders())
        with listening(device=["porch"], name="hall") as (controls, output):
            until(lambda: output.source("hall"))
            assert (output.source("hall").state, holders()) == ("paused", [])
            controls.resume().result(60)
            until(lambda: output.told(Status, state="listening"))
    assert output.told(Status)[0].state == "paused"
