import json
import shutil
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import soxr

from mclnn.export.modelfile import load_model, model_path
from mclnn.model.common.errors import UsageError
from mclnn.stream.teach.corrections import (
    NOTHING,
    Clip,
    corrections_of,
    propose,
    propose_undo,
    save,
)
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, started
from tests.rigs.lessons import files, heard, pump, recorded, teach
from tests.rigs.terminal import Terminal

FILE = Path("corrected.onnx")


def clip(label, name, samples=None):
    samples = sounds.sound(label, before=2) if samples is None else samples
    return Clip(sounds.save(Path("clips", f"{name}.flac"), samples), label, name)


def a_little_higher(label):
    return 0.4 * soxr.resample(sounds.sound(label, before=3, after=3), 1.04, 1)


def test_a_false_alert_is_previewed_cured_listed_and_undone(model):
    false, alike = clip("siren", "false"), clip("siren", "alike", a_little_higher("siren"))
    kept = [clip("clock_alarm", "other"), Clip(Path("removed.flac"), "dog", "gone"), false, alike]
    proposal = propose(model, NOTHING, [false], kept)
    preview = json.loads(json.dumps(asdict(proposal.preview)))
    assert preview["held_back"] == preview["weakened"] == ["siren"]
    assert "weakens the alert 'siren'" in preview["warnings"][0]
    assert (preview["failure"], preview["checked"]) == (None, 2)
    [change] = preview["changes"]
    assert (change["id"], change["before"], change["after"]) == ("alike", ["siren"], [])
    assert not FILE.exists()

    save(proposal, FILE)
    audio = np.concatenate([a_little_higher("siren"), sounds.sound("clock_alarm")])
    assert heard(audio, FILE) == ["clock_alarm"]
    [correction] = corrections_of(load_model(str(FILE)))
    assert (correction.mistaken, correction.origins) == (["siren"], ["false"])

    undoing = propose_undo(load_model(str(FILE)), correction.id, kept)
    assert [change.after for change in undoing.preview.changes] == [["siren"]] * 2
    save(undoing, FILE)
    assert heard(audio, FILE) == ["siren", "clock_alarm"]
    save(propose(load_model(str(FILE)), NOTHING, [false]), FILE)


def test_undoing_an_earlier_correction_leaves_just_the_later_one(model):
    first = propose(model, NOTHING, [clip("siren", "a")])
    second = propose(first.model, NOTHING, [clip("clock_alarm", "b")])
    assert second.preview.weakened == []
    undoing = propose_undo(second.model, first.preview.correction.id)
    assert corrections_of(undoing.model) == [second.preview.correction]
    save(undoing, FILE)
    audio = np.concatenate([a_little_higher("siren"), a_little_higher("clock_alarm")])
    assert heard(audio, FILE) == ["siren"]


def test_one_event_is_given_another_known_label(model):
    proposal = propose(model, "Door Wood Knock", [clip("clock_alarm", "a")])
    assert "clock_alarm" in proposal.preview.held_back
    save(proposal, FILE)
    assert heard(a_little_higher("clock_alarm"), FILE) == ["door_wood_knock"]


def test_a_few_events_teach_a_new_sound_whose_own_false_alarm_can_be_cured(model):
    events = [clip("engine", f"p{n}", recorded(pump(n))) for n in range(3)]
    with pytest.raises(UsageError, match="at least 3"):
        propose(model, "pump", events[:2] * 2)
    taught = propose(model, "pump", events)
    save(taught, FILE)
    other = recorded(soxr.resample(pump(5), 1.2, 1), seconds=4)
    assert heard(other, FILE) == ["pump"]
    save(propose(taught.model, NOTHING, [clip("pump", "other", other)]), FILE)
    assert "pump" not in heard(other, FILE)
    assert heard(recorded(pump(8), seconds=4), FILE) == ["pump"]


def test_no_shipped_model_other_model_recording_or_later_correction_is_written_over(model):
    false = clip("clock_alarm", "a")
    first, second = (propose(model, NOTHING, [false]) for _ in range(2))
    save(first, FILE)
    shipped = Path("shipped.onnx")
    shipped.symlink_to(model_path("default"))
    other = Path(shutil.copy(model_path("esc10"), "other.onnx"))
    causes = {FILE: "since", shipped: "shipped", other: "another model", false.path: "is not"}
    for path, cause in causes.items():
        before = path.read_bytes()
        with pytest.raises(UsageError, match=cause):
            save(second, path)
        assert path.read_bytes() == before


def test_a_real_dog_taught_as_nothing_holds_back_only_dog_and_spares_most_other_dogs(model):
    table = needs.shared("data/ESC-50/meta/esc50.csv")
    rows = [line.split(",") for line in table.read_text().splitlines()]
    dogs = [table.parents[1] / "audio" / row[0] for row in rows if row[1:4:2] == ["4", "dog"]]
    bark = next(dog for dog in dogs if started(listen(dog)) == ["dog"])
    preview = propose(model, NOTHING, [Clip(bark)], map(Clip, dogs)).preview
    assert preview.held_back == ["dog"]
    assert len(preview.changes) < preview.checked / 2


def test_the_command_previews_without_writing_and_undoes_the_latest_lesson():
    false = clip("clock_alarm", "false").path
    clip("clock_alarm", "alike", a_little_higher("clock_alarm"))
    shown = teach("background", false, "--clips", "clips", "--preview", "-o", FILE).stdout
    assert "no longer be announced as 'clock_alarm'" in shown
    assert "alike.flac: clock_alarm -> nothing" in shown
    assert not FILE.exists()
    teach("pump", *files(pump, range(3)), "-o", FILE)
    before = FILE.read_bytes()
    teach("background", false, "--model", FILE, "-o", FILE)
    assert heard(a_little_higher("clock_alarm"), FILE) == []
    teach("--undo", "--model", FILE, "-o", FILE)
    assert FILE.read_bytes() == before


def test_a_user_at_a_terminal_is_asked_before_an_alert_is_weakened():
    with Terminal() as terminal:
        terminal.enter("mclnn-teach", "background", clip("siren", "a").path, "-o", FILE)
        terminal.expect("weakens the alert 'siren'", "Weaken siren? [y/N]")
        terminal.press("Enter")
        terminal.expect("Nothing is written.")
    assert not FILE.exists()
