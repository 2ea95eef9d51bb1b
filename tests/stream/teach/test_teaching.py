import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.export.lessons import recall
from mclnn.export.modelfile import load_model, model_path
from mclnn.model.audio import synthetic
from mclnn.stream import classify
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.engines.providers import disagreement
from mclnn.stream.teach.examples import Finder
from tests.rigs import sounds
from tests.rigs.commands import Listening, listen, refused, run, started
from tests.rigs.servers import SoundServer
from tests.rigs.terminal import Terminal


def recorded(samples, seed=0, seconds=1.0):
    samples = np.pad(samples, round(seconds * sounds.RATE))
    return samples + sounds.hiss(len(samples) / sounds.RATE, seed=seed)


def doorbells(folder, seeds):
    return [sounds.save(folder / f"{n}.wav", recorded(sounds.doorbell(n), n)) for n in seeds]


def heard(samples, model):
    events = classify(sounds.save(Path("heard.wav"), samples), model=model).events
    return [event.label for event in events if event.type == "start"]


def pump(seed, seconds=3):
    time = np.arange(seconds * sounds.RATE) / sounds.RATE
    noise = np.random.default_rng(seed).normal(size=len(time))
    whine = np.sin(2 * np.pi * (410 + seed) * time) + np.sin(2 * np.pi * 1500 * time)
    return (0.05 * (0.3 * noise + whine) * (time % 0.3 < 0.2)).astype(np.float32)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    result = run("teach", "doorbell", *doorbells(folder, range(5)), "-o", folder / "home.onnx")
    return folder / "home.onnx", result.stdout


@pytest.fixture
def home(taught):
    return shutil.copy(taught[0], "home.onnx")


def test_a_taught_sound_is_reported_beside_the_built_in_ones(taught, home):
    assert "5 of 5 examples" in taught[1]
    room = synthetic.reverberation(np.random.default_rng(7), sounds.RATE)
    far = recorded(0.3 * synthetic.in_room(sounds.doorbell(9), room, 0.5), seconds=5)
    audio = np.concatenate([far, sounds.sound("siren", after=60)])
    lines = listen(sounds.save(Path("a.wav"), audio), "--model", home, "--clips", "clips")
    assert started(lines) == ["doorbell", "siren"]
    assert len(list(Path("clips").glob("*doorbell*"))) == 1


def test_a_taught_file_is_valid_and_runs_on_the_gpus_path_too(home):
    model = load_model(home)
    onnx.checker.check_model(home, full_check=True)
    assert disagreement(BoundEngine(model, 1, "cpu"), model) < 1e-4


def test_sounds_are_added_improved_listed_and_removed_without_a_trace(home):
    odd = "=Pump [bold]/#ü"
    pumps = [sounds.save(Path(f"p{n}.flac"), recorded(pump(n))) for n in range(3)]
    again = ("--model", home, "-o", home)
    run("teach", odd, *pumps, *again)
    run("teach", "Doorbell", *doorbells(Path(), [5]), *again)
    listed = run("teach", "--list", "--model", home).stdout.splitlines()
    assert [line.split(",")[0] for line in listed] == ["doorbell: 6 examples", f"{odd}: 3 examples"]
    both = np.concatenate([recorded(pump(8), seconds=4), recorded(sounds.doorbell(8), seconds=4)])
    assert heard(both, home) == [odd, "doorbell"]
    run("teach", "doorbell", "--remove", *again)
    assert heard(both, home)[0] == odd
    assert "doorbell" not in load_model(home).description.labels
    run("teach", odd, "--remove", *again)
    assert Path(home).read_bytes() == model_path("default").read_bytes()


def test_teaching_the_background_cures_a_false_alarm_and_spares_other_sounds():
    beeps = sounds.sound("clock_alarm", before=3, after=3)
    assert heard(beeps, None) == ["clock_alarm"]
    path = sounds.save(Path("fridge.flac"), sounds.sound("clock_alarm", repeats=3))
    assert "clock_alarm" in run("teach", "background", path, "-o", "home.onnx").stdout
    assert heard(np.concatenate([0.5 * beeps, sounds.sound("siren")]), "home.onnx") == ["siren"]


def test_a_built_in_label_can_be_taught_more():
    run("teach", "dog", *doorbells(Path(), range(3)), "-o", "home.onnx")
    assert heard(recorded(sounds.doorbell(8), seconds=4), "home.onnx") == ["dog"]
    assert load_model("home.onnx").description.labels == load_model().description.labels


def test_clipped_examples_and_a_sound_like_a_known_one_are_warned_of_and_used():
    loud = [(n * sounds.sound("siren")).clip(-1, 1) for n in (1, 2, 4)]
    paths = [sounds.save(Path(f"{n}.wav"), one) for n, one in enumerate(loud)]
    clipped, alike = run("teach", "alarm", *paths, "-o", "home.onnx").stderr.splitlines()
    assert "2.wav is clipped" in clipped
    assert "much like 'siren'" in alike
    assert recall(load_model("home.onnx")).lessons["alarm"].tags.max() == 2


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("bell 0.wav 1.wav -o new.onnx", 2, "at least 3 examples"),
        ("bell 0.wav 1.wav silent.wav -o new.onnx", 1, "silent.wav is silent"),
        ("bell 0.wav 1.wav empty.wav -o new.onnx", 1, "empty.wav is silent"),
        ("bell 0.wav 1.wav missing.wav -o new.onnx", 1, "cannot read missing.wav"),
        ("bell 0.wav 1.wav ./1.wav -o new.onnx", 2, "given twice"),
        ("0.wav 1.wav 2.wav -o new.onnx", 2, "name first"),
        ("bell 0.wav 1.wav 2.wav -o 0.wav", 2, "new name"),
        ("bell 0.wav 1.wav 2.wav -o home.onnx", 2, "'doorbell', which would be lost"),
        ("bell 0.wav 1.wav 2.wav --model base.onnx -o base.onnx", 2, "new name"),
        ("bell --examples 51 -o new.onnx", 2, "limit of 50"),
        ("dorbell --remove --model home.onnx -o new.onnx", 2, "did you mean 'doorbell'"),
    ],
)
def test_a_lesson_that_cannot_work_is_refused_and_changes_no_file(home, arguments, status, cause):
    doorbells(Path(), range(3))
    shutil.copy(model_path("default"), "base.onnx")
    sounds.save(Path("silent.wav"), np.full(16_000, 0.1))
    sounds.save(Path("empty.wav"), np.zeros(0))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cause in refused("teach", *arguments.split(), status=status)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@given(
    cuts=st.lists(st.integers(0, 200_000), max_size=8),
    gain=st.sampled_from([0.1, 1, 4]),
    gated=st.booleans(),
)
def test_each_example_in_a_stream_is_found_whole_in_any_chunking(cuts, gain, gated):
    stream = gain * np.concatenate([recorded(sounds.doorbell(n), n, 1.5) for n in range(3)])
    finder = Finder(gain * sounds.hiss(3) * (not gated), sounds.RATE)
    found = [one for block in np.split(stream, sorted(cuts)) for one in finder.push(block)]
    assert [len(one) / sounds.RATE for one in found] == pytest.approx([1.45] * 3, abs=0.11)


def test_a_sound_taught_through_the_microphone_with_a_redo_is_then_heard_through_it():
    rings = [recorded(sounds.doorbell(n), n, 0.9) for n in range(7)]
    cough = recorded(sounds.hiss(0.4, 0.1), seconds=0.9)
    lesson = sounds.save(Path("lesson.wav"), np.concatenate([rings[0], cough, *rings[2:5]]))
    with SoundServer() as server:
        server.start("porch")
        server.play(sounds.save(Path("room.wav"), sounds.hiss(120, 2e-3)), "porch")
        with Terminal(environment=server.environment) as terminal:
            terminal.enter("mclnn-teach", "doorbell", "--device", 0, "-o", "home.onnx")
            terminal.expect("Now make the sound 'doorbell' 5 times")
            server.play(lesson, "porch")
            assert terminal.expect("1 to 5 to redo").count("dBFS") == 5
            terminal.press("2", "Enter")
            terminal.expect("once more")
            server.play(sounds.save(Path("redo.wav"), rings[5]), "porch")
            terminal.expect(
                "redo that example: 2", "dBFS\nEnter to learn, or 1 to 5 to redo that example:\n"
            )
            terminal.press("Enter")
            terminal.expect("5 of 5 examples", "Next: mclnn-listen --model home.onnx")
        with Listening("--device", 0, "--model", "home.onnx", env=server.environment) as listener:
            listener.expect(state="listening")
            server.play(sounds.save(Path("new.wav"), 0.5 * rings[6]), "porch")
            assert listener.expect(type="start")["label"] == "doorbell"
