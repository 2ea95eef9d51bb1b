import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mclnn.export.gpu import NoGpuError
from mclnn.export.modelfile import load_model
from mclnn.model.audio.synthetic import trial_signal
from mclnn.stream.engines.bound_engine import BoundEngine
from mclnn.stream.engines.engine import HostEngine
from mclnn.stream.engines.providers import cuda_engine, disagreement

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


@pytest.fixture(scope="module", params=["host", "bound to the CPU", "CUDA"])
def engine(request, model):
    if request.param == "host":
        return HostEngine(model, ROWS)
    if request.param != "CUDA":
        return BoundEngine(model, ROWS - 2, "cpu", files=2)
    return cuda_or_skip(model)


def cuda_or_skip(model):
    """Only the lack of a GPU is a reason to skip. With one, a failure to start is a failure."""
    try:
        return cuda_engine(model, ROWS - 2, files=2)[0]
    except NoGpuError as error:
        pytest.skip(str(error))


@given(steps=STEPS)
def test_each_row_scores_as_it_would_alone_while_others_step_rest_or_reset(model, engine, steps):
    description = model.description
    mel = description.clip_frames(trial_signal(0, 20 * 16_000, 16_000))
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
    engine.step([0], np.ones((1, 40, model.description.frame_size), np.float32))
    assert disagreement(engine, model) > 1e-4


def test_the_check_catches_an_engine_that_gives_a_resting_row_stale_state(model):
    class Stale(HostEngine):
        def step(self, rows, mel):
            for row in set(range(self.rows)) - set(rows):
                self.reset(row)
            return super().step(rows, mel)

    assert disagreement(HostEngine(model, 3), model) < 1e-4 < disagreement(Stale(model, 3), model)


def test_long_steps_are_sized_for_the_queued_files_and_not_for_the_live_sources(model):
    def lanes(sources, files):
        engine = BoundEngine(model, sources, "cpu", files=files)
        return engine.rows, engine.file_rows, engine._long.lanes

    assert lanes(40, 0) == (40, 0, 1)
    assert lanes(2, 3) == (5, 3, 3)
    assert lanes(0, 1_000) == (32, 32, 32)


@pytest.mark.parametrize("name", ["default", "esc10"])
def test_writing_states_in_place_scores_as_a_plain_session_does(name):
    model = load_model(name)
    description, engine = model.description, HostEngine(model, 2)
    length, front_end = 40 * description.stride_samples, description.front_end
    mel = np.stack(
        [description.clip_frames(trial_signal(n, length, front_end.rate)) for n in (0, 1)]
    )
    zeros = {state: np.zeros((2, *size), np.float32) for state, size in model.state_shapes.items()}
    expected = model.session.run(["scores"], {"mel": mel, **zeros})[0]
    steps = [engine.step([0, 1], frames)[0] for frames in np.split(mel, 40, axis=1)]
    np.testing.assert_allclose(np.concatenate(steps, axis=1), expected, atol=1e-5)
