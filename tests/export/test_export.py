from functools import cache
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.export.fixed import fixed_graph
from mclnn.export.graph import proto_of
from mclnn.export.lessons import recall
from mclnn.export.modelfile import load_model
from mclnn.export.runtime import ort
from mclnn.model.audio.frontend import mel_power
from mclnn.model.audio.synthetic import trial_signal
from mclnn.model.common.errors import MclnnError
from mclnn.model.presets.preset import Events, Preset
from mclnn.stream.engines.engine import HostEngine
from tests.model.networks import PRESETS, torch, untrained
from tests.rigs.commands import refused, run
from tests.rigs.cost import multiply_adds

# These have float kernels for CUDA at opset 18, by ONNX Runtime's docs/OperatorKernels.md.
CUDA_OPERATORS = {
    *("Add", "AveragePool", "Cast", "Concat", "Conv", "Div", "Gather", "Identity", "Log"),
    *("MatMul", "Max", "MaxPool", "Mul", "PRelu", "ReduceSum", "Relu", "Reshape", "Sigmoid"),
    *(
        "Pow",
        "Shrink",
        "Slice",
        "Softmax",
        "Sqrt",
        "Squeeze",
        "Sub",
        "Transpose",
        "Unsqueeze",
        "Gemm",
    ),
}


@cache
def exported(name):
    from mclnn.export.convert import convert

    checkpoint = untrained(name)
    return checkpoint.network, convert(checkpoint)


@pytest.mark.parametrize("name", PRESETS)
@given(cuts=st.sets(st.integers(1, 129), max_size=6), sources=st.integers(1, 3))
def test_any_steps_for_any_number_of_sources_give_torchs_scores(name, cuts, sources):
    network, model = exported(name)
    description = model.description
    clips = [
        trial_signal(seed, 130 * description.stride_samples, 16_000) for seed in range(sources)
    ]
    mel = np.stack([mel_power(clip, description.front_end) for clip in clips])
    engine, rows = HostEngine(model, sources), list(range(sources))
    steps = np.split(mel, [cut * description.stride_frames for cut in sorted(cuts)], axis=1)
    scores = np.concatenate([engine.step(rows, step)[0] for step in steps], axis=1)
    with torch.no_grad():
        np.testing.assert_allclose(scores, network.scores(torch.from_numpy(mel)), atol=1e-4)


@pytest.mark.parametrize("name", PRESETS)
def test_the_graph_is_valid_and_has_only_operators_that_cuda_has(name):
    model = exported(name)[1]
    for proto in (proto_of(model), fixed_graph(model, 4, 3, 2)):
        onnx.checker.check_model(proto, full_check=True)
    # What reaches a provider is the graph of a fixed size, once its constants are folded.
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = "folded.onnx"
    ort.InferenceSession(proto.SerializeToString(), options, ["CPUExecutionProvider"])
    assert {node.op_type for node in onnx.load("folded.onnx").graph.node} <= CUDA_OPERATORS


SHARED = {"mask": "bands", "shared": True, "order": 1, "bandwidth": 3, "overlap": 2, "nodes": 2}
MASKED = {"nodes": 192, "order": 2, "bandwidth": 24, "overlap": -7}
FOLDINGS = {
    "a residual link on the first layer": {"layers": [SHARED | {"residual": True}]},
    "no deltas": {"layers": [SHARED, MASKED], "deltas": False},
    "slopes, and every pooling": {
        "layers": [SHARED, MASKED],
        "activation": "prelu",
        "pooling": ["max", "flatten", "mean"],
    },
    "a residual masked layer": {"layers": [MASKED, MASKED | {"residual": True}]},
    "a dense layer": {"layers": [SHARED, MASKED], "dense": [16]},
    "pooled nodes of an earlier layer": {"layers": [SHARED | {"pooled_nodes": 1}, MASKED]},
}


@pytest.mark.parametrize("name", FOLDINGS)
def test_folding_keeps_the_scores_and_the_stored_embeddings_match_the_graphs(name, monkeypatch):
    from mclnn.export.convert import convert

    monkeypatch.setitem(PRESETS, name, Preset(network=FOLDINGS[name] | {"extra_frames": 2}))
    checkpoint = untrained(name)
    network, front_end = checkpoint.network, checkpoint.preset.front_end
    mel = mel_power(trial_signal(0, 32_000, 16_000), front_end)[None]
    with torch.no_grad():
        expected = network.scores(torch.from_numpy(mel))
        known = network.embed(network.hidden(network.normalise(torch.from_numpy(mel))))[0]
    checkpoint.known = {"embeddings": known, "labels": torch.zeros(len(known))}
    model = convert(checkpoint)
    scores, embedding = HostEngine(model, 1).step([0], mel)
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    one_code = np.ptp(known.numpy()) / 15
    np.testing.assert_allclose(recall(model).known.values, embedding[0, 2:], atol=0.51 * one_code)


def test_the_graph_skips_most_of_the_masks_zeros():
    dense = 31 * (120 * 300 + 300 * 200)
    needed = 31 * (4_980 + 995)
    assert needed < multiply_adds(exported("paper")[1]) < dense / 4


def test_the_command_writes_a_file_that_describes_itself():
    checkpoint = untrained("mixed")
    checkpoint.preset = checkpoint.preset.model_copy(
        update={"events": Events(thresholds={"a": 0.7})}
    )
    checkpoint.save(Path("best.pt"))
    assert "of torch" in run("export", "best.pt", "-o", "new/my.onnx").stdout
    description = load_model("new/my.onnx").description
    assert description.labels == ["a", "b", "background"]
    assert description.thresholds["a"] == 0.7
    assert description.front_end == checkpoint.preset.front_end


def test_a_graph_that_differs_from_torch_is_refused():
    from mclnn.export.verify import verify

    other = untrained("mixed").network
    other.output.bias.data += 0.01
    with pytest.raises(MclnnError, match="differ from the checkpoint's"):
        verify(exported("mixed")[1], other)


def test_a_failed_export_leaves_the_old_file():
    checkpoint = untrained("mixed")
    checkpoint.network.output.bias.data[0] = float("nan")
    checkpoint.save(Path("best.pt"))
    Path("my.onnx").write_bytes(old := exported("mixed")[1].content)
    assert "nothing was written" in refused("export", "best.pt", "-o", "my.onnx", status=1)
    assert Path("my.onnx").read_bytes() == old
