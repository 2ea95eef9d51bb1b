import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from mclnn.export.cli import main
from mclnn.export.modelfile import load_model, model_path
from mclnn.export.runtime import open_session
from mclnn.stream import teach_sound
from tests.released import FOLDER
from tests.rigs import needs, sounds
from tests.rigs.lessons import in_process, recorded

TAUGHT = needs.ROOT / "tests/stream/teach/taught-version-1.onnx"


def exported(source):
    in_process(main, source, "--waveform", "-o", "sounds.onnx")
    return open_session(Path("sounds.onnx").read_bytes())


def own_scores(model, samples):
    inputs = {name: np.zeros((1, *shape), np.float32) for name, shape in model.state_shapes.items()}
    inputs["mel"] = model.description.clip_frames(samples)[None]
    return model.session.run(["scores"], inputs)[0][0]


def scores_from_samples(session, samples):
    state = np.zeros((1, session.get_inputs()[1].shape[1]), np.float32)
    return session.run(["scores"], {"samples": samples[None], "state": state})[0][0]


def test_the_docs_example_gives_the_models_scores_with_numpy_and_onnx_runtime_alone(model):
    page = (needs.ROOT / "docs/waveform.md").read_text(encoding="utf-8")
    [program] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(program.splitlines()) < 30
    exported("default")
    sounds.save(Path("siren.wav"), sounds.sound("siren"), subtype="PCM_16")
    alone = f"import sys; sys.modules.update(dict.fromkeys(['mclnn', 'onnx']))\n{program}"
    printed = subprocess.check_output([sys.executable, "-c", alone, "sounds.onnx", "siren.wav"])
    lines = [line.split() for line in printed.decode().splitlines()]
    assert "siren" in {label for _, label, _ in lines}
    expected, description = own_scores(model, soundfile.read("siren.wav")[0]), model.description
    for time, label, score in lines:
        place = round(float(time) / description.stride_seconds) - 1, description.labels.index(label)
        assert float(score) == pytest.approx(expected[place], abs=2e-3)


@pytest.mark.parametrize("source", ["esc10", TAUGHT, FOLDER / "checkpoint.pt"])
def test_any_model_or_checkpoint_gives_its_own_scores_from_samples(source):
    if is_checkpoint := str(source).endswith(".pt"):
        needs.module("torch")
    model = load_model(str(FOLDER / "model.onnx" if is_checkpoint else source))
    samples = sounds.busy_room()[: 60 * model.description.stride_samples]
    session = exported(source)
    scores = scores_from_samples(session, samples)
    np.testing.assert_allclose(scores, own_scores(model, samples), atol=1e-3)
    assert list(session.get_modelmeta().custom_metadata_map) == ["mclnn_waveform"]
    with pytest.raises(Exception, match="Reshape"):
        scores_from_samples(session, samples[:-1])


def test_a_taught_device_and_a_cadence_are_heard_from_samples():
    chime = recorded(sounds.doorbell(0), seconds=2)
    teach_sound("chime", chime, "home.onnx", rate=sounds.RATE, method="device")
    model, samples = load_model("home.onnx"), np.concatenate([chime, sounds.sound("smoke_alarm")])
    samples = samples[: -(len(samples) % model.description.stride_samples) or None]
    scores = scores_from_samples(exported("home.onnx"), samples)
    np.testing.assert_allclose(scores, own_scores(model, samples), atol=1e-3)
    for label in ("chime", "smoke_alarm"):
        highest = scores[:, model.description.labels.index(label)].max()
        assert highest > model.description.thresholds[label]


def test_it_never_replaces_a_model_that_one_listens_with():
    shutil.copy(model_path("esc10"), "mine.onnx")
    done = in_process(main, "mine.onnx", "--waveform", "-o", "mine.onnx", status=2)
    assert "left as it is" in done.stderr
    assert Path("mine.onnx").read_bytes() == model_path("esc10").read_bytes()
