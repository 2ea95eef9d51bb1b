"""Taught devices in a model's graph."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mclnn.export.device_matching import pattern_matches
from mclnn.export.devices import TaughtDevice, with_devices, without_devices
from mclnn.export.graph import Builder, empty_model, float_value, model_from, proto_of
from mclnn.export.runtime import open_session
from mclnn.model.common.errors import UsageError
from mclnn.model.devices import MAX_TEMPLATES, template_of
from mclnn.model.devices.peaks import peaks_of, presence
from mclnn.stream.engines.engine import HostEngine
from tests.rigs import devices
from tests.rigs.devices import in_a_room, placed, scores_of, sure_of_everything

CHIME, TUNE = devices.chime(), devices.tune([0, 4, 7, 12, 7, 4])
LABELS = ["doorbell", "clock_alarm", "smoke_alarm", "glass_breaking"]


@pytest.fixture(scope="module")
def templates():
    return [template_of(in_a_room(sound)) for sound in (CHIME, TUNE)]


def taught(base, *taught_devices):
    """`base` with these devices, as teaching adds them."""
    proto, description = proto_of(base), base.description
    added = sorted({one.label for one in taught_devices} - {*description.labels, "background"})
    labels = description.labels + added
    proto.graph.node[-1].output[0] = "before"
    proto.graph.output[0].type.tensor_type.shape.dim[-1].dim_value = len(labels)
    builder = Builder(proto.graph, "taught_")
    with_devices(
        builder, builder.widened("before", len(added)), labels, taught_devices, description
    )
    proto.graph.node[-1].output[0] = "scores"
    changes = {"labels": labels, "added": added, "thresholds": dict.fromkeys(labels, 0.5)}
    return model_from(proto, "taught", description.model_copy(update=changes))


@pytest.fixture(scope="module")
def home(templates):
    bell, washer = map(TaughtDevice, ("doorbell", "washer"), templates)
    return taught(sure_of_everything(LABELS), bell, washer)


def test_a_device_scores_1_within_a_second_and_only_its_look_alikes_give_way(home):
    scores = scores_of(home, in_a_room(TUNE, 1, seconds=8))
    assert 80 < np.argmax(scores["washer"] == 1) < 90
    assert scores["washer"][:80].max() == scores["washer"][120:].max() == 0
    assert scores["clock_alarm"][90:130].max() == scores["doorbell"][90:130].max() == 0
    assert scores["clock_alarm"][-5:].min() > 0.8
    assert scores["glass_breaking"].min() > 0.8


def test_one_device_never_holds_back_another(home):
    scores = scores_of(home, in_a_room(placed((0, TUNE), (2, CHIME)), 1))
    assert scores["washer"].max() == scores["doorbell"][45:].max() == 1


def test_a_veto_holds_back_only_what_it_names_and_never_a_cadence():
    beeps = template_of(in_a_room(devices.t3(groups=1)))
    model = taught(sure_of_everything(LABELS), TaughtDevice("background", beeps, ["smoke_alarm"]))
    scores = scores_of(model, in_a_room(devices.t3(groups=2), 1))
    assert scores["smoke_alarm"][40:70].max() == 0
    assert scores["smoke_alarm"][70:].max() == 1
    assert scores["glass_breaking"].min() > 0.8


def test_the_graph_matches_where_numpy_does(home, templates):
    proto = empty_model()
    builder = Builder(proto.graph)
    proto.graph.input.append(float_value("mel", [1, "frames", home.description.frame_size]))
    proto.graph.output.append(
        float_value(pattern_matches(builder, templates, 64), [1, "n", 1, "t"])
    )
    builder.declare_states()
    samples = in_a_room(placed((0, CHIME), (1, devices.voice(2)), (2, TUNE)), 1)
    inputs = {name: np.zeros([1, *shape], np.float32) for name, shape in builder.states.items()}
    inputs["mel"] = home.description.clip_frames(np.pad(samples, (0, -len(samples) % 800)))[None]
    matched = iter(open_session(proto.SerializeToString()).run(None, inputs)[0][0, :, 0])
    for template in templates:
        heard = presence(peaks_of(samples), np.array(template.pitches_hz))
        for pattern in (template.attack, *template.patterns):
            margins = pattern.sums(heard)[: len(heard)] - pattern.threshold
            np.testing.assert_allclose(next(matched), np.clip(margins / 0.01, 0, 1), atol=0.01)
        assert template.patterns[0].sums(heard).max() > template.patterns[0].threshold


@settings(max_examples=5)
@given(cuts=st.sets(st.integers(1, 99), max_size=8))
def test_any_steps_give_the_same_scores(home, cuts):
    samples = in_a_room(placed((0, TUNE), (1, devices.t3(groups=2))), seconds=1)
    frames, engine = home.description.clip_frames(samples)[None, :400], HostEngine(home, 2)
    steps = np.split(frames, [4 * cut for cut in sorted(cuts)], axis=1)
    stepped = np.concatenate([engine.step([0], step)[0] for step in steps], axis=1)
    np.testing.assert_allclose(stepped, engine.step([1], frames)[0], atol=0.01)


def test_taking_the_devices_out_restores_the_inputs_and_outputs(home):
    proto, base = proto_of(home), proto_of(sure_of_everything(LABELS))
    onnx.checker.check_model(proto, full_check=True)
    without_devices(proto.graph)
    assert list(proto.graph.input) == list(base.graph.input)
    assert list(proto.graph.output)[1:] == list(base.graph.output)[1:]
    assert list(proto.graph.node)[: len(base.graph.node) - 1] == list(base.graph.node)[:-1]


def test_too_many_takes_are_refused(templates):
    many = [TaughtDevice("doorbell", templates[0])] * (MAX_TEMPLATES + 1)
    with pytest.raises(UsageError, match=f"at most {MAX_TEMPLATES} takes"):
        taught(sure_of_everything(LABELS), *many)
