"""The routes that correct and teach, with a whole listener behind them."""

import io
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
import soundfile

from tests.rigs import sounds
from tests.rigs.commands import until
from tests.rigs.page import Household

NOW = datetime.now(UTC)


def applied(home, **lesson):
    preview = home.ask("/api/previews", lesson).json
    assert "id" in preview, preview
    return home.ask("/api/corrections", {"preview": preview["id"]})


def shown(home, event):
    answer = home.ask(f"/api/events/{event}").json
    return answer["label"], answer["heard_as"]


def test_an_event_has_one_correction_which_shows_and_which_one_undo_takes_back():
    with Household() as home:
        false, alike = (home.keep("siren", NOW, sounds.sound("siren")) for _ in range(2))
        lesson = {"label": "nothing", "events": [false]}
        first, other_tab = (home.ask("/api/previews", lesson).json for _ in range(2))
        assert first["weakened"] == ["siren"]
        assert [one["event"]["id"] for one in first["changes"]] == [alike]
        assert not list(Path("data").glob("*.onnx")) and shown(home, false) == ("siren", None)

        assert home.ask("/api/corrections", {"preview": first["id"]}).json["changed"] == [false]
        assert shown(home, false) == ("background", "siren")
        for preview in (other_tab, first):
            stale = home.ask("/api/corrections", {"preview": preview["id"]})
            assert stale.status == 409 and "out of date" in stale.json["error"]

        [correction] = applied(home, label="Door bell", events=[false]).json["corrections"]
        assert (correction["label"], correction["events"][0]["id"]) == ("doorbell", false)
        counts = home.ask("/api/timeline").json["counts"]
        assert (sum(counts["doorbell"]), sum(counts["siren"])) == (1, 1)
        assert home.ask("/api/names", {"events": [false], "label": "dog"}).status == 409

        assert applied(home, undo=correction["id"]).json["corrections"] == []
        assert shown(home, false) == ("siren", None)


def test_an_unknown_sound_can_be_renamed_until_there_are_enough_to_teach_it():
    def roar(seed):
        loudness = np.pad(np.full(2 * sounds.RATE, 100.0), sounds.RATE, constant_values=1)
        return sounds.hiss(4, seed=seed) * loudness

    with Household() as home:
        *earlier, last = (home.keep("unknown_sound", NOW, roar(seed)) for seed in range(3))
        refused = home.ask("/api/previews", {"label": "pump", "events": earlier[:1]})
        assert refused.status == 400 and "2 more" in refused.json["error"]
        home.ask("/api/names", {"label": "pump", "events": earlier})
        assert shown(home, earlier[0]) == ("pump", "unknown_sound") and "pump" not in home.labels
        [correction] = applied(home, label="pump", events=[last]).json["corrections"]
        assert correction["examples"] == 3 and "pump" in home.labels


def test_a_take_is_cut_from_the_last_minute_and_a_privacy_pause_forgets_it():
    with Household() as home:
        home.play(sounds.hiss(2), sounds.doorbell(0), sounds.hiss(2))
        until(lambda: home.ask("/api/takes", {"source": "hall"}).json.get("seconds", 0) > 5)
        take = home.ask("/api/takes", {"source": "hall", "start": 1, "end": 4}).json
        route = f"/api/takes/{take['id']}"
        samples, rate = soundfile.read(io.BytesIO(home.ask(f"{route}/audio").content))
        assert len(samples) / rate == home.ask(f"{route}/spectrogram").json["seconds"] == 3
        assert np.argmax(np.abs(samples) > 0.1) / rate == pytest.approx(1, abs=0.02)
        assert home.ask("/api/takes", {"source": "hall", "start": 1e300}).status == 400
        assert "attic" in home.ask("/api/takes", {"source": "attic"}).json["error"]
        assert home.ask("/api/pause", {"kind": "privacy"}).status == 200
        assert home.ask(f"{route}/audio").status == 404


def test_a_correction_that_cannot_be_made_says_why(served):
    spoken = served.keep("siren", NOW, no_clip="speech")
    for lesson, why in (
        ({"label": "dog", "events": [spoken]}, "speech"),
        ({"label": "dog", "events": ["unknown"]}, "no such event"),
        ({"label": "dog", "takes": [{"id": "unknown"}]}, "no longer in memory"),
        ({"undo": "unknown"}, "has none"),
    ):
        answer = served.ask("/api/previews", lesson)
        assert answer.status in (400, 404) and why in answer.json["error"]
