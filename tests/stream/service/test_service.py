"""--install-service, the units, and the watchdog that they ask for."""

import os
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from mclnn.stream.settings import load_settings
from tests.rigs import needs, sounds
from tests.rigs.commands import Listening, refused_here, run_here
from tests.rigs.servers import SoundServer


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's folder of settings, with every character that a unit must escape."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder := tmp_path / "100% of $HOME"))
    return folder


def complaints_about(unit):
    command = [needs.program("systemd-analyze"), "verify", "--man=no", unit.name]
    result = subprocess.run(command, cwd=unit.parent, capture_output=True, text=True)
    return [line for line in result.stderr.splitlines() if unit.name in line]


def test_the_flags_that_were_tried_become_a_service_that_runs_and_feeds_its_watchdog(home, capfd):
    os.mkfifo("hall")
    run_here(capfd, "hall", "--watch", "siren", "--history", "heard.sqlite", "--install-service")
    unit = Path("mclnn.service")
    unit.write_text((home / "systemd/user/mclnn.service").read_text())
    assert complaints_about(unit) == []
    [line] = [line for line in unit.read_text().splitlines() if line.startswith("ExecStart=")]
    program, *arguments = shlex.split(line.partition("=")[2].replace("%%", "%").replace("$$", "$"))
    assert Path(program) == needs.BIN / "mclnn-listen"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0mclnn-test-{os.getpid()}")
        systemd.settimeout(60)
        environment = os.environ | {"NOTIFY_SOCKET": f"@mclnn-test-{os.getpid()}"}
        with Listening(*arguments, cwd="/", env=environment) as listener:
            assert [systemd.recv(99) for _ in range(2)] == [b"READY=1\nWATCHDOG=1"] * 2
            Path("hall").write_bytes(sounds.wav(sounds.sound("siren")))
            listener.expect(type="start", label="siren", source="hall")
            listener.stop(signal.SIGTERM)
    assert Path("heard.sqlite").exists()


def test_the_settings_are_private_whole_and_never_replace_earlier_ones_without_a_copy(home, capfd):
    Path("mine.toml").write_text("[[alerts]]\ncommand = ['true']\nlost_seconds = false\n")
    url = "rtsp://ann:s3cret@127.0.0.1:1/s3cret"
    printed = run_here(capfd, url, "--config", "mine.toml", "--install-service").out
    assert "systemctl --user enable mclnn" in printed
    assert "s3cret" not in printed + (home / "systemd/user/mclnn.service").read_text()
    path = home / "mclnn/config.toml"
    settings, first = load_settings(path, {}), path.read_text()
    assert settings.alerts == load_settings(Path("mine.toml"), {}).alerts
    assert [source.input for source in settings.sources] == [url]
    assert "config.toml.1.old" in run_here(capfd, url, "--install-service").out
    assert path.with_name("config.toml.1.old").read_text() == first
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_a_microphone_that_was_tried_by_number_is_kept_by_name(home, capfd, monkeypatch):
    with SoundServer() as server:
        server.start("attic", "porch")
        server.serve_this_process(monkeypatch)
        run_here(capfd, "--device", "1", "--install-service")
    [source] = load_settings(home / "mclnn/config.toml", {}).sources
    assert source.device == source.name in ("attic", "porch")


@pytest.mark.parametrize("source", ["a.wav", "--demo"])
def test_a_source_that_ends_cannot_be_a_service(home, capfd, source):
    sounds.save(Path("a.wav"), sounds.hiss(1))
    assert "comes to an end" in refused_here(capfd, source, "--install-service")
    assert not home.exists()


def test_systemd_accepts_the_system_unit():
    text = (needs.ROOT / "deploy/mclnn.service").read_text()
    Path("mclnn.service").write_text(text.replace("/opt/mclnn/bin", str(needs.BIN)))
    assert complaints_about(Path("mclnn.service")) == []
