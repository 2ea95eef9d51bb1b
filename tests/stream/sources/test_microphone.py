import json
import signal
import subprocess
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import psutil
import pytest

from mclnn.model.audio.decoder import read_audio
from mclnn.stream import MclnnError, classify
from mclnn.stream.settings.sources import SourceSettings
from mclnn.stream.sources.choose import choose_sources
from mclnn.stream.sources.devices import list_devices
from mclnn.stream.sources.microphone import Microphone
from tests.rigs import needs, sounds
from tests.rigs.commands import Listening, matching, refused, run, started, until
from tests.rigs.servers import SoundServer

FOLD_5_CLIPS = {
    "dog": "5-203128-A-0.ogg",
    "crying_baby": "5-198411-A-20.ogg",
    "rooster": "5-194930-A-1.ogg",
}


@pytest.fixture
def server():
    with SoundServer() as server:
        yield server


def played_into_a_device(samples):
    """The lines of a listener with no settings, which hears the samples through PortAudio."""
    needs.program("pulseaudio")
    sounds.save(Path("room.wav"), samples)
    seconds = len(samples) // sounds.RATE + 2
    command = [needs.BIN / "mclnn-listen", "--device", "0", "--json", "--duration", str(seconds)]
    output = subprocess.check_output(
        [needs.shared("tools/virtual_mic.sh"), "room.wav", "--", *command]
    )
    return [json.loads(line) for line in output.splitlines()]


@pytest.fixture(scope="module")
def real_sounds():
    folder = needs.shared("data/ESC-50/audio")
    parts = [np.pad(read_audio(folder / name, 16_000), 32_000) for name in FOLD_5_CLIPS.values()]
    return 0.5 * np.concatenate(parts) + sounds.hiss(27)


def labels_in(samples):
    events = classify(samples, rate=sounds.RATE).events
    return [event.label for event in events if event.type == "start"]


def test_real_sounds_are_named_and_the_baby_is_no_cat(real_sounds):
    assert set(labels_in(real_sounds)) == set(FOLD_5_CLIPS)


def test_real_sounds_played_into_a_real_device_raise_one_label_each(real_sounds):
    # A device starts anywhere between two decisions, so one lucky start must not pass this.
    for delay_samples in range(0, 1_600, 100):
        assert labels_in(np.pad(real_sounds, (delay_samples, 0))) == list(FOLD_5_CLIPS)
    lines = played_into_a_device(real_sounds)
    assert started(lines) == list(FOLD_5_CLIPS)
    assert len(matching(lines, type="end")) == len(FOLD_5_CLIPS)
    assert matching(lines, type="summary", source="default", dropped=0)


def test_a_real_smoke_alarm_played_over_speech_into_a_real_device_is_named():
    home = needs.shared("data/home/test")
    talk = read_audio(home / "speech/libri-1993.ogg", sounds.RATE)
    alarm = read_audio(home / "smoke_alarm/tml-2-52.ogg", sounds.RATE)
    lines = played_into_a_device(np.pad(sounds.over(talk, alarm), (2 * sounds.RATE, 0)))
    assert set(started(lines)) == {"speech", "smoke_alarm"}
    assert matching(lines, type="summary", source="default", dropped=0)


def test_an_unplugged_microphone_is_lost_and_found_again_under_another_index(server):
    server.start("porch")
    siren = sounds.save(Path("siren.wav"), sounds.sound("siren", repeats=10))
    knock = sounds.save(Path("knock.wav"), sounds.sound("door_wood_knock", after=9))
    with Listening("--device", "0", env=server.environment) as listener:
        listener.expect(state="listening", source="porch")
        server.play(siren, "porch")
        listener.expect(type="start", label="siren")
        server.stop()
        listener.expect(state="lost", seconds=5)
        assert matching(listener.lines, type="end", label="siren")
        server.start("attic", "porch", "shed")
        listener.expect(2, state="listening")
        server.play(knock, "porch")
        listener.expect(type="start", label="door_wood_knock")
        listener.stop()
    assert started(listener.lines) == ["siren", "door_wood_knock"]
    assert listener.errors == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_frozen_microphone_is_lost_and_does_not_hold_up_the_exit(server, number):
    server.start("porch")
    with Listening("--device", "POR", env=server.environment) as listener:
        listener.expect(state="listening")
        server.freeze()
        listener.expect(state="lost", seconds=5)
        children = until(psutil.Process(listener.process.pid).children)
        listener.stop(number)
    assert listener.lines[-1]["type"] == "summary"
    until(lambda: all(not one.is_running() or one.status() == "zombie" for one in children), 5)


def test_a_microphone_in_the_settings_may_be_plugged_in_later(server):
    Path("config.toml").write_text(
        "sources = [{ name = 'door', device = 'porch' }, { device = 0 }]"
    )
    with Listening(env=server.environment) as listener:
        listener.expect(state="lost", source="door")
        listener.expect(state="lost", source="microphone 0")
        server.start("attic", "porch")
        assert "muted" in listener.expect(state="silent", source="door")["detail"]
        listener.expect(state="silent", source="microphone 0")


@pytest.mark.parametrize(
    "failure",
    [
        "raise Exception('no server runs')",
        "raise OSError('no server runs')",
        "import os; os.write(2, b'chatter\\nno server runs\\n'); os._exit(134)",
    ],
)
def test_when_portaudio_does_not_start_its_cause_is_given(failure, monkeypatch):
    Path("sounddevice.py").write_text(failure)
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    with pytest.raises(MclnnError, match="no server runs"):
        list_devices()


def test_devices_are_listed_and_checked(server):
    server.start("attic", "porch")
    options = {"env": server.environment}
    listed = run("listen", "--list-devices", **options).stdout
    assert {line.split()[1] for line in listed.splitlines()} == {"attic", "porch"}
    assert "(porch)" in refused("listen", "--device", "7", **options)
    assert "nothing but zeros" in run("listen", "--check", status=1, **options).stdout
    server.play(sounds.save(Path("hiss.wav"), sounds.hiss(60, 0.01)), "porch")
    report = run("listen", "--check", "--device", "porch", **options).stdout
    assert "dBFS" in report
    assert "CUDA" in report


def test_with_no_device_the_error_points_to_the_demo(server):
    assert "--demo" in refused("listen", env=server.environment, status=1)


def test_without_portaudio_the_error_says_so_and_files_still_work(server):
    Path("sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    options = {"env": server.environment | {"PYTHONPATH": str(Path.cwd())}}
    line = refused("listen", status=1, **options)
    assert "libportaudio2" in line
    assert "--demo" in line
    assert (
        "siren"
        in run("listen", sounds.save(Path("a.wav"), sounds.sound("siren")), **options).stdout
    )


def test_a_reload_keeps_a_microphone_that_is_no_longer_listed(server, monkeypatch):
    def chosen():
        return choose_sources([SourceSettings(device=0)], from_settings=True, lost_after_seconds=4)

    server.start("porch")
    server.serve_this_process(monkeypatch)
    [microphone] = chosen()
    with closing(microphone), closing(microphone.blocks()) as blocks:
        assert next(blocks).samples.shape[1] == 2  # of the 32 that a sound server offers
        (server.folder / "alsa.conf").write_text("")  # as ALSA hides a card that is in use
        assert [one.name for one in chosen()] == ["porch"]


def test_a_microphone_that_is_asked_to_gather_sends_its_blocks_together(server, monkeypatch):
    server.start("porch")
    server.serve_this_process(monkeypatch)
    microphone = Microphone("porch", "porch")
    with closing(microphone), closing(microphone.blocks()) as blocks:
        next(blocks)
        microphone.gather(0.5)
        seconds = [len(block.samples) / block.rate for block in islice(blocks, 13)]
    assert seconds.count(0.5) >= 3
