"""Lessons outlive their base model: in a taught file, and in a listener's corrected copy."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from mclnn.export.lessons import notes_of
from mclnn.export.modelfile import load_model, model_path
from mclnn.export.taught import without_head
from mclnn.model.common.errors import MclnnError
from mclnn.stream.data_folder import corrected_model
from mclnn.stream.settings import load_settings
from mclnn.stream.teach.corrector import Corrector
from mclnn.stream.teach.examples import Example
from mclnn.stream.teach.in_use import model_in_use, newer_base
from tests.rigs import sounds
from tests.rigs.lessons import beeps, far_away, files, heard, pump, recorded, teach
from tests.rigs.sounds import doorbell

HOME = ("-o", "home.onnx")
# Release 0.1 wrote this. It is a one-layer model of `beeps` from 3 to 4 kHz and of `whistle`. It
# was taught `doorbell` from doorbell(0) to doorbell(4), and then beeps(2700) as `background`.
VERSION_1 = Path(__file__).with_name("taught-version-1.onnx")
# Commit 10b6e4c wrote this. It is a two-layer model of the demo's `siren` and `clock_alarm`. It was
# taught `pump` from files(pump, range(3)), and then that the event 5ee10..., a siren, was nothing.
VERSION_2 = Path(__file__).with_name("taught-version-2.onnx")
OLD_CLIP = "20260101T120000Z_hall_siren_mclnn-5ee100.flac"
SIREN, CLOCK = (sounds.sound(label, before=2) for label in ("siren", "clock_alarm"))


def settings(model="default"):
    return load_settings(None, {"model": model, "web": {"folder": "data"}})


def built_in_labels(file):
    description = load_model(str(file)).description
    return [label for label in description.labels if label not in description.added]


@pytest.fixture
def small():
    """A file that stands for an older base model."""
    Path("small.onnx").write_bytes(without_head(load_model(str(VERSION_2))).content)
    return "small.onnx"


def test_a_model_taught_by_the_first_release_keeps_working_and_can_be_taught_more():
    shutil.copy(VERSION_1, "home.onnx")
    false = recorded(beeps(2700), 1)
    audio = np.concatenate([recorded(one, seconds=4) for one in (doorbell(8), beeps(3800))])
    assert heard(false, "home.onnx") == []
    assert heard(audio, "home.onnx") == ["doorbell", "beeps"]
    teach("doorbell", *files(doorbell, [5]), *HOME)
    teach("pump", *files(pump, range(3)), "--method", "examples", *HOME)
    more = np.concatenate([audio, recorded(pump(8), seconds=4)])
    assert heard(more, "home.onnx") == ["doorbell", "beeps", "pump"]
    assert heard(false, "home.onnx") == []
    listed = teach("--list", "--model", "home.onnx").stdout.splitlines()
    assert listed[0].startswith("doorbell: 6 examples")
    teach("--undo", listed[listed.index("background: 1 example") + 1].split()[0], *HOME)
    for label in ("pump", "doorbell"):
        teach(label, "--remove", *HOME)
    assert heard(false, "home.onnx") == ["whistle"]


def test_one_command_moves_a_renamed_file_whose_own_recordings_are_gone(model, small):
    given = [*files(pump, range(3)), *files(doorbell, [0]), sounds.save(Path("a.wav"), SIREN)]
    teach("pump", *given[:3], "--method", "examples", "--model", small, "-o", "old.onnx")
    teach("front_door", given[3], "-o", "old.onnx")
    teach("background", given[4], "-o", "old.onnx")
    for path in given:
        path.unlink()
    Path("old.onnx").rename("home.onnx")
    assert "Moved 3 lessons to default" in teach("--move-to", *HOME).stdout
    assert built_in_labels("home.onnx") == model.description.labels
    audio = np.concatenate([far_away(pump(8)), SIREN, far_away(doorbell(0)), CLOCK])
    assert heard(audio, "home.onnx") == ["pump", "front_door", "clock_alarm"]
    assert len(list(Path("home.onnx.examples").iterdir())) >= 5

    description = load_model("home.onnx").description
    assert newer_base("home.onnx", description) is None
    older = description.built_from.model_copy(update={"sha256": "0"})
    advice = newer_base("home.onnx", description.model_copy(update={"built_from": older}))
    assert advice.endswith("--move-to default")


def test_a_file_of_the_last_release_moves_once_its_recordings_are_found(model):
    shutil.copy(VERSION_2, "home.onnx")
    assert "--move-to default" in teach("--list", "--model", "home.onnx").stderr
    sounds.save(Path("old", OLD_CLIP), SIREN)
    for path in files(pump, range(3)):  # other recordings, which only have the right names
        sounds.save(path, CLOCK)
    refusal = teach("--move-to", "--clips", "old", *HOME, status=1).stderr
    assert "('pump', pump0.wav, pump1.wav, pump2.wav)" in refusal
    assert "background" not in refusal
    assert Path("home.onnx").read_bytes() == VERSION_2.read_bytes()

    files(pump, range(3))
    teach("--move-to", "--clips", "old", *HOME)
    assert built_in_labels("home.onnx") == model.description.labels
    audio = np.concatenate([far_away(pump(8)), SIREN, CLOCK])
    assert heard(audio, "home.onnx") == ["pump", "clock_alarm"]


def test_the_last_releases_corrections_work_as_they_are_until_they_can_move(model, caplog):
    copy, corrector = corrected_model(settings()), Corrector(settings())
    sounds.save(Path("data", "clips", OLD_CLIP), SIREN)
    shutil.copy(VERSION_2, copy)
    assert model_in_use(settings()) == copy
    assert copy.read_bytes() == VERSION_2.read_bytes()
    assert heard(np.concatenate([SIREN, recorded(pump(8), seconds=3)]), copy) == ["pump"]
    held_back, correction = corrector.lessons()
    assert held_back.id in corrector.warning()
    assert correction.id not in corrector.warning()

    corrector.apply(corrector.propose_undo(held_back.id))
    assert model_in_use(settings()) == copy
    assert corrector.warning() is None
    assert built_in_labels(copy) == model.description.labels
    assert heard(np.concatenate([SIREN, CLOCK]), copy) == ["clock_alarm"]
    assert load_model(str(copy)).description.forgotten == ["pump"]


def test_corrections_follow_the_named_file_when_it_is_taught_or_replaced(model, small):
    teach("front_door", *files(doorbell, [0]), "--model", small, *HOME)
    teach("pump", *files(pump, [0]), *HOME)
    own = settings("home.onnx")
    corrector = Corrector(own)
    assert model_in_use(own) == model_path("home.onnx")
    corrector.apply(corrector.propose("nothing", [Example(SIREN, sounds.RATE, "siren", "a")]))
    corrector.apply(corrector.propose_undo(corrector.lessons()[1].id))

    teach("--move-to", *HOME)
    teach("tone", sounds.save(Path("tone.wav"), recorded(beeps(1234))), *HOME)
    copy = model_in_use(own)
    labels = [note.label for note in notes_of(load_model(str(copy)))]
    assert labels == ["front_door", "tone", "background"]
    assert built_in_labels(copy) == model.description.labels
    assert heard(np.concatenate([SIREN, CLOCK]), copy) == ["clock_alarm"]


def test_a_stale_preview_is_refused_and_a_change_can_be_reverted(small):
    def stored():
        return {path: path.read_bytes() for path in Path("data").rglob("*") if path.is_file()}

    corrector, false = Corrector(settings(small)), Example(SIREN, sounds.RATE, "siren", "a")
    first, stale = (corrector.propose("nothing", [false]) for _ in range(2))
    corrector.apply(first)()
    assert stored() == {}
    corrector.apply(first)
    with pytest.raises(MclnnError, match="out of date"):
        corrector.apply(stale)
    before = stored()
    revert = corrector.apply(corrector.propose_undo(first.preview.lesson["id"]))
    assert len(stored()) == 1 < len(before)
    revert()
    assert stored() == before


def test_a_damaged_copy_does_not_stop_the_listener():
    Path("data").mkdir()
    corrected_model(settings()).write_bytes(VERSION_2.read_bytes()[:999])
    assert model_in_use(settings()) == model_path("default")
