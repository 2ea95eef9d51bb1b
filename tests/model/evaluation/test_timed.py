from pathlib import Path

import pytest

from tests.rigs import needs

needs.module("psds_eval")

from mclnn.model.data.annotations import Annotation  # noqa: E402
from mclnn.model.data.recordings import AnnotatedRecording  # noqa: E402
from mclnn.model.evaluation.matching import Detection, RecordingOutcome  # noqa: E402
from mclnn.model.evaluation.scorer import score  # noqa: E402
from mclnn.model.evaluation.timed import timed_result  # noqa: E402

DOGS = [Annotation(start, start + 2, "dog") for start in (10, 100, 200, 300)]


def event(start, end, label="dog"):
    return Detection(start, end, label, decided=start + 0.5, score=0.9)


def heard(annotations, strict, loose):
    """Six minutes, in which one false alarm is ten an hour."""
    recording = AnnotatedRecording(Path("a.wav"), 360, annotations)
    return RecordingOutcome(recording, loose, {0.2: loose, 0.8: strict}, [0.5] * len(annotations))


def test_the_measures_equal_those_worked_out_by_hand():
    strict = [event(10, 12)]
    loose = [event(10, 12), event(100, 101), event(150, 151), event(201, 202)]
    result = timed_result([heard(DOGS, strict, loose)])
    assert result.segment_f1 == pytest.approx(2 * 4 / (8 + 5))
    assert (result.event_f1, result.onset_f1) == (1 / 4, 2 / 4)
    assert result.delay_seconds == 0.5
    # Half of an annotation is too little for the first scenario, and enough for the second.
    assert result.psds1 == pytest.approx(1 / 4)
    assert result.psds2 == pytest.approx(0.1 * 1 / 4 + 0.9 * 3 / 4)


def test_a_model_that_hears_nothing_scores_nothing():
    result = timed_result([heard(DOGS, [], [])])
    assert (result.segment_f1, result.event_f1, result.psds1, result.psds2) == (0, 0, 0, 0)


def test_sounds_that_overlap_are_each_right_and_all_other_events_are_false():
    sounds = [Annotation(5, 50, "speech"), DOGS[0], Annotation(11, 13, "dog"), DOGS[1]]
    events = [event(5, 50, "speech"), event(10, 13), event(100, 102, "cat"), event(150, 151)]
    recording = heard(sounds, events, events)
    card = score("model", recording.as_clips(), listened_seconds=360)
    assert (card.labels["speech"].precision, card.labels["dog"].recall) == (1, 2 / 3)
    assert (card.false_alarms, card.false_alarms_per_hour) == ({"cat": 1, "dog": 1}, 20)
    assert timed_result([recording]).labels["speech"].event_f1 == 1
