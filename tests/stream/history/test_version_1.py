"""version-1.db is a history that 10b6e4c wrote, and version-1.jsonl is what it printed of it."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC
from pathlib import Path

import pytest

from mclnn.stream.fingerprint import Fingerprint
from mclnn.stream.history import edits
from mclnn.stream.history.reader import Filter, History
from mclnn.stream.history.report import report_html
from mclnn.stream.history.writer import HistoryWriter
from tests.rigs.histories import event, store

FILE = Path("home.db")
WRITTEN = Path(__file__).with_name("version-1.db")
PRINTED = list(map(json.loads, WRITTEN.with_suffix(".jsonl").read_text().splitlines()))


@pytest.fixture(autouse=True)
def moved_here_with_its_clips():
    shutil.copy(WRITTEN, FILE)
    Path("clips").mkdir()
    for line in PRINTED:
        Path("clips", Path(line["clip"]).name).touch()


def events():
    with History(FILE) as history:
        assert "siren" in "".join(report_html(history, Filter()))
        return list(history.events(Filter()))


def change(*statements):
    with closing(sqlite3.connect(FILE)) as connection, connection:
        return [connection.execute(one).fetchall() for one in statements][-1]


def test_it_is_read_whole_without_a_change_and_the_same_after_its_upgrade():
    expected = [
        line
        | {"clip": str(Path("clips", Path(line["clip"]).name).absolute())}
        | {"heard_as": None, "kept": False}
        for line in PRINTED
    ]
    assert [one.as_json(UTC) for one in events()] == expected
    assert FILE.read_bytes() == WRITTEN.read_bytes()
    periods = change("SELECT * FROM periods")
    store(FILE)
    assert [one.as_json(UTC) for one in events()] == expected
    assert (change("PRAGMA user_version"), change("SELECT * FROM periods")) == ([(2,)], periods)
    assert edits.keep(FILE, Filter(), True) == len(PRINTED)


def test_its_recordings_are_known_again():
    [(key,)] = change("SELECT id FROM periods WHERE recorded")
    first, fingerprint = events()[1], Fingerprint(("0",), "", "", "", (key,))
    with closing(HistoryWriter(FILE)) as writer, writer.transaction(last=True):
        writer.open_recording(fingerprint)
        for line in event("siren", first.began, 5, first.source):
            writer.store_event(line, fingerprint.key)
    assert [one.id for one in events()] == [line["id"] for line in PRINTED]
    assert events()[1].duration == 5


def test_a_camera_s_secret_leaves_its_names_and_its_clips_names():
    url = "rtsps://camera:7441/Zx9SECRETq?enableSrtp"
    clip = Path(events()[2].clip)
    clip = clip.rename(str(clip).replace("_hall_", "_rtsps-camera-7441-Zx9SECRETq-enableSrtp_"))
    change(
        f"UPDATE events SET source = '{url}', clip = '{clip}' WHERE source = 'hall'",
        f"UPDATE periods SET source = '{url}', detail = '{url} is lost' WHERE source = 'hall'",
        f"UPDATE names SET name = '{url}' WHERE name = 'hall'",
    )
    before = events()[2]
    store(FILE)
    after = events()[2]
    assert before.source == after.source == "rtsps://camera:7441/***?enableSrtp"
    assert "SECRET" not in after.clip
    assert b"SECRET" not in FILE.read_bytes()
