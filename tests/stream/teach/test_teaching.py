import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from mclnn.export.modelfile import load_model, model_path
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.engines.providers import disagreement
from tests.rigs import sounds
from tests.rigs.commands import listen, started
from tests.rigs.lessons import far_away, files, heard, pump, rattle, recorded, teach
from tests.rigs.servers import SoundServer
from tests.rigs.sounds import doorbell
from tests.rigs.terminal import Terminal

AGAIN = ("--model", "home.onnx", "-o", "home.onnx")
NO_DEVICE = ("--method", "examples")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    result = teach("pump", *files(pump, range(5), folder), *NO_DEVICE, "-o", folder / "home.onnx")
    return folder / "home.onnx", result.stdout


@pytest.fixture
def home(taught):
    return shutil.copy(taught[0], "home.onnx")


def test_a_taught_sound_is_reported_beside_the_built_in_ones(taught, home):
    assert "5 of 5 examples" in taught[1]
    audio = np.concatenate([far_away(pump(9)), sounds.sound("siren", after=20)])
    lines = listen(sounds.save(Path("a.wav"), audio), "--model", home, "--clips", "clips")
    assert started(lines) == ["pump", "siren"]
    assert len(list(Path("clips").glob("*pump*"))) == 1


def test_a_taught_and_corrected_file_is_valid_and_runs_on_the_gpus_path_too(home):
    teach("background", sounds.save(Path("a.wav"), sounds.sound("siren")), *AGAIN)
    teach("front_door", *files(doorbell, [0]), *AGAIN)
    model = load_model(home)
    onnx.checker.check_model(home, full_check=True)
    assert disagreement(BoundEngine(model, 1, "cpu"), model) < 1e-4


def test_sounds_are_added_improved_listed_and_removed_without_a_trace(home):
    odd = "=Bell [bold]/#ü"
    teach(odd, *files(doorbell, range(3)), *NO_DEVICE, *AGAIN)
    teach("Pump", *files(pump, [5]), *AGAIN)
    listed = teach("--list", "--model", home).stdout.splitlines()
    totals = [line.split(",")[0] for line in listed if not line.startswith(" ")]
    assert totals == ["pump: 6 examples", f"{odd}: 3 examples"]
    assert listed[2].endswith("pump5.wav")
    both = np.concatenate([recorded(doorbell(8), seconds=4), recorded(pump(8), seconds=4)])
    assert heard(both, home) == [odd, "pump"]
    teach("pump", "--remove", *AGAIN)
    assert heard(both, home)[0] == odd
    assert "pump" not in load_model(home).description.labels
    teach(odd, "--remove", *AGAIN)
    after, before = (onnx.load(path) for path in (home, model_path("default")))
    assert (after.graph, after.training_info) == (before.graph, before.training_info)
    assert load_model(home).description.labels == load_model().description.labels


def test_one_file_improves_a_built_in_label():
    assert "dog" not in heard(far_away(rattle(8)))
    assert "from 1 example" in teach("dog", *files(rattle, [0]), "-o", "home.onnx").stdout
    assert heard(far_away(rattle(8)), "home.onnx") == ["dog"]
    assert load_model("home.onnx").description.labels == load_model().description.labels


def test_a_sound_is_learned_as_well_under_the_built_in_label_with_the_highest_threshold(model):
    thresholds = model.description.thresholds
    label = max(thresholds, key=thresholds.get)
    teach(label, *files(pump, range(5)), *NO_DEVICE, "-o", "home.onnx")
    assert heard(far_away(pump(9)), "home.onnx") == [label]


def test_one_recording_that_holds_the_sound_five_times_is_enough():
    phone = np.concatenate([recorded(rattle(n), n, 0.5) for n in range(5)])
    lines = teach("rattle", sounds.save(Path("phone.flac"), phone), "-o", "home.onnx").stdout
    assert "Found 5 examples in phone.flac" in lines
    starts = [float(line.split()[1]) for line in lines.splitlines()[1:6]]
    assert starts == pytest.approx([0.5, 3.5, 6.5, 9.5, 12.5], abs=0.11)
    assert heard(far_away(rattle(9)), "home.onnx") == ["rattle"]


def test_a_failed_lesson_says_so_first_and_is_written_only_by_force():
    burst = recorded(sounds.hiss(0.05, 0.2))
    unrelated = [sounds.sound("siren"), sounds.sound("clock_alarm"), burst, recorded(pump(0))]
    paths = [sounds.save(Path(f"{n}.wav"), one) for n, one in enumerate(unrelated)]
    result = teach("thing", *paths, "-o", "home.onnx", status=1)
    assert result.stderr.startswith("mclnn-teach: The lesson failed.")
    assert not result.stdout
    assert not Path("home.onnx").exists()
    assert teach("thing", *paths, "-o", "home.onnx", "--force").stdout.startswith("The lesson fail")
    assert "thing" in load_model("home.onnx").description.labels


def test_clipped_examples_and_a_sound_like_an_alert_are_warned_of_and_used():
    loud = [(n * sounds.sound("siren")).clip(-1, 1) for n in (1, 2, 4)]
    paths = [sounds.save(Path(f"{n}.wav"), one) for n, one in enumerate(loud)]
    clipped, weakened = teach("alarm", *paths, *NO_DEVICE, "-o", "home.onnx").stderr.splitlines()
    assert "2.wav is clipped" in clipped
    assert "A real 'siren' that sounds nearly the same would be called 'alarm'" in weakened
    assert "alarm: 3 examples" in teach("--list", "--model", "home.onnx").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("bell pump0.wav pump1.wav --method examples -o new.onnx", 2, "at least 3 examples"),
        ("bell pump0.wav pump1.wav silent.wav -o new.onnx", 1, "silent.wav is silent"),
        ("bell pump0.wav pump1.wav empty.wav -o new.onnx", 1, "empty.wav is silent"),
        ("bell pump0.wav pump1.wav missing.wav -o new.onnx", 1, "cannot read missing.wav"),
        ("bell pump0.wav pump1.wav loop.wav -o new.onnx", 1, "cannot read loop.wav"),
        ("bell pump0.wav pump1.wav ./pump1.wav -o new.onnx", 2, "given twice"),
        ("pump0.wav pump1.wav -o new.onnx", 2, "name first"),
        ("dog pump0.wav -o pump1.wav", 2, "is not an mclnn model"),
        ("dog pump0.wav -o loop.wav", 2, "cannot write loop.wav"),
        ("dog pump0.wav --model default -o home.onnx", 2, "'pump', which would be lost"),
        ("dog pump0.wav --model base.onnx -o base.onnx", 2, "never taught"),
        ("dog pump0.wav -o shipped.onnx", 2, "among the shipped models"),
        ("dog pump0.wav --clips nowhere -o new.onnx", 2, "nowhere is not a folder"),
        ("bell --examples 51 -o new.onnx", 2, "limit of 50"),
        ("pumb --remove --model home.onnx -o new.onnx", 2, "did you mean 'pump'"),
        ("--undo 12 --model home.onnx -o new.onnx", 2, "no lesson '12'"),
        ("--undo -o new.onnx", 2, "was taught nothing"),
    ],
)
def test_a_lesson_that_cannot_work_is_refused_and_changes_no_file(home, arguments, status, cause):
    files(pump, range(2))
    shutil.copy(model_path("esc10"), "base.onnx")
    Path("shipped.onnx").symlink_to(model_path("esc10"))
    sounds.save(Path("silent.wav"), np.full(16_000, 0.1))
    sounds.save(Path("empty.wav"), np.zeros(0))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    Path("loop.wav").symlink_to("loop.wav")
    [line] = teach(*arguments.split(), status=status).stderr.splitlines()
    assert cause in line
    Path("loop.wav").unlink()
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_the_microphone_takes_a_device_after_a_thump_and_another_sound_with_a_redo():
    runs = [recorded(rattle(n, 1), n, 0.9) for n in range(5)]
    thump = recorded(sounds.hiss(0.1, 0.1), seconds=0.9)
    lesson = sounds.save(Path("lesson.wav"), np.concatenate([runs[0], thump, runs[2]]))
    ring = sounds.save(Path("ring.wav"), np.concatenate([thump, recorded(doorbell(0), 0, 0.6)]))
    with SoundServer() as server:
        server.start("cellar")
        server.play(sounds.save(Path("room.wav"), sounds.hiss(300, 2e-3)), "cellar")
        with Terminal(environment=server.environment) as terminal:
            terminal.enter("mclnn-teach", "front_door", "--device", 0, "-o", "home.onnx")
            terminal.expect("Now make the sound 'front_door' once")
            server.play(ring, "cellar")
            terminal.expect("as a device", "Next: mclnn-listen --model home.onnx")
        with Terminal(environment=server.environment) as terminal:
            options = ("--device", 0, "--examples", 3, "--force", "-o", "home.onnx")
            terminal.enter("mclnn-teach", "rattle", *options)
            terminal.expect("Now make the sound 'rattle' 3 times")
            server.play(lesson, "cellar")
            assert terminal.expect("1 to 3 to redo").count("dBFS") == 3
            terminal.press("2", "Enter")
            terminal.expect("once more")
            server.play(sounds.save(Path("redo.wav"), runs[3]), "cellar")
            terminal.expect(
                "redo that example: 2", "dBFS\nEnter to learn, or 1 to 3 to redo that example:\n"
            )
            terminal.press("Enter")
            terminal.expect("3 of 3 examples", "Next: mclnn-listen --model home.onnx")
    assert heard(far_away(doorbell(0)), "home.onnx") == ["front_door"]
    assert heard(far_away(rattle(9, 1)), "home.onnx") == ["rattle"]
