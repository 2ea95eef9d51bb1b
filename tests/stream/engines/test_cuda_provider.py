"""ONNX Runtime's real CUDA provider, over stand-in libraries that compute nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

from benchmarks import cuda
from mclnn.export.modelfile import model_path
from tests.rigs import cuda_libraries, needs, nvidia, sounds
from tests.rigs.commands import run

pytestmark = pytest.mark.skipif(
    not cuda_libraries.PROVIDER.exists(), reason="this platform has no CUDA build"
)

# The libraries are found when a process starts, so this runs in one of its own.
STEP_EACH_MODEL = """
import json, sys
import numpy as np
from mclnn.export.modelfile import load_model
from mclnn.stream.engines.bound_engine import BoundEngine
from tests.rigs import cuda_libraries

for name in sys.argv[1:]:
    model, before = load_model(name), cuda_libraries.counts()
    frames = 33 * model.description.stride_frames
    try:
        engine = BoundEngine(model, 2, "cuda", files=2)
        engine.step([0, 3], np.ones((2, frames, model.description.frame_size), np.float32))
        print(json.dumps({key: n - before[key] for key, n in cuda_libraries.counts().items()}))
    except Exception as error:
        print(json.dumps(str(error)))
"""


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    cuda_libraries.build(folder)
    paths = {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(needs.ROOT)}
    return os.environ | nvidia.describing() | paths


def with_a_node_that_cuda_lacks():
    proto = onnx.load(model_path("default"))
    for node in proto.graph.node:
        node.input[:] = ["bent" if name == "mel" else name for name in node.input]
    proto.graph.node.insert(0, onnx.helper.make_node("Asinh", ["mel"], ["bent"]))
    onnx.save(proto, "bent.onnx")
    return "bent.onnx"


def test_every_node_of_each_kind_of_model_is_placed_on_cuda_and_captured(environment):
    models = ["default", "esc10", cuda.taught_model(Path.cwd()), with_a_node_that_cuda_lacks()]
    command = [sys.executable, "-c", STEP_EACH_MODEL, *models]
    output = subprocess.check_output(command, env=environment)
    *ours, bent = map(json.loads, output.splitlines())
    # A short and a long step are captured for each side, tried once, and then replayed once each.
    assert ours == [{"captures": 4, "launches": 6, "refused_calls": 0}] * 3
    assert "nodes have not been partitioned to the CUDA" in bent


def test_a_gpu_that_gives_wrong_scores_is_not_used(environment):
    siren = sounds.save(Path("a.wav"), sounds.sound("siren"))
    result = run("listen", siren, env=environment)
    assert "using the CPU, not the GPU: CUDA's scores differ" in result.stderr
    assert "siren" in result.stdout
