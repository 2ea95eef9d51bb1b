"""The routes that correct the model. test_browser.py follows a correction to the listener."""

import os
import shutil
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from mclnn.export.modelfile import model_path
from mclnn.stream.web.folder import corrected_model
from tests.rigs import sounds

NOW = datetime.now(UTC)


def test_nothing_changes_until_a_preview_is_applied_and_a_stale_one_is_refused(served):
    own = Path(shutil.copy(model_path("default"), "own.onnx"))
    settings = served.settings.model_copy(update={"model": str(own)})
    served.output.configure(replace(served.setup, settings=settings))
    false, alike = (served.keep("siren", NOW, sounds.sound("siren")) for _ in range(2))
    lesson = {"label": "background", "events": [false]}
    first, second = (served.ask("/api/previews", lesson).json for _ in range(2))
    assert first["weakened"] == ["siren"]
    assert [(one["event"]["id"], one["after"]) for one in first["changes"]] == [(alike, [])]
    assert not corrected_model(settings).exists() and served.controls.reloads == 0

    applied = served.ask("/api/corrections", {"preview": first["id"]}).json
    assert [one["origins"] for one in applied["corrections"]] == [[false]]
    assert applied["warning"] is None and served.controls.reloads == 1
    assert own.read_bytes() == model_path("default").read_bytes()
    for preview in (second, first):
        stale = served.ask("/api/corrections", {"preview": preview["id"]})
        assert stale.status == 409 and "out of date" in stale.json["error"]

    os.utime(own, (0, corrected_model(settings).stat().st_mtime + 1))
    assert "own.onnx has changed" in served.ask("/api/corrections").json["warning"]


def test_a_correction_that_cannot_be_made_says_why(served):
    heard = served.keep("siren", NOW, sounds.sound("siren"))
    spoken = served.keep("siren", NOW, no_clip="speech")
    for lesson, why in (
        ({"label": "kettle", "events": [heard, heard]}, "at least 3"),
        ({"label": "dog", "events": [spoken]}, "speech"),
        ({"label": "dog", "events": ["unknown"]}, "no such event"),
        ({"undo": "unknown"}, "no correction"),
    ):
        answer = served.ask("/api/previews", lesson)
        assert answer.status in (400, 404) and why in answer.json["error"]
