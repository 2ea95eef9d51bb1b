from dataclasses import astuple, replace

import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st

from mclnn.export.modelfile import load_model
from mclnn.model.audio.frontend import mel_power
from mclnn.stream.engines.engine import SOURCES_PER_THREAD, HostEngine
from mclnn.stream.messages import Event, Line, Ongoing, Scores
from mclnn.stream.settings import Settings, SourceSettings, Vote
from mclnn.stream.stages.pipeline import Pipeline
from mclnn.stream.stages.ring import Ring
from mclnn.stream.stages.source_stages import Extras
from mclnn.stream.stages.vote import RunningVote
from tests.rigs import sounds

ANY = SourceSettings(input="any")
CPU = Settings(provider="cpu")


def heard(model, samples, rate=16_000, cuts=(), settings=CPU, between=lambda _: None):
    pipeline = Pipeline(model, settings, 1, extras=Extras(scores=True))
    source, messages = pipeline.join("a", ANY), []
    for block in np.split(samples.reshape(len(samples), -1), sorted(cuts)):
        messages += pipeline.push(source, block, rate)
        messages += pipeline.step()
        messages += between(pipeline) or []
    return messages + pipeline.leave(source)


def scores(messages):
    return np.array([list(one.scores.values()) for one in messages if isinstance(one, Scores)])


def events(messages, source="a"):
    found = [one for one in messages if isinstance(one, Event) and one.source == source]
    return [(one.type, *astuple(one)[2:5]) for one in found]


@given(
    rate=st.sampled_from([8_000, 16_000, 44_100]),
    channels=st.integers(1, 2),
    cuts=st.lists(st.floats(0, 1), max_size=40),
)
def test_any_chunking_gives_the_scores_and_events_of_the_whole(model, rate, channels, cuts):
    samples = soxr.resample(sounds.sound("siren"), 16_000, rate)
    samples = np.stack([samples[::-1] * 0.1, samples], axis=1)[:, -channels:]
    whole = heard(model, samples, rate)
    parts = heard(model, samples, rate, [int(cut * len(samples)) for cut in cuts])
    np.testing.assert_allclose(scores(parts), scores(whole), atol=1e-4)
    assert events(parts) == events(whole) != []
    kinds = [[one.type for one in run if isinstance(one, Line)] for run in (parts, whole)]
    assert kinds[0] == kinds[1]


def test_incremental_frames_are_the_frames_that_training_sees(model):
    samples = sounds.sound("siren")
    samples[0] = 0
    unsmoothed = Settings(provider="cpu", vote={"seconds": 0.1})
    streamed = scores(heard(model, samples, cuts=range(0, len(samples), 333), settings=unsmoothed))
    mel = mel_power(samples, model.description.front_end)
    np.testing.assert_allclose(streamed, HostEngine(model, 1).step([0], mel[None])[0][0], atol=1e-4)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 30_000), st.booleans()), max_size=25))
def test_sources_that_join_stall_and_leave_give_the_events_they_would_alone(model, turns):
    labels = ["siren", "door_wood_knock", "clock_alarm"]
    left = {label: sounds.sound(label)[:, None] for label in labels}
    pipeline, stages, messages = Pipeline(model, CPU, 3), {}, []
    for index, length, step in [*turns, *((index, 10**6, False) for index in range(3))]:
        label = labels[index]
        if len(left[label]):
            source = stages[label] = stages.get(label) or pipeline.join(label, ANY)
            block, left[label] = np.split(left[label], [length])
            pipeline.push(source, block, 16_000)
            messages += pipeline.step() if step else []
            messages += [] if len(left[label]) else pipeline.leave(source)
    for label in labels:
        assert events(messages, label) == events(heard(model, sounds.sound(label)))


def test_an_engine_that_fails_is_rebuilt_from_the_ring(model, caplog):
    def break_engine(pipeline):
        pipeline._scorers[0].engine.step = None

    samples = sounds.sound("siren", before=4, after=3)
    faulty = heard(model, samples, cuts=[20_000, 130_000], between=break_engine)
    np.testing.assert_allclose(scores(faulty), scores(heard(model, samples)), atol=1e-4)
    assert "going on with cpu" in caplog.text


@pytest.mark.parametrize("fails", [False, True])
def test_batches_that_threads_score_ahead_give_what_each_source_would_alone(model, caplog, fails):
    def failing_step(rows, new):
        if fails and 14 in rows:
            raise RuntimeError("it broke")
        return step(rows, new)

    pipeline = Pipeline(model, CPU, 2 * SOURCES_PER_THREAD, extras=Extras(scores=True))
    first_engine, messages = pipeline._scorers[0].engine, []
    assert first_engine.threads
    step = first_engine.step
    audio = {str(n): np.roll(sounds.sound("siren"), 999 * n) for n in range(24)}
    joined = [pipeline.join(name, ANY) for name in audio]
    for part in (np.s_[:32_000], np.s_[32_000:]):
        for source in joined:
            pipeline.push(source, audio[source.name][part, None], 16_000)
        messages += pipeline.step()
        first_engine.step = failing_step
    for source in joined:
        own = [one for one in messages if one.source == source.name] + pipeline.leave(source)
        np.testing.assert_allclose(scores(own), scores(heard(model, audio[source.name])), atol=1e-4)
    assert caplog.text.count("going on with cpu") == fails


def test_nothing_from_before_a_gap_is_heard_after_it(model):
    pipeline = Pipeline(model, CPU, 1, extras=Extras(scores=True))
    source = pipeline.join("a", ANY)
    pipeline.push(source, sounds.sound("siren", after=0)[:, None], 16_000)
    assert [kind for kind, *_ in events(pipeline.interrupt(source))] == ["start", "end"]
    pipeline.push(source, sounds.hiss(3)[:, None], 16_000)
    after = pipeline.leave(source)
    np.testing.assert_allclose(scores(after), scores(heard(model, sounds.hiss(3))), atol=1e-5)
    assert after[0].time == pytest.approx(5.1)


@given(st.lists(st.integers(0, 25), max_size=8))
def test_the_ring_holds_the_last_frames_in_order(lengths):
    ring, ramp = Ring(10, 1), np.arange(sum(lengths), dtype=np.float32)[:, None]
    for frames in np.split(ramp, np.cumsum(lengths, dtype=int)):
        ring.write(frames)
    assert ring.read().tolist() == ramp[-10:].tolist()


@pytest.mark.parametrize(
    ("method", "expected"), [("probability", [0.6, 0.4]), ("majority", [1 / 3, 2 / 3])]
)
def test_the_vote_is_equation_7_over_its_window(model, method, expected):
    description = model.description.model_copy(update={"labels": ["a", "b"]})
    vote = RunningVote(description, Vote(method=method, seconds=3 * description.stride_seconds))
    vote.push(np.float32([[0, 1], [1, 0]]))
    votes = vote.push(np.float32([[0.4, 0.6], [0.4, 0.6]]))
    np.testing.assert_allclose(votes[-1], expected, atol=1e-5)
    np.testing.assert_allclose(
        vote.overall() * 4, np.multiply(expected, 3) + np.eye(2)[1], atol=1e-5
    )


def test_an_events_two_lines_share_their_id_and_onset_and_the_end_has_the_duration(model):
    messages = heard(model, np.tile(sounds.sound("siren", after=5), 2))
    start, end, other, _ = (one for one in messages if isinstance(one, Event))
    assert start.id == end.id != other.id
    assert (start.duration, round(end.time - end.duration, 3)) == (None, start.time)
    assert -20 < start.level_db <= end.level_db < -10


def test_an_event_is_ongoing_only_while_its_sound_is_heard(model):
    samples = sounds.sound("siren", after=5)
    messages = heard(model, samples, cuts=range(0, len(samples), 1600))
    durations = [one.duration for one in messages if isinstance(one, Ongoing)]
    [end] = (one for one in messages if isinstance(one, Event) and one.type == "end")
    assert durations == sorted(set(durations))
    assert durations[-1] == end.duration < 5


def test_a_reloaded_model_goes_on_from_the_same_audio(model):
    def reload(pipeline):
        return pipeline.configure(CPU, scorer=pipeline.open_scorer(replace(model)))

    samples = sounds.sound("siren", before=4, after=3)
    reloaded = heard(model, samples, cuts=[20_000, 110_000], between=reload)
    np.testing.assert_allclose(scores(reloaded), scores(heard(model, samples)), atol=1e-4)
    assert events(reloaded) == events(heard(model, samples))


def test_many_sources_change_over_to_a_reloaded_model_a_few_at_a_time(model):
    pipeline, siren = Pipeline(model, CPU, 10), sounds.sound("siren", 0.5, 0)[:48_000, None]
    stages, messages = [pipeline.join(str(number), ANY) for number in range(10)], []
    for number, block in enumerate(np.split(siren, 6)):
        if number == 1:
            pipeline.configure(CPU, scorer=pipeline.open_scorer(replace(model)))
            stages.append(pipeline.join("late", ANY))
        for source in stages:
            pipeline.push(source, block, 16_000)
        messages += pipeline.step()
    assert {scorer.model is model for scorer in pipeline._scorers} == {False}
    assert events(messages, "0") == events(messages, "9") != []


def test_events_end_when_a_model_with_other_labels_takes_over_and_no_audio_is_lost(model):
    paper = load_model("esc10")
    pipeline = Pipeline(model, CPU, 1)
    source, siren = pipeline.join("a", ANY), sounds.sound("siren", after=0)[:, None]
    pipeline.push(source, siren, 16_000)
    messages = pipeline.step() + pipeline.configure(CPU, scorer=pipeline.open_scorer(paper))
    assert [one[:2] for one in events(messages)] == [("start", "siren"), ("end", "siren")]
    pipeline.push(source, siren, 16_000)
    summary = pipeline.leave(source)[-1]
    assert (summary.seconds, list(summary.scores)) == (10, paper.description.labels)


def test_an_event_ends_when_its_label_is_ignored_and_starts_when_it_is_watched_again(model):
    pipeline = Pipeline(model, CPU, 1)
    source = pipeline.join("a", ANY)
    pipeline.push(source, sounds.sound("siren", after=0)[:, None], 16_000)
    messages = pipeline.step()
    messages += pipeline.configure(Settings(rules={"ignore": ["siren"]}))
    messages += pipeline.configure(CPU) + pipeline.leave(source)
    assert [kind for kind, *_ in events(messages)] == ["start", "end", "start", "end"]
