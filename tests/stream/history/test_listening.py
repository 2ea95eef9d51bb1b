"""From `mclnn-listen --history` to `mclnn-history`."""

import json
import signal
from datetime import datetime
from pathlib import Path

import soundfile

from mclnn.stream.history.cli import main
from mclnn.stream.history.reader import Filter, History
from tests.rigs import sounds
from tests.rigs.commands import Listening, listen, matching, until


def stored(capsys, *arguments):
    assert main(["h.db", "--json", *arguments]) == 0
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_after_a_kill_the_announced_event_is_there_and_marked_as_unfinished(capsys):
    with Listening("-", *sounds.RAW, "--history", "h.db") as listener:
        listener.write(sounds.pcm(sounds.sound("siren", after=0)))
        start = listener.expect(type="start", label="siren")
        until(lambda: matching(stored(capsys), id=start["id"]))
        listener.process.send_signal(signal.SIGKILL)
        listener.finish(status=-signal.SIGKILL)
    [event] = matching(stored(capsys), id=start["id"])
    assert datetime.fromisoformat(event["began"]) == datetime.fromisoformat(start["began"])
    assert (event["label"], event["state"], event["duration"]) == ("siren", "unfinished", None)
    with History(Path("h.db")) as history:
        assert history.has_periods(Filter())


def test_a_folder_that_is_heard_again_as_flac_is_stored_once_as_it_was_announced(capsys):
    for name in ("20200501_063000.WAV", "20200501_073000.WAV", "unknown.wav"):
        sounds.save(Path("card", name), sounds.sound("siren"))
    ends = matching(listen("card", "--history", "h.db", "--clips", "clips"), type="end")
    first = stored(capsys)
    fields = ("source", "label", "duration", "score", "level_db", "clip")
    assert len(matching(ends, label="siren")) == 3
    assert {one["id"]: [one[key] for key in fields] for one in first} == {
        one["id"]: [one.get(key) for key in fields] for one in ends
    }
    sirens = [
        one["local_time"] and one["local_time"][:16] for one in matching(first, label="siren")
    ]
    assert sirens == [None, "2020-05-01 06:30", "2020-05-01 07:30"]
    assert [gap["reason"] for gap in stored(capsys, "--gaps")] == ["not recorded"]
    levels = [
        (one["local_time"], one["seconds"], one["leq_db"]) for one in stored(capsys, "--levels")
    ]
    assert [one[:2] for one in levels] == [("2020-05-01 06:30:00", 6), ("2020-05-01 07:30:00", 6)]
    written = {path: path.stat().st_ino for path in Path("clips").iterdir()}
    for path in Path("card").iterdir():
        sounds.save(Path("copy", f"{path.stem}.flac"), soundfile.read(path, dtype="int16")[0])
    listen("copy", "--channel", "1", "--history", "h.db", "--clips", "clips")
    assert [(one["id"], one["clip"]) for one in stored(capsys)] == [
        (one["id"], one["clip"]) for one in first
    ]
    assert {path: path.stat().st_ino for path in Path("clips").iterdir()} == written
    assert [one["leq_db"] for one in stored(capsys, "--levels")] == [one[2] for one in levels]
