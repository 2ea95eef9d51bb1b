import json
import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from mclnn.export.modelfile import model_path
from mclnn.stream.command import reloading
from mclnn.stream.command.arguments import parse_arguments
from mclnn.stream.command.loading import Loader
from mclnn.stream.controls import Controls
from mclnn.stream.data_folder import corrected_model
from mclnn.stream.stages.rules import rules_for
from tests.rigs import sounds
from tests.rigs.commands import Listening, matching, refused_here, run_here, started, until

CONFIG = Path("my.toml")


def pipes(*names, **rules):
    """Settings for named pipes. `rules` go to the first."""
    tables = [f"name = '{name}'\ninput = '{name}'\nraw = '{sounds.RAW[1]}'\n" for name in names]
    tables[0] += "".join(f"{key} = {value}\n" for key, value in rules.items())
    return "lost_after_seconds = 600\n" + "".join(f"[[sources]]\n{table}" for table in tables)


def save_by_renaming(path, text):
    Path("new").write_text(text)
    Path("new").replace(path)


def test_rules_the_model_and_sources_change_while_an_event_goes_on_and_no_audio_is_lost():
    for name in ("yard", "hall", "shed"):
        os.mkfifo(name)
    shutil.copy(model_path("default"), "my.onnx")
    CONFIG.write_text(pipes("yard", "hall"))
    siren = sounds.pcm(sounds.sound("siren", before=0, after=0))
    with ExitStack() as stack:
        listener = stack.enter_context(Listening("--config", CONFIG, "--model", "my.onnx"))
        yard = stack.enter_context(Path("yard").open("wb", 0))
        yard.write(siren)
        listener.expect(type="start")
        save_by_renaming(CONFIG, pipes("yard", "shed", hold_seconds=8))
        listener.expect(type="summary", source="hall")
        stack.enter_context(Path("shed").open("wb", 0)).write(siren)
        listener.expect(type="start", source="shed")
        shutil.copy(model_path("default"), "my.onnx")
        until(lambda: any("reloaded the model" in line for line in listener.errors))
        yard.write(siren + sounds.pcm(sounds.hiss(9)))
        end = listener.expect(type="end", source="yard")
        until(lambda: len(listener.errors) == 2)
        listener.stop()
    assert started(listener.lines, source="yard") == ["siren"]
    assert (end["duration"], end["decided"]) == pytest.approx((8, 16), abs=0.7)
    assert len(matching(listener.lines, type="status", source="yard")) == 1


def test_with_no_terminal_sighup_reloads_and_does_not_stop():
    CONFIG.write_text("rules.ignore = ['siren']")
    with Listening("-", *sounds.RAW, "--config", CONFIG, start_new_session=True) as listener:
        listener.write(sounds.pcm(sounds.sound("siren", after=0)))
        listener.expect(state="listening")
        CONFIG.write_text("rules.watch = ['nonsense']")
        until(lambda: listener.errors)
        listener.process.send_signal(signal.SIGHUP)
        until(lambda: len(listener.errors) == 2)
        listener.stop(signal.SIGTERM)
    assert listener.errors[0] == listener.errors[1]
    assert started(listener.lines) == []


class Watched:
    """A reloader with no loop around it. `taken` holds what it has handed over."""

    def __init__(self, text, *flags):
        CONFIG.write_text(text)
        loader, self.taken = Loader(parse_arguments(["--config", str(CONFIG), *flags])), []
        self.first = loader.load()

        def take(loaded):
            loader.setup(loaded)
            self.taken.append(loaded)

        self.reloader = reloading.Reloader(loader, self.first, Controls(), take)

    def until(self, condition):
        until(lambda: self.reloader.poll() or condition())
        for _ in range(5):  # nothing more must come of the same change
            self.reloader.poll()
            assert not self.reloader._busy


@pytest.fixture(autouse=True)
def no_pause_between_polls(monkeypatch):
    monkeypatch.setattr(reloading, "POLL_SECONDS", 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pipes("a")[:-9], "not valid TOML"),
        ("# Settings\n", "is empty"),
        ("lost_after_seconds = 600\n", "names no source"),
        (None, "cannot read my.toml"),
        (pipes("a", watch="['dgo']"), "did you mean 'dog'"),
        ("model = 'my.toml'\n" + pipes("a"), "not a model"),
        (pipes("a", "a"), "twice"),
    ],
)
def test_a_broken_file_changes_nothing_and_warns_once_and_a_mended_one_is_taken(
    text, cause, caplog
):
    os.mkfifo("a")
    watched = Watched(pipes("a"))
    CONFIG.unlink() if text is None else CONFIG.write_text(text)
    watched.until(lambda: caplog.messages)
    [warning] = caplog.messages
    assert cause in warning
    assert (watched.taken, watched.first.sources[0].settings.watch) == ([], None)
    save_by_renaming(CONFIG, pipes("a", threshold=0.9))
    watched.until(lambda: watched.taken)
    [loaded] = watched.taken
    assert (loaded.sources, loaded.model) == (watched.first.sources, watched.first.model)
    assert loaded.sources[0].settings.threshold == 0.9


def test_flags_still_win_and_what_needs_a_restart_is_named(caplog):
    watched = Watched("version = 1", "--demo", "--threshold", "0.5")
    CONFIG.write_text("""
        rules = { threshold = 0.9, hold_seconds = 1 }
        mqtt.url = "mqtt://127.0.0.1:1"
        clips = { folder = "clips", after_seconds = 4 }
    """)
    watched.until(lambda: watched.taken)
    settings = watched.taken[0].settings
    assert (settings.rules.threshold, settings.rules.hold_seconds) == (0.5, 1)
    assert (settings.mqtt.url, settings.clips.folder, settings.clips.after_seconds) == ("", "", 4)
    assert "mqtt, clips.folder needs a restart" in caplog.text


def test_a_model_that_was_missing_is_taken_when_it_appears(caplog):
    watched = Watched("version = 1", "--demo")
    CONFIG.write_text("model = 'later.onnx'")
    watched.until(lambda: caplog.messages)
    shutil.copy(model_path("default"), "later.onnx")
    watched.until(lambda: watched.taken)
    assert watched.taken[0].model.name == "later.onnx"


def test_the_pages_corrected_model_is_used_for_as_long_as_it_exists():
    watched = Watched("web = { address = '0', folder = 'data' }", "--demo")
    corrected = corrected_model(watched.first.settings)
    shutil.copy(model_path("default"), corrected)
    watched.until(lambda: watched.taken)
    corrected.unlink()
    watched.until(lambda: watched.taken[1:])
    assert [one.model_file for one in watched.taken] == [corrected, model_path("default")]


def test_settings_that_name_an_undone_sound_still_load_and_that_is_said_once(model, caplog):
    CONFIG.write_text("""
        rules.watch = ["Kettle", "dog"]
        labels.kettle.threshold = 0.5
        sources = [{ input = "-", ignore = ["kettle"], labels.kettle.hold_seconds = 9 }]
        alerts = [
            { labels = ["kettle"], command = ["tea"] },
            { labels = ["kettle", "siren"], command = ["ring"] },
        ]
    """)
    loader = Loader(parse_arguments(["--config", str(CONFIG)]))
    undone = SimpleNamespace(
        description=model.description.model_copy(update={"forgotten": ["kettle"]})
    )
    for _ in range(2):
        settings = loader.fitted(loader.settings(), undone)
    rules = rules_for(settings, settings.sources[0], model.description)
    assert [label for label, rule in rules.items() if rule.watched] == ["dog"]
    assert [(one.labels, one.command) for one in settings.alerts] == [(["siren"], ["ring"])]
    assert ["kettle" in one for one in caplog.messages] == [True]


def test_a_settings_file_that_is_made_later_is_found_by_a_reload():
    loader, taken, controls = Loader(parse_arguments(["--demo"])), [], Controls()
    reloader = reloading.Reloader(loader, loader.load(), controls, taken.append)
    Path("config.toml").write_text("rules.watch = ['dog']")
    reloader.ask(answer := controls.reload())
    until(lambda: reloader.poll() or answer.done())
    assert (answer.result(), taken[0].settings.rules.watch) == ("reloaded the settings", ["dog"])


def test_name_names_one_source_and_start_dates_one_recording(capfd):
    sounds.save(Path("a.wav"), sounds.sound("siren"))
    flags = ["--name", "hall", "--start", "2026-05-02 23:15+00:00", "--json"]
    start = json.loads(run_here(capfd, "a.wav", *flags).out.splitlines()[0])
    assert (start["source"], start["began"][:16]) == ("hall", "2026-05-02T23:15")
    assert "one source" in refused_here(capfd, "a.wav", "b.wav", "--name", "hall")
    assert "name that recording" in refused_here(capfd, "--start", "2026-05-02 23:15")
