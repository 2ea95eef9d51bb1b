"""Teaching a device from one take, through the command and from Python."""

import json
import stat
from pathlib import Path

import numpy as np
import pytest
import soxr

from mclnn.export.lessons import notes_of
from mclnn.export.modelfile import load_model
from mclnn.model.common.errors import MclnnError, UsageError
from mclnn.stream.teach.api import teach_sound
from mclnn.stream.teach.limits import check_limits
from tests.rigs import sounds
from tests.rigs.lessons import far_away, files, heard, pump, rattle, recorded, teach
from tests.rigs.sounds import RATE, doorbell

HOME = ("-o", "home.onnx")


def test_one_take_after_a_cough_teaches_a_device_and_another_adds_a_tune():
    take = np.concatenate([recorded(sounds.hiss(0.4, 0.1), seconds=0.8), recorded(doorbell(0))])
    said = teach("front_door", sounds.save(Path("ring.flac"), take), *HOME).stdout
    assert "as a device, from one take" in said
    assert "found at 3.0 s" in said
    assert heard(far_away(doorbell(0)), "home.onnx") == ["front_door"]
    assert "front_door" in load_model("home.onnx").description.alert_labels
    assert "front_door" not in heard(far_away(pump(0)), "home.onnx")

    teach("Front Door", *files(pump, [0]), *HOME)
    both = np.concatenate([far_away(doorbell(0)), far_away(pump(0))])
    assert heard(both, "home.onnx") == ["front_door"] * 2
    total, *lessons = teach("--list", "--model", "home.onnx").stdout.splitlines()
    assert total.startswith("front_door: 2 examples")
    assert [line.split()[-2:] for line in lessons] == [
        ["device", "ring.flac"],
        ["device", "pump0.wav"],
    ]
    [rattling] = files(rattle, [0])
    assert "no steady pitches" in teach("front_door", rattling, *HOME, status=2).stderr

    folder = Path("home.onnx.examples")
    modes = [stat.S_IMODE(one.stat().st_mode) for one in (folder, *folder.iterdir())]
    assert modes == [0o700, 0o600, 0o600]
    teach("front_door", "--remove", *HOME)
    description = load_model("home.onnx").description
    assert (description.added, description.forgotten) == ([], ["front_door"])
    assert not folder.exists()


def test_a_bell_joins_the_built_in_doorbell_and_the_method_can_be_overridden(model):
    stereo = np.repeat(soxr.resample(recorded(pump(0)), RATE, 44_100)[:, None], 2, axis=1)
    preview = teach_sound("door bell", stereo, "home.onnx", rate=44_100)
    assert (preview.lesson["label"], preview.lesson["method"]) == ("doorbell", "device")
    assert load_model("home.onnx").description.labels == model.description.labels
    assert heard(far_away(pump(0)), "home.onnx") == ["doorbell"]
    teach_sound("doorbell", stereo, "home.onnx", rate=44_100, method="examples")
    [note] = notes_of(load_model("home.onnx"))
    assert note.method == "examples"
    with pytest.raises(MclnnError, match="give the rate"):
        teach_sound("doorbell", stereo, "home.onnx")


def test_a_sound_with_no_steady_pitches_is_asked_for_again():
    [line] = teach("rattle", *files(rattle, [0]), *HOME, status=2).stderr.splitlines()
    assert "no steady pitches" in line
    assert line.endswith("give 2 more")


def test_the_same_takes_many_times_are_a_device_and_different_notes_are_not():
    def note(number):
        return soxr.resample(doorbell(0), 1 + number / 8, 1)

    def ring(_):
        return doorbell(0)

    for make, method in ((ring, "device"), (note, "examples")):
        preview = teach_sound("bell", files(make, range(4)), f"{method}.onnx", force=True)
        assert json.loads(json.dumps(preview.lesson))["method"] == method


def test_the_fifty_first_device_is_refused():
    teach("pump", *files(pump, [0]), *HOME)
    [note] = notes_of(load_model("home.onnx"))
    fifty = [note.model_copy(update={"label": f"device{n}"}) for n in range(50)]
    check_limits(fifty, "device7", "device", 1)
    check_limits(fifty, "kettle", "examples", 5)
    with pytest.raises(UsageError, match="at most 50 devices"):
        check_limits(fifty, "one_more", "device", 1)
