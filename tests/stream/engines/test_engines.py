import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.model.audio.frontend import mel_power
from mclnn.model.audio.synthetic import trial_signal
from mclnn.model.common.errors import MclnnError
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.engines.engine import HostEngine
from mclnn.stream.engines.providers import cuda_engine, disagreement, open_engine
from tests.rigs import sounds
from tests.rigs.commands import refused

ROWS = 3
STEPS = st.lists(
    st.tuples(
        st.lists(st.integers(0, ROWS - 1), min_size=1, unique=True),
        st.sampled_from([1, 2, 35]),
        st.none() | st.integers(0, ROWS - 1),
    ),
    min_size=2,
    max_size=5,
)


@pytest.fixture(scope="module")
def cuda_problem(model):
    try:
        cuda_engine(model, 1)
    except MclnnError as error:
        return str(error)


@pytest.fixture(scope="module", params=["host", "bound to the CPU", "CUDA"])
def engine(request, model, cuda_problem):
    if request.param == "host":
        return HostEngine(model, ROWS)
    if request.param != "CUDA":
        return BoundEngine(model, ROWS, "cpu")
    # Only the lack of a GPU is a reason to skip; with one, a failure to start is a failure.
    if cuda_problem and ("driver" in cuda_problem or "has no CUDA" in cuda_problem):
        pytest.skip(cuda_problem)
    return open_engine(model, ROWS, "cuda")


@given(steps=STEPS)
def test_each_row_scores_as_it_would_alone_while_others_step_rest_or_reset(model, engine, steps):
    description = model.description
    mel = mel_power(trial_signal(0, 20 * 16_000, 16_000), description.front_end)
    random, past = np.random.default_rng(0), [mel[:0]] * ROWS
    for row in range(ROWS):
        engine.reset(row)
    alone = HostEngine(model, 1)
    for rows, strides, reset in steps:
        if reset is not None:
            engine.reset(reset)
            past[reset] = mel[:0]
        frames = strides * description.stride_frames
        new = np.stack(
            [mel[first : first + frames] for first in random.integers(600, size=len(rows))]
        )
        scores, embedding = engine.step(rows, new)
        for index, row in enumerate(rows):
            past[row] = np.concatenate([past[row], new[index]])
            alone.reset(0)
            expected = alone.step([0], past[row][None])
            np.testing.assert_allclose(scores[index], expected[0][0, -strides:], atol=1e-4)
            np.testing.assert_allclose(embedding[index], expected[1][0, -strides:], atol=2e-3)


def test_the_check_of_agreement_passes_a_right_engine_and_catches_a_wrong_one(model):
    engine = BoundEngine(model, 1, "cpu")
    assert disagreement(engine, model) < 1e-4
    engine.step([0], np.ones((1, 40, 64), np.float32))
    assert disagreement(engine, model) > 1e-4


def test_cuda_is_used_where_it_works_and_never_replaced_in_silence(model, cuda_problem, tmp_path):
    assert open_engine(model, 1, "auto").provider == ("cpu" if cuda_problem else "cuda")
    if cuda_problem:
        path = sounds.save(tmp_path / "a.wav", sounds.hiss(1))
        line = refused("listen", path, "--provider", "cuda", status=1)
        assert "cannot use CUDA" in line
        assert "--provider cpu" in line
