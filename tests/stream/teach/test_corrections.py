"""Corrections of events: narrow, previewed, replaced and undone."""

import json
from dataclasses import asdict
from pathlib import Path

import pytest
import soxr

from mclnn.export.lessons import notes_of
from mclnn.model.common.errors import UsageError
from mclnn.stream.teach.examples import Example
from mclnn.stream.teach.preview import Announcer
from mclnn.stream.teach.proposals import TooFewExamples, label_meant, propose, propose_undo
from tests.rigs import needs, sounds
from tests.rigs.lessons import (
    beeps,
    far_away,
    files,
    heard,
    pump,
    rattle,
    recorded,
    standard_alarm,
    teach,
)
from tests.rigs.terminal import Terminal

FILE = Path("corrected.onnx")


def clip(label, event_id, samples=None):
    samples = sounds.sound(label, before=2) if samples is None else samples
    return Example(sounds.save(Path("clips", f"{event_id}.flac"), samples), None, label, event_id)


def again(label):
    """The demo's sound once more: fainter, and a little out of tune."""
    return 0.4 * soxr.resample(sounds.sound(label, before=3, after=3), 1.003, 1)


def announced(proposal, samples):
    return Announcer(proposal.model).labels(samples)


def test_a_false_alert_is_previewed_cured_listed_and_undone(model):
    false, alike = clip("siren", "false"), clip("siren", "alike", again("siren"))
    gone = Example(Path("removed.flac"), None, "dog", "gone")
    kept = [clip("clock_alarm", "other"), gone, false, alike]
    proposal = propose(model, "nothing", [false], kept)
    preview = json.loads(json.dumps(asdict(proposal.preview)))
    assert preview["held_back"] == preview["weakened"] == ["siren"]
    assert preview["warnings"][0].endswith("1 other clip of 'siren': 1 would lose that label.")
    assert (preview["failure"], preview["checked"]) == (None, 2)
    [change] = preview["changes"]
    assert (change["event_id"], change["before"], change["after"]) == ("alike", ["siren"], [])
    assert announced(proposal, far_away(sounds.sound("siren"))) == []
    assert announced(proposal, again("clock_alarm")) == ["clock_alarm"]
    [note] = notes_of(proposal.model)
    assert (note.mistaken, note.event_ids) == (["siren"], ["false"])

    undoing = propose_undo(proposal.model, note.id, kept)
    assert [change.after for change in undoing.preview.changes] == [["siren"]] * 2
    assert notes_of(undoing.model) == []


def test_with_no_other_clip_to_try_the_preview_gives_no_figure(model):
    [warning] = propose(model, "nothing", [clip("siren", "a")]).preview.warnings
    assert warning == "A real 'siren' that sounds nearly the same would be missed too."


def test_a_new_correction_of_an_event_replaces_the_old_and_spares_the_rest_of_its_lesson(model):
    siren, clock = clip("siren", "a"), clip("clock_alarm", "b")
    first = propose(model, "nothing", [siren, clock])
    second = propose(first.model, "Knocking", [siren])
    assert second.preview.replaces == [first.preview.lesson["id"]]
    third = propose(second.model, "dog", [siren])
    lessons = [(note.label, note.event_ids) for note in notes_of(third.model)]
    assert lessons == [("background", ["b"]), ("dog", ["a"])]
    assert announced(second, again("siren")) == ["door_wood_knock"]
    assert announced(third, again("siren")) == ["dog"]
    assert "clock_alarm" not in announced(third, again("clock_alarm"))

    right_after_all = propose(third.model, "siren", [siren])
    assert right_after_all.preview.undo
    assert [note.event_ids for note in notes_of(right_after_all.model)] == [["b"]]
    assert announced(right_after_all, again("siren")) == ["siren"]


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("Nothing", "background"),
        (" door bell ", "doorbell"),
        ("Smoke-Alarm", "smoke_alarm"),
        ("baby crying", "crying_baby"),
        ("Front door", "Front door"),
    ],
)
def test_a_typed_name_means_the_label_that_exists(model, typed, label):
    assert label_meant(model, typed) == label


def test_a_few_events_teach_a_new_sound_whose_own_false_alarm_can_be_cured(model):
    events = [clip("unknown_sound", f"r{n}", recorded(rattle(n))) for n in range(3)]
    with pytest.raises(TooFewExamples, match="give 1 more"):
        propose(model, "rattle", events[:2] * 2)
    with pytest.raises(UsageError, match="a name of its own"):
        propose(model, "unknown sound", events)
    taught = propose(model, "rattle", events)
    other = recorded(soxr.resample(rattle(5), 1.25, 1), seconds=4)
    assert "rattle" in announced(taught, other)
    cured = propose(taught.model, "nothing", [clip("rattle", "other", other)])
    assert "rattle" not in announced(cured, other)
    assert "rattle" in announced(cured, recorded(rattle(8), seconds=4))


def test_no_lesson_holds_back_a_standard_alarm_or_another_labels_device(model):
    smoke, co = (recorded(standard_alarm(kind)) for kind in ("smoke", "co"))
    taught = propose(model, "co_alarm", [Example(co, sounds.RATE)]).model
    taught = propose(taught, "pump", [Example(recorded(pump(0)), sounds.RATE)]).model
    events = [clip("smoke_alarm", "a", smoke), clip("doorbell", "b", recorded(pump(0)))]
    proposal = propose(taught, "nothing", events)
    assert "rhythm of a standard alarm" in proposal.preview.failure
    assert "smoke_alarm" in announced(proposal, smoke)
    assert announced(proposal, far_away(pump(0))) == ["pump"]


def test_a_machines_tune_is_also_matched_but_a_lone_beep_is_not(model):
    events = [
        clip("doorbell", "a", recorded(pump(0))),
        clip("smoke_alarm", "b", recorded(beeps(3100))),
    ]
    [note] = notes_of(propose(model, "nothing", events).model)
    assert {one.event_id for one in note.examples if one.template} == {"a"}


def test_a_real_dog_taught_as_nothing_holds_back_only_dog_and_spares_other_dogs(model):
    table = needs.shared("data/ESC-50/meta/esc50.csv")
    rows = [line.split(",") for line in table.read_text().splitlines()]
    paths = [table.parents[1] / "audio" / row[0] for row in rows if row[1:4:2] == ["4", "dog"]]
    dogs, announcer = [Example(path) for path in paths], Announcer(model)
    bark = next(dog for dog in dogs if announcer.labels(dog.read(sounds.RATE)) == ["dog"])
    preview = propose(model, "nothing", [bark], dogs).preview
    assert "dog" in preview.held_back
    assert (preview.failure, preview.checked) == (None, 7)
    assert len(preview.changes) <= 2


def test_the_command_previews_without_writing_and_undoes_the_latest_lesson():
    false = clip("clock_alarm", "false").audio
    clip("clock_alarm", "alike", again("clock_alarm"))
    shown = teach("background", false, "--clips", "clips", "--preview", "-o", FILE).stdout
    assert "no longer be announced as 'clock_alarm'" in shown
    assert "alike.flac: clock_alarm -> nothing" in shown
    assert not FILE.exists()
    teach("pump", *files(pump, [0]), "-o", FILE)
    before = FILE.read_bytes()
    teach("background", false, "--model", FILE, "-o", FILE)
    assert heard(again("clock_alarm"), FILE) == []
    teach("--undo", "-o", FILE)
    assert FILE.read_bytes() == before


def test_a_user_at_a_terminal_is_asked_before_an_alert_is_weakened():
    with Terminal() as terminal:
        terminal.enter("mclnn-teach", "background", clip("siren", "a").audio, "-o", FILE)
        terminal.expect("would be missed too", "siren? [y/N]")
        terminal.press("Enter")
        terminal.expect("Nothing is written.")
    assert not FILE.exists()
